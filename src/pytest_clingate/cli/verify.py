"""`clingate verify`."""

import argparse
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.load import find_plans, project_root
from pytest_clingate.reports import currency, phrases, signing
from pytest_clingate.reports.folder import DEFAULT_FOLDER, RESULT
from pytest_clingate.reports.record import headline
from pytest_clingate.reports.signers import Signers, shown
from pytest_clingate.reports.signing import Signature
from pytest_clingate.reports.verify import Outcome, alterations, shortfalls

_FAULTS_SHOWN = 30


def add_folder_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help=f"a run's output; default: {DEFAULT_FOLDER}/"
    )


def chosen_folder(args: argparse.Namespace) -> Path:
    given: Path = (args.folder or project_root(Path.cwd()) / DEFAULT_FOLDER).expanduser()
    return given.parent if given.is_file() and (given.parent / RESULT).is_file() else given


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("--signers", type=Path, metavar="FILE", help="an allowed-signers file: who must have signed")
    parser.add_argument("--at-least", type=int, metavar="N", help="accept any N of those people; default: all")
    parser.add_argument(
        "--folder-only", action="store_true", help="do not compare with the project here, as for an earlier release"
    )


def run(args: argparse.Namespace) -> int:
    if args.at_least is not None and (not args.signers or args.at_least < 1):
        raise ClingateError("--at-least needs --signers, and a number from 1 up.")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a signer's name may be in a script that this locale lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    folder = chosen_folder(args)
    signers = Signers.read(args.signers.expanduser(), folder) if args.signers else None
    outcome = Outcome.read(folder)
    signatures, broken = signing.read(outcome.folder)
    if not (faults := alterations(outcome, signed=bool(signers))):
        root = None if args.folder_only else _project(folder)
        print(*_description(outcome, root), sep="\n")
        faults = [*shortfalls(outcome.record), *(currency.faults(outcome, root) if root else ())]
    faults += [*broken, *_list_signatures(signatures, signers, args.at_least)]
    if not faults:
        print(f"VERIFIED: complete, passing{', unaltered and signed' if signers else ' and unaltered'}.")
        return 0
    print("NOT VERIFIED:", *(f"  - {fault}" for fault in faults[:_FAULTS_SHOWN]), sep="\n")
    if len(faults) > _FAULTS_SHOWN:
        print(f"  and {len(faults) - _FAULTS_SHOWN:,} more.")
    return 1


def _project(folder: Path) -> Path | None:
    """The project that the command is run in, or else the one that holds the folder."""
    return next((root for root in map(project_root, [Path.cwd(), folder.resolve()]) if find_plans(root)), None)


def _description(outcome: Outcome, root: Path | None) -> Iterator[str]:
    record = outcome.record
    tree = "clean tree" if record["clean"] else "with uncommitted changes"
    commit = f"commit {record['commit'][:12]}, {tree}" if record["commit"] else "not in git"
    yield f"Result {headline(record)} ({commit}; {record['finished_at']})"
    yield from (f"  {plan['name']}: {phrases.what_ran(plan)}" for plan in record["plans"])
    yield from (f"  {name}: a release plan, not run on a pull request or branch" for name in record["deferred"])
    if root:
        yield "Compared with this project's plans, locks and commit. For another release's folder, use --folder-only."
    else:
        yield "Checked from the folder alone, against no project."


def _list_signatures(signatures: list[Signature], signers: Signers | None, at_least: int | None) -> list[str]:
    """Print who signed what, and return what is wrong with that."""
    signed = [(signature, signers.identify(signature) if signers else None) for signature in signatures]
    for each, person in signed:
        who = shown(person) if person else "UNKNOWN SIGNER" if signers else "identity not checked: give --signers"
        print(f"{'Approved' if each.approves else 'REJECTED'} by {each.name} ({who}) at {each.signed_at}")
        print(f"  meaning: {each.meaning}\n  key: {each.key}\n  covers: {', '.join(each.subjects)}")
    faults = [f"{each.name} signed a rejection." for each in signatures if not each.approves]
    approvals = [each for each in signatures if each.approves]
    if any(len(set(marks)) < len(approvals) for marks in zip(*map(_marks, approvals), strict=True)):
        faults.append("Two approvals share a name or a key. Signers must be distinct people.")
    return faults + list(signers.faults(signed, at_least) if signers else ())


def _marks(signature: Signature) -> tuple[str, str]:
    return signature.key, signing.folded(signature.name)
