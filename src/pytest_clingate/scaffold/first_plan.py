"""A commented plan for a user's table, with each decision that is theirs left open."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_clingate.errors import ClingateError
from pytest_clingate.scaffold import survey
from pytest_clingate.tables import Table, fold

UNDECIDED = "TODO"
MAX_HINTS = 8


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user has said already."""

    title: str
    task: str
    path: str | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    id: list[str] = field(default_factory=list)
    cluster: str | None = None
    label: str | None = None
    positive: str | None = None
    text: str | None = None
    score: str | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        for option, task in (("positive", "binary"), ("score", "binary"), ("threshold", "binary"), ("text", "spans")):
            if getattr(self, option) is not None and self.task != task:
                raise ClingateError(f"--{option} belongs to a {task} plan, and --task is {self.task}.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise ClingateError("--threshold must be a finite number.")

    @property
    def columns(self) -> list[str]:
        named = [*self.id, self.cluster, self.label, self.text, self.score]
        return list(dict.fromkeys(name for name in named if name))


def first_plan(choices: Choices, table: Table | None) -> str:
    facts: dict[str, Any] = {"hints": {}, "subgroups": {}, "by": [], "labels": None, "several_labels": False}
    if table is not None:
        _check(choices, table)
        facts |= _facts(choices, table)
    environment = Environment(
        loader=PackageLoader("pytest_clingate.scaffold"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["toml"] = _toml
    return environment.get_template("plan.toml.jinja").render(given=choices, **facts)


def _toml(value: Any) -> str:
    """A TOML value that keeps to one line, so that it is safe in a comment too."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return json.dumps(UNDECIDED if value is None else value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _check(choices: Choices, table: Table) -> None:
    if not len(table):
        raise ClingateError(f"{table.path} has no rows.")
    if not choices.columns and "header_row" not in choices.reading and survey.may_lack_header(table):
        raise ClingateError(
            f"The first row of {table.path} looks like data, and a plan must hold none. Add a row of column names. "
            "If it has one, name a column, for example with --id."
        )
    if choices.label and choices.positive and fold(choices.positive) not in table.categories(choices.label)[1]:
        raise ClingateError(f"No row of column {choices.label!r} has the label {choices.positive!r}. Check --positive.")
    if choices.score:
        table.numbers(choices.score, missing=True)


def _facts(choices: Choices, table: Table) -> dict[str, Any]:
    free = [name for name in table.columns if name not in choices.columns]
    counts = {name: survey.distinct(table, name) for name in free}
    risks = [name for name in free if survey.is_risk(table, name)]
    names = [name for name in free if name not in risks and survey.could_be_key(table, name)]
    hints = {
        "id": [name for name in names if counts[name] == len(table)],
        "cluster": [name for name in names if survey.MAX_LEVELS < counts[name] < len(table)],
        "label": [name for name in free if counts[name] == 2] if choices.task == "binary" else [],
        "score": risks,
        "all": table.columns,
    }
    levels = {name: survey.safe_levels(table, name, choices.cluster) for name in free if name not in risks}
    subgroups = {name: found for name, found in levels.items() if found}
    label = choices.label if choices.task == "binary" else None
    return {
        "hints": {key: found[: 5 * MAX_HINTS if key == "all" else MAX_HINTS] for key, found in hints.items()},
        "subgroups": {name: found if survey.is_usual_subgroup(name) else None for name, found in subgroups.items()},
        "by": list(filter(survey.is_usual_subgroup, subgroups)),
        "labels": label and survey.safe_levels(table, label, choices.cluster),
        "several_labels": label and len(table.categories(label)[1]) > 2,
    }
