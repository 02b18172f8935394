"""Lets the workers on one host share a system's batches, so that each row is scored once."""

import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text

_PATIENCE = 2.0  # seconds that a worker waits for another before it loads the system too
_POLL = 0.02


class Exchange:
    """A serial run: every piece of work is done here."""

    def map(self, key: str, work: Callable[[int], Any], count: int) -> list[Any]:
        return [work(index) for index in range(count)]

    def close(self) -> None:
        pass


def host_folder(run_id: str) -> Path:
    return Path(tempfile.gettempdir()) / f"clingate-{run_id}"


class HostExchange(Exchange):
    """A parallel run. The private folder holds checked outputs by position, never an input, and ends with the run.

    Claims are file locks, which the operating system frees when a worker dies.
    """

    def __init__(self, run_id: str, worker: str) -> None:
        from filelock import FileLock

        self._lock = FileLock
        self._folder = host_folder(run_id)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._presence = self._folder / f"{worker}.worker"
        self._presence.touch()

    def map(self, key: str, work: Callable[[int], Any], count: int) -> list[Any]:
        """The first worker to arrive starts at once. The others help only if the work is still going on later."""
        name = hashlib.sha256(key.encode()).hexdigest()[:16]
        paths = [self._folder / f"{name}-{index}.json" for index in range(count)]
        failure = self._folder / f"{name}.failure"
        try:
            (self._folder / f"{name}.started").touch(exist_ok=False)
            join_at = 0.0
        except FileExistsError:
            join_at = time.monotonic() + _PATIENCE
        while pending := [index for index, path in enumerate(paths) if not path.exists()]:
            if failure.exists():
                raise ClingateError(failure.read_text(encoding="utf-8"))
            try:
                worked = time.monotonic() >= join_at and any(self._try(work, each, paths[each]) for each in pending)
            except ClingateError as error:
                write_text(failure, str(error))
                raise
            if not worked:
                time.sleep(_POLL)
        return [json.loads(path.read_bytes()) for path in paths]

    def _try(self, work: Callable[[int], Any], index: int, path: Path) -> bool:
        claim = self._lock(path.with_suffix(".claim"))
        try:
            claim.acquire(blocking=False)
        except TimeoutError:
            return False
        try:
            if not path.exists():
                write_text(path, json.dumps(work(index)))
        finally:
            claim.release()
        return True

    def close(self) -> None:
        """The last worker to leave removes the folder."""
        self._presence.unlink(missing_ok=True)
        if not any(self._folder.glob("*.worker")):
            shutil.rmtree(self._folder, ignore_errors=True)
