"""Redacting tables and text files. Only what was redacted, or asked for by name, reaches the output."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_clingate import __version__
from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text
from pytest_clingate.tables import check_writable, fold, read_table, write_table
from pytest_clingate.tables.decode import decode
from pytest_clingate.tiers.deid.redactor import Redaction, audit, redact_all

TEXT_SUFFIXES = (".txt", ".text", ".md")
SHORTEST_ECHO = 4  # letters and digits; a shorter value may be in an id by chance


def redact_table(
    source: str | Path,
    out: str | Path,
    *,
    text: Sequence[str] = ("text",),
    id: str | None = None,
    keep: Sequence[str] = (),
    renumber: bool = False,
    reading: Mapping[str, Any] | None = None,
    audit_file: str | Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write the id, the `keep` columns and the redacted `text` columns, and return the audit record.

    Rows are numbered if `renumber` is set, or if no `id` is named and no column has that name.
    `settings` are the keywords of `redact`.
    """
    source, out = Path(source), Path(out)
    _protect([source], [out], audit_file)
    check_writable(out)
    text, keep = ([names] if isinstance(names, str) else list(names) for names in (text, keep))
    key = id or "id"
    written = [key, *keep, *(name for column in text for name in _headings(column, alone=len(text) == 1))]
    for name, count in Counter(map(fold, written)).items():
        if count > 1:
            raise ClingateError(f"The output would have two columns named {name!r}. Give each column one role.")
    table = read_table(source, [*text, *keep, *([id] if id else [])], optional=[] if id else [key], options=reading)

    copied = [*([key] if key in table and not renumber else []), *keep]
    columns: dict[str, Any] = {key: list(range(1, len(table) + 1))} | {name: table.stored(name) for name in copied}
    every: list[Redaction] = []
    for column in text:
        notes = [note or "" for note in table.raw(column)]
        done = redact_all(notes, **settings)
        for name in copied:
            if (row := _first_echo(table.raw(name), notes, done)) is not None:
                raise ClingateError(
                    f"{source}: row {table.row_number(row)} of column {name!r} holds a value that was removed from "
                    f"its note. {'Use --renumber, or name another --id' if name == key else 'Do not keep that column'}."
                )
        columns |= _columns(column, done, alone=len(text) == 1)
        every += done
    write_table(out, columns)
    return _record(every, settings, audit_file)


def redact_files(
    sources: Iterable[str | Path],
    out: str | Path,
    *,
    renumber: bool = False,
    encoding: str | None = None,
    audit_file: str | Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Redact text files, or those in a folder, and return the audit record.

    `out` is a table with a row for each file, a text file if there is one note, or (with no suffix) a folder.
    """
    out = Path(out)
    paths = [path for source in map(Path, sources) for path in _text_files(source)]
    names = [f"{number}.txt" for number in range(1, len(paths) + 1)] if renumber else [path.name for path in paths]
    if len({name.casefold() for name in names}) < len(names):
        raise ClingateError("Two of the files have the same name. Use --renumber.")
    to_folder = out.is_dir() or not out.suffix
    to_text = not to_folder and out.suffix.lower() in TEXT_SUFFIXES
    targets = [out / name for name in names] if to_folder else [out]
    _protect(paths, targets, audit_file)
    if to_text and len(paths) > 1:
        raise ClingateError(f"{len(paths):,} notes cannot go in one text file. Give --out a folder or a table.")
    if not to_folder and not to_text:
        check_writable(out)

    notes = [_read(path, number, encoding) for number, path in enumerate(paths, 1)]
    done = redact_all(notes, **settings)
    if not to_text and not renumber and (at := _first_echo(names, notes, done)) is not None:
        raise ClingateError(f"The name of file {at + 1:,} holds a value that was removed from it. Use --renumber.")
    if to_folder or to_text:
        for target, redaction in zip(targets, done, strict=True):
            write_text(target, redaction.text)
    else:
        write_table(out, {"id": names} | _columns("text", done, alone=True))
    return _record(done, settings, audit_file)


def _text_files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    found = sorted(path for path in source.iterdir() if path.suffix.lower() in TEXT_SUFFIXES and path.is_file())
    if not found:
        raise ClingateError(f"{source} holds no file whose name ends in {', '.join(TEXT_SUFFIXES)}.")
    return found


def _read(path: Path, number: int, encoding: str | None) -> str:
    """A file is called by its number, because its name may be a patient's."""
    try:
        return decode(path.read_bytes(), encoding)
    except OSError as error:
        reason = (error.strerror or "it is damaged").lower()
    except ClingateError as error:
        reason = str(error)
    raise ClingateError(f"Cannot read text file {number:,}: {reason}.")


def _protect(sources: Sequence[Path], targets: Sequence[Path], audit_file: str | Path | None) -> None:
    """Refuse to write over an input, whatever link or spelling leads to it, or to write twice to one place."""

    def identity(path: Path) -> object:
        return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()

    written = [identity(path) for path in [*targets, *([Path(audit_file)] if audit_file else [])]]
    if not set(written).isdisjoint(map(identity, sources)):
        raise ClingateError("That would overwrite an input. Write to another place.")
    if len(set(written)) < len(written):
        raise ClingateError("The output and the audit record need a file each.")


def _first_echo(cells: Sequence[str | None], notes: Sequence[str], done: Sequence[Redaction]) -> int | None:
    """The first row in which a cell that is copied as it stands gives away something removed from the row's note."""

    def bare(value: str) -> str:
        return "".join(filter(str.isalnum, value.casefold()))

    for row, (cell, note, redaction) in enumerate(zip(cells, notes, done, strict=True)):
        if len(copied := bare(cell or "")) >= SHORTEST_ECHO:
            removed = (bare(note[span.start : span.end]) for span in redaction.spans)
            if any(value == copied or (len(value) > SHORTEST_ECHO + 1 and value in copied) for value in removed):
                return row
    return None


def _headings(column: str, *, alone: bool) -> list[str]:
    prefix = "" if alone else f"{column}_"
    return [column, f"{prefix}spans", f"{prefix}p_direct", f"{prefix}p_indirect"]


def _columns(column: str, done: Sequence[Redaction], *, alone: bool) -> dict[str, list[Any]]:
    cells: list[list[Any]] = [
        [each.text for each in done],
        [[span._asdict() for span in each.spans] for each in done],
        [each.direct for each in done],
        [each.indirect for each in done],
    ]
    return dict(zip(_headings(column, alone=alone), cells, strict=True))


def _record(done: Sequence[Redaction], settings: Mapping[str, Any], audit_file: str | Path | None) -> dict[str, Any]:
    """Counts and digests of the models. It holds no text, id or file name."""
    removed = Counter(span.type for each in done for span in each.spans)
    record = audit(**settings) | {
        "version": __version__,
        "notes": len(done),
        "notes_changed": sum(bool(each.spans) for each in done),
        "notes_with_combining_attributes": sum((each.indirect or 0) >= 0.5 for each in done),
        "removed": dict(removed.most_common()),
    }
    if audit_file:
        write_text(Path(audit_file), json.dumps(record, indent=2) + "\n")
    return record
