"""One plan against one base: whether the system changed, whether it regressed, and whether the base's plan holds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates import claims
from pytest_clingate.gates.base import changed_rows
from pytest_clingate.gates.base.earlier import Earlier
from pytest_clingate.gates.base.held import BaseRun, HeldRun, RowsGone
from pytest_clingate.gates.base.history import RETIRED, History
from pytest_clingate.gates.base.regression import Regression, differing
from pytest_clingate.gates.items import gate_of, registered_items
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun, RunSettings, once
from pytest_clingate.gates.wording import count
from pytest_clingate.plan.load import PLANS_FOLDER
from pytest_clingate.plan.model import LEDGER, Plan, shown
from pytest_clingate.systems.sharing import Exchange
from pytest_clingate.tables.cohort import Cohort

PLAN_ITEM = "regression[plan]"
_SPLIT = "Make the amendment in a change of its own, and the rest in another."
_MOST_LISTED = 5


def plan_result(base: str, state: str, message: str, faults: list[str] | None = None, **details: Any) -> GateResult:
    return GateResult(
        verdict="fail" if faults else "pass",
        message=message,
        rule={"base": base},
        details={"state": state, "faults": faults or [], **details},
    )


class Review:
    """A `pinned` base is only compared with: its plan has since been amended in the open, and no longer binds."""

    def __init__(
        self, history: History, earlier: Earlier, regression: Regression, settings: RunSettings, *, pinned: bool
    ) -> None:
        self.history, self.earlier, self.regression = history, earlier, regression
        self.settings, self.pinned = settings, pinned
        self.base = history.commit.label
        self.head: PlanRun | None = None
        self.memory: dict[Any, Any] = {}

    def evaluate(self, name: str) -> GateResult:
        result = self._plan_item() if name == PLAN_ITEM else self._shared()[name]
        if result.green or self.pinned or self._builds_on_base():
            return result
        advice = f"This branch lacks commits of {self.base}, which may be the cause: merge or rebase first."
        return replace(result, message=f"{result.message} {advice}")

    @once
    def _builds_on_base(self) -> bool:
        return self.history.commit.is_merged()

    def _plan_item(self) -> GateResult:
        history, then = self.history, self.history.then.plan
        if faults := list(history.faults()):
            return plan_result(self.base, "broken", " ".join(faults), faults)
        if not history.is_amended:
            return plan_result(self.base, "unchanged", f"The plan and its lock are as at {self.base}.")
        if not (then.looks or then.is_drift):
            return self._shared()[PLAN_ITEM]
        if then.looks and (others := self._other_changes()):
            fault = f"This change amends a release plan, and also alters {others}, which may be the system."
            return plan_result(self.base, "both", f"{fault} Its rows are sealed, so cannot tell. {_SPLIT}", [fault])
        return plan_result(self.base, "amended", f"The plan was amended since {self.base}, with a reason.")

    @once
    def _shared(self) -> dict[str, GateResult]:
        """One worker on each host does the work, and the others read its results."""
        if self.head:
            _ = self.head.predictions

        def work(_: int) -> dict[str, Any]:
            return {name: result.to_plain() for name, result in self._results().items()}

        (found,) = self.settings.exchange.map(f"{self.history.name} against {self.history.commit.ref}", work, 1)
        return {name: GateResult(**fields) for name, fields in found.items()}

    def _results(self) -> dict[str, GateResult]:
        alone = replace(self.settings, exchange=Exchange())
        before = BaseRun(self.history.then.plan, alone, self.earlier, self.head)
        held = HeldRun(before)
        try:
            _ = before.cohort, held.predictions
        except RowsGone as gone:
            return self._without_the_rows(before, gone)
        if held.unpredicted == len(held.cohort) and self._is_a_new_set():
            return self._amendment_alone("its test set is new, so supplied predictions cannot be matched with the old")
        old = self.earlier.predictions(before.scorer)
        changed = differing(held.predictions.outputs, old.outputs)
        outcomes = held.outcomes_of(before.plan.system, old.outputs) if changed.any() else held.outcomes
        results = self.regression.compare(held, outcomes, changed)
        if results:  # the evidence of what ran stands once
            first = next(iter(self.regression.items))
            results[first] = results[first].noting(base_system=old.facts | {"predictions": old.digest})
        if self.settings.private:
            name = f"{self.history.name}-since-{self.base}" if self.pinned else self.history.name
            changed_rows.write(self.settings.private, name, held, old.outputs, outcomes, changed)
        if self.history.is_amended and not self.pinned:
            results[PLAN_ITEM] = self._hold(held, int(np.count_nonzero(changed)))
        if held.unpredicted:
            note = (
                f"Rows that were dropped, and so have no prediction, count as wrong: there are {held.unpredicted:,}. "
                "To drop more than the plan can bear, give the new set a plan of its own and retire this one."
            )
            return {name: replace(each, message=f"{each.message} {note}") for name, each in results.items()}
        return results

    def _hold(self, held: HeldRun, changed: int) -> GateResult:
        """With equal predictions only a check that was itself amended can hide anything, and only if files changed."""
        items = registered_items(held.plan)
        if not changed:
            suspect = bool(self._other_changes())
            items = {
                name: each for name, each in items.items() if suspect and each is not claims and self._was_amended(name)
            }
        results = {name: _evaluated(family, held, name) for name, family in items.items()}
        faults = [f"{name}: {result.message}" for name, result in results.items() if not result.green]
        if not (changed or faults):
            message = f"This is an amendment alone: the system's predictions are those of {self.base}."
            return plan_result(self.base, "amended", message)
        altered = f"the system (its output differs on {count(changed, 'rows')})" if changed else self._other_changes()
        message = f"This change amends the plan ({_some(self.history.changes(), '; ')}) and also alters {altered}, "
        if faults:
            message += f"so it must pass the plan at {self.base}, and does not. {_some(faults, ' ')} {_SPLIT}"
        else:
            message += f"so it must pass the plan at {self.base}. It meets every gate there."
        verdicts = {name: result.verdict for name, result in results.items()}
        return plan_result(self.base, "both", message, faults, base_verdicts=verdicts)

    def _was_amended(self, item: str) -> bool:
        def part(plan: Plan) -> list[Any]:
            document = plan.registered()
            tables = [document.get("wiring"), document.get("properties")]
            return [document.get("seen"), plan.gates.get(gate_of(item)) or tables]

        return self.history.now is None or part(self.history.now.plan) != part(self.history.then.plan)

    def _without_the_rows(self, before: BaseRun, gone: RowsGone) -> dict[str, GateResult]:
        """The base's plan cannot be applied. What is left to show is that the system is the same on today's rows."""
        if head := self.head:
            plan = replace(head.plan, document=head.plan.document | {"system": before.plan.table("system")})
            scorer = replace(head.scorer, cohort=Cohort.read(plan, plan.data), exchange=Exchange())
            if not differing(head.predictions.outputs, self.earlier.predictions(scorer).outputs).any():
                return self._amendment_alone("the test set has changed, and on the new one both give the same outputs")
        remedy = "Pin a later release." if self.pinned else f"{_SPLIT} Until it is merged, keep the old table in place."
        raise ClingateError(f"{gone} So the change cannot be held to that plan, or shown to be harmless. {remedy}")

    def _amendment_alone(self, reason: str) -> dict[str, GateResult]:
        results = {name: self.regression.not_compared(claim, reason) for name, claim in self.regression.items.items()}
        return results | {PLAN_ITEM: plan_result(self.base, "amended", f"This is an amendment alone: {reason}.")}

    def _is_a_new_set(self) -> bool:
        now, then = self.history.now, self.history.then
        return now is not None and now.plan.data["id"] == then.plan.data["id"] and not self._other_changes()

    def _other_changes(self) -> str:
        """The changed files that are not plans, their records, this plan's tables or documentation."""
        tables = set()
        for plan in (each.plan for each in (self.history.then, self.history.now) if each):
            written = [plan.data["path"], plan.system.predictions, *(c.predictions for c in plan.comparators.values())]
            tables |= {plan.resolve(path) for path in written if path and "${" not in path}

        def is_record(path: Path) -> bool:
            return PLANS_FOLDER in path.parts and path.suffix in (".toml", ".lock", LEDGER, RETIRED)

        commit = self.history.commit
        others = (path for path in commit.changed_since() if path not in tables and not is_record(path))
        return _some([shown(path, commit.top) for path in others if path.suffix not in (".md", ".rst")], ", ")


def _evaluated(family: Any, run: PlanRun, name: str) -> GateResult:
    try:
        return family.evaluate(run, name)
    except ClingateError as error:
        return GateResult(verdict="error", message=str(error))


def _some(texts: list[str], separator: str) -> str:
    more = [f"and {len(texts) - _MOST_LISTED:,} more"] if len(texts) > _MOST_LISTED else []
    return separator.join(texts[:_MOST_LISTED] + more)
