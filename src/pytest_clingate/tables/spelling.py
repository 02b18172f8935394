"""The many ways to spell one value, and the one that we keep."""

import datetime
import json
import re
import unicodedata
from typing import Any

import polars as pl

EXACT = 2**53  # from here on, a float no longer tells neighbouring whole numbers apart
TRUTH = dict.fromkeys(["true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], 1) | dict.fromkeys(
    ["false", "falsch", "faux", "falso", "onwaar"], 0
)
DECIMAL = re.compile(r"[+-]?(0|[1-9][0-9]*)[.,][0-9]+")
MOMENT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]([0-9]{2}:[0-9]{2}:[0-9]{2})(?:\.0+)?"


def fold(value: str) -> str:
    """The key under which levels compare: no case, no stray spaces, and 1, 1.0 and TRUE alike. 007 is not 7."""
    key = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    if key in TRUTH:
        return str(TRUTH[key])
    if DECIMAL.fullmatch(key):
        return key.replace(",", ".").lstrip("+").rstrip("0").rstrip(".")
    return key


def fold_all(texts: pl.Series) -> pl.Series:
    """`fold` for a column. Plain ids, of which there may be millions, skip Python."""
    keys = texts.str.to_lowercase()
    odd = (texts.str.contains(r"[^!-+\-/-~]") | keys.is_in(list(TRUTH))).arg_true()
    return keys.scatter(odd, [fold(text) for text in texts.gather(odd)]) if len(odd) else keys


def spell(value: Any) -> str | None:
    """One cell of a workbook or of JSON, as a CSV file would hold it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if value != value:
            return None
        return str(int(value)) if value.is_integer() and abs(value) < EXACT else repr(float(value))
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return str(value)


def as_column(values: list[Any]) -> pl.Series:
    """Python values as a typed column where they are all of one plain kind, and otherwise as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds in ({bool}, {float}, {datetime.date}):
        return pl.Series(values)
    if kinds <= {int, float} and all(abs(value) < EXACT for value in values if type(value) is int):
        return pl.Series(values, dtype=pl.Int64 if kinds == {int} else pl.Float64, strict=False)
    return pl.Series([spell(value) for value in values], dtype=pl.String)


def widen(numbers: pl.Series) -> pl.Series:
    """Float64, with NaN as empty. A narrow float goes by its decimal spelling, so that 0.9 is at least 0.9."""
    if numbers.dtype != pl.Float64 and not numbers.dtype.is_integer() and numbers.dtype != pl.Boolean:
        numbers = numbers.cast(pl.String)
    return numbers.cast(pl.Float64).fill_nan(None)


def spell_all(cells: pl.Series) -> pl.Series:
    """A typed column as text."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary):
        return pl.Series([spell(value) for value in cells.to_list()], dtype=pl.String)
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    texts = cells.cast(pl.String)
    return plain_moments(texts) if cells.dtype == pl.Datetime else texts


def plain_moments(texts: pl.Series) -> pl.Series:
    """ISO timestamps in one spelling, and as dates if all fall at midnight, which is how spreadsheets hold dates."""
    texts = texts.str.replace(MOMENT + r"($|Z|[+-])", "$1 $2$3").str.replace(r"(Z|\+00:?00)$", "")
    texts = texts.str.replace(r"([+-][0-9]{2})([0-9]{2})$", "$1:$2")
    texts = texts.str.replace(r"T([0-9:]{8}\.)", " $1").str.replace(r"(:[0-9]{2}\.[0-9]*[1-9])0+$", "$1")
    dates = texts.str.strip_suffix(" 00:00:00")
    return dates if (dates.str.len_bytes() == len("2000-01-01")).all() else texts
