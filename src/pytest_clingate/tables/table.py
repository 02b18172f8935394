"""A table that has been read. Its messages give a column, a row number and a kind of fault, and never a cell."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import dates
from pytest_clingate.tables.column import Column
from pytest_clingate.tables.spelling import EXACT, fold


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    path: Path
    _columns: Mapping[str, Column]
    _originals: Mapping[str, list[Any]]  # the Python values of columns that hold several kinds
    _height: int
    _first_row: int
    _date_order: str | None = None
    _kept: np.ndarray | None = None  # where the file's filled rows lie among all its rows, if any were empty
    _rows: np.ndarray | None = None

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return self._height if self._rows is None else len(self._rows)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def take(self, rows: np.ndarray) -> "Table":
        """These rows, in this order. Nothing is copied, and messages keep the file's own row numbers."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        return replace(self, _rows=rows if self._rows is None else self._rows[rows])

    def row_number(self, index: int) -> int:
        """The row as a spreadsheet would number it: header, titles and empty rows count."""
        row = index if self._rows is None else self._rows[index]
        return self._first_row + int(row if self._kept is None else self._kept[row])

    def text(self, name: str) -> pl.Series:
        """Ids and codes: stripped, null if empty, and the same whatever the file's type."""
        column = self._columns[name]
        self._refuse(
            name,
            self._among(column.rounded),
            "holds a number so long that its last digits were lost when it was saved",
            "Export the column again from its source, as text.",
        )
        return self._series(column.text).alias(name)

    def raw(self, name: str) -> list[str | None]:
        """Free text as it is stored, since offsets depend on it."""
        return [text or None for text in self._series(self._columns[name].raw).to_list()]

    def stored(self, name: str) -> pl.Series | list[Any]:
        """The column with the type and spelling that it has in the file, to hand to `write_table`."""
        if name in self._originals:
            values = self._originals[name]
            return [values[row] for row in self._array(np.arange(self._height) if self._kept is None else self._kept)]
        column = self._columns[name]
        return self._series(column.raw if column.cells.dtype == pl.String else column.cells).alias(name)

    def is_numeric(self, name: str) -> bool:
        """Whether `values` gives numbers."""
        return self._columns[name].is_numeric

    def stray_text(self, name: str) -> int | None:
        """The number of the first row that keeps a column of mostly numbers from being numeric, as "<0.5" does."""
        numbers = self._columns[name].numbers
        rows = np.flatnonzero(self._among(numbers.wrong)).tolist()
        return min(map(self.row_number, rows)) if 0 < len(rows) < np.isfinite(numbers.values).sum() else None

    def numbers(self, name: str, *, missing: bool = False) -> np.ndarray:
        """Finite float64 values, with NaN for empty cells if `missing` allows them."""
        wrong = self._among(self._columns[name].numbers.wrong)
        self._refuse(name, wrong, "is not a number", "Take out units, % signs and notes, and keep to one decimal mark.")
        values = self._settled(name)
        if not np.isfinite(values).all():
            self._refuse(name, np.isinf(values), "is infinite")
            if not missing:
                self._refuse(name, np.isnan(values), "is empty or NaN, where a number is needed")
        return values

    def values(self, name: str) -> list[Any]:
        """What a system sees: numbers if the whole column is numeric, else stripped text; None if empty."""
        column = self._columns[name]
        if not column.is_numeric:
            return self._series(column.text).to_list()
        numbers = pl.Series(self._settled(name), nan_to_null=True)
        every = column.numbers.values
        whole = np.all(np.isnan(every) | ((every == np.trunc(every)) & (np.abs(every) < EXACT)))
        return (numbers.cast(pl.Int64) if whole else numbers).to_list()

    def nested(self, name: str) -> list[Any]:
        """Lists and objects, stored as such or as JSON text, and None for an empty cell."""
        items, wrong = [], np.zeros(len(self), dtype=bool)
        for row, text in enumerate(self._series(self._columns[name].stripped).to_list()):
            try:
                items.append(text and json.loads(text))
            except (ValueError, RecursionError):
                wrong[row] = True
        self._refuse(name, wrong, "is not valid JSON", "Names and strings take double quotes.")
        return items

    def dates(self, name: str) -> np.ndarray:
        """Calendar days. The order of day and month is never guessed."""
        texts = self._columns[name].text
        self._refuse(name, self._series(texts).is_null().to_numpy(), "is empty, where a date is needed")
        readings = dates.readings(texts, self._date_order)
        fewest = min(np.isnat(reading).sum() for reading in readings)
        best = [self._array(reading) for reading in readings if np.isnat(reading).sum() == fewest]
        self._refuse(name, np.isnat(best[0]), "is not a date with a four-digit year", "Write dates as 2024-12-31.")
        self._refuse(
            name,
            best[0] != best[-1],
            "could be day first or month first",
            'Set `date_order = "dmy"` or `"mdy"`, or write dates as 2024-12-31.',
        )
        return best[0]

    def categories(self, name: str) -> tuple[np.ndarray, list[str]]:
        """A code for each row, -1 if it is empty, and the sorted, folded values that the codes stand for."""
        codes, keys = self._columns[name].categories
        if self._rows is None:
            return codes, keys.to_list()
        codes = codes[self._rows]
        present = np.bincount(codes + 1, minlength=len(keys) + 1)[1:] > 0
        renumbered = np.append(np.cumsum(present, dtype=np.int32) - 1, np.int32(-1))
        return renumbered[codes], keys.filter(present).to_list()

    def levels(self, name: str, declared: Sequence[str], *, missing: int | None = None) -> np.ndarray:
        """Each row's place in `declared`. An empty cell gets `missing`, and is an error if that is None."""
        codes, keys = self._columns[name].categories
        places = {fold(str(level)): place for place, level in enumerate(declared)}
        codes = self._array(codes)
        if missing is None:
            self._refuse(name, codes < 0, "is empty", 'Fill it in or, for a subgroup, list the level "missing".')
        lookup = np.array([*(places.get(key, -1) for key in keys), 0], dtype=np.int32)
        fault = f"holds a value that is not among those declared ({', '.join(map(str, declared))})"
        self._refuse(name, (lookup < 0)[codes], fault, "Correct it, or add it to the plan.")
        lookup[-1] = missing or 0
        return lookup[codes]

    def content(self, name: str) -> memoryview:
        """Bytes to digest: equal for equal values in equal order, whatever the file's type and spelling."""
        column = self._columns[name]
        if column.is_numeric:
            values = np.empty(len(self) + 1, dtype="<f8")
            values[0] = -1  # text opens with a count of rows, which never has these bits
            np.add(self._settled(name), 0.0, out=values[1:])  # -0.0 becomes 0.0
            values[np.isnan(values)] = np.nan  # of the many NaNs, always the same
            return values.data.cast("B")
        texts = self._series(column.comparable).fill_null("")
        lengths = texts.str.len_bytes().to_numpy().astype("<u4", copy=False)
        joined = texts.str.join("").cast(pl.Binary).item()
        return memoryview(b"".join([len(texts).to_bytes(8, "little"), lengths.tobytes(), joined]))

    def _settled(self, name: str) -> np.ndarray:
        numbers = self._columns[name].numbers
        self._refuse(
            name,
            self._among(numbers.unsettled),
            "has a comma or point that could mark either decimals or thousands",
            'Set `decimal = ","` or `decimal = "."`.',
        )
        return self._array(numbers.values)

    def _array(self, values: np.ndarray) -> np.ndarray:
        return values if self._rows is None else values[self._rows]

    def _series(self, values: pl.Series) -> pl.Series:
        return values if self._rows is None else values.gather(self._rows)

    def _among(self, rows: np.ndarray) -> np.ndarray:
        """Which of the present rows are among these rows of the file."""
        marked = np.zeros(self._height, dtype=bool)
        marked[rows] = True
        return self._array(marked) if len(rows) else marked[:0]

    def _refuse(self, name: str, faulty: np.ndarray, fault: str, remedy: str = "") -> None:
        if not faulty.any():
            return
        rows = np.flatnonzero(faulty)
        first = rows[0] if self._rows is None else rows[np.argmin(self._rows[rows])]
        others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        where = f"{self.path}: row {self.row_number(first)}{others} of column {name!r}"
        raise ClingateError(f"{where} {fault}. {remedy}".rstrip())
