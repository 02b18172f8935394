"""Any metric of two systems on the same rows, in the form that the swap test takes."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from pytest_clingate.metrics.binary import BinaryOutcomes
from pytest_clingate.metrics.measuring import cluster_sums
from pytest_clingate.metrics.outcomes import Outcomes
from pytest_clingate.metrics.statistic import Mean, Settings, Statistic, Sums
from pytest_clingate.metrics.table import METRICS
from pytest_clingate.stats.linear import Linear, difference
from pytest_clingate.stats.swap import Contrast

Merit = Callable[[Any], Any]

_DECISIONS = {"binary": "accuracy", "coding": "top-1", "spans": "fully-covered"}
_ENOUGH_OF_A_CLASS = 20


def contrast(name: str, new: Outcomes, old: Outcomes, settings: Settings, merit: Merit | None = None) -> Contrast:
    """The metric must be defined for both. `merit` turns its values so that more is better; by default, its own."""
    merit = merit or METRICS[name].merit
    ours = cluster_sums(name, new, settings)
    theirs = ours and cluster_sums(name, old, settings)
    if ours and theirs:
        return _from_sums(new.present, ours, theirs, merit)
    middle, pulls = _pooled_pulls(name, new, old, settings)
    if name == "auroc":
        pulls = _free_of_scale(pulls, new, old, settings)
    half = float(pulls.sum()) / 2

    def harm(moved: np.ndarray) -> np.ndarray:
        lead = half - moved[..., 0]
        return merit(middle - lead) - merit(middle + lead)

    return Contrast(new.present, pulls[:, None], harm)


def _from_sums(clusters: np.ndarray, new: Sums, old: Sums, merit: Merit) -> Contrast:
    ours, theirs, value = new.columns.sum(axis=0), old.columns.sum(axis=0), new.value
    differences = (new.columns - old.columns).astype(np.float32)
    return Contrast(clusters, differences, lambda moved: merit(value(theirs + moved)) - merit(value(ours - moved)))


def _pooled_pulls(name: str, new: Outcomes, old: Outcomes, settings: Settings) -> tuple[float, np.ndarray]:
    """The metric of both systems' predictions together, and how far each cluster sets the new system above the old.

    No swap changes the pool, so swapping a cluster only negates its own pull, and the test stays exact. For a fitted
    metric the pulls add up to the difference to first order. For AUROC they give it exactly, under every swap: a pair
    of rows adds a constant, a term in each row's sign and one in their product, and the difference keeps the odd terms.
    """
    ours, theirs, clusters = new.risks(settings.span_type), old.risks(settings.span_type), new.clusters
    cluster = np.concatenate([ours.cluster, theirs.cluster + clusters])
    pool = BinaryOutcomes(cluster, np.append(ours.label, theirs.label), np.append(ours.score, theirs.score), 0.5)
    linear = _linear(name, pool, settings)
    pulls = np.zeros(2 * clusters)
    pulls[np.bincount(cluster, minlength=len(pulls)) > 0] = (linear.x - linear.estimate * linear.n) / linear.n.sum()
    return linear.estimate, 2 * (pulls[:clusters] - pulls[clusters:])


def _free_of_scale(pooled: np.ndarray, new: Outcomes, old: Outcomes, settings: Settings) -> np.ndarray:
    """Swapping scores that are on different scales scrambles their order, and that noise would hide a real loss.

    So where it is most of the noise, each score is placed among its own system's, as in DeLong's test.
    """
    cluster, label, _ = new.risks()
    if min(np.count_nonzero(np.bincount(cluster[rows])) for rows in (label, ~label)) < _ENOUGH_OF_A_CLASS:
        return pooled
    gain = difference(_linear("auroc", new, settings), _linear("auroc", old, settings))
    own = gain.x / gain.n.sum()
    return own if 2 * (own @ own) < pooled @ pooled else pooled


def _linear(name: str, outcomes: Outcomes, settings: Settings) -> Linear:
    statistic = METRICS[name].function(outcomes, settings)
    assert isinstance(statistic, Statistic)
    return statistic.linear


def row_losses(name: str | None, outcomes: Outcomes, span_type: str | None = None) -> np.ndarray:
    """Each row's errors less its successes, as a proportion counts them. For any other metric, or none, in deciding."""
    metric = METRICS.get(name or "")
    if not (metric and metric.proportion and metric.better):
        metric = METRICS[_DECISIONS[outcomes.task]]
    alone = copy.copy(outcomes)
    alone.cluster = alone.present = np.arange(len(outcomes))
    mean = metric.function(alone.take(alone.cluster), Settings(span_type=span_type))
    assert isinstance(mean, Mean)
    return metric.merit(mean.n - 2 * mean.x)
