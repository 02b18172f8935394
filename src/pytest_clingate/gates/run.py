"""One plan during one run: its lock, its rows and its predictions, each obtained once."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates import items
from pytest_clingate.metrics import METRICS, Outcomes, binary_outcomes, coding_outcomes, span_outcomes
from pytest_clingate.plan.checks import BUILT_IN_COMPARATORS
from pytest_clingate.plan.lock import Lock, content_changes, digest_of, plan_changes, seed_from
from pytest_clingate.plan.model import Plan, System, as_list, certainty
from pytest_clingate.systems import outputs
from pytest_clingate.systems.child import Entry
from pytest_clingate.systems.scoring import Predictions, Scorer, entry_for
from pytest_clingate.systems.sharing import Exchange
from pytest_clingate.tables.cohort import Cohort, codes_in, place, sha256
from pytest_clingate.tables.siblings import SiblingSets

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What the command line asked for. `private` is a local folder that may receive patient-level detail."""

    root: Path
    bases: tuple[str, ...] = ()
    base_predictions: tuple[str, ...] = ()
    release: bool = False
    report: bool = False
    private: Path | None = None
    exchange: Exchange = field(default_factory=Exchange)
    cleanup: ExitStack = field(default_factory=ExitStack)  # closed when the run ends, however it ends


def once(compute: Callable[..., T]) -> Callable[..., T]:
    """Remember the result of `compute(run, *key)` on the run, and a refusal too: a broken system is not retried."""

    @wraps(compute)
    def remembered(run: "PlanRun", *key: Any) -> T:
        if (compute, key) not in run.memory:
            try:
                run.memory[compute, key] = compute(run, *key)
            except ClingateError as error:
                run.memory[compute, key] = error
        found = run.memory[compute, key]
        if isinstance(found, ClingateError):
            raise found.with_traceback(None)
        return found

    return remembered


class PlanRun:
    def __init__(self, plan: Plan, settings: RunSettings) -> None:
        self.plan = plan
        self.settings = settings
        self.memory: dict[Any, Any] = {}

    @property
    @once
    def cohort(self) -> Cohort:
        """The locked rows: the test set, or a drift plan's reference."""
        return Cohort.read(self.plan, self.plan.table("reference" if self.plan.is_drift else "data"))

    @property
    @once
    def siblings(self) -> SiblingSets | None:
        return SiblingSets.read(self.plan) if "siblings" in self.plan.document else None

    @property
    @once
    def column_digests(self) -> dict[str, str]:
        return self.cohort.digests()

    @property
    def seed(self) -> int:
        return seed_from(self.column_digests)

    @property
    @once
    def scorer(self) -> Scorer:
        private, exchange = self.settings.private, self.settings.exchange
        return Scorer(cohort=self.cohort, seed=self.seed, siblings=self.siblings, private=private, exchange=exchange)

    @property
    def locked_system(self) -> System:
        """The system as it scores the locked rows. A drift plan's reference has supplied scores of its own."""
        if not self.plan.is_drift:
            return self.plan.system
        return replace(self.plan.system, predictions=self.plan.table("reference").get("predictions"))

    @property
    def entry(self) -> Entry:
        return entry_for(self.plan, self.plan.system, self.settings.private)

    @property
    @once
    def digests(self) -> dict[str, str]:
        """What a lock made now would hold. The system is not run for this."""
        found = {"plan": digest_of(self.plan.registered()), **self.column_digests}
        for written in self.plan.document.get("pins", []):
            if not (path := self.plan.resolve(written)).is_file():
                raise ClingateError(f"{self.plan.file} pins {written}, which is not a file.")
            found[f"pinned file {written}"] = sha256(path.read_bytes().replace(b"\r\n", b"\n"))
        if self.siblings:
            found["the sibling sets"] = digest_of([list(member) for member in self.siblings.members.values()])
        for name in self.plan.comparators:
            found[f"comparator {name}"] = comparator_digest(self.comparator(name), self.plan, name)
        for more in items.hooks(self.plan, "digests"):
            found |= more(self)
        return found

    @property
    @once
    def lock(self) -> Lock:
        """The plan's lock, once everything that it registers is known to be unchanged."""
        plan = self.plan
        if not plan.lock_path.is_file():
            raise ClingateError(f"{plan.file} is not locked, so nothing was scored. Run `clingate lock {plan.file}`.")
        lock = Lock.read(plan.lock_path)
        changes = list(plan_changes(lock.plan, plan.registered())) or content_changes(lock.digests, self.digests)
        if changes:
            if lock.digests["plan"] == digest_of(plan.registered()) and lock.rows != len(self.cohort):
                changes.insert(0, f"the table has {len(self.cohort):,} rows, and {lock.rows:,} were locked")
            raise ClingateError(
                f"{plan.file} differs from its lock, so nothing was scored:\n"
                + "".join(f"  - {change}\n" for change in changes)
                + f'Undo this, or record it as an amendment: clingate lock {plan.file} --reason "..."'
            )
        if lock.digests != self.digests:
            raise ClingateError(f"{plan.lock_path.name} was edited by hand. Restore it from version control.")
        return lock

    @property
    @once
    def predictions(self) -> Predictions:
        """The system's outputs. Nothing is scored unless the lock holds."""
        _ = self.lock
        predictions = self.scorer.score(self.locked_system)
        require_mode(self.plan.system, predictions)
        for admit in items.hooks(self.plan, "admit"):
            admit(self, predictions)
        return predictions

    @once
    def comparator(self, name: str) -> Predictions:
        return self.scorer.score(self.plan.comparators[name])

    @property
    @once
    def outcomes(self) -> Outcomes:
        return self.outcomes_of(self.plan.system, self.predictions.outputs)

    @once
    def comparator_outcomes(self, name: str) -> Outcomes:
        if name in BUILT_IN_COMPARATORS:
            scores = np.full(len(self.cohort), BUILT_IN_COMPARATORS[name])
            return binary_outcomes(self.cohort.cluster, self.cohort.events, scores, 0.5)
        return self.outcomes_of(self.plan.comparators[name], self.comparator(name).outputs)

    @property
    @once
    def gold(self) -> list[Any]:
        """The truth of a coding or spans plan: for each row a code (None if it is not codable), or its spans."""
        table, label = self.cohort.table, self.plan.data["label"]
        if self.plan.task == "coding":
            return codes_in(table, label).to_list()
        stored = outputs.spans(table.nested(label), self.cohort.texts, lambda row: place(table, row, label))
        gold = self._respelt(stored)
        declared = self.plan.document.get("span_types")
        for row, spans in enumerate(gold):
            if declared and any(span["type"] not in declared for span in spans):
                raise ClingateError(f"{place(table, row, label)} has a span whose type is not in `span_types`. Add it.")
        return gold

    def _respelt(self, notes: list[list[dict[str, Any]]]) -> list[list[dict[str, Any]]]:
        """Letter case does not count in a span's type, which takes the plan's spelling if it has one."""
        declared = {kind.casefold(): kind for kind in self.plan.document.get("span_types", [])}
        return [
            [span | {"type": declared.get(kind := span["type"].casefold(), kind)} for span in spans] for spans in notes
        ]

    def outcomes_of(self, system: System, made: Any) -> Outcomes:
        """Set any system's checked outputs against the truth."""
        cluster = self.cohort.cluster
        if self.plan.task == "coding":
            return coding_outcomes(cluster, self.gold, made, self.scorer.candidates)
        if self.plan.task == "spans":
            return span_outcomes(cluster, self.cohort.texts, self.gold, self._respelt(made))
        threshold = float(system.threshold or 0)
        if (top := certainty(system.scale)) != 1:  # spares other scales a copy of the scores
            made, threshold = made / top, threshold / top
        return binary_outcomes(cluster, self.cohort.events, made, threshold)


def require_mode(system: System, predictions: Predictions) -> None:
    """A stand-in is accepted only by a plan that asks for one."""
    facts = predictions.facts
    if system.mode and facts["source"] == "call" and not facts["tiers"]:
        raise ClingateError(
            f'The plan requires mode = "{system.mode}", but the system does not say which path ran. '
            "Define status() beside its call."
        )
    if facts["mode"] == "stand-in" and system.mode != "stand-in":
        tiers = ", ".join(tier for tier, mode in facts["tiers"].items() if mode == "stand-in")
        raise ClingateError(
            f"The plan requires the real path, and these tiers are stand-ins: {tiers}. "
            'Install their artifacts, or hold the stand-in to a plan of its own with mode = "stand-in".'
        )
    if facts["mode"] == "real" and system.mode == "stand-in":
        raise ClingateError(
            'The plan is for the stand-in, but the real path ran. Check `models`, or set mode = "real".'
        )


def comparator_digest(predictions: Predictions, plan: Plan, name: str) -> str:
    """A model file's bytes, else its decisions: the last digits of computed scores differ between machines."""
    made, facts = predictions.outputs, predictions.facts
    if facts["source"] == "model":
        return digest_of(list(facts["artifacts"].values()))
    if isinstance(made, np.ndarray):
        return sha256((made.round(6) + 0.0 if facts["source"] == "call" else made).astype("<f8").tobytes())
    against = [gate["metric"] for gate in plan.gates.values() if name in as_list(gate.get("beats"))]
    with_risks = any(METRICS[metric].needs_risk for metric in against)
    return digest_of([_decision(output, with_risks) for output in made])


def _decision(output: Any, with_risks: bool) -> Any:
    def risk(stated: dict[str, Any]) -> list[float]:
        return [round(stated["probability"], 6)] if with_risks else []

    if isinstance(output, list):
        return sorted([span["start"], span["end"], span["type"], *risk(span)] for span in output)
    scores = output.get("scores", [])
    return [output["codes"], output["status"], [score == max(scores) for score in scores], *risk(output)]
