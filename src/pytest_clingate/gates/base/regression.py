"""Compares two systems on every gated metric and subgroup of a plan, in one swap test."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from pytest_clingate.gates import wording
from pytest_clingate.gates.base.verdicts import before_and_after, holds
from pytest_clingate.gates.claim import Claim, claims, item_name
from pytest_clingate.gates.claims import rows_of
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun
from pytest_clingate.metrics import METRICS, Outcomes, Undefined, estimate, measure
from pytest_clingate.metrics.swap import Merit, contrast, row_losses
from pytest_clingate.plan.model import Plan
from pytest_clingate.stats.swap import FEWEST_CLUSTERS, LEVEL, RESOLUTION, SWAPS, Contrast, SwapTest, swap_test
from pytest_clingate.tables.cohort import Rows

_UNCHANGED = Contrast(np.zeros(0, np.intp), np.zeros((0, 1)), lambda moved: moved[..., 0])


def comparisons(plan: Plan, first: tuple[str, ...] = ()) -> dict[str, Claim]:
    """Each regression item's name, and the claim whose metric and rows it compares. Comparators play no part."""
    found = {}
    for claim in claims(plan):
        parts = [*first, claim.gate_name, *([] if claim.threshold is None else [f"at-{claim.threshold:g}"])]
        found[item_name("regression", claim.all_levels, parts)] = replace(claim, comparator=None)
    return found


def differing(new: Any, old: Any) -> np.ndarray:
    """For each row, whether two systems' outputs differ."""
    if isinstance(new, np.ndarray):
        return ~np.isclose(new, old, rtol=1e-12, atol=0)
    return np.array([ours != theirs for ours, theirs in zip(new, old, strict=True)], bool)


@dataclass(frozen=True, kw_only=True)
class Regression:
    """The items of one plan against the base called `base`."""

    items: Mapping[str, Claim]
    base: str
    tolerance: float

    def not_compared(self, claim: Claim, reason: str) -> GateResult:
        return GateResult(
            verdict="pass",
            message=f"{wording.subject(claim)} is not compared with {self.base}: {reason}.",
            metric=claim.metric,
            rule={"tolerance": self.tolerance, "level": LEVEL},
            levels=claim.all_levels,
            details={"base": self.base, "harm": None, "p_value": None},
        )

    def compare(self, run: PlanRun, old: Outcomes, changed: np.ndarray) -> dict[str, GateResult]:
        """`run` has today's outcomes, and `changed` says of each row whether its output differs."""

        @cache
        def more_loss(metric: str, span_type: str | None) -> np.ndarray:
            return np.sign(row_losses(metric, run.outcomes, span_type) - row_losses(metric, old, span_type)).astype(
                "i1"
            )

        results: dict[str, GateResult] = {}
        contrasts: dict[str, Contrast] = {}
        for rows, group in self._subgroups(run):
            ours, theirs = (each if rows is None else each.take(rows) for each in (run.outcomes, old))
            moved = np.flatnonzero(changed) if rows is None else rows[changed[rows]]
            for name, claim in group.items():
                try:
                    measured = self._measure(claim, ours, theirs if len(moved) else None)
                except Undefined as empty:
                    results[name] = self.not_compared(claim, f"{str(empty).rstrip('.')}. Its gate decides alone")
                    continue
                more, contrasts[name] = moved, _UNCHANGED
                if len(moved):
                    more = more_loss(claim.metric, claim.span_type)[moved]
                    contrasts[name] = contrast(claim.metric, ours, theirs, claim.settings(), _merit(claim))
                results[name] = measured.noting(changed=len(moved), fixed=np.sum(more < 0), broken=np.sum(more > 0))
        if contrasts:
            test = swap_test(list(contrasts.values()), seed=run.seed)
            for index, name in enumerate(contrasts):
                caught = _smallest_caught(self.items[name], results[name], test, index)
                results[name] = self._decide(self.items[name], results[name], float(test.p_value[index]), caught)
        return results

    def _subgroups(self, run: PlanRun) -> Iterator[tuple[Rows | None, dict[str, Claim]]]:
        """The items that share their rows, so that those are picked out once."""
        groups: dict[str, dict[str, Claim]] = {}
        for name, claim in self.items.items():
            groups.setdefault(repr((claim.gate.get("where"), claim.levels)), {})[name] = claim
        for group in groups.values():
            yield rows_of(run, next(iter(group.values()))), group

    def _measure(self, claim: Claim, new: Outcomes, old: Outcomes | None) -> GateResult:
        """`old` is None where no output differs."""
        if not len(new):
            raise Undefined("no row is in this subgroup")
        settings, merit = replace(claim.settings(), method="default", target_ppv=None), _merit(claim)
        now = measure(claim.metric, new, settings)
        try:
            before = now.estimate if old is None else estimate(claim.metric, old, settings)
        except Undefined as empty:
            raise Undefined(f"there, {empty}") from None
        measured = replace(self.not_compared(claim, ""), estimate=now.estimate, n=now.n, clusters=now.clusters)
        figures = {"before": before, "after": now.estimate, "harm": merit(before) - merit(now.estimate)}
        return replace(measured, method="swap", alpha=LEVEL).noting(**figures, swaps=SWAPS)

    def _decide(self, claim: Claim, result: GateResult, p_value: float, caught: float | None) -> GateResult:
        caught = caught and max(caught, self.tolerance)
        result = result.noting(p_value=p_value, smallest_caught=caught)
        facts, subject = result.details, wording.subject(claim)
        before, after = before_and_after(facts["before"], facts["after"])
        figures = (
            f"{before} at {self.base}, {after} now (adjusted p = {p_value:.2g}; "
            f"{wording.count(facts['fixed'], 'rows')} fixed, {facts['broken']:,} broken, {facts['changed']:,} changed)"
        )
        if not holds(result.rule, facts):
            message = (
                f"{subject} regressed: {figures}. Locally, --clingate-private DIR lists the rows. To accept the "
                "loss, first raise `tolerance` under [regression], in a change of its own."
            )
            return replace(result, verdict="fail", message=message)
        finding = "got worse, within the tolerance" if p_value <= LEVEL and facts["harm"] > 0 else "shows no harm"
        least = f"about {wording.number(caught)}" if caught else f"one that reaches {FEWEST_CLUSTERS} clusters"
        message = f"{subject} {finding}: {figures}. The smallest harm that would have been caught is {least}."
        return replace(result, message=message)


def _smallest_caught(claim: Claim, result: GateResult, test: SwapTest, index: int) -> float | None:
    """Only in a proportion has one more error a known cost. Any other metric needs a spread to go by."""
    if METRICS[claim.metric].proportion and result.n:
        return test.smallest_caught(index, 1 / result.n)
    least = test.smallest_caught(index)
    return least if least > RESOLUTION and result.details["changed"] >= FEWEST_CLUSTERS else None


def _merit(claim: Claim) -> Merit:
    """A metric that is good in neither direction, such as the alarm rate, takes its direction from the gate."""
    metric, gate = METRICS[claim.metric], claim.gate
    if metric.better is None and metric.target is None:
        if "within" in gate:
            return replace(metric, target=sum(gate["within"]) / 2).merit
        return replace(metric, better="higher" if "floor" in gate else "lower").merit
    return metric.merit
