"""`clingate sign`."""

import argparse
import re
from pathlib import Path

from pytest_clingate.cli.verify import add_folder_argument, chosen_folder
from pytest_clingate.errors import ClingateError
from pytest_clingate.reports.folder import REPORT
from pytest_clingate.reports.signing import sign

_REJECTS = re.compile(r"(?:i )?(?:reject|disapprov|declin|refus|den[iy]|(?:do )?not (?:approv|accept))", re.IGNORECASE)
_DOUBTFUL = re.compile(r"reject|disapprov|unapprov|declin|refus|\bden[iy]|\b(?:can)?not\b|n['’]t\b", re.IGNORECASE)


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--key", required=True, type=Path, help="your SSH key, or its .pub file if an agent holds it")
    parser.add_argument("--name", required=True, help="your full name")
    parser.add_argument("--meaning", required=True, metavar="TEXT", help='such as "Approved for release"')
    decision = parser.add_mutually_exclusive_group()
    decision.add_argument("--reject", dest="approves", action="store_const", const=False, help="sign a rejection")
    decision.add_argument("--approve", dest="approves", action="store_const", const=True, help="the default")


def run(args: argparse.Namespace) -> int:
    approves = _approves(args.meaning) if args.approves is None else args.approves
    key = args.key.expanduser()
    statement, files = sign(chosen_folder(args), key=key, name=args.name, meaning=args.meaning, approves=approves)
    print(f"Signed {'an approval' if approves else 'a REJECTION'} of {', '.join(files)}.\nWritten to {statement}")
    if REPORT not in files:
        print(f"The folder has no {REPORT}. A run with --clingate-report writes one.")
    return 0


def _approves(meaning: str) -> bool:
    """Words that reject must never be filed as an approval because a flag was forgotten."""
    if _REJECTS.match(meaning.strip()):
        return False
    if _DOUBTFUL.search(meaning):
        raise ClingateError("This meaning could be read as a rejection. Add --approve or --reject to say which it is.")
    return True
