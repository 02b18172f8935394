"""The private list of the rows whose output changed. It holds ids, so it is written only on request."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from pytest_clingate.files import make_ignored_folder
from pytest_clingate.gates.run import PlanRun
from pytest_clingate.metrics import Outcomes
from pytest_clingate.metrics.swap import row_losses
from pytest_clingate.plan.model import as_list
from pytest_clingate.tables import write_table


def write(folder: Path, name: str, run: PlanRun, before: Any, old: Outcomes, changed: np.ndarray) -> None:
    """Broken rows come first."""
    more = np.sign(row_losses(None, run.outcomes) - row_losses(None, old))
    rows = np.flatnonzero(changed)
    rows = rows[np.argsort(np.array([2, 0, 1])[more[rows]], kind="stable")]
    data, table = run.plan.data, run.cohort.table.take(rows)
    truth = [] if run.plan.task == "spans" else [data["label"]]
    columns: dict[str, Any] = {
        column: table.text(column).to_list()
        for column in [*as_list(data["id"]), data["cluster"], *truth, *run.plan.subgroups]
    }
    columns["change"] = np.array(["changed", "broken", "fixed"])[more[rows]].tolist()
    for when, made in (("before", before), ("after", run.predictions.outputs)):
        is_scores = isinstance(made, np.ndarray)
        columns[f"output {when}"] = made[rows].tolist() if is_scores else [json.dumps(made[row]) for row in rows]
    make_ignored_folder(folder, 0o700)
    path = folder / (re.sub(r"[^\w.-]", "-", f"changed-{name}") + ".csv")
    write_table(path, columns)
    path.chmod(0o600)
