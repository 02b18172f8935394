"""One column of a file, and the readings of it that do not depend on the file's type."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from pytest_clingate.plan.lock import plain_number
from pytest_clingate.tables.numbers import Numbers, parse_numbers
from pytest_clingate.tables.spelling import EXACT, MOMENT, TRUTH, fold_all, plain_moments, spell_all, widen

WHOLE = r"^-?(0|[1-9][0-9]*)([.,]0{1,2}|\.0+|(\.[0-9]+)?e\+(0[5-9]|1[0-4]))?$"


class Column:
    """Each reading is made once, over all the file's rows, so that no subset of rows reads differently."""

    def __init__(self, cells: pl.Series, decimal: Callable[[], str | None], *, guarded: bool = False) -> None:
        self.cells = cells
        self.decimal = decimal
        self.guarded = guarded

    @property
    def typed_number(self) -> bool:
        return self.cells.dtype.is_numeric() or self.cells.dtype == pl.Boolean

    @cached_property
    def raw(self) -> pl.Series:
        if self.cells.dtype != pl.String:
            return spell_all(self.cells)
        texts = self.cells
        if self.guarded and (texts.str.starts_with("'") | texts.str.starts_with("=")).any():
            # The two ways in which a CSV file tells a spreadsheet that a cell is text.
            texts = texts.str.replace(r"""^="([^"]*)"$""", "$1").str.replace(r"^'('*[=+\-@\t\r])", "$1")
        return texts

    @cached_property
    def stripped(self) -> pl.Series:
        texts = self.raw
        if self.typed_number:
            return texts
        if _holds(texts, lambda characters: (characters <= ord(" ")) | (characters > ord("~"))):
            stripped = texts.str.strip_chars()
            texts = texts if stripped.equals(texts) else stripped  # keep no needless copy
        empty = texts == ""
        return texts.set(empty.fill_null(False), None) if empty.any() else texts

    @cached_property
    def text(self) -> pl.Series:
        texts = self.stripped
        if self.cells.dtype.is_integer():
            return texts
        first = texts.drop_nulls().head(1)
        if first.str.contains(rf"^[0-9]+$|{WHOLE}").any():
            return _plain_wholes(texts)
        if first.str.contains(MOMENT).any() and texts.str.contains(MOMENT + r"[0-9.:+\-Z]*$").all():
            return plain_moments(texts)
        if first.str.to_lowercase().is_in(list(TRUTH)).any():
            truths = texts.str.to_lowercase().replace_strict(TRUTH, default=None)
            if truths.null_count() == texts.null_count():
                return truths.cast(pl.Boolean).cast(pl.String)
        return texts

    @cached_property
    def rounded(self) -> np.ndarray:
        """The rows that hold a long id whose last digits were lost on the way through a float."""
        if self.cells.dtype.is_float():
            limit = EXACT if self.cells.dtype == pl.Float64 else 2**24
            return (self.cells.fill_nan(None).abs() >= limit).arg_true().to_numpy()
        if self.typed_number or not _holds(self.text, lambda characters: characters == ord("+")):
            return np.empty(0, dtype=int)
        return self.text.str.contains(r"^[1-9]([.,][0-9]+)?[eE]\+(1[1-9]|[2-9][0-9])$").arg_true().to_numpy()

    @cached_property
    def numbers(self) -> Numbers:
        if self.typed_number:
            return Numbers(widen(self.cells).to_numpy())
        return parse_numbers(self.raw, self.decimal)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every cell is a number or missing, and none is an id that a number would spoil."""
        if not self.typed_number:
            sample = self.raw.drop_nulls().head(50)
            if len(parse_numbers(sample, lambda: None).wrong):
                return False
        numbers = self.numbers
        if len(numbers.wrong) or (np.isnan(numbers.values).all() and not len(numbers.unsettled)):
            return False
        large = np.flatnonzero(np.abs(numbers.values) >= EXACT)
        if self.typed_number:
            return self.cells.dtype.is_float() or not len(large)
        if self.raw.gather(large).str.contains(r"^\s*-?[0-9]+\s*$").any():
            return False
        return not self.raw.filter(self.raw < "1").str.contains(r"^\s*0[0-9]").any()

    @cached_property
    def categories(self) -> tuple[np.ndarray, pl.Series]:
        """A code for each row, -1 if it is empty, and the sorted keys that the codes stand for."""
        source = self.cells if self.cells.dtype.is_integer() else self.raw
        distinct = source.drop_nulls().unique().sort()
        keys = fold_all(Column(distinct, self.decimal).text)
        names = keys.drop_nulls().unique().sort()
        codes = keys.rank("dense").cast(pl.Int32) - 1
        if source.dtype == pl.String:
            places = source.cast(pl.Enum(distinct)).to_physical()
        else:
            places = distinct.search_sorted(source).set(source.is_null(), None)
        lookup = np.append(codes.fill_null(-1).to_numpy(), np.int32(-1))
        return lookup[places.cast(pl.Int32).fill_null(-1).to_numpy()], names

    @cached_property
    def comparable(self) -> pl.Series:
        """The text, with JSON in one spelling. Parquet fills absent keys with null, so those do not count."""
        if not self.text.drop_nulls().head(1).str.contains(r"^[\[{]").any():
            return self.text
        try:
            parsed = [text and json.loads(text, object_hook=_present, parse_float=plain_number) for text in self.text]
        except (ValueError, RecursionError):
            return self.text
        return pl.Series([json.dumps(item, sort_keys=True) if item else None for item in parsed], dtype=pl.String)


def _holds(texts: pl.Series, test: Callable[[np.ndarray], np.ndarray]) -> bool:
    """Whether any byte of the column passes a test. Most columns are plain, and this shows it sooner than a pattern."""
    parts = (texts.slice(start, 1 << 16).str.join("").cast(pl.Binary) for start in range(0, len(texts), 1 << 16))
    return any(test(np.frombuffer(part.item(), dtype=np.uint8)).any() for part in parts)


def _plain_wholes(texts: pl.Series) -> pl.Series:
    """Whole numbers without the .0 of pandas and SAS or the 1e+05 of R. Beside 250.1, the code 250.0 is left alone."""
    if not _holds(texts, lambda characters: (characters < ord("0")) | (characters > ord("9"))):
        return texts
    odd = texts.str.contains(r"[^0-9]").arg_true()
    if not texts.gather(odd).str.contains(WHOLE).all():
        return texts
    plain = texts.gather(odd).str.replace(r"[.,]0+$", "")
    powers = plain.str.contains("e", literal=True).arg_true()
    if len(powers):
        plain = plain.scatter(powers, spell_all(plain.gather(powers).cast(pl.Float64)))
    return texts.clone().scatter(odd, plain)


def _present(item: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if value is not None}
