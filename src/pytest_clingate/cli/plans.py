"""The PLAN arguments that several commands share."""

import argparse
import os
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.items import load_plan
from pytest_clingate.plan.load import PLANS_FOLDER, find_plans, plan_name, project_root
from pytest_clingate.plan.model import Plan
from pytest_clingate.plan.schema import nearest


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plans", nargs="*", metavar="PLAN", help="a plan's file or name; default: all in gates/")


def chosen(args: argparse.Namespace) -> list[Plan]:
    root = project_root(Path.cwd())
    paths = [path for given in args.plans for path in _paths(given, root)] or find_plans(root)
    if not paths:
        raise ClingateError(f"There is no plan in {PLANS_FOLDER}/. Write one with `clingate init`.")
    return [load_plan(path, project_root(path.parent) if args.plans else root) for path in dict.fromkeys(paths)]


def _paths(given: str, root: Path) -> list[Path]:
    """The plans that a name, a plan's or lock's file, or a folder stands for. Only what a run would find counts."""
    named, place = root / PLANS_FOLDER / f"{given}.toml", Path(os.path.abspath(given))  # noqa: PTH100
    if named.is_file() and not place.is_file():
        return [named]
    plans = find_plans(project_root(place))
    if found := [plan for plan in plans if plan.is_relative_to(place) or plan.with_suffix(".lock") == place]:
        return found
    advice = nearest(given, (plan_name(plan, root) for plan in find_plans(root)))
    raise ClingateError(f"{given} is not a plan in {PLANS_FOLDER}/, the only folder whose plans are run. {advice}")
