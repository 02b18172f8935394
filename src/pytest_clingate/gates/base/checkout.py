"""A commit's files in a private temporary folder, from which its system runs."""

import json
import re
import shutil
import sys
import sysconfig
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import file_digest
from pytest_clingate.gates.base.commit import Commit
from pytest_clingate.repository import git

_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"
_LFS_POINTER = re.compile(rb"version \S+git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*")


class Checkout:
    """The files are written when first needed, and removed when `cleanup` closes."""

    def __init__(self, commit: Commit, cleanup: ExitStack) -> None:
        self.commit = commit
        self._cleanup = cleanup

    @cached_property
    def top(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="clingate-base-", ignore_cleanup_errors=True)
        top = Path(self._cleanup.enter_context(folder)).resolve() / (self.commit.top.name or "project")
        _export(self.commit, top)
        return top

    def twin(self, path: Path) -> Path:
        """Where a path of the working tree lies in the checkout."""
        return self.top / path.relative_to(self.commit.top)

    def locate(self, path: Path) -> Path:
        """The commit's own version of a path. What it does not hold, such as data kept elsewhere, stays where it is."""
        for spelling in (path, path.resolve()):
            if spelling.is_relative_to(self.commit.top) and self.twin(spelling).exists():
                return self.twin(spelling).resolve()
        return path.resolve()

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.top)

    def borrow(self, folder: Path) -> None:
        """Complete a folder of models with those uncommitted files whose digests the commit's manifest names."""
        own = self.locate(folder)
        if not (self.holds(own) and (own / "manifest.json").is_file()):
            return
        named = set(re.findall(r"[0-9a-f]{64}", (own / "manifest.json").read_text(encoding="utf-8")))
        for path in [*folder.glob("*"), *folder.glob("*/**/*")]:  # the first level may be a link to a cache
            target = own / path.relative_to(folder)
            if path.is_file() and not target.exists() and file_digest(path) in named:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)

    def source_folder(self, module: str, root: Path) -> Path | None:
        """The folder from which the commit's own `module` is imported; of several, the one nearest to `root`."""
        parts, project = module.split("."), root.relative_to(self.commit.top).parts
        endings = [(*parts[:-1], f"{parts[-1]}.py"), (*parts, "__init__.py")]
        found = [
            path.parts[: -len(ending)]
            for path in self.commit.files
            for ending in endings
            if path.parts[-len(ending) :] == ending
        ]
        nearest = min(found, key=lambda place: (place[: len(project)] != project, len(place)), default=None)
        return None if nearest is None else self.top.joinpath(*nearest)

    def import_paths(self) -> list[Path]:
        """The twin of each folder of the working tree that Python imports from, also by an editable install."""
        folders = [Path(entry).resolve() for entry in sys.path if entry]
        folders += [folder for project in _editable_projects() for folder in (project / "src", project)]
        return [self.twin(folder) for folder in folders if self.is_working_file(folder) and self.twin(folder).is_dir()]

    def is_working_file(self, path: Path) -> bool:
        """An environment may lie inside the working tree, and is no part of it."""
        installed = (Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib", "stdlib"))
        return path.is_relative_to(self.commit.top) and not any(map(path.is_relative_to, [self.top, *installed]))


def _editable_projects() -> list[Path]:
    sources = (json.loads(each.read_text("direct_url.json") or "{}") for each in metadata.distributions())
    urls = [source["url"] for source in sources if source.get("dir_info", {}).get("editable")]
    return [Path(url2pathname(urlsplit(url).path)).resolve() for url in urls]


def _export(commit: Commit, top: Path) -> None:
    """Links come last, so that no file is written through one."""
    top.mkdir(parents=True, exist_ok=True)
    blobs = [path for path, entry in commit.files.items() if entry.mode != _SUBMODULE]
    blobs.sort(key=lambda path: commit.files[path].mode == _LINK)
    for path, content in zip(blobs, commit.contents(blobs), strict=True):
        target, mode = top / path, commit.files[path].mode
        target.parent.mkdir(parents=True, exist_ok=True)
        if mode == _LINK:
            with suppress(OSError):  # Windows may not allow links
                target.symlink_to(content.decode())
        elif (pointer := _LFS_POINTER.fullmatch(content)) and (large := _large_file(commit, path, pointer)):
            shutil.copyfile(large, target)
        else:
            target.write_bytes(content)
        if mode == _EXECUTABLE:
            target.chmod(0o755)
    for path, entry in commit.files.items():
        if entry.mode == _SUBMODULE and (commit.top / path / ".git").exists():
            with suppress(ClingateError):  # if the system needs it, the system will say so
                _export(Commit(commit.ref, entry.oid, commit.top / path), top / path)


def _large_file(commit: Commit, path: PurePosixPath, pointer: re.Match[bytes]) -> Path | None:
    """What a Git LFS pointer stands for, if the working tree or the local store has those very bytes."""
    digest, size = pointer[1].decode(), int(pointer[2])
    store = commit.top / (git(commit.top, "rev-parse", "--git-common-dir") or ".git") / "lfs" / "objects"
    places = commit.top / path, store / digest[:2] / digest[2:4] / digest
    whole = (place for place in places if place.is_file() and place.stat().st_size == size)
    return next((place for place in whole if file_digest(place) == digest), None)
