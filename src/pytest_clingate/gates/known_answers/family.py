"""The family of `check = "known-answers"`: one item for each case, an invented row or some rows of the locked table."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.known_answers.expectations import EXPLANATIONS, KEYS_BY_TASK, Answer, misses
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.gates.wording import count
from pytest_clingate.plan.lines import KeyPath
from pytest_clingate.plan.model import Plan, as_list
from pytest_clingate.plan.schema import Problem, nearest
from pytest_clingate.systems import outputs
from pytest_clingate.systems.child import Child
from pytest_clingate.tables import fold
from pytest_clingate.tables.cohort import Rows, text_column

CHECK = "known-answers"


def _cases(plan: Plan) -> dict[str, tuple[str, str]]:
    """Each item's gate and case."""
    return {f"{name}[{case}]": (name, case) for name, gate in plan.checks(CHECK).items() for case in gate["cases"]}


def names(plan: Plan) -> list[str]:
    return list(_cases(plan))


def problems(plan: Plan) -> Iterator[Problem]:
    for name, gate in plan.checks(CHECK).items():
        yield from _unknown_inputs(plan, ("gates", name, "defaults"), gate.get("defaults", {}))
        for case_name, case in gate["cases"].items():
            yield from _case_problems(plan, ("gates", name, "cases", case_name), gate, case)


def _unknown_inputs(plan: Plan, at: KeyPath, given: dict[str, Any]) -> Iterator[Problem]:
    for column in given.keys() - set(plan.system.inputs) if plan.system.runs else ():
        yield Problem((*at, column), f"is not among the system's `inputs`. {nearest(column, plan.system.inputs)}")


def _case_problems(plan: Plan, at: KeyPath, gate: dict[str, Any], case: dict[str, Any]) -> Iterator[Problem]:
    allowed, expected = KEYS_BY_TASK[plan.task], case.keys() - {"inputs"}
    if not expected:
        yield Problem(at, f"expects nothing. Give one or more of: {', '.join(allowed)}.")
    for key in expected - set(allowed):
        yield Problem((*at, key), f"does not apply to a {plan.task} plan. Choose from: {', '.join(allowed)}.")
    for key in expected & set(EXPLANATIONS) if not plan.system.call else ():
        yield Problem((*at, key), "needs a system with a `call`, which alone can return categories and reasons.")
    if "score" in case and case["score"][0] > case["score"][1]:
        yield Problem((*at, "score"), "must be [low, high].")
    if "inputs" not in case and "column" not in gate:
        yield Problem(at, "needs `inputs`, or the gate needs a `column` in which some rows carry this case's name.")
    if "inputs" in case and not plan.system.runs:
        yield Problem((*at, "inputs"), "needs a system that can be run: a `call` or `model`. Or use `column`.")
    yield from _unknown_inputs(plan, (*at, "inputs"), case.get("inputs", {}))


def check_reference(run: PlanRun) -> None:
    for gate_name, case_name in _cases(run.plan).values():
        if "inputs" not in run.plan.gates[gate_name]["cases"][case_name]:
            _rows(run, gate_name, case_name)


def evaluate(run: PlanRun, name: str) -> GateResult:
    gate_name, case_name = _cases(run.plan)[name]
    gate = run.plan.gates[gate_name]
    case = gate["cases"][case_name]
    _ = run.predictions  # a case counts only for a system that the plan accepts, in the mode that it names
    answers = _invented(run, gate, case) if "inputs" in case else _in_table(run, gate_name, case_name)
    categories = tuple(each for other in gate["cases"].values() for each in as_list(other.get("category")))
    context: dict[str, Any] = {"threshold": run.plan.system.threshold, "categories": categories}
    wrong = {row: found for row, answer in answers.items() if (found := misses(case, replace(answer, **context)))}

    message = f"The case {case_name} gets the expected answer" + f" on all {len(answers)} rows" * (len(answers) > 1)
    if wrong:
        row, found = next(iter(wrong.items()))
        where = "" if row is None else f" on {len(wrong)} of {count(len(answers), 'rows')}, such as row {row}"
        message = f"The case {case_name} gets the wrong answer{where}: {'; '.join(found)}. Correct the system"
    return GateResult(
        verdict="fail" if wrong else "pass",
        message=f"{message}.",
        metric=CHECK,
        rule={"max_errors": 0},
        n=len(answers),
        errors=len(wrong),
        details={"case": case_name, "expected": {key: value for key, value in case.items() if key != "inputs"}},
    )


def _invented(run: PlanRun, gate: dict[str, Any], case: dict[str, Any]) -> dict[int | None, Answer]:
    """Lists and tables go to the system as JSON text, as they do from a file."""
    plan, given = run.plan, gate.get("defaults", {}) | case["inputs"]
    row = {column: given.get(column) for column in plan.system.inputs}
    batch = {column: [json.dumps(value) if isinstance(value, list | dict) else value] for column, value in row.items()}
    if run.siblings:
        batch["candidates"] = [[]]
    raw = _predict(run, batch)
    text = str(given.get(text_column(plan), ""))

    def locate(_: int) -> str:
        return "The system's output for this case"

    checked: Any
    if plan.task == "binary":
        checked = outputs.scores(raw, plan.system.scale, locate)
    else:
        checked = outputs.codings(raw, None, locate) if plan.task == "coding" else outputs.spans(raw, [text], locate)
    return {None: Answer(output=checked[0], raw=raw[0], text=text)}


def _in_table(run: PlanRun, gate_name: str, case_name: str) -> dict[int | None, Answer]:
    """By the file's row numbers. These rows are scored among the others, as a system that compares rows needs."""
    cohort, case = run.cohort, run.plan.gates[gate_name]["cases"][case_name]
    explained = _explained(run) if case.keys() & set(EXPLANATIONS) else {}
    return {
        cohort.table.row_number(row): Answer(
            output=run.predictions.outputs[row],
            raw=explained.get(row),
            text=cohort.texts[row] if run.plan.task == "spans" else "",
        )
        for row in _rows(run, gate_name, case_name).tolist()
    }


def _rows(run: PlanRun, gate_name: str, case_name: str) -> Rows:
    column = run.plan.gates[gate_name]["column"]
    codes, values = run.cohort.table.categories(column)
    if fold(case_name) not in values:
        raise ClingateError(
            f"No row has `{case_name}` in column `{column}`. Name the case's rows, or give it `inputs`."
        )
    return np.flatnonzero(codes == values.index(fold(case_name)))


@once
def _explained(run: PlanRun) -> dict[int, Any]:
    """Whole outputs for the rows of cases. The main run keeps no reasons, so their batches are asked for again."""
    wanted = np.zeros(len(run.cohort), dtype=bool)
    for gate_name, case_name in _cases(run.plan).values():
        case = run.plan.gates[gate_name]["cases"][case_name]
        if "inputs" not in case and case.keys() & set(EXPLANATIONS):
            wanted[_rows(run, gate_name, case_name)] = True
    system = run.plan.system
    found: dict[int, Any] = {}
    for rows in (rows for rows in run.scorer.batches(system) if wanted[rows].any()):
        raw = _predict(run, run.scorer.batch(system, rows))
        found |= {row: output for row, output in zip(rows.tolist(), raw, strict=True) if wanted[row]}
    return found


def _predict(run: PlanRun, batch: dict[str, list[Any]]) -> list[Any]:
    """Cases share one child process, until one of them breaks it."""
    if Child not in run.memory:
        run.memory[Child] = run.settings.cleanup.enter_context(Child(run.entry))
    child = run.memory.pop(Child)
    raw: list[Any] = child.predict(batch)
    run.memory[Child] = child
    if len(raw) != (rows := len(next(iter(batch.values())))):
        raise ClingateError(f"The system returned {len(raw):,} outputs for {count(rows, 'rows')}.")
    return raw
