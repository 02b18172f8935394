"""Any statistic written as a ratio of per-cluster sums, exactly or to first order, so that one bound serves all."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_clingate.stats.bound import Side, Tally
from pytest_clingate.stats.exponentials import dot


@dataclass(frozen=True, kw_only=True, eq=False)
class Linear:
    """`estimate` is sum(x) / sum(n), with one x and n for each cluster.

    `low` and `high` are the extreme values of x / n that an unseen cluster is allowed. `overstates` and `understates`
    are how far noise alone may have pushed the estimate up or down, and they widen the bound on that side.
    `curvature` is the second derivative of the statistic in its own first-order form. It widens the bound on the side
    where the statistic runs ahead of that form, and is never allowed to narrow one.
    """

    estimate: float
    x: np.ndarray
    n: np.ndarray
    low: float
    high: float
    overstates: float = 0.0
    understates: float = 0.0
    curvature: float = 0.0

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.x, self.n)

    def bound(self, side: Side, alpha: float, scale: float = 1.0) -> float:
        """The default bound, for data like this from `scale` times as many clusters."""
        worst, bias = (self.low, -self.overstates) if side == "lower" else (self.high, self.understates)
        bound = self.tally.bound(side, worst, alpha, scale)
        if (bend := self.curvature * (bound - self.estimate)) > 0:
            bound = self.estimate + (-math.log1p(-bend) if bend < 1 else math.inf) / self.curvature
        return bound + bias / math.sqrt(scale)


def from_influence(
    estimate: float,
    cluster: np.ndarray,
    weights: np.ndarray,
    influence: np.ndarray,
    flipped: np.ndarray,
    clusters: int,
) -> Linear:
    """A statistic with no worst score, from each item's influence and the influence it would have with the other label.

    The unseen cluster does as much harm as the worst of three: a cluster of typical scores with every label against
    the claim, the one item whose label could do most harm, and the worst cluster seen. A sandwich variance has no such
    guard, and is far too narrow when errors come in clusters or confident scores are only rarely wrong.
    """
    n = np.bincount(cluster, weights, clusters)
    pull = np.bincount(cluster, weights * influence, clusters)
    total = float(n.sum())
    unseen = dot(n, n) / total

    def furthest(sign: int) -> float:
        harm = weights * np.maximum(sign * influence, sign * flipped)
        return estimate + sign * float(max(harm.sum() / total, harm.max() / unseen, (sign * pull).max() / unseen))

    return Linear(estimate=estimate, x=estimate * n + pull, n=n, low=furthest(-1), high=furthest(1))


def difference(first: Linear, second: Linear) -> Linear:
    """`first` minus `second`, cluster by cluster. It is exact when they have the same denominators."""
    if not np.array_equal(first.n, second.n):
        return combine(first.estimate - second.estimate, [(1, first), (-1, second)])
    return Linear(
        estimate=first.estimate - second.estimate,
        x=first.x - second.x,
        n=first.n,
        low=first.low - second.high,
        high=first.high - second.low,
        overstates=first.overstates + second.understates,
        understates=first.understates + second.overstates,
    )


def combine(estimate: float, terms: Sequence[tuple[float, Linear]]) -> Linear:
    """A smooth function of statistics on the same clusters, from its value and its slope in each of them.

    The unseen cluster tells against every term at once. Sizes are those of the term that rests on fewest clusters.
    """
    pull = np.zeros(len(terms[0][1].n))
    down = up = overstates = understates = widest = 0.0
    for slope, term in terms:
        total = float(term.n.sum())
        shares = term.n / total
        unseen = dot(shares, shares)
        if unseen > widest:
            widest, n = unseen, shares
        pull += slope * (term.x / total - term.estimate * shares)
        ends = slope * unseen * (term.low - term.estimate), slope * unseen * (term.high - term.estimate)
        down, up = down + min(ends), up + max(ends)
        overstates += abs(slope) * (term.overstates if slope > 0 else term.understates)
        understates += abs(slope) * (term.understates if slope > 0 else term.overstates)
    return Linear(
        estimate=estimate,
        x=estimate * n + pull,
        n=n,
        low=estimate + down / widest,
        high=estimate + up / widest,
        overstates=overstates,
        understates=understates,
    )


def folding_bias(parts: Iterable[tuple[float, np.ndarray]]) -> float:
    """How far noise inflates a sum of absolute values, from each part's value and its clusters' pulls on it.

    A part within three standard errors of zero may be all noise, whose mean absolute value is sqrt(2 / pi) of one.
    """
    errors = ((value, math.sqrt(dot(pull, pull))) for value, pull in parts)
    return math.sqrt(2 / math.pi) * sum(error for value, error in errors if abs(value) < 3 * error)
