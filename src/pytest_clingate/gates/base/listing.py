"""The regression items of a run. They follow from the locks alone, so that every worker lists the same."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.base.checkout import Checkout
from pytest_clingate.gates.base.commit import Commit
from pytest_clingate.gates.base.earlier import Earlier
from pytest_clingate.gates.base.history import History, Locked, histories, locked_at, locks_elsewhere
from pytest_clingate.gates.base.regression import Regression, comparisons
from pytest_clingate.gates.base.review import PLAN_ITEM, Review, plan_result
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun, RunSettings
from pytest_clingate.plan.load import PLANS_FOLDER
from pytest_clingate.plan.model import Plan, shown


class Listed(NamedTuple):
    """`gate` is the gate that the item is about, if any."""

    plan: Plan
    name: str
    evaluate: Callable[[], GateResult]
    gate: str | None = None


@dataclass(kw_only=True)
class Base:
    """One `--clingate-base`. The first binds; any other is `pinned`. `facts` is its part of the result."""

    ref: str
    pinned: bool
    settings: RunSettings
    current: Mapping[str, Locked]
    runs: Mapping[str, PlanRun]
    facts: dict[str, Any] = field(default_factory=dict)

    def items(self) -> list[Listed]:
        self.facts = {"ref": self.ref, "commit": None, "pinned": self.pinned, "first_adoption": [], "amendments": []}
        try:
            items = list(self._items(Commit.resolve(self.ref, self.settings.root)))
        except ClingateError as error:
            result = GateResult(verdict="error", message=str(error))
            items = [Listed(now.plan, self._plan_item, lambda: result) for now in self.current.values()]
        self.facts["items"] = [f"{item.plan.name}::{item.name}" for item in items]
        return items

    @property
    def _first(self) -> tuple[str, ...]:
        return ("vs-" + re.sub(r"[^\w./~^-]", "-", self.ref),) if self.pinned else ()

    @property
    def _plan_item(self) -> str:
        return f"regression[{self._first[0]}]" if self.pinned else PLAN_ITEM

    def _items(self, commit: Commit) -> Iterator[Listed]:
        self.facts["commit"] = commit.sha
        checkout, root = Checkout(commit, self.settings.cleanup), self.settings.root.resolve()
        _refuse_redirection(commit, root)
        found = list(histories(commit, locked_at(commit, root), self.current))
        tables = self._tables([history.name for history in found])
        for history in found:
            # A plan that is there but cannot be read, or has lost its lock, is red through its own items.
            is_unusable = history.then.plan.root == root and history.then.plan.path.exists()
            if history.now or not (self.pinned or is_unusable):
                yield from self._review(history, checkout, tables.get(history.name))
        for name in sorted(self.current.keys() - {history.name for history in found}):
            yield from self._adoption(self.current[name].plan, commit, [] if found else locks_elsewhere(commit, root))

    def _review(self, history: History, checkout: Checkout, given: Path | None) -> Iterator[Listed]:
        then, now = history.then.plan, (history.now or history.then).plan
        compared = {} if then.looks or then.is_drift else comparisons(then, self._first)
        if self.pinned:
            still_gated = {} if now.looks or now.is_drift else comparisons(now, self._first)
            compared = {name: claim for name, claim in compared.items() if name in still_gated}
        elif changes := history.changes():
            self.facts["amendments"].append({"plan": history.name, "changes": changes, "reasons": history.reasons()})
        if not (history.now or history.retirement):
            compared = {}
        tolerance = (now if self.pinned else then).table("regression")["tolerance"]
        regression = Regression(items=compared, base=history.commit.label, tolerance=tolerance)
        earlier = Earlier(checkout=checkout, then=history.then, now=history.now, given=given)
        review = Review(history, earlier, regression, self.settings, pinned=self.pinned)
        review.head = self.runs.get(history.name) if history.now else None
        is_plain_drift = then.is_drift and history.now and history.now.lock.digest == history.then.lock.digest
        if not (self.pinned or is_plain_drift):
            yield Listed(now, PLAN_ITEM, partial(review.evaluate, PLAN_ITEM))
        for name, claim in compared.items():
            yield Listed(now, name, partial(review.evaluate, name), claim.gate_name)

    def _adoption(self, plan: Plan, commit: Commit, elsewhere: list[Path]) -> Iterator[Listed]:
        self.facts["first_adoption"].append(plan.name)
        message = f"First adoption: {commit.label} has no locked {plan.file}, so there is nothing to compare with."
        if elsewhere:
            folders = sorted({shown(path.parent, commit.top) for path in elsewhere})
            message += f" It has plans in {', '.join(folders)}, which this run does not cover."
        if not plan.is_drift:
            yield Listed(plan, self._plan_item, lambda: plan_result(commit.label, "first-adoption", message))

    def _tables(self, names: list[str]) -> dict[str, Path]:
        """The tables given for this base, as `[PLAN][@REF]=TABLE` or as a table alone."""
        tables = {}
        for given in self.settings.base_predictions:
            key, _, path = ("", "", given) if Path(given).is_file() else given.rpartition("=")
            name, _, ref = key.partition("@")
            ref = ref or self.settings.bases[0]
            if ref not in self.settings.bases:
                raise ClingateError(f"--clingate-base-predictions names `{ref}`, which is not a --clingate-base.")
            if ref != self.ref or not names:
                continue
            if not name and len(names) > 1:
                raise ClingateError(f"Say which plan the base's predictions are for, such as {names[0]}=TABLE.")
            if name and name not in (*names, *self.current):
                raise ClingateError(f"--clingate-base-predictions names `{name}`. The plans are: {', '.join(names)}.")
            tables[name or names[0]] = Path(path).expanduser().resolve()
        return tables


def _refuse_redirection(commit: Commit, root: Path) -> None:
    """An option such as `--rootdir` must not lead the run away from the plans where it was started."""
    here = Path.cwd().resolve()
    if any(lock.is_relative_to(here / PLANS_FOLDER) and lock.exists() for lock in locks_elsewhere(commit, root)):
        raise ClingateError(
            f"{commit.label} has locked plans in {PLANS_FOLDER}/, but pytest was led to those of "
            f"{shown(root, commit.top)}/. Remove the path, -c or --rootdir that does so, or start pytest there."
        )
