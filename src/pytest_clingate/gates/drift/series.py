"""What each drift metric reads from a table, and the statistic that compares two such readings."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pytest_clingate.gates.drift.periods import Period
from pytest_clingate.plan.model import Plan, as_list, level_name
from pytest_clingate.stats import drift
from pytest_clingate.stats.drift import Sample, Shift
from pytest_clingate.stats.drift_psi import psi
from pytest_clingate.tables import fold

MOST_UNDECLARED = 20
EMPTY, UNDECLARED, RARE = "empty cells", "a category that the plan does not list", "the rarest categories together"

Gate = Mapping[str, Any]


class Reading(NamedTuple):
    """A value for each row, and which rows have one; None if all do."""

    values: np.ndarray
    counted: np.ndarray | None = None


class Series(NamedTuple):
    """`categories` describes each code of a category-shift, in words that are safe to print."""

    readings: tuple[Reading, ...]
    compare: Callable[[Sample, Sample], Shift]
    categories: tuple[str, ...] = ()


def series(plan: Plan, gate: Gate, *periods: Period) -> Series:
    metric = gate["metric"]
    if metric == "category-shift":
        return _categories(plan, gate, periods)
    readings = tuple(_READERS[metric](period, gate) for period in periods)
    if metric == "psi":
        return Series(readings, partial(psi, binning=gate["bins"]))
    return Series(readings, drift.ks if metric == "ks" else drift.rate_change)


def _numbers(period: Period, gate: Gate) -> Reading:
    if "column" not in gate:
        return Reading(period.scores)
    values = period.cohort.table.numbers(gate["column"], missing=True)
    return Reading(values, ~np.isnan(values))


def _alarms(period: Period, gate: Gate) -> Reading:
    return Reading(period.flagged)


def _gaps(period: Period, gate: Gate) -> Reading:
    """Where the reference holds numbers, NaN and NA are missing too."""
    table, column = period.cohort.table, gate["column"]
    if period.run.cohort.table.is_numeric(column):
        return Reading(np.isnan(table.numbers(column, missing=True)))
    return Reading(table.categories(column)[0] < 0)


def _overrides(period: Period, gate: Gate) -> Reading:
    """An empty cell is a case on which no decision has been recorded."""
    overridden, followed = (list(map(level_name, as_list(gate[key]))) for key in ("overridden", "followed"))
    undecided = len(overridden) + len(followed)
    decision = period.cohort.table.levels(gate["column"], [*overridden, *followed], missing=undecided)
    decided = decision != undecided
    return Reading(decision < len(overridden), decided & period.flagged if gate["among"] == "flagged" else decided)


_READERS = {
    "ks": _numbers,
    "psi": _numbers,
    "alarm-rate-change": _alarms,
    "missing-rate-change": _gaps,
    "override-rate-change": _overrides,
}


def _categories(plan: Plan, gate: Gate, periods: tuple[Period, ...]) -> Series:
    """Declared categories, the commonest others, all the rest, and empty cells.

    The commonest are chosen on both tables together. Chosen on the reference alone, they would be those that luck had
    favoured there, and would shrink in every batch.
    """
    column = gate["column"]
    declared = {fold(name): name for name in map(level_name, gate.get("categories", plan.subgroups.get(column, [])))}
    found = [period.cohort.table.categories(column) for period in periods]
    rows: Counter[str] = Counter()
    for codes, keys in found:
        rows.update(dict(zip(keys, np.bincount(codes + 1, minlength=len(keys) + 1)[1:].tolist(), strict=True)))
    others = sorted(rows.keys() - declared.keys(), key=lambda key: (-rows[key], key))
    code_of = {key: code for code, key in enumerate([*declared, *others[:MOST_UNDECLARED]])}
    names = [f"`{name}`" for name in declared.values()] + [UNDECLARED] * (len(code_of) - len(declared))
    names += [RARE] * (len(others) > MOST_UNDECLARED) + [EMPTY]
    readings = tuple(
        Reading(np.array([*(code_of.get(key, len(code_of)) for key in keys), len(names) - 1])[codes])
        for codes, keys in found
    )
    return Series(readings, partial(drift.category_shift, categories=len(names)), tuple(names))
