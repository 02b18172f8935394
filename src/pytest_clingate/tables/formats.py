"""The formats whose cells have types: Parquet, JSON Lines, Excel and SAS."""

import io
import json
from itertools import zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from pytest_clingate.errors import ClingateError, import_extra
from pytest_clingate.tables.decode import decode
from pytest_clingate.tables.header import SEARCHED, find_header, key, matches
from pytest_clingate.tables.sheet import Request, Sheet, by_place, from_values
from pytest_clingate.tables.spelling import spell


def read_parquet(source: Path | bytes, request: Request) -> Sheet:
    return by_place(pl.scan_parquet(source, glob=False, hive_partitioning=False))


def read_json(data: bytes, request: Request) -> Sheet:
    """One object on each line, or one array of objects."""
    text = decode(data, request.encoding)
    if text.lstrip()[:1] == "[":
        records = _parse(text, 1)
    else:
        lines = text.split("\n" if "\n" in text else "\r")
        records = [_parse(line, number) if line.strip() else {} for number, line in enumerate(lines, 1)]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ClingateError(f"row {number} is not a JSON object")
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names:
        raise ClingateError("it is empty")
    return from_values(names, [[record.get(name) for record in records] for name in names])


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {line + error.lineno - 1} is not valid JSON at character {error.colno}"
    raise ClingateError(f"{where}. JSON Lines has one whole object on each line")


def read_excel(data: bytes, request: Request) -> Sheet:
    book = import_extra("python_calamine", "excel").CalamineWorkbook.from_filelike(io.BytesIO(data))
    places = range(len(book.sheet_names))
    if isinstance(request.sheet, int):
        places = places[request.sheet - 1 : request.sheet]
    chosen = [
        at for at in places if not isinstance(request.sheet, str) or key(book.sheet_names[at]) == key(request.sheet)
    ]
    if not chosen:
        raise ClingateError(f"`sheet` is {request.sheet!r}, which is none of its {len(book.sheet_names)} sheets")
    sheets = {place: book.get_sheet_by_index(place) for place in chosen}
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
    columns = [[None if cell == "" else cell for cell in column[1:]] for column in zip_longest(*rows)]
    return from_values(head[header], columns, header + 2)


def read_sas(data: bytes, request: Request) -> Sheet:
    pyreadstat = import_extra("pyreadstat", "sas")
    read = pyreadstat.read_xport if data.startswith(b"HEADER RECORD") else pyreadstat.read_sas7bdat
    try:
        frame, _ = read(io.BytesIO(data), output_format="polars", encoding=request.encoding)
    except UnicodeError:
        raise ClingateError('its text is not UTF-8. Set `encoding`, most often to "windows-1252"') from None
    return by_place(frame.lazy())
