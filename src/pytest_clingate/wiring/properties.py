"""Runs a plan's properties in child processes, and judges what they found."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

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
        outcome = child.run(_TESTS, "built_in", name, run.seed, keywords, form, plan.system.inputs, table)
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
