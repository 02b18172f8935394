"""The population stability index, with bounds that survive empty bins and clusters.

PSI itself is wild in a small batch, where one empty decile adds 0.69. The lower bound therefore goes through
D = 2 |sqrt(p + c) - sqrt(q + c)|, the distance between the roots of the bins' shares. For any c >= 0, PSI >= D^2, and
nearly equal for moderate shifts. D obeys the triangle inequality, so the true D is at least the observed one less the
length of the noise, whose square is about a chi-square over the effective number of rows.
"""

import math
from typing import Literal

import numpy as np
from scipy.special import chdtri, ndtri

from pytest_clingate.stats.drift import Sample, Shift, shared_clusters

Binning = Literal["equal-frequency", "equal-width"]

BINS = 10
EMPTY_SHARE = 0.0001


def edges(reference: Sample, binning: Binning) -> np.ndarray:
    """Between bins that are closed on the right. The outer bins are open-ended, and tied edges count once."""
    ordered, steps = reference.ordered, np.arange(1, BINS)
    if binning == "equal-width":
        return np.unique(ordered[0] + (ordered[-1] - ordered[0]) * steps / BINS)
    below, part = np.divmod(steps * (len(ordered) - 1), BINS)
    above = np.minimum(below + 1, len(ordered) - 1)
    inner = np.unique(ordered[below] + (ordered[above] - ordered[below]) * part / BINS)
    # A top value that fills a decile gets a bin of its own, or a score that is mostly 1 would have a single bin.
    if inner[-1] == ordered[-1]:
        under = ordered[ordered < ordered[-1]]
        inner = np.union1d(inner, under[-1:] if len(under) else np.nextafter(ordered[-1:], -np.inf))
    return inner


def index(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """PSI from shares, along the last axis."""
    before, after = np.where(before > 0, before, EMPTY_SHARE), np.where(after > 0, after, EMPTY_SHARE)
    return np.asarray(np.sum((after - before) * np.log(after / before), axis=-1))


def psi(reference: Sample, batch: Sample, binning: Binning = "equal-frequency") -> Shift:
    """PSI on ten bins drawn from the reference."""
    cuts = edges(reference, binning)
    old, new = _counts(reference, cuts), _counts(batch, cuts)
    before, after = old.sum(axis=0) / len(reference), new.sum(axis=0) / len(batch)
    estimate = float(index(before, after))
    noise = _noise(reference, batch, old, new)

    def lower(alpha: float) -> float:
        # Adding about one effective row to each bin tames the root near zero, where the chi-square would not hold.
        distance = 2 * float(np.linalg.norm(np.sqrt(after + noise) - np.sqrt(before + noise)))
        return min(max(distance - math.sqrt(noise * chdtri(len(cuts), alpha)), 0.0) ** 2, estimate)

    def upper(alpha: float) -> float:
        """By the normal approximation, or with all that a sample could have missed put in one bin, if that is more."""
        each_bin = np.eye(len(before))
        missed_old, missed_new = (1 - alpha ** (1 / each.effective_clusters) for each in (reference, batch))
        return max(
            (math.sqrt(estimate) - float(ndtri(alpha)) * math.sqrt(noise)) ** 2,
            float(index(before, after + missed_new * (each_bin - after)).max()),
            float(index(before + missed_old * (each_bin - before), after).max()),
        )

    return Shift(estimate=estimate, lower=lower, upper=upper)


def _counts(sample: Sample, cuts: np.ndarray) -> np.ndarray:
    """Rows by cluster and bin."""
    bins = len(cuts) + 1
    cells = sample.members[1] * bins + np.searchsorted(cuts, sample.values, "left")
    return np.bincount(cells, minlength=len(sample.sizes) * bins).reshape(-1, bins)


def _noise(reference: Sample, batch: Sample, old: np.ndarray, new: np.ndarray) -> float:
    """1 / n + 1 / m for the samples' effective sizes, taking the largest design effect of any contrast of the bins.

    Residuals are taken from the pooled shares, so a few clusters that happen to agree do not pass for many rows.
    """
    weights = reference.effective_clusters, batch.effective_clusters
    pooled = np.average([old.sum(axis=0) / len(reference), new.sum(axis=0) / len(batch)], axis=0, weights=weights)
    filled = pooled > 0

    def pulls(sample: Sample, counts: np.ndarray) -> np.ndarray:
        return (counts[:, filled] - np.outer(sample.sizes, pooled[filled])) / (np.sqrt(pooled[filled]) * len(sample))

    def own(sample: Sample, pull: np.ndarray) -> float:
        largest = float(np.linalg.eigvalsh(pull.T @ pull)[-1]) if filled.sum() > 1 else math.inf
        return min(max(largest, 1 / len(sample)), 1 / sample.effective_clusters)

    old_pulls, new_pulls = pulls(reference, old), pulls(batch, new)
    in_old, in_new = shared_clusters(reference, batch)
    together = old_pulls[in_old].T @ new_pulls[in_new]
    opposition = max(-float(np.linalg.eigvalsh(together + together.T)[0]), 0.0)
    return own(reference, old_pulls) + own(batch, new_pulls) + opposition
