"""From a file of any supported type to a `Table`."""

import gzip
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import formats
from pytest_clingate.tables.column import Column
from pytest_clingate.tables.delimited import read_delimited
from pytest_clingate.tables.header import unnamed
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
COLUMNS_AT_ONCE = 32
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
        request = Request(required=columns or (), optional=optional, rest=rest or columns is None, **_valid(options))
        return _build(path, _open(path, request), request)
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


def _valid(options: Mapping[str, Any] | None) -> dict[str, Any]:
    given = {name: value for name, value in (options or {}).items() if name in OPTIONS and value is not None}
    for name, value in given.items():
        is_valid, expected = OPTIONS[name]
        if not is_valid(value):
            raise ClingateError(f"`{name}` must be {expected}")
    return given


def _open(path: Path, request: Request) -> Sheet:
    """The content tells the format where it can, since names are often wrong."""
    with path.open("rb", buffering=0) as stream:
        if stream.seekable():
            if stream.read(4) == b"PAR1":
                return formats.read_parquet(path, request)
            stream.seek(0)
        data = stream.readall()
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
    return read_delimited(data, request)


def _build(path: Path, sheet: Sheet, request: Request) -> Table:
    chosen = request.choose(sheet.names)
    frame = sheet.body.select(map(str, dict.fromkeys(chosen.values()) or [0])).collect(engine="in-memory")
    kept = _filled_rows(sheet, frame)
    frame = frame if kept is None else frame[kept]
    decimal = cache(partial(_decimal_mark, request.decimal, frame.head(200), sheet.separator))
    columns = {
        name: Column(frame[str(place)], decimal, guarded=bool(sheet.separator))
        for name, place in chosen.items()
        if name != unnamed(place) or len(_blank_rows(frame[str(place)])) < len(frame)
    }
    originals = {name: sheet.originals[place] for name, place in chosen.items() if place in sheet.originals}
    return Table(path, columns, originals, len(frame), sheet.first_row, request.date_order, kept)


def _decimal_mark(stated: str | None, sample: pl.DataFrame, separator: str | None) -> str | None:
    """The mark that the first rows show. A decimal comma is believed only where it is at home: beside ; or a tab."""
    texts = [cells for cells in sample.iter_columns() if cells.dtype == pl.String]
    if stated or not texts or not (shown := marks_shown(pl.concat(texts))):
        return stated
    return "?" if len(shown) > 1 or (shown == {","} and separator in (None, ",")) else shown.pop()


def _blank_rows(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        # Comparing is many times faster than stripping, and all that can be blank sorts before "!" or after "~".
        doubtful = ((cells < "!") | (cells > "~")).fill_null(True).arg_true()
        return doubtful.filter((cells.gather(doubtful).str.strip_chars() == "").fill_null(True))
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null().arg_true()


def _filled_rows(sheet: Sheet, frame: pl.DataFrame) -> np.ndarray | None:
    """The rows to keep, or None for all. A row is left out only if every cell is empty, wanted or not."""

    def narrow(rows: pl.Series, part: pl.DataFrame) -> pl.Series:
        for cells in part.iter_columns():
            rows = rows.gather(_blank_rows(cells.gather(rows)))
        return rows

    blank = narrow(_blank_rows(frame.to_series()), frame)
    others = [name for name in map(str, range(len(sheet.names))) if name not in frame.columns]
    for start in range(0, len(others), COLUMNS_AT_ONCE):
        if len(blank):
            blank = narrow(blank, sheet.body.select(others[start : start + COLUMNS_AT_ONCE]).collect())
    return np.delete(np.arange(len(frame)), blank.to_numpy()) if len(blank) else None
