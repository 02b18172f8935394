"""What a commit holds, read from git's objects. Nothing here writes to the repository or runs its hooks or filters."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_clingate.errors import ClingateError
from pytest_clingate.repository import git

_FETCH_ALL = (
    "Fetch the full history: `fetch-depth: 0` for actions/checkout, `GIT_DEPTH: 0` on GitLab, or "
    "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*' --tags`."
)


class TreeEntry(NamedTuple):
    mode: str
    oid: str


@dataclass(frozen=True)
class Commit:
    """`ref` is what the user called it, and `top` the top folder of the working tree."""

    ref: str
    sha: str
    top: Path

    @classmethod
    def resolve(cls, ref: str, root: Path) -> "Commit":
        top = git(root, "rev-parse", "--show-toplevel")
        if not top:
            raise ClingateError(
                "--clingate-base needs git, and a project in a git repository. Check that `git status` works here."
            )
        if not ref.strip():
            raise ClingateError("--clingate-base was given an empty name. Check the variable that should hold it.")
        if sha := _sha_of(ref, root):
            return cls(ref, sha, Path(top).resolve())
        if _sha_of(f"origin/{ref}", root):
            remedy = f"Use --clingate-base origin/{ref}."
        elif git(root, "rev-parse", "--is-shallow-repository") == "true":
            remedy = f"This is a shallow clone. {_FETCH_ALL}"
        else:
            remedy = "Check the name, or fetch it: `git fetch origin --tags`; `fetch-depth: 0` for actions/checkout."
        raise ClingateError(f"The base `{ref}` is not a commit in this repository, so nothing was compared. {remedy}")

    @cached_property
    def label(self) -> str:
        """For messages: the ref, cut short if it is a hash."""
        return self.ref[:10] if re.fullmatch(r"[0-9a-f]{40,}", self.ref) else self.ref

    @cached_property
    def files(self) -> dict[PurePosixPath, TreeEntry]:
        listing = git(self.top, "ls-tree", "-r", "-z", "--full-tree", self.sha)
        if listing is None:
            raise self._incomplete()
        entries = (line.split(maxsplit=2) for line in listing.split("\0") if line)
        return {PurePosixPath(rest.partition("\t")[2]): TreeEntry(mode, rest.split()[0]) for mode, _, rest in entries}

    def read(self, path: PurePosixPath) -> bytes:
        (content,) = self.contents([path])
        return content

    def contents(self, paths: Iterable[PurePosixPath]) -> Iterator[bytes]:
        command = ["git", "-C", str(self.top), "cat-file", "--batch"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as cat:
            assert cat.stdin and cat.stdout
            for path in paths:
                cat.stdin.write(f"{self.files[path].oid}\n".encode())
                cat.stdin.flush()
                header = cat.stdout.readline().split()
                if len(header) != 3:
                    raise self._incomplete()
                yield cat.stdout.read(int(header[2]))
                cat.stdout.read(1)

    def is_merged(self) -> bool:
        """Whether the change builds on this commit."""
        return git(self.top, "merge-base", "--is-ancestor", self.sha, "HEAD") is not None

    def changed_since(self) -> list[Path]:
        """Tracked files that differ now, committed or not. `git diff` on the working tree would rewrite the index."""
        committed = git(self.top, "diff-tree", "-r", "-z", "--name-only", "--no-renames", self.sha, "HEAD") or ""
        pending = git(self.top, "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=no") or ""
        names = [*committed.split("\0"), *(line.split(" ", 8)[-1] for line in pending.split("\0"))]
        return sorted({self.top / name for name in names if name})

    def _incomplete(self) -> ClingateError:
        return ClingateError(f"Some files of {self.label} are not in this clone. {_FETCH_ALL}")


def _sha_of(ref: str, root: Path) -> str | None:
    return git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
