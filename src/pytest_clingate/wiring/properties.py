"""Runs a plan's properties in child processes, and judges what they found."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.systems.child import Child, SystemStoppedError
from pytest_clingate.wiring.bench import FEW_ROWS, form_of
from pytest_clingate.wiring.declared import not_applicable

_TESTS = Path(__file__).with_name("property_tests.py")


@contextmanager
def _prepared(run: PlanRun) -> Iterator[Child]:
    with tempfile.TemporaryDirectory(prefix="clingate-hypothesis-") as home, Child(run.entry) as child:
        child.run(_TESTS, "prepare", run.plan.table("properties")["examples"], home)
        yield child


@once
def _shared(run: PlanRun) -> Child:
    """Loaded before the first property, whichever that is: Hypothesis draws on the constants in loaded modules."""
    child = run.settings.cleanup.enter_context(_prepared(run))
    child.predict(run.scorer.batch(run.plan.system, next(run.scorer.batches(run.plan.system))[:FEW_ROWS]))
    return child


@once
def _default_draws(run: PlanRun) -> dict[str, dict[str, Any]]:
    """What to draw for the inputs that the plan does not describe: a subgroup's levels, round numbers, or else text."""
    plan, draws = run.plan, dict[str, dict[str, Any]]()
    names = [name for name in plan.system.inputs if name not in plan.table("properties")["inputs"]]
    for name, cells in run.cohort.batch(names, np.arange(len(run.cohort))).items():
        values = set(cells) - {None, math.inf, -math.inf}
        draws[name] = {"missing": None in cells or plan.task == "coding"}  # a blank verbatim arrives as None
        if values and name in plan.subgroups:
            draws[name]["values"] = sorted(values)
        elif values and not any(isinstance(value, str) for value in values):
            draws[name]["range"] = _round_range(min(values), max(values))
    return draws


def _round_range(low: float, high: float) -> list[float]:
    """Round ends within the span of a column. Its very extremes would each be one patient's value."""
    digits = -math.floor(math.log10((high - low) / 2 or abs(high) or 1))
    ends = sorted([math.ceil(low * 10.0**digits), math.floor(high * 10.0**digits)])
    return [type(low)(round(end / 10.0**digits, digits)) for end in ends]


def evaluate(run: PlanRun, name: str) -> GateResult:
    plan, table, keywords = run.plan, run.plan.table("properties"), dict(run.entry.keywords)
    if reason := table["not_applicable"].get(name):
        return not_applicable(reason)
    if call := table["custom"].get(name):
        with _prepared(run) as child:
            try:
                outcome = child.run(_TESTS, "custom", call, run.seed, keywords)
            except SystemStoppedError as error:
                outcome = {"examples": None, "fault": call + str(error).removeprefix(run.entry.name)}
    else:
        form = asdict(form_of(plan))
        if not (child := _shared(run)).alive:
            return GateResult(
                verdict="error", message="The system hung or crashed in another property. Mend that first."
            )
        whole = table | {"inputs": table["inputs"] | _default_draws(run)}
        outcome = child.run(_TESTS, "built_in", name, run.seed, keywords, form, plan.system.inputs, whole)
        if "fault" in outcome and plan.task == "binary" and (unsaid := ", ".join(_default_draws(run))):
            outcome["fault"] += f" If such input cannot occur, say what to draw for {unsaid} in [properties.inputs]."
    examples, wanted = outcome["examples"], table["examples"]
    if "fault" in outcome:
        return GateResult(verdict="fail", message=outcome["fault"])
    if examples < wanted:
        message = (
            f"Only {examples:,} valid examples called the system, and the plan requires {wanted:,}. "
            "Widen what is drawn, filter less, or remove a lower `max_examples`."
        )
        return GateResult(verdict="fail", message=message, n=examples)
    return GateResult(verdict="pass", message=f"It held on {examples:,} invented examples.", n=examples)
