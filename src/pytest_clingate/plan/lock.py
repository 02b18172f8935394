"""The lock file: what was registered, by whom, and every amendment since."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text
from pytest_clingate.plan.model import Plan

FORMAT = 1
_ABSENT = object()


def plain_number(text: str) -> float:
    """A JSON number, with 1.0 read as 1 so that the two have one digest."""
    value = float(text)
    return int(value) if value.is_integer() else value


def digest_of(value: Any) -> str:
    """SHA-256 of plain data. The order of keys does not count, nor 1 against 1.0."""
    canonical = json.loads(json.dumps(value), parse_float=plain_number)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Lock:
    """`digests` maps a description, such as "column sex", to a SHA-256; `plan` is kept whole to say what differs."""

    format: int = FORMAT
    locked_at: str
    author: str
    amendments: list[dict[str, Any]] = field(default_factory=list)
    rows: int
    clusters: int
    digests: dict[str, str]
    plan: dict[str, Any]

    @classmethod
    def parse(cls, content: bytes, name: str) -> "Lock":
        damaged = f"{name} is damaged or was edited by hand. Restore it from version control."
        try:
            fields = json.loads(content)
            if fields["format"] > FORMAT:
                raise ClingateError(f"{name} was written by a newer pytest-clingate. Upgrade to read it.")
            lock = cls(**fields)
            whole = lock.digests["plan"] == digest_of(lock.plan) and "ids" in lock.digests
        except (ValueError, TypeError, KeyError):
            raise ClingateError(damaged) from None
        if not whole:
            raise ClingateError(damaged)
        return lock

    @classmethod
    def read(cls, path: Path) -> "Lock":
        return cls.parse(path.read_bytes(), path.name)

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n")

    @property
    def digest(self) -> str:
        """Identifies this lock, whatever its line ends."""
        return digest_of(asdict(self))

    @property
    def seed(self) -> int:
        """Follows from the test set's ids, so that nobody chooses it and no amendment of the plan redraws it."""
        return seed_from(self.digests)

    def as_plan(self, name: str, path: Path, root: Path) -> Plan:
        """The registered plan. It names its items and rules, but not where its tables lie."""
        return Plan(name=name, path=path, root=root, document=self.plan)


def seed_from(digests: Mapping[str, str]) -> int:
    return int(digests["ids"][:8], 16)


def plan_changes(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """One line for each key in which two registered plans differ."""
    key = ".".join(path)
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from plan_changes(old.get(name, _ABSENT), new.get(name, _ABSENT), (*path, name))
    elif old is _ABSENT:
        yield f"{key} was added: {json.dumps(new, ensure_ascii=False)}"
    elif new is _ABSENT:
        yield f"{key} was removed"
    elif digest_of(old) != digest_of(new):
        yield f"{key} changed from {json.dumps(old, ensure_ascii=False)} to {json.dumps(new, ensure_ascii=False)}"


def content_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """One line for each column, comparator or file that both name and whose content differs."""
    return [
        f"the content of {name} changed" for name in old if name != "plan" and new.get(name, old[name]) != old[name]
    ]
