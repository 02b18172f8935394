"""Numbers from text, with either decimal mark."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from pytest_clingate.tables.spelling import TRUTH

MISSING = ["", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"]
EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,234 and 1.234: a fraction, or thousands


def _no_rows() -> np.ndarray:
    return np.empty(0, dtype=int)


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # NaN where missing, wrong or unsettled
    wrong: np.ndarray = field(default_factory=_no_rows)  # rows that hold something other than a number
    unsettled: np.ndarray = field(default_factory=_no_rows)  # rows whose number depends on the decimal mark


def _pattern(mark: str) -> str:
    """Numbers with this decimal mark, whose thousands may be set apart."""
    gap = "[{} '\u2019\u00a0\u202f]".format("," if mark == "." else ".")
    return rf"^[+-]?([0-9]+|[1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+|)([{mark}][0-9]*)?(e[+-]?[0-9]+)?$"


def marks_shown(texts: pl.Series) -> set[str]:
    """The decimal marks of those cells that can be read in one way only."""
    texts = texts.str.strip_chars().str.to_lowercase()
    texts = texts.filter(texts.str.contains("[0-9]"))
    point, comma = texts.str.contains(_pattern(".")), texts.str.contains(_pattern(","))
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def parse_numbers(raw: pl.Series, decimal: Callable[[], str | None]) -> Numbers:
    """`decimal` gives the mark of the rest of the file, "?" if that is in doubt, and None if nothing speaks of one."""
    parsed = raw.cast(pl.Float64, strict=False)
    if decimal() in (",", "?"):
        if decimal() == "," and not raw.str.contains(".", literal=True).any():
            parsed = raw.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        todo = (raw.is_not_null() & (parsed.is_null() | raw.str.contains(".", literal=True))).arg_true()
    else:
        todo = (parsed.is_null() & raw.is_not_null()).arg_true()
    if not len(todo):
        return Numbers(parsed.to_numpy())
    texts = raw.gather(todo).str.strip_chars().str.to_lowercase().str.replace("\u2212", "-", literal=True)
    missing = texts.is_in(MISSING)
    mark = _mark(raw, texts, decimal())
    found = _read(texts, mark if mark != "?" else ".")
    unsettled = texts.str.contains(EITHER) & (mark == "?")
    values = parsed.to_numpy(writable=True)
    rows = todo.to_numpy()
    values[rows] = np.where((missing | unsettled).to_numpy(), np.nan, found.to_numpy())
    return Numbers(values, rows[(found.is_null() & ~missing).to_numpy()], rows[unsettled.to_numpy()])


def _mark(raw: pl.Series, texts: pl.Series, of_file: str | None) -> str:
    """The column's own cells speak first, and then the rest of the file."""
    has_comma = texts.str.contains(",", literal=True).any()
    if not has_comma and of_file not in (",", "?"):
        return "."
    shown = marks_shown(raw.head(1000)) or marks_shown(raw)
    if len(shown) == 1:
        return shown.pop()
    return "?" if shown else of_file or "?"


def _read(texts: pl.Series, mark: str) -> pl.Series:
    digits = texts.str.replace_all(rf"[^0-9e+\-{mark}]", "").str.replace(",", ".", literal=True)
    text = pl.col("text")
    number = (
        pl.when(text.str.contains(_pattern(mark)))
        .then(pl.col("digits").cast(pl.Float64, strict=False))
        .when(text.str.contains(r"^[+-]?inf"))
        .then(text.cast(pl.Float64, strict=False))
        .otherwise(text.replace_strict(TRUTH, default=None, return_dtype=pl.Float64))
    )
    return pl.DataFrame({"text": texts, "digits": digits}).select(number).to_series()
