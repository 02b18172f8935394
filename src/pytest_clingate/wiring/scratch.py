"""Scratch copies of a models folder, and the damage that can be done to one."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytest_clingate.contract import MANIFEST
from pytest_clingate.files import file_digest, replacing, write_text


def files_in(folder: Path) -> list[str]:
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name != ".git"]
        found += [Path(parent, name).relative_to(folder).as_posix() for name in names]
    return sorted(name for name in found if (folder / name).is_file())


class Copy:
    """The first copy of the user's folder is a true one. The others link to it, so files are replaced, never edited."""

    def __init__(self, path: Path, source: Path, names: Iterable[str], *, link: bool) -> None:
        self.path = path
        path.mkdir(parents=True)
        for name in names:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                (os.link if link else shutil.copyfile)(source / name, path / name)
            except OSError:  # a file system without hard links
                shutil.copyfile(source / name, path / name)

    def read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def write(self, name: str, content: bytes | bytearray) -> None:
        with replacing(self.path / name) as scratch:
            scratch.write_bytes(content)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def move(self, to: Path) -> None:
        to.parent.mkdir(parents=True)
        self.path = self.path.rename(to)

    @contextmanager
    def tiers(self) -> Iterator[dict[str, Any]]:
        """The manifest's tiers, to edit."""
        manifest = json.loads(self.read(MANIFEST))
        yield manifest["tiers"]
        write_text(self.path / MANIFEST, json.dumps(manifest, indent=2))

    def register(self, names: Iterable[str]) -> None:
        """Put these files' present digests wherever the manifest names them, as training would."""
        digests = {name: file_digest(self.path / name) for name in names}
        with self.tiers() as tiers:
            for listed in (tier.get(key) or {} for tier in tiers.values() for key in ("artifacts", "fitted_for")):
                listed.update({name: digests[name] for name in digests.keys() & listed.keys()})

    def corrupt(self, name: str) -> None:
        """One bit, in the middle: most runtimes would load this, and only a digest tells."""
        content = bytearray(self.read(name) or b" ")
        content[len(content) // 2] ^= 1
        self.write(name, content)

    def garble(self, name: str) -> None:
        """For a file without a digest: damage that a runtime can see."""
        self.write(name, b"\xff" * 64 + self.read(name)[64:])

    def truncate(self, name: str) -> None:
        with (self.path / name).open("rb") as stream:
            content = stream.read((self.path / name).stat().st_size // 2)
        self.write(name, content or b" ")

    def point(self, name: str) -> None:
        """What a checkout without Git LFS leaves in a file's place."""
        digest, size = file_digest(self.path / name), (self.path / name).stat().st_size
        self.write(name, f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size}\n".encode())
