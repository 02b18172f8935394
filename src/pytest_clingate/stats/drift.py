"""How far a batch lies from a reference, with bounds on the size of that shift.

Each shift here is the largest change in the share of some set of rows: one set for a rate, each category for a mix, and
the rows up to each cut for the Kolmogorov-Smirnov distance. A share gets the default bound, which respects clusters and
needs no minimum size. The two samples' bounds are joined by squaring and adding (Newcombe, Statistics in Medicine
1998;17:873).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from pytest_clingate.stats.bound import Side, Tally

_FEWEST_CUTS, _MOST_CUTS = 8, 1000


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """At least one value, and the cluster of each. A cluster that is in both samples has the same code in both."""

    values: np.ndarray
    cluster: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """The codes of the clusters present, and each row's place among them."""
        present = np.bincount(self.cluster) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[self.cluster]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.members[1])

    @cached_property
    def effective_clusters(self) -> float:
        """What the sample is worth, in independent rows, if each cluster's rows are all alike."""
        return len(self) ** 2 / float(self.sizes @ self.sizes)

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.sort(self.values)

    def share_up_to(self, cuts: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.ordered, cuts, "right") / len(self)


@dataclass(frozen=True, kw_only=True, eq=False)
class Shift:
    """`lower(alpha)` and `upper(alpha)` bound the size of the shift, whichever way it goes.

    Where one share stands for the shift, `shares` holds it for the reference and the batch, and `category` says whose.
    """

    estimate: float
    lower: Callable[[float], float] = field(repr=False)
    upper: Callable[[float], float] = field(repr=False)
    shares: tuple[float, float] | None = None
    category: int | None = None


def shared_clusters(reference: Sample, batch: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Where the clusters that are in both samples lie among those of each."""
    before, after = reference.members[0], batch.members[0]
    places = np.minimum(np.searchsorted(before, after), len(before) - 1)
    found = before[places] == after
    return places[found], np.flatnonzero(found)


class _Share:
    def __init__(self, sample: Sample, hits: np.ndarray) -> None:
        counts = np.bincount(sample.members[1][hits], minlength=len(sample.sizes))
        self.estimate = int(counts.sum()) / len(sample)
        self.residuals = counts - self.estimate * sample.sizes
        self._tally = Tally.of(counts, sample.sizes)

    def room(self, side: Side, alpha: float) -> float:
        return abs(self._tally.bound(side, float(side == "upper"), alpha) - self.estimate)


class _Change:
    """The batch's share of the rows that `chosen` picks, minus the reference's."""

    def __init__(self, reference: Sample, batch: Sample, chosen: Callable[[np.ndarray], np.ndarray]) -> None:
        self.before, self.after = _Share(reference, chosen(reference.values)), _Share(batch, chosen(batch.values))
        self.estimate = self.after.estimate - self.before.estimate
        # Patients in both samples usually make the two agree, and no credit is taken for that. The reverse is paid for.
        old, new = self.before.residuals, self.after.residuals
        in_old, in_new = shared_clusters(reference, batch)
        together = float(old[in_old] @ new[in_new])
        self._opposition = -together / math.sqrt(float(old @ old) * float(new @ new)) if together < 0 else 0.0

    def room(self, side: Side, alpha: float) -> float:
        """The distance from the estimate to its bound."""
        new, old = self.after.room(side, alpha), self.before.room("upper" if side == "lower" else "lower", alpha)
        return math.sqrt(new * new + old * old + 2 * self._opposition * new * old)

    def at_least(self, alpha: float) -> float:
        """The data choose the direction, which costs half of alpha."""
        return max(abs(self.estimate) - self.room("lower" if self.estimate > 0 else "upper", alpha / 2), 0.0)

    def at_most(self, alpha: float) -> float:
        """Only the bound in the true direction can be wrong, so each keeps the whole alpha."""
        return min(max(self.estimate + self.room("upper", alpha), self.room("lower", alpha) - self.estimate), 1.0)

    @property
    def shares(self) -> tuple[float, float]:
        return self.before.estimate, self.after.estimate


def rate_change(reference: Sample, batch: Sample) -> Shift:
    """The batch's share of true values minus the reference's."""
    change = _Change(reference, batch, lambda values: values)
    return Shift(estimate=change.estimate, lower=change.at_least, upper=change.at_most, shares=change.shares)


def category_shift(reference: Sample, batch: Sample, categories: int) -> Shift:
    """The largest change in the share of one category. Values are codes below `categories`."""
    changes = [_Change(reference, batch, partial(np.equal, code)) for code in range(categories)]
    largest = max(range(categories), key=lambda code: abs(changes[code].estimate))
    return Shift(
        estimate=abs(changes[largest].estimate),
        lower=lambda alpha: max(change.at_least(alpha / categories) for change in changes),
        upper=lambda alpha: max(change.at_most(alpha) for change in changes),
        shares=changes[largest].shares,
        category=largest,
    )


def ks(reference: Sample, batch: Sample) -> Shift:
    """The Kolmogorov-Smirnov distance. Its usual p-value allows for neither ties, clusters nor a tolerance.

    The lower bound shares alpha among a grid of cuts, and is worked out at the two most promising. The upper bound adds
    to the distance the room that a share needs where that is greatest: at the medians, or at the widest gap.
    """

    def change_at(cut: float) -> _Change:
        return _Change(reference, batch, lambda values: values <= cut)

    # The batch's curve is flat between its own values, so the widest gap lies at one of them or just below it.
    steps = np.concatenate([batch.ordered, np.nextafter(batch.ordered, -np.inf)])
    gaps = np.abs(batch.share_up_to(steps) - reference.share_up_to(steps))
    distance = float(gaps.max())

    def lower(alpha: float) -> float:
        cuts = _grid(reference, batch)
        before, after = reference.share_up_to(cuts), batch.share_up_to(cuts)
        gap, middle = np.abs(after - before), (before + after) / 2
        standardised = gap / np.sqrt(middle * (1 - middle) + 1 / len(batch))
        return max(change_at(cuts[each]).at_least(alpha / len(cuts)) for each in {gap.argmax(), standardised.argmax()})

    def upper(alpha: float) -> float:
        cuts = {steps[gaps.argmax()], _halving_cut(reference), _halving_cut(batch)}
        room = max(change.room(side, alpha) for change in map(change_at, cuts) for side in ("lower", "upper"))
        return min(distance + room, 1.0)

    return Shift(estimate=distance, lower=lower, upper=upper)


def _grid(reference: Sample, batch: Sample) -> np.ndarray:
    """Quantiles of the larger sample, about as far apart as the smaller one's noise, and a cut below them all."""
    smaller, larger = sorted((reference, batch), key=len)
    count = min(max(math.isqrt(len(smaller)), _FEWEST_CUTS), _MOST_CUTS)
    quantiles = larger.ordered[np.arange(1, count + 1) * (len(larger) - 1) // count]
    tied = quantiles[1:][quantiles[1:] == quantiles[:-1]]
    return np.unique(np.concatenate([quantiles, np.nextafter([larger.ordered[0], *tied], -np.inf)]))


def _halving_cut(sample: Sample) -> float:
    """The median, or where many rows tie with it, a cut just below if that halves the sample better."""
    median = sample.ordered[len(sample) // 2]
    cuts = np.array([median, np.nextafter(median, -np.inf)])
    return float(cuts[np.abs(sample.share_up_to(cuts) - 0.5).argmin()])
