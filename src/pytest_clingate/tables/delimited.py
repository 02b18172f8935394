"""CSV and its kin.

Polars reads a regular file. It can lose rows to a stray quote and cannot say which row is at fault, so any other file
goes through the standard library's slower reader.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables.decode import decode
from pytest_clingate.tables.header import SEARCHED, find_header, matches, reach
from pytest_clingate.tables.sheet import Request, Sheet

SEPARATORS = ",\t;|"
HEAD_BYTES = 1 << 18
BLOCK = 1 << 20


@dataclass(frozen=True)
class Delimited:
    """A file of delimited text whose layout is known."""

    data: bytes
    separator: str
    padded: bool  # a space follows each separator
    header: int
    names: list[str]
    lines_above: int

    def quickly(self) -> Sheet | None:
        """The rows, if polars can be trusted with them. Collecting them may still fail."""
        lone_return = re.search(rb"\r[^\n]", self.data[:HEAD_BYTES])
        if lone_return or reach(self.names) < len(self.names) or not _quotes_are_regular(self.data, self.separator):
            return None
        schema = {str(place): pl.String for place in range(len(self.names))}
        body = pl.scan_csv(
            self.data, has_header=False, separator=self.separator, schema=schema, skip_lines=self.lines_above
        )
        return Sheet(self.names, body.slice(1), self.header + 2, self.separator)

    def carefully(self) -> Sheet:
        width = reach(self.names)
        schema = {str(place): pl.String for place in range(width)}
        rows, parts = self._rows(width), [pl.DataFrame(schema=schema)]
        while batch := list(islice(rows, 50_000)):
            columns = [column[1:] for column in zip_longest([""] * width, *batch)]
            parts.append(pl.DataFrame(columns, schema=schema, orient="col"))
        return Sheet(self.names[:width], pl.concat(parts).lazy(), self.header + 2, self.separator)

    def _rows(self, width: int) -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8", newline="")
        reader = csv.reader(
            islice(lines, self.lines_above, None), delimiter=self.separator, skipinitialspace=self.padded, strict=True
        )
        number = self.header
        try:
            for number, row in enumerate(reader, self.header + 1):
                if len(row) > width and reach(row) > width:
                    raise ClingateError(
                        f"row {number} has {reach(row)} cells, but the header has {width}. "
                        f"Put double quotes around any cell that holds the separator ({self.separator!r}), "
                        "or set `separator` or `header_row` if those were misjudged"
                    )
                if number > self.header + 1:
                    yield row[:width]
        except csv.Error:
            raise ClingateError(
                f"row {number + 1} has a cell that opens with a double quote and does not end with one. "
                "The file may be cut short. A quote within a quoted cell is written twice"
            ) from None


def lay_out(data: bytes, request: Request) -> Delimited:
    """Find the separator and the header."""
    if request.encoding or not data.isascii() or b"\0" in data[:HEAD_BYTES]:
        data = decode(data, request.encoding).encode()
    csv.field_size_limit(2**31 - 1)
    head = data[:HEAD_BYTES].decode(errors="ignore")
    stated = re.match(r'"?sep=([ -~\t])"?[,;\t]*[\r\n]', head, re.IGNORECASE)
    limit = max(SEARCHED, request.header_row or 0)
    candidates = request.separator or (stated[1] if stated else SEPARATORS)
    heads = {separator: _head(head, separator, limit, bool(stated)) for separator in candidates}
    separator = max(heads, key=lambda separator: _fit(heads[separator][0], request))
    rows, starts = heads[separator]
    header = find_header(rows, request.wanted, request.header_row)
    line = next(islice(io.StringIO(head, newline=""), starts[header], None))
    padded = separator != " " and f"{separator} " in line
    return Delimited(data, separator, padded, header, rows[header], starts[header])


def _head(text: str, separator: str, limit: int, stated: bool) -> tuple[list[list[str]], list[int]]:
    """The first rows, and how many lines lie above each."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != " ")
    rows, starts = [], [0]
    for row in islice(reader, limit):
        rows.append(row)
        starts.append(reader.line_num)
    if stated:
        rows[0] = []
    return rows, starts


def _fit(rows: list[list[str]], request: Request) -> tuple[int, float, int]:
    """How well a separator explains the rows: by the wanted names that it finds, then by rows of equal width."""
    widths = Counter(len(row) for row in rows if reach(row))
    width, count = max(widths.items(), key=lambda item: (item[0] > 1, item[1]), default=(0, 0))
    found = max((matches(row, request.wanted) for row in rows), default=0)
    return found, count / widths.total() if width > 1 else 0, width


def _quotes_are_regular(data: bytes, separator: str) -> bool:
    """Whether quotes come in pairs that open at the start of a cell and close at its end, or are doubled."""
    if b'"' not in data:
        return True
    characters = np.frombuffer(data, dtype=np.uint8)
    edge = np.zeros(256, dtype=bool)
    edge[list(f'{separator}"\r\n'.encode())] = True
    seen = 0
    for start in range(0, len(data), BLOCK):
        quotes = np.flatnonzero(characters[start : start + BLOCK] == ord('"')) + start
        before, after = quotes[seen % 2 :: 2] - 1, quotes[1 - seen % 2 :: 2] + 1
        if not (edge[characters.take(before, mode="clip")].all() and edge[characters.take(after, mode="clip")].all()):
            return False
        seen += len(quotes)
    return seen % 2 == 0
