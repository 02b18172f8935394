"""The ways to bound a statistic, each as a function of side, alpha and scale."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from pytest_clingate.metrics.evidence import Bound
from pytest_clingate.metrics.statistic import Statistic, Sums, quotient
from pytest_clingate.stats.bootstrap import percentile, resample
from pytest_clingate.stats.bound import Side, Tally
from pytest_clingate.stats.design_effect import design_effect
from pytest_clingate.stats.linear import Linear, combine


def by_design_effect(linear: Linear) -> Bound:
    tally = linear.tally
    return lambda side, alpha, scale: design_effect(Tally(tally.x, tally.n, scale * tally.counts)).bound(side, alpha)


def all_right(linear: Linear, method: str) -> Bound:
    """The bound of a metric between 0 and 1 if every item were at the end that the claim favours."""

    @cache
    def sizes() -> tuple[np.ndarray, np.ndarray]:
        n, counts = np.unique(linear.n, return_counts=True)
        return n[n > 0].astype(float), counts[n > 0].astype(float)

    def bound(side: Side, alpha: float, scale: float) -> float:
        n, counts = sizes()
        tally = Tally(n * (side == "lower"), n, counts * scale)
        if method == "design-effect":
            lower = alpha ** (1 / float(tally.counts.sum()))
            return lower if side == "lower" else 1 - lower
        return tally.bound(side, float(side == "upper"), alpha)

    return bound


def closeness(first: Linear, second: Linear, target: float) -> Bound:
    """How much nearer to the target `first` lies than `second`.

    Neither one's side of the target is known. The claim must hold on both sides for the system that it favours, which
    costs nothing, and on either side for the other, which costs half of alpha.
    """

    @cache
    def signed(ours: int, theirs: int) -> Linear:
        estimate = theirs * (second.estimate - target) - ours * (first.estimate - target)
        return combine(estimate, [(theirs, second), (-ours, first)])

    def bound(side: Side, alpha: float, scale: float) -> float:
        both = (1, -1)
        if side == "lower":
            return min(max(signed(ours, theirs).bound(side, alpha / 2, scale) for theirs in both) for ours in both)
        return max(min(signed(ours, theirs).bound(side, alpha / 2, scale) for ours in both) for theirs in both)

    return bound


def sums_of(statistic: Statistic) -> Sums:
    """The statistic's own sums, or its first-order ones if it is not a function of sums."""
    if statistic.sums:
        return statistic.sums()
    return Sums(np.column_stack([statistic.linear.x, statistic.linear.n]), quotient)


def by_bootstrap(sums: Callable[[], Sums], estimate: float, seed: int) -> Bound:
    @cache
    def values() -> np.ndarray:
        return resample(*sums(), seed=seed)

    def bound(side: Side, alpha: float, scale: float) -> float:
        found = percentile(values(), side, alpha)
        return found if scale == 1 else estimate + (found - estimate) / math.sqrt(scale)

    return bound
