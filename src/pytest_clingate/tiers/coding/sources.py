"""Reads what users bring: dictionaries, and verbatims that are already coded."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytest_clingate.errors import ClingateError
from pytest_clingate.tables import Table, read_table
from pytest_clingate.tables.decode import decode
from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT, Dictionary, Entry
from pytest_clingate.tiers.coding.text import clean, key

MAX_TERMS = 500_000
MAX_TERM_LENGTH = 1000
SPLITS = {
    "train": "train",
    "training": "train",
    "calib": "calibration",
    "calibration": "calibration",
    "test": "test",
}


class Coded(NamedTuple):
    """A cleaned verbatim and its concept, which is NO_CONCEPT where it should not be coded."""

    text: str
    concept: int


class Columns(NamedTuple):
    """What the columns of a table of coded verbatims are called."""

    verbatim: str = "verbatim"
    code: str = "gold_code"
    split: str = "split"


def read_dictionary(path: Path) -> Dictionary:
    """From a table, or from a MedDRA ASCII folder."""
    entries, version = _meddra(path) if path.is_dir() else (_table(path), None)
    if not entries:
        raise ClingateError(f"{path} holds no current term.")
    if len(entries) > MAX_TERMS:
        raise ClingateError(f"{path} holds {len(entries):,} terms, and the limit is {MAX_TERMS:,}.")
    return Dictionary(entries, version)


def _table(path: Path) -> list[Entry]:
    required = Entry._fields[:-1]
    table = read_table(path, required, optional=["group"])
    columns = [table.text(name).fill_null("").to_list() for name in required]
    for name, cells in zip(required, columns, strict=True):
        if "" in cells:
            raise _fault(table, cells.index(""), name, "is empty")
        if max(map(len, cells), default=0) > MAX_TERM_LENGTH:
            raise _fault(table, cells.index(max(cells, key=len)), name, f"has over {MAX_TERM_LENGTH:,} characters")
    groups = table.text("group").fill_null("").to_list() if "group" in table else [""] * len(table)
    entries = list(map(Entry, *columns, groups))
    homes: dict[str, str] = {}
    names: dict[str, str] = {}
    for row, entry in enumerate(entries):
        if homes.setdefault(entry.code, entry.preferred_code) != entry.preferred_code:
            raise _fault(table, row, "code", "is already under another preferred code")
        name = names.setdefault(entry.preferred_code, entry.preferred_term)
        if name != entry.preferred_term and key(clean(name)) != key(clean(entry.preferred_term)):
            raise _fault(table, row, "preferred_term", "differs from an earlier row with the same preferred code")
    return entries


def _meddra(folder: Path) -> tuple[list[Entry], str]:
    """Current lowest-level terms, under their preferred terms, grouped by primary system organ class."""
    inner = [each for each in folder.iterdir() if each.is_dir() and each.name.lower() == "medascii"]
    files = {each.name.lower(): each for place in (folder, *inner) for each in place.iterdir()}

    def records(name: str, fields: int) -> list[list[str]]:
        if name not in files:
            raise ClingateError(
                f"{folder} has no {name}. Name a dictionary table, or a MedDRA release's MedAscii folder."
            )
        found = []
        for number, line in enumerate(decode(files[name].read_bytes()).split("\n"), 1):
            if line.strip():
                found.append(line.strip().split("$"))
                if len(found[-1]) < fields:
                    raise ClingateError(f"{files[name]}: line {number} has fewer than {fields} fields.")
        return found

    current = [record for record in records("llt.asc", 10) if record[9].upper() == "Y"]
    names = {record[0]: record[1] for record in records("pt.asc", 2)}
    groups = {record[0]: record[7] for record in records("mdhier.asc", 12) if record[11].upper() == "Y"}
    release = records("meddra_release.asc", 1)
    if not release:
        raise ClingateError(f"{files['meddra_release.asc']} is empty, so the release's version is unknown.")
    if any(record[2] not in names for record in current):
        raise ClingateError(f"In {folder}, llt.asc names a preferred term that pt.asc lacks. Are they of one release?")
    return [Entry(pt, code, term, names[pt], groups.get(pt, "")) for code, term, pt, *_ in current], release[0][0]


def read_history(path: Path, dictionary: Dictionary, columns: Columns) -> list[Coded]:
    """A code that has left the dictionary counts as no code, so its verbatim goes back to a human."""
    rows = _coded(read_table(path, [columns.verbatim, columns.code]), dictionary, columns)
    if rows and all(row.concept == NO_CONCEPT for row in rows):
        raise ClingateError(f"{path}: no code in column {columns.code!r} is in the dictionary.")
    return rows


def read_training(
    path: Path, dictionary: Dictionary, columns: Columns, options: Mapping[str, Any] | None = None
) -> tuple[list[Coded], list[str] | None]:
    """The rows to learn from, and their splits if the table has them. Test rows are left out unread."""
    optional = [columns.split] if columns.split == Columns().split else []
    required = [name for name in columns if name not in optional]
    table = read_table(path, required, optional=optional, options=options)
    splits = None
    if columns.split in table:
        levels = table.levels(columns.split, list(SPLITS))
        kept = levels != list(SPLITS).index("test")
        table, splits = table.take(kept), [list(SPLITS.values())[level] for level in levels[kept]]
    rows = _coded(table, dictionary, columns)
    for at, (row, code) in enumerate(zip(rows, table.text(columns.code), strict=True)):
        if code is not None and row.concept == NO_CONCEPT:
            raise _fault(table, at, columns.code, "is not a current code of the dictionary")
    return rows, splits


def _coded(table: Table, dictionary: Dictionary, columns: Columns) -> list[Coded]:
    pairs = zip(table.raw(columns.verbatim), table.text(columns.code), strict=True)
    return [Coded(clean(verbatim or ""), dictionary.concept(code or "")) for verbatim, code in pairs]


def _fault(table: Table, row: int, column: str, fault: str) -> ClingateError:
    return ClingateError(f"{table.path}: row {table.row_number(row)} of column {column!r} {fault}.")
