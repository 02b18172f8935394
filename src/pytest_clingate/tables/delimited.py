"""CSV and its kin.

Polars reads a regular file. It can lose rows to a stray quote, overlooks ragged ones and cannot say which row is at
fault, so any other file goes through the standard library's slower reader.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables.decode import decode
from pytest_clingate.tables.header import SEARCHED, find_header, matches, reach
from pytest_clingate.tables.sheet import Request, Sheet

SEPARATORS = ",\t;|"
HEAD_CHARACTERS = 1 << 18
BLOCK = 1 << 18
QUOTE, RETURN, NEWLINE = b'"\r\n'


def read_delimited(data: bytes, request: Request) -> Sheet:
    if request.encoding or not data.isascii() or b"\0" in data[:2]:
        data = decode(data, request.encoding).encode()
    csv.field_size_limit(2**31 - 1)
    lines = _lines(data).readlines(HEAD_CHARACTERS)
    stated = re.match(rb'"?sep=([ -~\t])"?[,;\t]*[\r\n]', data, re.IGNORECASE)
    candidates = request.separator or (stated[1].decode() if stated else SEPARATORS)
    heads = {separator: _head(lines, separator, request, bool(stated)) for separator in candidates}
    separator = max(heads, key=lambda separator: _fit(heads[separator][0], request))
    rows, starts = heads[separator]
    header = find_header(rows, request.wanted, request.header_row)
    names, line = rows[header][: reach(rows[header])], lines[starts[header]]
    request.choose(names)  # a missing column explains more than a ragged row would

    data = data[len("".join(lines[: starts[header]]).encode()) :]
    schema = {str(place): pl.String for place in range(len(names))}
    padded = separator != " " and line.count(f"{separator} ") == line.count(separator) > 0
    if not padded and not line.endswith("\r") and _is_regular(data, separator, len(names)):
        body = pl.scan_csv(data, has_header=False, separator=separator, schema=schema).slice(1)
    else:
        records, parts = _records(data, separator, padded, len(names), header + 1), [pl.DataFrame(schema=schema)]
        while batch := list(islice(records, 50_000)):
            columns = [column[1:] for column in zip_longest(names, *batch)]
            parts.append(pl.DataFrame(columns, schema=schema, orient="col"))
        body = pl.concat(parts).lazy()
    return Sheet(names, body, header + 2, separator)


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _head(lines: list[str], separator: str, request: Request, stated: bool) -> tuple[list[list[str]], list[int]]:
    """The first rows, and how many lines lie above each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, starts = [], [0]
    for row in islice(reader, max(SEARCHED, request.header_row or 0)):
        rows.append(row)
        starts.append(reader.line_num)
    if stated:
        rows[0] = []
    return rows, starts


def _fit(rows: list[list[str]], request: Request) -> tuple[int, float, int]:
    """How well a separator explains the rows: by the wanted names that it finds, then by rows of equal width."""
    widths = Counter(len(row) for row in rows if reach(row))
    header = max(rows, key=lambda row: matches(row, request.wanted), default=[])
    if found := matches(header, request.wanted):
        return found, widths[len(header)] / widths.total(), len(header)
    width, count = max(widths.items(), key=lambda item: (item[0] > 1, item[1]), default=(0, 0))
    return 0, count / widths.total() if width > 1 else 0, width


def _is_regular(data: bytes, separator: str, width: int) -> bool:
    """Whether each line is empty or has `width` cells, and each quote opens a cell, closes one or is doubled."""
    whole = np.frombuffer(data, dtype=np.uint8)
    edge = np.zeros(256, dtype=bool)
    edge[[ord(separator), QUOTE, RETURN, NEWLINE]] = True
    has_quotes, has_returns, open_quote, cells_before = QUOTE in data, RETURN in data, 0, 0

    def at(places: np.ndarray) -> np.ndarray:
        return whole.take(places, mode="clip")

    for start in range(0, len(data), BLOCK):
        block = whole[start : start + BLOCK]
        is_end = (block == ord(separator)) | (block == NEWLINE)
        is_return = block == RETURN if has_returns else np.zeros(0, dtype=bool)
        if has_quotes:
            is_quote = block == QUOTE
            quotes = np.flatnonzero(is_quote) + start
            if not (edge[at(quotes[open_quote::2] - 1)].all() and edge[at(quotes[1 - open_quote :: 2] + 1)].all()):
                return False
            outside = np.logical_xor.accumulate(is_quote) == bool(open_quote)
            is_end &= outside
            is_return &= outside[: len(is_return)]
            open_quote = (open_quote + len(quotes)) % 2
        ends = np.flatnonzero(is_end)
        line_ends = np.flatnonzero(block.take(ends) == NEWLINE)
        widths = np.diff(line_ends, prepend=-1 - cells_before)
        odd = ends[line_ends[widths != width]] + start
        is_empty = (at(odd - 1) == NEWLINE) | ((at(odd - 1) == RETURN) & (at(odd - 2) == NEWLINE))
        if not is_empty.all() or (at(np.flatnonzero(is_return) + start + 1) != NEWLINE).any():
            return False
        cells_before = len(ends) - 1 - line_ends[-1] if len(line_ends) else cells_before + len(ends)
    return not open_quote and (data[-1] == NEWLINE or cells_before + 1 == width)


def _records(data: bytes, separator: str, padded: bool, width: int, header_row: int) -> Iterator[list[str]]:
    """The rows under the header. One may leave out its empty last cells, unless it could be a piece of a row."""
    reader = csv.reader(_lines(data), delimiter=separator, skipinitialspace=padded, strict=True)
    number, above, row = header_row - 1, 0, [""]
    try:
        next(reader)
        number += 1
        for number, row in enumerate(reader, header_row + 1):
            if len(row) > width and reach(row) > width:
                raise ClingateError(
                    f"row {number} has {reach(row)} cells, but the header has {width}. "
                    f"Put double quotes around any cell that holds the separator ({separator!r}), "
                    "or set `separator` or `header_row` if those were misjudged"
                )
            if len(row) < width and not reach(row):
                yield []
                continue
            if len(row) < width and (len(row) == 1 or above + len(row) - 1 == width):
                raise ClingateError(
                    f"row {number} has only {len(row)} of the header's {width} cells. If it continues the row above, "
                    "put double quotes around the cell that holds the line break. If it is a footnote, remove it"
                )
            above = len(row)
            yield row[:width]
    except csv.Error:
        raise ClingateError(
            f"row {number + 1} has a cell that opens with a double quote and does not end with one. "
            "The file may be cut short. A quote within a quoted cell is written twice"
        ) from None
    if len(row) < width and reach(row) and data[-1] not in (RETURN, NEWLINE):
        raise ClingateError(f"its last row, {number}, stops after {len(row)} of {width} cells. It may be cut short")
