"""The default bound: Clopper-Pearson carried over to clusters.

Cluster c has n_c items with total score x_c. With independent Exp(1) weights E and w = sum(n^2) / sum(n), the lower
bound is the alpha quantile of

    (sum E_c x_c + E_0 w worst) / (sum E_c n_c + E_0 w)

which reweights the clusters at random after adding one unseen cluster whose every item has the worst score.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri

from pytest_clingate.stats import exponentials

Side = Literal["lower", "upper"]

EXACT_STEPS = 3000  # the exact recursion is used up to this much work, which is about a millisecond a bound


@dataclass(frozen=True, eq=False)
class Tally:
    """Clusters' totals `x` and sizes `n`, each pair standing for `counts` clusters.

    `unseen` is the size of the unseen cluster, for a tally that stands in for clusters of other sizes.
    """

    x: np.ndarray
    n: np.ndarray
    counts: np.ndarray
    unseen: float | None = None

    @classmethod
    def of(cls, x: ArrayLike, n: ArrayLike) -> "Tally":
        """Drop empty clusters, and collapse equal ones where that is cheap."""
        x, n = np.asarray(x), np.asarray(n)
        if not n.all():
            kept = np.flatnonzero((n != 0) | (x != 0))
            x, n = x[kept], n[kept]
        counts: np.ndarray
        if x.dtype.kind in "iu" and n.dtype.kind in "iu":
            base = int(n.max()) + 1
            keys, counts = np.unique(x.astype(np.int64) * base + n, return_counts=True)
            x, n = np.divmod(keys, base)
        elif n.min() == n.max():
            x, counts = np.unique(x, return_counts=True)
            n = n[: len(x)]
        else:
            counts = np.ones(len(x))
        return cls(np.asarray(x, float), np.asarray(n, float), np.asarray(counts, float))

    def times(self, scale: float) -> "Tally":
        """Data like this, from `scale` times as many clusters."""
        return self if scale == 1 else replace(self, counts=self.counts * scale)

    def bound(self, side: Side, worst: float, alpha: float) -> float:
        """The one-sided bound, where `worst` is the score of an item that tells most against it.

        >>> round(Tally.of([1] * 60 + [0] * 6, [1] * 66).bound("lower", 0, 0.05), 6)
        0.828441
        """
        if not 0 < alpha < 1:
            raise ValueError("alpha must lie between 0 and 1")
        if side == "upper":
            return 0.0 - _lower(replace(self, x=-self.x), -worst, alpha)
        return _lower(self, worst, alpha)


def _lower(tally: Tally, worst: float, alpha: float) -> float:
    x, n, counts = tally.x, tally.n, tally.counts
    if len(x) <= 2 and n[0] == n[-1] and tally.unseen is None:
        above = x != worst * n
        if np.count_nonzero(above) == 1 and x[above][0] > worst * n[0]:
            share = betaincinv(counts[above][0], counts[~above].sum() + 1, alpha)
            return float(worst + (x[above][0] / n[0] - worst) * share)
    sizes = counts * n
    total = float(sizes.sum())
    unseen = tally.unseen or float(sizes @ n) / total
    # Measuring from the estimate keeps the digits that a narrow bound needs.
    estimate = float(counts @ x) / total
    if estimate <= worst:
        return float(worst)
    residuals = np.append(x - estimate * n, unseen * (worst - estimate))
    n, counts = np.append(n, unseen), np.append(counts, 1.0)
    target = float(ndtri(alpha))
    spread = math.sqrt(float((counts * residuals) @ residuals)) / (total + unseen)
    bracket = worst - estimate, 0.0 if alpha < 0.3 else float(np.max(residuals[n > 0] / n[n > 0]))

    start = float(residuals[-1]) / (total + unseen) + target * spread
    few = len(counts) < EXACT_STEPS and not np.any(counts % 1)
    exact = few and exponentials.steps_if_exact(residuals - start * n, counts) <= EXACT_STEPS
    tail = exponentials.exact if exact else exponentials.approximate
    shift = _root(lambda shift: tail(residuals - shift * n, counts) - target, start, 1 / spread, *bracket)
    return max(estimate + shift, float(worst))


def _root(rising: Callable[[float], float], at: float, slope: float, left: float, right: float) -> float:
    """The root of a rising function, by secants that fall back on halving the bracket."""
    at = at if left < at < right else (left + right) / 2
    value, width = rising(at), right - left
    for step in range(200):
        left, right = (left, at) if value > 0 else (at, right)
        following = at - value / slope
        if abs(value) < 1e-7:
            return following
        if right - left < 1e-14 * width:
            break
        if not left < following < right or step > 20:
            following = (left + right) / 2
        if following == at:
            break
        next_value = rising(following)
        secant = (next_value - value) / (following - at)
        at, value, slope = following, next_value, secant if secant > 0 else slope
    return left
