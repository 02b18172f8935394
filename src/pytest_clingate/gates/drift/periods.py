"""The two tables of a drift plan, each with its scores, and with one set of cluster codes for both."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.claim import metric_gates
from pytest_clingate.gates.drift.weeks import Weeks, weeks_of
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.plan.model import as_list
from pytest_clingate.systems.scoring import Predictions
from pytest_clingate.tables.cohort import Cohort, filled


@dataclass(frozen=True, repr=False)
class Period:
    """The reference or the batch."""

    run: PlanRun
    cohort: Cohort
    cluster: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        """Made on first use, so that a broken system does not hide the drift in its inputs that broke it."""
        predictions = self.run.predictions if self.cohort is self.run.cohort else batch_predictions(self.run)
        return np.asarray(predictions.outputs)

    @property
    def flagged(self) -> np.ndarray:
        return self.scores >= float(self.run.plan.system.threshold or 0)


@once
def batch(run: PlanRun) -> Cohort:
    plan = run.plan
    if plan.resolve(plan.data["path"]) == plan.resolve(plan.table("reference")["path"]) and (
        plan.data.get("sheet") == plan.table("reference").get("sheet")
    ):
        raise ClingateError("[data] and [reference] are the same table, which cannot drift. Point [data] at the batch.")
    watching = replace(plan, document=plan.document | {"gates": metric_gates(plan)})  # known answers read the reference
    return Cohort.read(watching, plan.data, as_list(plan.data.get("date")))


@once
def batch_predictions(run: PlanRun) -> Predictions:
    # Workers share a system's outputs under its role, so the batch needs one of its own.
    system = replace(run.plan.system, role="the deployed system")
    return replace(run.scorer, cohort=batch(run)).score(system)


@once
def weeks(run: PlanRun) -> Weeks:
    return weeks_of(batch(run).table, run.plan.data["date"])


@once
def periods(run: PlanRun) -> tuple[Period, Period]:
    """A patient who is in both tables has one code."""
    old, new = run.cohort, batch(run)
    column = run.plan.data["cluster"]
    names = pl.concat([filled(cohort.table, column) for cohort in (old, new)])
    names = names if [column] == as_list(run.plan.data["id"]) else names.str.to_lowercase()
    first = names.to_frame("name").with_row_index().select(pl.col("index").first().over("name")).to_series().to_numpy()
    codes = (np.cumsum(first == np.arange(len(names))) - 1)[first]
    return Period(run, old, codes[: len(old)]), Period(run, new, codes[len(old) :])
