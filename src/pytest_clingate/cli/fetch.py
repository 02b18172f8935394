"""`clingate fetch`."""

import argparse
from pathlib import Path

from pytest_clingate.tiers.coding.folder import REPOSITORY, REVISION, fetch


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="make DIR a whole models folder, for `--models DIR`; default: where the shipped coder looks",
    )


def run(args: argparse.Namespace) -> int:
    print(f"{REPOSITORY} at {REVISION[:8]} is in {fetch(args.out)}, and has the pinned digests.")
    return 0
