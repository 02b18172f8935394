"""The output folder. It never holds an older run's result beside, or in place of, this run's."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import file_digest, make_ignored_folder, write_text
from pytest_clingate.gates import ledger
from pytest_clingate.gates.suite import Suite
from pytest_clingate.plan.lock import digest_of
from pytest_clingate.reports import flat, markdown
from pytest_clingate.reports.record import Record, as_json

DEFAULT_FOLDER = "clingate-report"
RESULT, REPORT = "result.json", "report.html"
LOCKS, SIGNATURES, SIGNED = "locks", "signatures", "signed"
RENDERERS = {"summary.md": markdown.render, "gates.csv": flat.render}


def rendered(record: Record, *, report: bool) -> dict[str, str]:
    """The text of every file that follows from the record alone."""
    texts = {name: render(record) for name, render in RENDERERS.items()}
    if report:
        from pytest_clingate.reports import html

        texts[REPORT] = html.render(record)
    for plan in record["plans"]:
        if plan.get("looks"):
            texts[f"{LOCKS}/{plan['name']}.ledger"] = ledger.text(plan["looks"]["ledger"])
    return texts


@dataclass
class OutputFolder:
    """`kept` is where this run moved the signed result that it found in the folder."""

    path: Path
    kept: Path | None = None

    def __post_init__(self) -> None:
        self._claim = FileLock(self.path / ".running")

    def __enter__(self) -> "OutputFolder":
        """Keep runs and other signers out."""
        try:
            self._claim.acquire(blocking=False)
        except TimeoutError:
            raise ClingateError(
                f"Another run is writing to {self.path.name}/. Wait for it, or give this one its own --clingate-out."
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def claim(self) -> None:
        """Take the folder for this run, and remove the last run's output before anything can go wrong."""
        make_ignored_folder(self.path)
        self.__enter__()
        if self.signature_files():
            self._keep_signed()
        self._clear()

    def release(self) -> None:
        self._claim.release()

    def outputs(self) -> list[Path]:
        """The files that a run wrote, the result first. A user's own files in the folder are not among them."""
        named = [self.path / name for name in (RESULT, REPORT, *RENDERERS)]
        copies = [path for suffix in ("lock", "ledger") for path in sorted((self.path / LOCKS).rglob(f"*.{suffix}"))]
        return [path for path in named + copies if path.is_file()]

    def signature_files(self) -> list[Path]:
        return sorted(path for path in (self.path / SIGNATURES).glob("*.json*") if not path.name.startswith("."))

    def digests(self, paths: list[Path]) -> dict[str, str]:
        return {path.relative_to(self.path).as_posix(): file_digest(path) for path in paths}

    def _keep_signed(self) -> None:
        """Move a signed result, whole, to a folder of its own. Nothing is removed until the copy is in place."""
        signatures = self.signature_files()
        files = self.digests(self.outputs() + signatures)
        self.kept = self.path / SIGNED / digest_of(files)[:12]
        if not self.kept.exists():
            scratch = self.kept.with_suffix(".part")
            for name in files:
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.path / name, scratch / name)
            scratch.rename(self.kept)
        self._clear()
        for path in signatures:
            path.unlink()

    def _clear(self) -> None:
        for path in self.outputs():
            path.unlink()

    def write(self, record: Record, suite: Suite) -> None:
        """The result comes last, and if anything cannot be written nothing is left."""
        try:
            result = as_json(record)
            for name in suite.runs.keys() & suite.locks.keys():
                suite.locks[name].write(self.path / LOCKS / f"{name}.lock")
            for name, text in rendered(json.loads(result), report=suite.settings.report).items():
                write_text(self.path / name, text)
            write_text(self.path / RESULT, result)
        except BaseException:
            self._clear()
            raise

    @property
    def has_result(self) -> bool:
        return (self.path / RESULT).exists()

    def shown(self, start: Path) -> str:
        def place(path: Path) -> str:
            return f"{path.relative_to(start) if path.is_relative_to(start) else path}{os.sep}"

        return place(self.path) + (f" (the earlier, signed result is now in {place(self.kept)})" if self.kept else "")
