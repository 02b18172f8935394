"""Finds a project's plans and reads one."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan import schema
from pytest_clingate.plan.lines import Lines
from pytest_clingate.plan.model import Plan, shown
from pytest_clingate.plan.schema import Problem
from pytest_clingate.tables.decode import decode

PLANS_FOLDER = "gates"
MAX_PLAN_BYTES = 1_000_000
MAX_GATES = 1_000
_MAX_PROBLEMS_SHOWN = 20


class PlanError(ClingateError):
    """An invalid plan. `line` is the line of its first fault."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def project_root(start: Path) -> Path:
    """The nearest folder, from `start` upward and within its repository, that has a `gates` folder."""
    for folder in [start, *start.parents]:
        if (folder / PLANS_FOLDER).is_dir():
            return folder
        if (folder / ".git").exists():
            break
    return start


def find_plans(root: Path) -> list[Path]:
    """Every plan under `gates/`, and the place of any plan whose lock was left behind."""
    found = (path for suffix in ("toml", "lock") for path in (root / PLANS_FOLDER).rglob(f"*.{suffix}"))
    return sorted({path.with_suffix(".toml") for path in found if not path.name.startswith(".")})


def plan_name(path: Path, root: Path) -> str:
    return shown(path.with_suffix(""), root / PLANS_FOLDER)


def read_plan(path: Path, root: Path) -> Plan:
    """Parse a plan and check it against the schema. `gates.items.load_plan` also checks that it makes sense."""
    file = shown(path, root)
    if not path.is_file():
        orphan = " Its lock does: restore the plan, or delete the lock too." * path.with_suffix(".lock").exists()
        raise PlanError(f"{file} does not exist.{orphan}")
    if path.stat().st_size > MAX_PLAN_BYTES:
        raise PlanError(f"{file} is larger than {MAX_PLAN_BYTES:,} bytes, the limit for a plan. Split it.")
    try:
        text = decode(path.read_bytes())
    except ClingateError as error:
        raise PlanError(f"Cannot read {file}: {error}") from None
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = int(place[1]) if (place := re.search(r"line (\d+)", str(error))) else 1
        hint = " Write paths with / or in single quotes." * ("\\" in text.split("\n")[line - 1])
        raise PlanError(f"{file}:{line}: this is not valid TOML: {error}.{hint}", line) from None
    plan = Plan(name=plan_name(path, root), path=path, root=root, document=document, lines=Lines.scan(text))
    if isinstance(document.get("gates"), dict) and len(plan.gates) > MAX_GATES:
        refuse(plan, [Problem(("gates",), f"has more than {MAX_GATES:,} gates, the limit for a plan. Split it.")])
    refuse(plan, schema.problems(document))
    schema.fill_defaults(document)
    for system in [document["system"], *plan.table("comparators").values()]:
        _settle_scale(system, plan.task)
    return plan


def _settle_scale(system: dict[str, Any], task: str) -> None:
    """The scale follows from the plan's own threshold, never from the scores."""
    if task == "binary" and "keywords" in system:
        system.setdefault("threshold", 1)
    if task == "binary" and "threshold" in system:
        system.setdefault("scale", "probability" if 0 <= system["threshold"] <= 1 else "marker")


def refuse(plan: Plan, problems: Iterable[Problem]) -> None:
    """Raise one error that lists the problems by line, if there are any."""
    found = sorted({(plan.lines.of(*path), ".".join(map(str, path)), message) for path, message in problems})
    if found:
        lines = [f"{plan.file}:{line}: `{key}` {message}" for line, key, message in found[:_MAX_PROBLEMS_SHOWN]]
        raise PlanError("\n".join(lines), found[0][0])
