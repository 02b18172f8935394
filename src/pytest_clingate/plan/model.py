"""A plan, once it is known to be valid."""

import copy
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.lines import Lines

READING_KEYS = ("sheet", "separator", "decimal", "encoding", "header_row", "date_order")
MISSING_LEVEL = "missing"
LEDGER = ".ledger"


def as_list(value: Any) -> list[Any]:
    """Keys that take one value or several."""
    return [] if value is None else value if isinstance(value, list) else [value]


def certainty(scale: str | None) -> int:
    """The score that stands for a risk of 1, and so what a score is divided by to give a risk."""
    return 100 if scale == "percent" else 1


def level_name(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True, kw_only=True)
class System:
    """`[system]`, or one comparator."""

    role: str
    score: str | None = None
    threshold: float | None = None
    scale: str | None = None
    predictions: str | None = None
    model: str | None = None
    call: str | None = None
    keywords: list[str] | dict[str, list[str]] | None = None
    inputs: list[str] = field(default_factory=list)
    models: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    mode: str | None = None
    batch_size: int | None = None
    timeout: float = 600.0
    reading: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_table(cls, role: str, table: Mapping[str, Any]) -> "System":
        own = {key: value for key, value in table.items() if key not in READING_KEYS}
        return cls(role=role, reading=reading_options(table), **own)

    @property
    def runs(self) -> bool:
        """Whether code is run for it, as opposed to its predictions being read."""
        return bool(self.call or self.model)


def reading_options(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: table[key] for key in READING_KEYS if key in table}


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`document` is the plan's TOML with every default written in."""

    name: str
    path: Path
    root: Path
    document: dict[str, Any]
    lines: Lines = field(default_factory=Lines)

    @property
    def file(self) -> str:
        """The plan's path as messages show it."""
        return shown(self.path, self.root)

    @property
    def lock_path(self) -> Path:
        return self.path.with_suffix(".lock")

    @property
    def task(self) -> str:
        return str(self.document["task"])

    @property
    def is_drift(self) -> bool:
        return "reference" in self.document

    @property
    def looks(self) -> int | None:
        return self.document.get("looks")

    @property
    def alpha(self) -> float:
        """The level at which gates are decided: a release plan shares alpha among its looks."""
        return float(self.document["alpha"] / (self.looks or 1))

    @property
    def data(self) -> dict[str, Any]:
        return self.table("data")

    @property
    def gates(self) -> dict[str, dict[str, Any]]:
        return self.table("gates")

    @cached_property
    def system(self) -> System:
        return System.from_table("the system", self.document["system"])

    @cached_property
    def comparators(self) -> dict[str, System]:
        tables = self.table("comparators")
        return {name: System.from_table(f"comparator {name}", table) for name, table in tables.items()}

    @cached_property
    def subgroups(self) -> dict[str, list[str]]:
        return {column: [level_name(each) for each in levels] for column, levels in self.table("subgroups").items()}

    def table(self, key: str) -> dict[str, Any]:
        """One of the plan's tables; empty if the plan leaves it out."""
        table: dict[str, Any] = self.document.get(key, {})
        return table

    def checks(self, kind: str) -> dict[str, dict[str, Any]]:
        """The gates with `check = kind`."""
        return {name: gate for name, gate in self.gates.items() if gate.get("check") == kind}

    def resolve(self, written: str) -> Path:
        """A path of the plan, with `${VAR}` expanded and either kind of slash."""

        def expand(variable: re.Match[str]) -> str:
            if not os.environ.get(variable[1]):
                raise ClingateError(f"{self.file} uses {variable[0]}, which is not set. Set it in the environment.")
            return os.environ[variable[1]]

        expanded = os.path.expanduser(re.sub(r"\$\{(\w+)\}", expand, written.replace("\\", "/")))  # noqa: PTH111
        return Path(os.path.normpath(self.path.parent / expanded))

    def registered(self) -> dict[str, Any]:
        """What the lock holds: everything but where the tables lie and how they are saved."""
        document = copy.deepcopy(self.document)
        systems = [document["system"], *document.get("comparators", {}).values()]
        for table in [document["data"], document.get("reference", {}), *document.get("seen", {}).values(), *systems]:
            for key in ("path", *READING_KEYS):
                table.pop(key, None)
            if "predictions" in table:
                table["predictions"] = "(a table)"
        if "siblings" in document:
            document["siblings"]["dictionary"] = "(a table)"
        return document


def shown(path: Path, root: Path) -> str:
    """A path for messages and records, which do not depend on where the project lies."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
