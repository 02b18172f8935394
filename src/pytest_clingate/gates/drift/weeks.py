"""Cuts a batch into calendar weeks, Monday to Sunday."""

import datetime
from typing import NamedTuple

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import Table
from pytest_clingate.tables.cohort import place

MOST_WEEKS = 260
_A_MONDAY = datetime.date(1970, 1, 5)


class Weeks(NamedTuple):
    """Each row's place in `labels`. A week without rows is kept: a feed that stopped must not look clean."""

    of_row: np.ndarray
    labels: list[dict[str, str]]


def weeks_of(table: Table, column: str) -> Weeks:
    """Exports seldom hold whole weeks, so a first or last week under half the usual size joins its neighbour."""
    number = (table.dates(column) - np.datetime64(_A_MONDAY)).astype(np.int64) // 7
    first = int(number.min())
    if number.max() - first >= MOST_WEEKS:
        stray = int(np.abs(number - np.median(number)).argmax())
        raise ClingateError(
            f"The batch spans more than {MOST_WEEKS} weeks, the limit. Check {place(table, stray, column)}, "
            "which lies farthest from the rest, or export a shorter period."
        )
    sizes = np.bincount(number - first)
    spans = [[week, week] for week in range(len(sizes))]
    for edge, inner in ((0, 1), (-1, -2)):
        if (
            len(spans) > 1
            and sizes[inner]
            and 2 * sizes[edge] < max(np.median(sizes), sizes[inner] * (len(sizes) == 2))
        ):
            spans[inner][edge] = spans[edge][edge]
            del spans[edge]
    of_row = np.searchsorted([last for _, last in spans], number - first)
    return Weeks(of_row, [_label(first + start, first + end) for start, end in spans])


def _label(start: int, end: int) -> dict[str, str]:
    mondays = [_A_MONDAY + datetime.timedelta(weeks=week) for week in sorted({start, end})]
    names = ("{}-W{:02}".format(*monday.isocalendar()[:2]) for monday in mondays)
    return {"week": " to ".join(names), "start": mondays[0].isoformat()}
