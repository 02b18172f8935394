"""Today's system under the base's plan: on its rows, at its threshold and against its comparators."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.base.earlier import Earlier, as_table
from pytest_clingate.gates.run import PlanRun, RunSettings, comparator_digest, once, require_mode
from pytest_clingate.plan.lock import Lock, content_changes
from pytest_clingate.plan.model import Plan, certainty
from pytest_clingate.systems.scoring import Predictions
from pytest_clingate.tables.cohort import Cohort
from pytest_clingate.tables.siblings import SiblingSets


class RowsGone(ClingateError):
    """No table at hand holds the rows that the base locked."""


class BaseRun(PlanRun):
    """A run on the rows that the base locked. `head` is today's run of the plan, if the plan is still there."""

    def __init__(self, plan: Plan, settings: RunSettings, earlier: Earlier, head: PlanRun | None) -> None:
        super().__init__(plan, settings)
        self.earlier = earlier
        self.head = head

    @property
    def lock(self) -> Lock:
        return self.earlier.then.lock

    @property
    def seed(self) -> int:
        return self.lock.seed

    @property
    @once
    def cohort(self) -> Cohort:
        """From any table whose digests are the lock's."""
        if self.head and self.head.lock.digests == self.lock.digests:
            return self.head.cohort
        for source in self._sources():
            with suppress(ClingateError, OSError):
                cohort = Cohort.read(self.plan, source)
                if not content_changes(self.lock.digests, cohort.digests()):
                    return cohort
        raise RowsGone(
            f"No table holds both the rows locked at {self.earlier.checkout.commit.label} and the system's inputs."
        )

    def _sources(self) -> Iterator[dict[str, Any]]:
        then = self.earlier.then.plan
        with suppress(ClingateError):  # its variable may no longer be set
            yield then.data | {"path": self.earlier.checkout.locate(then.resolve(then.data["path"])).as_posix()}
        if self.head:
            yield self.head.plan.data | {"path": self.head.plan.resolve(self.head.plan.data["path"]).as_posix()}

    @property
    @once
    def siblings(self) -> SiblingSets | None:
        then = self.earlier.then.plan
        if "siblings" not in then.document:
            return None
        dictionary = self.earlier.checkout.locate(then.resolve(then.table("siblings")["dictionary"]))
        moved = then.table("siblings") | {"dictionary": dictionary.as_posix()}
        return SiblingSets.read(replace(then, document=then.document | {"siblings": moved}))


class HeldRun(BaseRun):
    """`before` has the base's own inputs, which its system and comparators need."""

    def __init__(self, before: BaseRun) -> None:
        self._today = (before.earlier.now or before.earlier.then).plan
        super().__init__(_with_todays_system(before.plan, self._today), before.settings, before.earlier, before.head)
        self.before = before
        self.unpredicted = 0

    @once
    def comparator(self, name: str) -> Predictions:
        made = self.earlier.score(self.before.plan.comparators[name], self.before.scorer)
        if comparator_digest(made, self.before.plan, name) != self.lock.digests[f"comparator {name}"]:
            raise ClingateError(f"The comparator {name} is no longer what the base locked.")
        return made

    @property
    @once
    def predictions(self) -> Predictions:
        head, system = self.head, self.plan.system
        if head is None:
            made = self.scorer.score(as_table(self._today, system))
        elif head.predictions.facts["mode"] == "supplied" or self._has_the_same_inputs(head):
            made = self._on_these_rows(head)
        else:
            made = self.scorer.score(system)
        require_mode(system, made)
        return made

    def _has_the_same_inputs(self, head: PlanRun) -> bool:
        same_sets = head.lock.digests.get("the sibling sets") == self.lock.digests.get("the sibling sets")
        return same_sets and not content_changes(self.lock.digests, head.column_digests)

    def _on_these_rows(self, head: PlanRun) -> Predictions:
        """Supplied predictions cannot be made afresh, so a row that has been dropped counts as wrong."""
        made, ids = head.predictions, self.cohort.ids
        if ids.equals(head.cohort.ids):
            return made
        rows = ids.replace_strict(head.cohort.ids, np.arange(len(head.cohort)), default=-1, return_dtype=pl.Int64)
        places = rows.to_numpy()
        self.unpredicted = int(np.count_nonzero(places < 0))
        if self.plan.task == "binary":
            system = self.plan.system
            ends = np.append(made.outputs, [0, certainty(system.scale), system.threshold or 0])
            wrong = np.where(self.cohort.events, ends.min(), ends.max())
            return Predictions(np.where(places < 0, wrong, made.outputs[places]), made.facts)
        miss = {"codes": ["(none)"], "probability": 1.0, "status": "auto"} if self.plan.task == "coding" else []
        return Predictions([miss if place < 0 else made.outputs[place] for place in places], made.facts)


def _with_todays_system(then: Plan, now: Plan) -> Plan:
    """The threshold and scale stay the base's, and so does the demand for the real path."""
    bound = ["threshold", "scale", *(["mode"] if then.system.mode != "stand-in" else [])]
    system = {key: value for key, value in now.table("system").items() if key not in bound}
    system |= {key: value for key, value in then.table("system").items() if key in bound}
    if {then.system.scale, now.system.scale} == {"probability", "percent"}:  # the same threshold, in today's unit
        factor = certainty(now.system.scale) / certainty(then.system.scale)
        system |= {"scale": now.system.scale, "threshold": round(system["threshold"] * factor, 12)}
    seen = {name: now.table("seen").get(name, source) for name, source in then.table("seen").items()}
    return replace(now, document=then.document | {"system": system} | ({"seen": seen} if seen else {}))
