"""The output folder. It never holds an older run's result beside, or in place of, this run's."""

import json
import os
from pathlib import Path

from filelock import FileLock

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import make_ignored_folder, write_text
from pytest_clingate.gates.suite import Suite
from pytest_clingate.reports import flat, markdown
from pytest_clingate.reports.record import Record

DEFAULT_FOLDER = "clingate-report"
RESULT = "result.json"
LOCKS = "locks"
RENDERERS = {"summary.md": markdown.render, "gates.csv": flat.render}


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._claim = FileLock(path / ".running")

    def claim(self) -> None:
        """Take the folder for this run, and delete the last run's output before anything can go wrong."""
        make_ignored_folder(self.path)
        try:
            self._claim.acquire(blocking=False)
        except TimeoutError:
            raise ClingateError(
                f"Another run is writing to {self.path.name}/. Wait for it, or give this one its own --clingate-out."
            ) from None
        self._clear()

    def release(self) -> None:
        self._claim.release()

    def _clear(self) -> None:
        for name in (RESULT, *RENDERERS):
            (self.path / name).unlink(missing_ok=True)
        for lock in (self.path / LOCKS).rglob("*.lock"):
            lock.unlink()

    def write(self, record: Record, suite: Suite) -> None:
        """The result comes last, and if anything cannot be written nothing is left."""
        try:
            for name in suite.runs.keys() & suite.locks.keys():
                suite.locks[name].write(self.path / LOCKS / f"{name}.lock")
            for name, render in RENDERERS.items():
                write_text(self.path / name, render(record))
            write_text(self.path / RESULT, json.dumps(record, indent=1, allow_nan=False) + "\n")
        except BaseException:
            self._clear()
            raise

    @property
    def has_result(self) -> bool:
        return (self.path / RESULT).exists()

    def shown(self, start: Path) -> str:
        return f"{self.path.relative_to(start) if self.path.is_relative_to(start) else self.path}{os.sep}"
