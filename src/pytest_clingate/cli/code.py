"""`clingate code`."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_clingate.cli.coding_options import add_shared, reading
from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text
from pytest_clingate.tables import check_writable, read_table, write_table
from pytest_clingate.tiers.coding import Proposal, load
from pytest_clingate.tiers.coding.decision import AUTO


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="with the columns id and verbatim")
    add("--dictionary", required=True, type=Path, metavar="D", help="a table of terms, or a MedDRA ASCII folder")
    add("--out", required=True, type=Path, metavar="F", help="the table to write; its suffix gives the format")
    add("--models", type=Path, metavar="DIR", help="from `clingate train`; default: those that ship with the package")
    add("--history", type=Path, metavar="H", help="verbatims that people have coded, with verbatim and gold_code")
    add("--audit", type=Path, metavar="F", help="write digests, versions, settings and counts here, as JSON")
    add("--threshold", type=float, metavar="P", help="your own auto-code threshold, which proves no precision")
    add("--stand-in", action="store_true", help="compare spelling alone; needs no weights")
    add(
        "--id", action="append", metavar="COLUMN", help="a column to copy; may be repeated; default: id, or row numbers"
    )
    add_shared(parser)


def run(args: argparse.Namespace) -> int:
    _check_outputs(args)
    table = read_table(
        args.table, [args.verbatim, *(args.id or ())], optional=[] if args.id else ["id"], options=reading(args)
    )
    ids: dict[str, Any] = {name: table.stored(name) for name in args.id or ["id"] if name in table}
    if clash := ids.keys() & _columns([]).keys():
        raise ClingateError(f"The output has a column {min(clash)!r} of its own. Rename that column in {args.table}.")
    coder = load(
        args.dictionary,
        models=args.models,
        history=args.history,
        precision=args.precision,
        threshold=args.threshold,
        withhold=args.withhold or (),
        search=args.search,
        stand_in=args.stand_in,
        verbatim_column=args.verbatim,
        code_column=args.gold_code,
    )
    for note in coder.notes:
        print(note, file=sys.stderr)
    proposals = coder.code(table.raw(args.verbatim))
    reasons = dict(Counter(each.reason for each in proposals).most_common())
    auto = sum(each.status == AUTO for each in proposals)
    write_table(args.out, (ids or {"id": list(range(1, len(table) + 1))}) | _columns(proposals))
    if args.audit:
        record = coder.audit | {"rows": len(proposals), "auto_coded": auto, "reasons": reasons}
        write_text(args.audit, json.dumps(record, indent=2) + "\n")
    print(f"Wrote {len(proposals):,} rows to {args.out}: {auto:,} auto-coded, {len(proposals) - auto:,} for review.")
    for reason, count in reasons.items():
        print(f"{count:>9,}  {reason}")
    return 0


def _check_outputs(args: argparse.Namespace) -> None:
    check_writable(args.out)
    taken = [path for path in (args.table, args.dictionary, args.history) if path]
    for path in filter(None, (args.out, args.audit)):
        if any(path.resolve() == other.resolve() for other in taken):
            raise ClingateError(f"{path} is named twice, and writing it would destroy the other. Choose another name.")
        taken.append(path)


def _columns(proposals: Sequence[Proposal]) -> dict[str, list[Any]]:
    codes = [[*each.codes, None, None, None] for each in proposals]
    terms = [[*each.terms, None, None, None] for each in proposals]
    return {
        "code": [each[0] for each in codes],
        "term": [each[0] for each in terms],
        "code_2": [each[1] for each in codes],
        "code_3": [each[2] for each in codes],
        "probability": [each.probability for each in proposals],
        "status": [each.status for each in proposals],
        "reason": [each.reason for each in proposals],
        "term_2": [each[1] for each in terms],
        "term_3": [each[2] for each in terms],
    }
