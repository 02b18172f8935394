"""`clingate deid`."""

import argparse
import sys
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers.deid.files import TEXT_SUFFIXES, redact_files, redact_table
from pytest_clingate.tiers.deid.redactor import POLICIES


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="JSON Lines or another table; or text files, or their folder",
    )
    add("--out", required=True, type=Path, metavar="F", help="a table; for text files, also a text file or a folder")
    add("--text", action="append", metavar="COLUMN", help="a column to redact; may be repeated; default: text")
    add("--id", metavar="COLUMN", help="the column that names each row; default: id, or else row numbers")
    add("--keep", action="append", default=[], metavar="COLUMN", help="a column to copy unredacted; may be repeated")
    add("--renumber", action="store_true", help="write 1, 2, 3 in place of the ids or file names")
    add("--policy", choices=POLICIES, default=POLICIES[0], help="indirect also removes attributes that combine")
    add("--audit", type=Path, metavar="F", help="write the counts and the models' digests here, as JSON")
    add("--models", type=Path, metavar="DIR", help="default: the models that ship with the package")
    add("--stand-in", action="store_true", help="use the patterns alone, which miss most names")
    reading = parser.add_argument_group("where a file is ambiguous")
    reading.add_argument("--sheet", metavar="NAME")
    reading.add_argument("--separator", metavar="CHARACTER")
    reading.add_argument("--encoding", metavar="NAME")
    reading.add_argument("--header-row", type=int, metavar="NUMBER")


def run(args: argparse.Namespace) -> int:
    shared = {"policy": args.policy, "models": args.models, "stand_in": args.stand_in}
    shared |= {"renumber": args.renumber, "audit_file": args.audit}
    names_columns = args.text or args.id or args.keep
    if not names_columns and all(path.is_dir() or path.suffix.lower() in TEXT_SUFFIXES for path in args.files):
        record = redact_files(args.files, args.out, encoding=args.encoding, **shared)
    elif len(args.files) == 1:
        sheet = int(args.sheet) if args.sheet and args.sheet.isdecimal() else args.sheet
        reading = {
            "sheet": sheet,
            "separator": args.separator,
            "encoding": args.encoding,
            "header_row": args.header_row,
        }
        columns = {"text": args.text or ["text"], "id": args.id, "keep": args.keep}
        record = redact_table(args.files[0], args.out, reading=reading, **columns, **shared)
    else:
        raise ClingateError(f"Give one table at a time, or text files whose names end in {', '.join(TEXT_SUFFIXES)}.")

    counts = ", ".join(f"{kind} {count:,}" for kind, count in record["removed"].items()) or "nothing"
    print(f"Changed {record['notes_changed']:,} of {record['notes']:,} notes and wrote {args.out}. Removed: {counts}.")
    if args.stand_in:
        print("This was the stand-in: patterns alone, which leave most names and places readable.", file=sys.stderr)
    elif args.policy != "indirect" and (count := record["notes_with_combining_attributes"]):
        print(f"Indirect attributes probably combine in {count:,} of them. --policy indirect removes those too.")
    return 0
