"""The families of items that a plan can register, and the one place that lists them.

A family is a module with `names(plan)` and `evaluate(run, name)`. It may also have:

- `problems(plan)`: what the schema cannot check;
- `check_reference(run)`: raises for a fault of the data, before they are locked;
- `digests(run)`: more content for the lock;
- `admit(run, predictions)`: raises to refuse predictions before any gate sees them;
- `facts(run)`: more for the plan's part of the result.
"""

import importlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_clingate.plan import checks
from pytest_clingate.plan.load import read_plan, refuse
from pytest_clingate.plan.model import LEDGER, Plan
from pytest_clingate.plan.schema import Problem

# Each family, and whether a plan uses it. A family that no plan uses is never imported.
_FAMILIES: dict[str, Callable[[Plan], object]] = {
    "gates.looks": lambda plan: plan.looks or (not plan.is_drift and plan.path.with_suffix(LEDGER).exists()),
    "gates.claims": lambda plan: not plan.is_drift,
    "gates.leakage": lambda plan: plan.checks("leakage") or plan.checks("external-validation"),
    "gates.siblings": lambda plan: plan.table("siblings") or plan.checks("negative-control"),
    "gates.drift.family": lambda plan: plan.is_drift,
    "gates.known_answers.family": lambda plan: plan.checks("known-answers"),
    "gates.shortcuts.sites": lambda plan: plan.checks("site-predictability"),
    "gates.shortcuts.masking": lambda plan: plan.checks("masking"),
    "wiring": lambda plan: {"wiring", "properties"} & plan.document.keys(),
    "gates.description": lambda plan: True,
}


def families(plan: Plan) -> list[ModuleType]:
    return [importlib.import_module(f"pytest_clingate.{name}") for name, used in _FAMILIES.items() if used(plan)]


def hooks(plan: Plan, name: str) -> list[Callable[..., Any]]:
    return [getattr(family, name) for family in families(plan) if hasattr(family, name)]


def registered_items(plan: Plan) -> dict[str, ModuleType]:
    """Each item's name and its family."""
    return {name: family for family in families(plan) for name in family.names(plan)}


def gate_of(item: str) -> str:
    """The gate that an item such as `sensitivity[sex-F]` belongs to."""
    return item.partition("[")[0]


def load_plan(path: Path, root: Path) -> Plan:
    """Read a plan, and refuse it unless every part of it makes sense."""
    plan = read_plan(path, root)
    refuse(plan, checks.problems(plan))
    refuse(plan, [problem for problems in hooks(plan, "problems") for problem in problems(plan)])
    seen: set[str] = set()
    for name in (name for family in families(plan) for name in family.names(plan)):
        if name in seen or gate_of(name) in ("regression", "plan"):
            refuse(plan, [Problem(("gates", gate_of(name)), f"gives the item name `{name}`, which is taken.")])
        seen.add(name)
    return plan
