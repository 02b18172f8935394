"""Gates on what the system was fitted on: nothing of the test set, and not every one of its sites."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun
from pytest_clingate.gates.wording import count
from pytest_clingate.plan.model import MISSING_LEVEL, Plan, as_list
from pytest_clingate.plan.schema import Problem, nearest
from pytest_clingate.tables import Table, fold
from pytest_clingate.tables.cohort import filled, read_source, row_ids


def names(plan: Plan) -> list[str]:
    return [*plan.checks("leakage"), *plan.checks("external-validation")]


def problems(plan: Plan) -> Iterator[Problem]:
    for name in names(plan):
        if not plan.table("seen"):
            yield Problem(("gates", name), "needs the tables that the system was fitted on, such as [seen.training].")
    for name, gate in plan.checks("external-validation").items():
        if gate["column"] not in plan.subgroups:
            hint = nearest(gate["column"], plan.subgroups)
            yield Problem(("gates", name, "column"), f"must have its sites listed in [subgroups]. {hint}")


def evaluate(run: PlanRun, name: str) -> GateResult:
    gate = run.plan.gates[name]
    return _leakage(run, gate) if gate["check"] == "leakage" else _external_validation(run, gate)


def _seen(plan: Plan, columns: list[str]) -> dict[str, Table]:
    return {name: read_source(plan, source, columns) for name, source in sorted(plan.table("seen").items())}


def _normalised(text: pl.Series) -> pl.Series:
    words = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\W_]+", " ").str.strip_chars()
    return words.replace("", None)


def _loosely(names: pl.Series) -> pl.Series:
    """Without letter case or leading zeros, which a table that passed through a spreadsheet has lost."""
    return names.str.to_lowercase().str.replace_all(r"(^|\x1f)0+([0-9])", "${1}${2}")


def _keys(table: Table, ids: list[str], groups: list[str], texts: list[str]) -> dict[str, pl.Series]:
    keys = {"id": _loosely(row_ids(table, ids))} if ids else {}
    keys |= {f"`{column}`": _loosely(table.text(column)) for column in groups}
    return keys | {f"`{column}` text": _normalised(table.text(column)) for column in texts}


def _leakage(run: PlanRun, gate: dict[str, Any]) -> GateResult:
    plan, cohort = run.plan, run.cohort
    id_columns = as_list(plan.data["id"])
    ids = id_columns if gate["ids"] else []
    cluster = [] if [plan.data["cluster"]] == id_columns else [plan.data["cluster"]]
    groups, texts = [*cluster, *gate.get("columns", [])], gate.get("text", [])
    own = _keys(cohort.table, ids, groups, texts)
    figures: dict[str, Any] = {"metric": "leakage", "n": len(cohort), "clusters": cohort.clusters}
    if not own:
        return GateResult(verdict="error", message="The gate compares nothing. Give `columns` or `text`.", **figures)

    faults, leaked = [], np.zeros(len(cohort), dtype=bool)
    for name, table in _seen(plan, [*ids, *groups, *texts]).items():
        if not len(table):
            return GateResult(verdict="error", message=f"The {name} table has no rows to compare with.", **figures)
        for what, theirs in _keys(table, ids, groups, texts).items():
            if len(rows := own[what].is_in(theirs.drop_nulls().implode()).fill_null(False).arg_true()):
                leaked[rows.to_numpy()] = True
                first = cohort.table.row_number(rows[0])
                faults.append(
                    f"the {what} of {count(len(rows), 'test rows')} (such as row {first}) is in the {name} set"
                )
    if faults:
        message = f"The test set leaks: {'; '.join(faults)}. Take those cases out of the fitting data and refit."
    else:
        message = f"No {' or '.join(own)} of the test set is in the {' or '.join(sorted(plan.table('seen')))} set."
    verdict: Any = "fail" if faults else "pass"
    return GateResult(verdict=verdict, message=message, rule={"max_errors": 0}, errors=int(leaked.sum()), **figures)


def _external_validation(run: PlanRun, gate: dict[str, Any]) -> GateResult:
    column, cohort = gate["column"], run.cohort
    seen = {MISSING_LEVEL}
    for table in _seen(run.plan, [column]).values():
        seen |= set(map(fold, filled(table, column).unique()))
    declared = run.plan.subgroups[column]
    unseen = [place for place in np.unique(cohort.levels[column]).tolist() if fold(declared[place]) not in seen]
    rows = np.isin(cohort.levels[column], unseen)
    passes = len(unseen) >= gate["min_sites"]
    message = f"The test set has {count(len(unseen), 'sites')} that the system was never fitted on"
    message += f" ({', '.join(declared[place] for place in unseen)}; {count(int(rows.sum()), 'rows')})" * bool(unseen)
    message += f", and the plan requires {gate['min_sites']}." + " Add test data from a new site." * (not passes)
    return GateResult(
        verdict="pass" if passes else "fail",
        message=message,
        metric="external-validation",
        rule={"min_sites": gate["min_sites"]},
        estimate=len(unseen),
        n=int(rows.sum()),
        clusters=len(np.unique(cohort.cluster[rows])),
    )
