"""The formats whose cells have types: Parquet, JSON Lines, Excel and SAS."""

import contextlib
import io
import json
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from pytest_clingate.errors import ClingateError, import_extra
from pytest_clingate.tables.decode import decode
from pytest_clingate.tables.header import SEARCHED, find_header, key, matches
from pytest_clingate.tables.sheet import Request, Sheet, by_place, from_values
from pytest_clingate.tables.spelling import EXACT, spell


def read_parquet(source: Path | bytes, request: Request) -> Sheet:
    return by_place(pl.scan_parquet(source, glob=False, hive_partitioning=False))


def read_json(data: bytes, request: Request) -> Sheet:
    """One object on each line, or one array of objects."""
    text = decode(data, request.encoding)
    records = _parse(text, 1) if text.lstrip()[:1] == "[" else _lines(text)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ClingateError(f"row {number} is not a JSON object")
    names = list(dict.fromkeys(chain.from_iterable(records)))
    if not names:
        raise ClingateError("it is empty")
    return from_values(names, [[record.get(name) for record in records] for name in names])


def _lines(text: str) -> list[Any]:
    lines = [line.strip() or "{}" for line in text.split("\n" if "\n" in text else "\r")]
    with contextlib.suppress(ValueError):
        records = json.loads("[" + ",\n".join(lines) + "]")  # several times faster than a call for each line
        if len(records) == len(lines):
            return list(records)
    return [_parse(line, number) for number, line in enumerate(lines, 1)]


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {line + error.lineno - 1} is not valid JSON at character {error.colno}"
    raise ClingateError(f"{where}. JSON Lines has one whole object on each line")


def read_excel(data: bytes, request: Request) -> Sheet:
    calamine = import_extra("python_calamine", "excel")
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    if request.sheet is None:
        shown = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
        chosen = [place for place, sheet in enumerate(book.sheets_metadata) if (sheet.typ, sheet.visible) == shown]
    else:
        named = [place for place, name in enumerate(book.sheet_names) if key(name) == key(str(request.sheet))]
        numbered = [place for place in range(len(book.sheet_names)) if place + 1 == request.sheet]
        chosen = numbered or named
        if not chosen:
            raise ClingateError(f"`sheet` is {request.sheet!r}, which is none of its {len(book.sheet_names)} sheets")
    sheets = {place: book.get_sheet_by_index(place, load_merged_cells=False) for place in chosen}
    limit = max(SEARCHED, request.header_row or 0)
    heads = {
        place: [[spell(cell) or "" for cell in row] for row in sheet.to_python(skip_empty_area=False, nrows=limit)]
        for place, sheet in sheets.items()
    }
    fits = {place: max((matches(row, request.wanted) for row in head), default=-1) for place, head in heads.items()}
    best = [place for place in chosen if fits[place] == max(fits.values())]
    if len(best) > 1 and fits[best[0]] >= bool(request.wanted):
        raise ClingateError(
            f"sheets {best[0] + 1} and {best[1] + 1} could both be the table. Set `sheet` to its name or number"
        )
    head = heads[best[0]]
    header = find_header(head, request.wanted, request.header_row)
    rows = sheets[best[0]].to_python(skip_empty_area=False)[header:]
    columns = [list(map(_cell, column[1:])) for column in zip_longest(*rows)]
    return from_values(head[header], columns, header + 2)


def _cell(value: Any) -> Any:
    if type(value) is float and value.is_integer() and abs(value) < EXACT:
        return int(value)
    return None if value == "" else value


def read_sas(data: bytes, request: Request) -> Sheet:
    pyreadstat = import_extra("pyreadstat", "sas")
    is_transport = data.startswith(b"HEADER RECORD")
    # A transport file does not state its number of rows, so the library would read on, or stop early, unawares.
    if is_transport and len(data) % 80:
        raise ClingateError("it is cut short, or was changed as if it were text")
    if is_transport and data.count(b"HEADER RECORD*******MEMB") > 1:
        raise ClingateError("it holds several data sets. Export one to each file")
    read = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    try:
        frame, _ = read(io.BytesIO(data), output_format="polars", encoding=request.encoding)
    except UnicodeError:
        raise ClingateError('its text is not UTF-8. Set `encoding`, most often to "windows-1252"') from None
    return by_place(frame.lazy())
