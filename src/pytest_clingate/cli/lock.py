"""`clingate lock`."""

import argparse

from pytest_clingate.cli import plans
from pytest_clingate.gates.registration import register


def configure(parser: argparse.ArgumentParser) -> None:
    plans.add_argument(parser)
    parser.add_argument("--reason", metavar="TEXT", help="why a locked plan, or its data, changes")
    parser.add_argument("--author", metavar="NAME", help="who registers it; default: git's user.name")


def run(args: argparse.Namespace) -> int:
    for plan in plans.chosen(args):
        changes = register(plan, reason=args.reason, author=args.author)
        if changes is None:
            print(f"Locked {plan.file}. Commit {plan.lock_path.name} with it.")
        elif changes:
            print(f"Amended {plan.file}:", *(f"  - {change}" for change in changes), sep="\n")
        else:
            print(f"{plan.file} is locked and unchanged.")
    return 0
