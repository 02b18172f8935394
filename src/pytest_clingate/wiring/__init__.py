"""The items of `[wiring]` and `[properties]`. Listing them imports nothing heavy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pytest_clingate.gates.result import GateResult
from pytest_clingate.plan.model import Plan
from pytest_clingate.plan.schema import Problem
from pytest_clingate.wiring import declared

if TYPE_CHECKING:
    from pytest_clingate.gates.run import PlanRun


def names(plan: Plan) -> list[str]:
    checks = list(declared.CHECKS) if "wiring" in plan.document else []
    return checks + [f"property[{name}]" for name in declared.properties(plan)]


def problems(plan: Plan) -> Iterator[Problem]:
    return declared.problems(plan)


def evaluate(run: "PlanRun", name: str) -> GateResult:
    from pytest_clingate.wiring import checks, properties

    if name in declared.CHECKS:
        return checks.evaluate(run, name)
    return properties.evaluate(run, name.removeprefix("property[").removesuffix("]"))


def facts(run: "PlanRun") -> dict[str, Any]:
    skipped = [name for table in ("wiring", "properties") for name in run.plan.table(table).get("not_applicable", ())]
    return {"notes": [f"Declared not applicable, and so not run: {', '.join(sorted(skipped))}."] if skipped else []}
