"""The PLAN arguments that several commands share."""

import argparse
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.items import load_plan
from pytest_clingate.plan.load import PLANS_FOLDER, find_plans, project_root
from pytest_clingate.plan.model import Plan


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plans", nargs="*", metavar="PLAN", help="a plan's file or name; default: all in gates/")


def chosen(args: argparse.Namespace) -> list[Plan]:
    root = project_root(Path.cwd())
    paths = [_path(given, root) for given in args.plans] or find_plans(root)
    if not paths:
        raise ClingateError(f"There is no plan in {PLANS_FOLDER}/. Write one with `clingate init`.")
    return [load_plan(path, project_root(path.parent) if args.plans else root) for path in paths]


def _path(given: str, root: Path) -> Path:
    named = root / PLANS_FOLDER / f"{given}.toml"
    return named if named.is_file() and not Path(given).is_file() else Path(given).resolve()
