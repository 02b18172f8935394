"""Write a table in the format that its name asks for, whole or not at all."""

import datetime
import gzip
import io
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError, import_extra
from pytest_clingate.files import replacing
from pytest_clingate.tables.spelling import as_column, spell, spell_all, widen

Cells = Sequence[Any] | pl.Series | np.ndarray
Writer = Callable[[Any, Mapping[str, Cells]], None]
FORMULA = r"^'*[=+\-@\t\r]"
NUMBER = r"^[+-]([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"
EXCEL_ROWS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_575, 32_767, 15


def write_table(path: Path, columns: Mapping[str, Cells]) -> None:
    """Write CSV, TSV, JSON Lines (each also as .gz), Parquet or Excel. Text stays text in a spreadsheet."""
    path = Path(path)
    write = check_writable(path)
    if len({len(cells) for cells in columns.values()}) > 1:
        raise ValueError("The columns differ in length.")
    with replacing(path) as scratch, scratch.open("wb") as stream:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                write(packed, columns)
        else:
            write(stream, columns)


def check_writable(path: Path) -> Writer:
    """Refuse a name that no writer serves. Call this before long work whose result goes there."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in WRITERS or name.endswith((".xlsx.gz", ".parquet.gz")):
        raise ClingateError(f"Cannot write {path}: its name must end in one of {', '.join(WRITERS)}.")
    if suffix == ".xlsx":
        import_extra("xlsxwriter", "excel")
    return WRITERS[suffix]


def _series(cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    return as_column(_values(cells))


def _values(cells: Cells) -> list[Any]:
    if isinstance(cells, pl.Series):
        return (widen(cells) if cells.dtype.is_float() else cells).to_list()
    values = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    return [None if isinstance(value, float) and value != value else value for value in values]


def _guard(texts: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text as a formula. The reader takes it off again."""
    risky = (texts.str.contains(FORMULA) & ~texts.str.contains(NUMBER)).arg_true()
    return texts.clone().scatter(risky, "'" + texts.gather(risky)) if len(risky) else texts


def _write_delimited(stream: IO[bytes], columns: Mapping[str, Cells], separator: str) -> None:
    texts = [_guard(spell_all(_series(cells))) for cells in columns.values()]
    names = _guard(pl.Series(list(columns), dtype=pl.String))
    frame = pl.DataFrame(dict(zip(names, texts, strict=True)))
    stream.write(frame.write_csv(separator=separator).encode())


def _write_json(stream: IO[bytes], columns: Mapping[str, Cells], array: bool = False) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=spell).encode
    rows = zip(*map(_values, columns.values()), strict=True)
    lines = (encode(dict(zip(columns, row, strict=True))) for row in rows)
    if array:
        stream.write(("[\n" + ",\n".join(lines) + "\n]\n").encode())
    else:
        stream.writelines(f"{line}\n".encode() for line in lines)


def _write_parquet(stream: IO[bytes], columns: Mapping[str, Cells]) -> None:
    buffer = io.BytesIO()  # so that a full disk is Python's OSError
    pl.DataFrame({name: _series(cells) for name, cells in columns.items()}).write_parquet(buffer)
    stream.write(buffer.getbuffer())


def _write_excel(stream: IO[bytes], columns: Mapping[str, Cells]) -> None:
    if any(len(cells) > EXCEL_ROWS for cells in columns.values()):
        raise ClingateError(f"An Excel sheet holds at most {EXCEL_ROWS:,} rows. Write CSV or Parquet.")
    buffer = io.BytesIO()
    # In memory, because the library's temporary files would be copies of patient data.
    book = import_extra("xlsxwriter", "excel").Workbook(buffer, {"in_memory": True})
    sheet = book.add_worksheet()
    day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
    for place, (name, cells) in enumerate(columns.items()):
        for row, value in enumerate([name, *_values(cells)]):
            if isinstance(value, bool):
                sheet.write_boolean(row, place, value)
            elif isinstance(value, int | float) and abs(value) < 10**EXCEL_DIGITS:
                sheet.write_number(row, place, _Exact(value))
            elif isinstance(value, datetime.date) and value.year > 1900 and not getattr(value, "tzinfo", None):
                sheet.write_datetime(row, place, value, moment if isinstance(value, datetime.datetime) else day)
            elif text := spell(value):
                if len(text) > EXCEL_CHARACTERS:
                    raise ClingateError(
                        f"Row {row + 1} of column {name!r} is longer than the {EXCEL_CHARACTERS:,} characters "
                        "that an Excel cell holds. Write CSV, JSON Lines or Parquet."
                    )
                if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it
                    sheet.write_rich_string(row, place, text[:1], text[1:2], text[2:])
                else:
                    sheet.write_string(row, place, text)
    book.close()
    stream.write(buffer.getbuffer())


class _Exact(float):
    """XlsxWriter formats 16 digits, and a float may need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).removesuffix(".0")


WRITERS: dict[str, Writer] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json,
    ".ndjson": _write_json,
    ".json": partial(_write_json, array=True),
    ".parquet": _write_parquet,
    ".xlsx": _write_excel,
}
