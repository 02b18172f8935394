"""What git knows about the project. A project need not be in git."""

import subprocess
from pathlib import Path


def git(root: Path, *arguments: str) -> str | None:
    """The output of a git command that only reads, or None if it fails or git is absent."""
    command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.decode(errors="replace").strip()


def commit(root: Path) -> str | None:
    return git(root, "rev-parse", "--verify", "HEAD")


def is_clean(root: Path) -> bool:
    """Whether the tree is exactly its commit. A ledger does not count, as the run itself writes it."""
    return git(root, "status", "--porcelain", "--untracked-files=normal", "--", ":/", ":(top,exclude)*.ledger") == ""
