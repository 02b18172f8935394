"""Spells a drift plan's gates out into signals, and finds what the schema cannot.

Sites come from the plan, so each has an item. Weeks come from the batch, which no lock knows, so they share one.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_clingate.gates.claim import MAX_ITEMS, metric_gates
from pytest_clingate.plan.model import Plan, as_list, level_name
from pytest_clingate.plan.schema import Problem, nearest
from pytest_clingate.tables import fold

WEEK = "week"
_OWN_KEYS = {
    "psi": ("bins",),
    "category-shift": ("categories",),
    "override-rate-change": ("overridden", "followed", "among"),
}
_REQUIRED = {
    "category-shift": ("column",),
    "missing-rate-change": ("column",),
    "override-rate-change": ("column", "overridden", "followed"),
}


@dataclass(frozen=True, kw_only=True)
class Signal:
    gate_name: str
    gate: dict[str, Any]
    levels: dict[str, str]
    by_week: bool

    @property
    def name(self) -> str:
        parts = [f"{column}-{level}" for column, level in self.levels.items()] + ["weekly"] * self.by_week
        return f"{self.gate_name}[{'+'.join(parts)}]" if parts else self.gate_name


def _is_week(plan: Plan, column: str) -> bool:
    return column == WEEK and WEEK not in plan.subgroups


def signals(plan: Plan) -> Iterator[Signal]:
    for name, gate in metric_gates(plan).items():
        for crossed in [[], *map(as_list, gate.get("by", []))]:
            columns = [column for column in crossed if not _is_week(plan, column)]
            for levels in itertools.product(*(plan.subgroups[column] for column in columns)):
                own = dict(zip(columns, levels, strict=True))
                yield Signal(gate_name=name, gate=gate, levels=own, by_week=len(columns) < len(crossed))


def problems(plan: Plan) -> Iterator[Problem]:
    if plan.task != "binary":
        yield Problem(("task",), 'must be "binary" in a drift plan, which is one with [reference].')
    for key in ("looks", "comparators", "seen"):
        if key in plan.document:
            yield Problem((key,), "has no place in a drift plan, which is one with [reference].")
    if plan.system.predictions and "predictions" not in plan.table("reference"):
        yield Problem(("reference", "predictions"), "is required: the system's `predictions` are the batch's alone.")
    if "predictions" in plan.table("reference") and not plan.system.score:
        yield Problem(("reference", "predictions"), "needs `score` in [system]. A model or call scores both tables.")
    for name, gate in metric_gates(plan).items():
        for key, message in itertools.chain(_gate_faults(gate), _by_faults(plan, gate)):
            yield Problem(("gates", name, key), message)


def _gate_faults(gate: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    metric = gate["metric"]
    for key in _REQUIRED.get(metric, ()):
        if key not in gate:
            yield key, f"is required for {metric}."
    for owner, keys in _OWN_KEYS.items():
        yield from ((key, f"applies only to {owner}.") for key in keys if key in gate and owner != metric)
    if metric == "alarm-rate-change" and "column" in gate:
        yield "column", "does not apply to alarm-rate-change, which follows the system's score and threshold."
    if metric != "psi" and gate["tolerance"] + gate.get("margin", 0) >= 1:
        yield "tolerance", "plus `margin` must be below 1, the largest shift there can be. Write 5% as 0.05."
    for keys in (("categories",), ("overridden", "followed")):
        values = [fold(level_name(value)) for key in keys for value in as_list(gate.get(key))]
        if len(set(values)) < len(values):
            yield keys[-1], "repeats a value; letter case and spaces do not count."


def _by_faults(plan: Plan, gate: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    crossings = [as_list(each) for each in gate.get("by", [])]
    for column in itertools.chain(*crossings):
        if _is_week(plan, column):
            if "date" not in plan.data:
                yield "by", "asks for weeks. Name the batch's column of dates with `date` in [data]."
        elif column not in plan.subgroups:
            hint = nearest(column, [*plan.subgroups, WEEK])
            yield "by", f"names `{column}`, whose levels are not listed in [subgroups]. {hint}"
    if sum(math.prod(len(plan.subgroups.get(each, [WEEK])) for each in crossed) for crossed in crossings) > MAX_ITEMS:
        yield "by", f"gives more than {MAX_ITEMS:,} items, the limit for a gate."
