"""Whether a system tells the members of a sibling set apart better than chance does.

Every null keeps the system's scores and redraws the gold member, once for each cluster of items that share a gold term.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


@dataclass(frozen=True)
class SetScores:
    """`scores[i, j]` is item i's score for member j of its set, and -inf past the set's end.

    `cluster` numbers the items' clusters from 0, and `gold[c]` is the right member in cluster c.
    """

    scores: Floats
    cluster: Ints
    gold: Ints

    @cached_property
    def margins(self) -> Floats:
        """For each item and member: its score minus the best other member's. 0 past the set's end."""
        second, best = np.sort(self.scores, axis=1)[:, -2:].T[..., None]
        return np.where(np.isfinite(self.scores), self.scores - np.where(self.scores == best, second, best), 0.0)

    @cached_property
    def gold_margins(self) -> Floats:
        """Positive where the item is right. A tie for best is not right."""
        return self.margins[np.arange(len(self.cluster)), self.gold[self.cluster]]

    @property
    def ties(self) -> NDArray[np.bool_]:
        return np.asarray(self.margins.max(axis=1) == 0)

    @property
    def members(self) -> Floats:
        """1 for each member of each cluster's set: the weights of the uniform null."""
        return (self.by_cluster(np.isfinite(self.scores)) > 0).astype(np.float64)

    def by_cluster(self, values: NDArray[np.generic]) -> Floats:
        totals = np.zeros((len(self.gold), self.scores.shape[1]))
        np.add.at(totals, self.cluster, values)
        return totals


def _chances(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _accuracy_tail(sets: SetScores, weights: Floats) -> Floats:
    """P(at least k items are right), for each k, by convolution over clusters."""
    distribution = np.ones(1)
    for right, chances in zip(sets.by_cluster(sets.margins > 0).astype(np.intp), _chances(weights), strict=True):
        distribution = np.convolve(distribution, np.bincount(right, weights=chances))
    return np.minimum(np.cumsum(distribution[::-1])[::-1], 1.0)


def accuracy_p(sets: SetScores, weights: Floats) -> float:
    """The exact chance of as many right items, when each cluster's gold is drawn in proportion to `weights`."""
    return float(_accuracy_tail(sets, weights)[np.count_nonzero(sets.gold_margins > 0)])


def margin_p(sets: SetScores, weights: Floats, *, rng: np.random.Generator, n_resamples: int = 9_999) -> float:
    """The Monte Carlo chance of as large a mean margin, as (b + 1) / (B + 1)."""
    totals = np.zeros(n_resamples)
    for margins, chances in zip(sets.by_cluster(sets.margins), _chances(weights), strict=True):
        totals += rng.choice(margins, n_resamples, p=chances)
    rounding = 1e-9 * np.abs(sets.margins).max()
    return float((np.count_nonzero(totals >= sets.gold_margins.sum() - rounding) + 1) / (n_resamples + 1))


def shuffled_rejections(sets: SetScores, *, rng: np.random.Generator, shuffles: int, level: float) -> int:
    """How often the uniform null is rejected once the scores are shuffled among the members of each cluster's set."""
    members, right = sets.members, sets.by_cluster(sets.margins > 0).astype(np.intp)
    tail = _accuracy_tail(sets, members)  # a shuffle does not change the uniform null's distribution
    clusters, rejections = np.arange(len(sets.gold)), 0
    for _ in range(shuffles):
        order = np.argsort(np.where(members > 0, rng.random(members.shape), np.inf), axis=1)
        rejections += bool(tail[right[clusters, order[clusters, sets.gold]].sum()] <= level)
    return rejections
