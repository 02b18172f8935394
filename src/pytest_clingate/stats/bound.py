"""The default bound: Clopper-Pearson carried over to clusters.

Cluster c has n_c items with total score x_c. With independent Exp(1) weights E and w = sum(n^2) / sum(n), the lower
bound is the alpha quantile of

    (sum E_c x_c + E_0 w worst) / (sum E_c n_c + E_0 w)

which reweights the clusters at random after adding one unseen cluster whose every item has the worst score.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri

from pytest_clingate.stats import exponentials
from pytest_clingate.stats.exponentials import dot

Side = Literal["lower", "upper"]

EXACT_STEPS = 3000  # the exact recursion is used up to this much work, which is about a millisecond a bound
SMALL_KURTOSIS = 1e-3  # of sum(w^4) / sum(w^2)^2: below it, four moments are as good as the saddlepoint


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

    def bound(self, side: Side, worst: float, alpha: float, scale: float = 1.0) -> float:
        """The one-sided bound, where `worst` is the score of an item that tells most against it.

        With a `scale`, it is that of data like this from so many times as many clusters.

        >>> round(Tally.of([1] * 60 + [0] * 6, [1] * 66).bound("lower", 0, 0.05), 6)
        0.828441
        """
        if not 0 < alpha < 1:
            raise ValueError("alpha must lie between 0 and 1")
        sign = 1 if side == "lower" else -1
        room = sign * (self._estimate - worst)
        if room <= 0:
            return float(worst)
        if len(self.x) <= 2 and self.n[0] == self.n[-1] and self.unseen is None:
            better = self.x != worst * self.n
            if np.count_nonzero(better) == 1:
                share = betaincinv(scale * self.counts[better][0], scale * self.counts[~better].sum() + 1, alpha)
                return float(worst + (self.x[better][0] / self.n[0] - worst) * share)
        # A shift is measured from the estimate, which keeps a narrow bound's digits. At -room it reaches the worst.
        shift = self._shift_by_moments(sign, room, alpha, scale) or self._shift_by_terms(sign, room, alpha, scale)
        return float(self._estimate + sign * max(shift, -room))

    @cached_property
    def _sums(self) -> tuple[float, float, float]:
        """The number of clusters, the number of items, and the unseen cluster's size."""
        sizes = self.counts * self.n
        items = float(sizes.sum())
        return float(self.counts.sum()), items, self.unseen or dot(sizes, self.n) / items

    @cached_property
    def _estimate(self) -> float:
        return dot(self.counts, self.x) / self._sums[1]

    @cached_property
    def _moments(self) -> dict[tuple[int, int], float]:
        """Sums of residual^i n^j up to the fourth order. They serve both sides, every alpha and every scale."""
        residuals, moments = self.x - self._estimate * self.n, {}
        power = self.counts
        for i in range(5):
            term = power
            for j in range(5 - i):
                moments[i, j] = float(term.sum())
                term = term * self.n if i + j < 4 else term
            power = power * residuals
        return moments

    def _guess(self, squares: float, room: float, alpha: float, scale: float) -> tuple[float, float]:
        """The shift that a normal distribution would give, and the slope of the tail's normal score there."""
        _, items, unseen = self._sums
        total, spread = scale * items + unseen, math.sqrt(scale * squares + (unseen * room) ** 2)
        return (float(ndtri(alpha)) * spread - unseen * room) / total, total / spread

    def _shift_by_moments(self, sign: int, room: float, alpha: float, scale: float) -> float | None:
        """For many clusters, at a cost that does not grow with them. None if any stands out, the unseen one too."""
        clusters, _, unseen = self._sums
        if scale * clusters * SMALL_KURTOSIS < 1:
            return None

        def power_sums(shift: float) -> list[float]:
            moments = self._moments
            return [
                scale * sum(math.comb(r, i) * sign**i * (-shift) ** (r - i) * moments[i, r - i] for i in range(r + 1))
                + (-unseen * (room + shift)) ** r
                for r in (1, 2, 3, 4)
            ]

        start, slope = self._guess(self._moments[2, 0], room, alpha, scale)
        _, second, _, fourth = power_sums(start)
        if fourth >= SMALL_KURTOSIS * second**2:
            return None
        near = max(start - 2 / slope, -room), start + 2 / slope  # the series diverges far out
        return _root(lambda shift: exponentials.from_power_sums(*power_sums(shift)), alpha, start, slope, *near)

    def _shift_by_terms(self, sign: int, room: float, alpha: float, scale: float) -> float:
        """Exact if that is quick, else by the saddlepoint."""
        seen, unseen = sign * (self.x - self._estimate * self.n), self._sums[2]
        start, slope = self._guess(dot(self.counts * seen, seen), room, alpha, scale)
        residuals, n = np.append(seen, -unseen * room), np.append(self.n, unseen)
        counts = np.append(scale * self.counts, 1.0)
        few = len(counts) < EXACT_STEPS and not np.any(counts % 1)
        exact = few and exponentials.steps_if_exact(residuals - start * n, counts) <= EXACT_STEPS
        tail = exponentials.exact if exact else exponentials.approximate
        top = 0.0 if alpha < 0.3 else float(np.max(residuals[n > 0] / n[n > 0]))
        return _root(lambda shift: tail(residuals - shift * n, counts), alpha, start, slope, -room, top)


def _root(tail: Callable[[float], float], alpha: float, at: float, slope: float, left: float, right: float) -> float:
    """Where a rising tail, on the normal scale, reaches alpha. Secants fall back on halving the bracket."""
    target = float(ndtri(alpha))
    at = at if left < at < right else (left + right) / 2
    value, width = tail(at) - target, right - left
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
        next_value = tail(following) - target
        secant = (next_value - value) / (following - at)
        at, value, slope = following, next_value, secant if secant > 0 else slope
    return left
