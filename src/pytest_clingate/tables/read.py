"""From a file of any supported type to a `Table`."""

import gzip
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import delimited, formats
from pytest_clingate.tables.column import Column
from pytest_clingate.tables.header import choose, unnamed
from pytest_clingate.tables.numbers import marks_shown
from pytest_clingate.tables.sheet import Request, Sheet
from pytest_clingate.tables.table import Table

OPTIONS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "sheet": (lambda value: isinstance(value, str) or _is_count(value), "a sheet's name, or its number from 1"),
    "separator": (
        lambda value: isinstance(value, str) and len(value.encode()) == 1 and value not in '"\r\n',
        'one character, such as ";" or "\\t"',
    ),
    "decimal": (lambda value: value in (".", ","), '"." or ","'),
    "encoding": (lambda value: isinstance(value, str), 'a name such as "windows-1252"'),
    "header_row": (lambda value: _is_count(value), "a row number from 1"),
    "date_order": (lambda value: value in ("dmy", "mdy"), '"dmy" or "mdy"'),
}
OPTION_KEYS = tuple(OPTIONS)
SAS7BDAT = bytes(12) + b"\xc2\xea\x81\x60"
JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}


def read_table(
    path: Path,
    columns: Sequence[str] | None = None,
    *,
    optional: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    rest: bool = False,
) -> Table:
    """Read `columns`, and those of `optional` that exist. With `rest`, or with no `columns`, read the others too.

    Names match whatever their case and stray spaces, and columns then go by the caller's name for them.
    `options` are the plan keys that settle what is ambiguous.
    """
    path = Path(path)
    try:
        request = _request([*(columns or ()), *optional], options or {})
        return _read(path, columns or (), optional, request, rest or columns is None)
    except ClingateError as error:
        reason = str(error)
    except gzip.BadGzipFile:
        reason = "it is damaged"
    except OSError as error:
        reason = "it is a folder" if path.is_dir() else (error.strerror or "it is damaged").lower()
    except MemoryError:
        reason = "it does not fit in memory"
    except (Exception, pl.exceptions.PanicException) as error:
        reason = f"it is damaged, cut short or not a table ({type(error).__name__})"
    # Raised out here so that nothing is chained to it: the libraries' messages quote cells.
    raise ClingateError(f"Cannot read {path}: {reason}{'' if reason.endswith(('.', '?')) else '.'}")


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 1


def _request(wanted: list[str], options: Mapping[str, Any]) -> Request:
    given = {name: options[name] for name in OPTIONS if options.get(name) is not None}
    for name, value in given.items():
        is_valid, expected = OPTIONS[name]
        if not is_valid(value):
            raise ClingateError(f"`{name}` must be {expected}")
    return Request(wanted=wanted, **given)


def _read(path: Path, required: Sequence[str], optional: Sequence[str], request: Request, rest: bool) -> Table:
    def build(sheet: Sheet) -> Table:
        return _build(path, sheet, choose(sheet.names, required, optional, rest=rest), request)

    found = _open(path, request)
    if isinstance(found, Sheet):
        return build(found)
    try:
        if sheet := found.quickly():
            return build(sheet)
    except pl.exceptions.PolarsError:
        pass
    choose(found.names, required, optional, rest=False)  # a missing column explains more than a ragged row
    return build(found.carefully())


def _open(path: Path, request: Request) -> Sheet | delimited.Delimited:
    """The content tells the format where it can, since names are often wrong."""
    with path.open("rb") as stream:
        if stream.peek(4).startswith(b"PAR1") and path.is_file():
            return formats.read_parquet(path, request)
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if data.startswith(b"version https://git-lfs"):
        raise ClingateError("it is a Git LFS pointer, not the table itself. Run `git lfs pull`")
    if data.startswith(b"PAR1"):
        return formats.read_parquet(data, request)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        if suffix == ".zip":
            raise ClingateError("it is a zip archive. Unpack it, or use gzip")
        return formats.read_excel(data, request)
    if data.startswith((b"HEADER RECORD*", SAS7BDAT)):
        return formats.read_sas(data, request)
    if data.startswith(b"**COMPRESSED**"):
        raise ClingateError("it was made by PROC CPORT, which only SAS reads. Export it with the XPORT engine")
    if suffix in JSON_SUFFIXES or data.startswith(b'{"'):
        return formats.read_json(data, request)
    if suffix in {".parquet", ".xlsx", ".xpt", ".sas7bdat"}:
        raise ClingateError(f"it is {f'not the {suffix} file that its name says' if data else 'empty'}")
    return delimited.lay_out(data, request)


def _build(path: Path, sheet: Sheet, chosen: dict[str, int], request: Request) -> Table:
    places = [str(place) for place in dict.fromkeys(chosen.values())] or ["0"]
    # Polars checks a row of text for surplus cells only if every column is asked for, as `filled` does.
    filled = pl.any_horizontal(pl.all().is_not_null()) if sheet.separator else pl.lit(True)
    frame = sheet.body.select(*places, filled=filled).collect(engine="streaming")
    kept = _filled_rows(sheet, frame)
    frame = frame.drop("filled") if kept is None else frame.drop("filled")[kept]

    @cache
    def decimal() -> str | None:
        return request.decimal or _decimal_mark(sample, sheet_separator)

    sample, sheet_separator = sheet.body.head(200).collect(), sheet.separator
    columns = {
        name: Column(frame[str(place)], decimal, guarded=bool(sheet.separator))
        for name, place in chosen.items()
        if name != unnamed(place) or not _is_blank(frame[str(place)]).all()
    }
    originals = {name: sheet.originals[place] for name, place in chosen.items() if place in sheet.originals}
    return Table(path, columns, originals, len(frame), sheet.first_row, request.date_order, kept)


def _decimal_mark(sample: pl.DataFrame, separator: str | None) -> str | None:
    """The mark that the first rows show. Only where commas are free to mark decimals is a point in doubt."""
    if separator in (None, ","):
        return None
    shown = marks_shown(sample.iter_columns())
    return "?" if len(shown) > 1 else next(iter(shown), None)


def _is_blank(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return (cells.str.strip_chars() == "").fill_null(True)
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null()


def _filled_rows(sheet: Sheet, frame: pl.DataFrame) -> np.ndarray | None:
    """The rows to keep, or None for all. A row is left out only if every cell is empty, wanted or not."""
    blank = _is_blank(frame.to_series()).arg_true()
    for cells in frame.drop("filled").get_columns()[1:]:
        blank = blank.filter(_is_blank(cells.gather(blank)))
    if not len(blank):
        return None
    keep = np.ones(len(frame), dtype=bool)
    keep[blank.to_numpy()] = False
    doubtful = blank.filter(frame["filled"].gather(blank))
    if len(doubtful):
        rows = sheet.body.with_row_index().filter(pl.col("index").is_in(doubtful.implode())).drop("index")
        for cells in rows.collect(engine="streaming").iter_columns():
            keep[doubtful.filter(~_is_blank(cells)).to_numpy()] = True
    return np.flatnonzero(keep)
