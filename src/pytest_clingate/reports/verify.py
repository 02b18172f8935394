"""Checks an output folder by itself: that it is unaltered, and that it shows a complete pass."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_clingate import __version__
from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.result import GREEN
from pytest_clingate.plan.lock import Lock
from pytest_clingate.plan.model import Plan
from pytest_clingate.reports import recompute
from pytest_clingate.reports.folder import LOCKS, REPORT, RESULT, OutputFolder, rendered
from pytest_clingate.reports.record import FORMAT, Record, checksum, headline, overall

_ITEMS_NAMED = 5


@dataclass(frozen=True)
class Outcome:
    """A run's result and its copies of the locks, as read from its folder."""

    folder: OutputFolder
    record: Record
    locks: dict[str, Lock]

    @classmethod
    def read(cls, path: Path) -> "Outcome":
        folder = OutputFolder(path)
        if not folder.has_result:
            raise ClingateError(f"There is no {RESULT} in {path}, so nothing is proven. Run `pytest --clingate`.")
        locks = {
            each.relative_to(path / LOCKS).with_suffix("").as_posix(): Lock.read(each)
            for each in folder.outputs()
            if each.suffix == ".lock"
        }
        return cls(folder, _read_record(path / RESULT), locks)

    @property
    def version(self) -> str:
        return str(self.record["versions"]["pytest-clingate"])

    def plan(self, name: str) -> Plan:
        return self.locks[name].as_plan(name, self.folder.path / LOCKS / f"{name}.toml", self.folder.path)


def _read_record(path: Path) -> Record:
    try:
        record: Record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise ClingateError(f"{RESULT} was written by a newer pytest-clingate. Upgrade to read it.")
        whole = record["checksum"] == checksum(record)
    except (ValueError, TypeError, KeyError, RecursionError):
        whole = False
    if not whole:
        raise ClingateError(f"{RESULT} is damaged or was edited: it does not match its checksum. Run the gates again.")
    return record


def alterations(outcome: Outcome, *, signed: bool = False) -> list[str]:
    """What shows that the folder is not as a run wrote it. `signed` says that signatures vouch for its files."""
    try:
        return [*_record_faults(outcome), *_file_faults(outcome, signed)]
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
        return [f"{RESULT} lacks fields that every run writes, or holds impossible figures."]


def _record_faults(outcome: Outcome) -> Iterator[str]:
    record = outcome.record
    gates = {gate["id"]: gate for gate in record["gates"]}
    verdicts = [gate["verdict"] for gate in record["gates"]]
    if overall(verdicts, record["problems"]) != (record["verdict"], record["complete"]) or len(gates) != len(verdicts):
        yield "The result's verdict does not follow from its items."
    yield from recompute.base_faults(record.get("bases", []), gates)
    plans = {facts["name"]: facts for facts in record["plans"] if facts["lock"] or record["verdict"] == "pass"}
    if not plans and record["verdict"] == "pass":
        yield "The result holds no plan."
    for name in sorted(plans.keys() | outcome.locks.keys()):
        lock, stated = outcome.locks.get(name), plans.get(name, {}).get("lock")
        if not lock:
            yield f"{LOCKS}/{name}.lock is missing."
        elif not stated or any(getattr(lock, key) != value for key, value in stated.items()):
            yield f"The result was not made under {LOCKS}/{name}.lock: it is a result of another lock."
        else:
            yield from recompute.faults(outcome.plan(name), plans[name], gates)


def _file_faults(outcome: Outcome, signed: bool) -> Iterator[str]:
    """Another version may word its files differently, so only signatures can show that its files are unaltered."""
    if outcome.version != __version__:
        if not signed:
            yield f"pytest-clingate {outcome.version} wrote this folder, and this is {__version__}. Use that version."
        return
    path = outcome.folder.path
    for name, text in rendered(outcome.record, report=(path / REPORT).exists()).items():
        if not (path / name).is_file():
            yield f"{name} is missing."
        elif (path / name).read_bytes() != text.encode():
            yield f"{name} does not say what {RESULT} says: one of them was changed."


def shortfalls(record: Record) -> Iterator[str]:
    """Why an unaltered result is not a complete pass."""
    if record["verdict"] != "pass" or not record["complete"]:
        red = [f"{gate['id']} ({gate['verdict']})" for gate in record["gates"] if gate["verdict"] not in GREEN]
        more = f" and {len(red) - _ITEMS_NAMED:,} more" * (len(red) > _ITEMS_NAMED)
        yield f"The result is {headline(record)}." + f" Not green: {', '.join(red[:_ITEMS_NAMED])}{more}." * bool(red)
    yield from record["problems"]
