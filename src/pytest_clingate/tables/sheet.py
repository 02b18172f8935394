"""What each format's reader is asked, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from pytest_clingate.tables.header import choose
from pytest_clingate.tables.spelling import as_column


@dataclass(frozen=True, kw_only=True)
class Request:
    required: Sequence[str]
    optional: Sequence[str]
    rest: bool
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    date_order: str | None = None

    @property
    def wanted(self) -> list[str]:
        return [*self.required, *self.optional]

    def choose(self, names: Sequence[str]) -> dict[str, int]:
        return choose(names, self.required, self.optional, rest=self.rest)


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    body: pl.LazyFrame  # the rows under the header, with columns named by their place: "0", "1", ...
    first_row: int = 1
    separator: str | None = None  # set for delimited text
    originals: dict[int, list[Any]] = field(default_factory=dict)


def by_place(frame: pl.LazyFrame) -> Sheet:
    """The sheet of a format that names its own columns."""
    names = frame.collect_schema().names()
    return Sheet(names, frame.select(pl.nth(place).alias(str(place)) for place in range(len(names))))


def from_values(names: list[str], columns: Sequence[list[Any]], first_row: int = 1) -> Sheet:
    """The sheet of a format in which each cell has a type of its own."""
    body = {str(place): as_column(values) for place, values in enumerate(columns)}
    originals = {
        place: values
        for place, values in enumerate(columns)
        if body[str(place)].dtype == pl.String and not set(map(type, values)) <= {str, type(None)}
    }
    return Sheet(names, pl.LazyFrame(body), first_row, originals=originals)
