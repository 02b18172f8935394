"""The plans that a base has locked, and what became of each. This reads plans and locks, never data."""

import copy
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.base.commit import Commit
from pytest_clingate.plan import schema
from pytest_clingate.plan.load import PLANS_FOLDER, plan_name
from pytest_clingate.plan.lock import Lock, content_changes, plan_changes
from pytest_clingate.plan.model import LEDGER, READING_KEYS, Plan
from pytest_clingate.tables.decode import decode

RETIRED = ".retired"


@dataclass(frozen=True, kw_only=True)
class Locked:
    """A plan with its lock. A base's plan is placed where it would lie in the working tree."""

    plan: Plan
    lock: Lock


def locks_elsewhere(commit: Commit, root: Path) -> list[Path]:
    """The base's locks that belong to other projects of the repository."""
    return [path for path in _lock_paths(commit) if not path.is_relative_to(root / PLANS_FOLDER)]


def locked_at(commit: Commit, root: Path) -> list[Locked]:
    """The base's plans for the project at `root`. If it has none, those whose folder is gone: the project has moved."""
    own = [(path, root) for path in _lock_paths(commit) if path.is_relative_to(root / PLANS_FOLDER)]
    moved = [
        (path, next(folder.parent for folder in path.parents if folder.name == PLANS_FOLDER))
        for path in locks_elsewhere(commit, root)
        if not path.exists()
    ]
    return [_read(commit, path, project) for path, project in own or moved]


def _lock_paths(commit: Commit) -> list[Path]:
    return [
        commit.top / path
        for path in commit.files
        if path.suffix == ".lock" and PLANS_FOLDER in path.parts and not path.name.startswith(".")
        if path.with_suffix(".toml") in commit.files
    ]


def _committed(commit: Commit, path: Path) -> bytes:
    relative = PurePosixPath(path.relative_to(commit.top).as_posix())
    return commit.read(relative) if relative in commit.files else b""


def _read(commit: Commit, lock_path: Path, root: Path) -> Locked:
    """The lock says what was registered. The plan's file is asked only where the tables lie."""
    path = lock_path.with_suffix(".toml")
    lock = Lock.parse(_committed(commit, lock_path), f"{lock_path.name} at {commit.label}")
    document = copy.deepcopy(lock.plan)
    try:
        _add_locations(document, tomllib.loads(decode(_committed(commit, path))))
    except tomllib.TOMLDecodeError:
        raise ClingateError(f"{path.name} at {commit.label} is not valid TOML. Use an earlier base.") from None
    schema.fill_defaults(document)
    return Locked(plan=Plan(name=plan_name(path, root), path=path, root=root, document=document), lock=lock)


def _add_locations(registered: dict[str, Any], written: Mapping[str, Any]) -> None:
    for key, value in written.items():
        if isinstance(value, dict) and isinstance(registered.get(key), dict):
            _add_locations(registered[key], value)
        elif key in ("path", *READING_KEYS) or registered.get(key) == "(a table)":
            registered[key] = value


def descends(lock: Lock, earlier: Lock) -> bool:
    """Whether `lock` is `earlier`, or grew from it by recorded amendments alone."""
    kept = len(earlier.amendments)
    if len(lock.amendments) <= kept:
        return lock.digest == earlier.digest
    return (
        (lock.locked_at, lock.author, lock.amendments[:kept]) == (earlier.locked_at, earlier.author, earlier.amendments)
        and lock.amendments[kept].get("previous") == earlier.digest
        and all(str(amendment.get("reason") or "").strip() for amendment in lock.amendments[kept:])
    )


@dataclass(frozen=True, kw_only=True)
class History:
    """One plan of the base, and what stands for it now: `now` is None if nothing does."""

    commit: Commit
    then: Locked
    now: Locked | None

    @property
    def name(self) -> str:
        return (self.now or self.then).plan.name

    @property
    def is_amended(self) -> bool:
        return self.now is None or self.now.lock.digests != self.then.lock.digests

    @cached_property
    def retirement(self) -> str:
        """The reason given for deleting the plan."""
        path = self.then.plan.path.with_suffix(RETIRED)
        return decode(path.read_bytes()).strip() if self.now is None and path.is_file() else ""

    def changes(self) -> list[str]:
        """Worked out from the two locks, whatever the amendments say."""
        if self.now is None:
            return [f"the plan was {'retired' if self.retirement else 'removed'}"]
        old, new = self.then.lock, self.now.lock
        changes = [f"the plan was renamed from {self.then.plan.name}"] if self.name != self.then.plan.name else []
        changes += [*plan_changes(old.plan, new.plan), *content_changes(old.digests, new.digests)]
        return changes + [f"the number of rows changed from {old.rows:,} to {new.rows:,}"] * (old.rows != new.rows)

    def reasons(self) -> list[dict[str, Any]]:
        if self.now is None:
            return [{"at": None, "author": None, "reason": self.retirement}] if self.retirement else []
        new = [each for each in self.now.lock.amendments if each not in self.then.lock.amendments]
        return [{key: each.get(key) for key in ("at", "author", "reason")} for each in new]

    def faults(self) -> Iterator[str]:
        """What no reason can excuse."""
        then, base = self.then.plan, self.commit.label
        if self.now is None:
            if not self.retirement:
                yield (
                    f"{then.file} is locked at {base}, and this change has removed it with its gates "
                    f"({', '.join(then.gates)}). Restore it, or write why it is retired in "
                    f"{PurePosixPath(then.file).with_suffix(RETIRED)}."
                )
            return
        now = self.now.plan
        if not descends(self.now.lock, self.then.lock):
            changes = "; ".join(self.changes())
            yield (
                f"{now.lock_path.name} does not continue the lock at {base}: its history was deleted or rewritten"
                f"{f' ({changes})' if changes else ''}. Restore the lock from {base}, then record any amendment with "
                '`clingate lock --reason "..."`.'
            )
        if unlocked := list(plan_changes(self.now.lock.plan, now.registered())):
            yield f"{now.file} differs from its lock ({'; '.join(unlocked)}). Undo this, or record it as an amendment."
        ledger = now.path.with_suffix(LEDGER)
        spent = _committed(self.commit, then.path.with_suffix(LEDGER)).splitlines()
        if (ledger.read_bytes().splitlines() if ledger.is_file() else [])[: len(spent)] != spent:
            yield f"{ledger.name} has lost or altered looks that it records at {base}. Restore it: a look stays spent."


def histories(commit: Commit, earlier: list[Locked], current: Mapping[str, Locked]) -> Iterator[History]:
    """A plan is followed by its name, or else by its lock."""
    taken = {then.plan.name for then in earlier}
    for then in earlier:
        renamed = (now for name, now in current.items() if name not in taken and descends(now.lock, then.lock))
        now = current.get(then.plan.name) or next(renamed, None)
        if now:
            taken.add(now.plan.name)
        yield History(commit=commit, then=then, now=now)
