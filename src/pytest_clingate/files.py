"""Digests of files, and writes that are whole or absent."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pytest_clingate.errors import ClingateError


def file_digest(path: Path) -> str:
    """SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`. It becomes `path` if the block ends well, and is removed if not."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else type(error).__name__
        raise ClingateError(f"Cannot write {path}: {reason}.") from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with LF line ends, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def make_ignored_folder(folder: Path, mode: int = 0o777) -> None:
    """Make a folder that ignores itself in git. One that already holds the user's files is left as it is."""
    folder.mkdir(mode=mode, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / ".gitignore").write_text("# Written by pytest-clingate.\n*\n")


def private_file(path: Path, mode: str = "w") -> IO[str]:
    """Open a file for patient-level detail, which only its owner can read."""
    make_ignored_folder(path.parent, 0o700)
    return open(path, mode, encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600))
