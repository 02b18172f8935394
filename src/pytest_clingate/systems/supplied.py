"""Predictions made elsewhere: a table joined one to one on id."""

from pathlib import Path
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.model import System, as_list
from pytest_clingate.tables import Table, read_table
from pytest_clingate.tables.cohort import Cohort, codes_in, sort_by_id

_RUNNERS_UP = ("code_2", "code_3")


def read_predictions(path: Path, system: System, cohort: Cohort) -> Table:
    """The table's rows in the cohort's order. Every id must be there exactly once, and no other."""
    task, id_columns = cohort.plan.task, as_list(cohort.plan.data["id"])
    columns = {"binary": [str(system.score)], "coding": ["code", "probability", "status"], "spans": ["spans"]}[task]
    optional = _RUNNERS_UP if task == "coding" else ()
    table = read_table(path, [*id_columns, *columns], optional=optional, options=system.reading)
    table, ids = sort_by_id(table, id_columns)
    if ids.equals(cohort.ids):
        return table
    faults = []
    if len(missing := (~cohort.ids.is_in(ids.implode())).arg_true()):
        row = cohort.table.row_number(missing[0])
        faults.append(
            f"{len(missing):,} ids are missing from it, such as that of row {row} of {cohort.table.path.name}"
        )
    if len(extra := (~ids.is_in(cohort.ids.implode())).arg_true()):
        faults.append(f"{len(extra):,} ids are extra, such as that of its row {table.row_number(extra[0])}")
    raise ClingateError(
        f"{path.name} does not match the data one to one: {'; '.join(faults)}. "
        "Score exactly the rows of the data, and keep the ids as text so that leading zeros survive."
    )


def outputs_of(table: Table, system: System, task: str) -> Any:
    """The table's columns in the form that a callable would have returned."""
    if task == "binary":
        return table.numbers(str(system.score), missing=True)
    if task == "spans":
        return table.nested("spans")
    ranked = zip(*(codes_in(table, column) for column in ("code", *_RUNNERS_UP) if column in table), strict=True)
    probabilities = table.numbers("probability", missing=True).tolist()
    statuses = table.text("status").str.to_lowercase()
    return [
        {"codes": [code for code in codes if code], "probability": probability if codes[0] else 0.0, "status": status}
        for codes, probability, status in zip(ranked, probabilities, statuses, strict=True)
    ]
