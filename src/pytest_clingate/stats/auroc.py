"""The area under the ROC curve, with each cluster's pull on it."""

from typing import NamedTuple

import numpy as np

from pytest_clingate.stats.linear import Linear


class Ranked(NamedTuple):
    """The scores of one class in rising order, and the cluster of each."""

    score: np.ndarray
    cluster: np.ndarray


def auroc(positives: Ranked, negatives: Ranked, clusters: int, weights: np.ndarray | None = None) -> Linear:
    """From DeLong's placement values; a tie counts one half. `weights` gives the weight of a row in each cluster.

    A cluster's size is its share of the class that is more concentrated in one cluster, normally the rarer class.
    """
    below = np.searchsorted(negatives.score, positives.score, "left")
    up_to = np.searchsorted(negatives.score, positives.score, "right")
    of_positive = None if weights is None else weights[positives.cluster]
    of_negative = None if weights is None else weights[negatives.cluster]
    size = len(negatives.score) + 1

    # Both hold twice the weight of the other class that lies under each score, plus the ties.
    under_negative = np.bincount(below, of_positive, size)
    under_negative += np.bincount(up_to, of_positive, size)
    under_negative = np.cumsum(under_negative[:-1], dtype=float)
    if of_negative is None:
        under_positive = below + up_to
    else:
        cumulative = np.append(0, np.cumsum(of_negative))
        under_positive = (cumulative[below] + cumulative[up_to]) * of_positive
        under_negative *= of_negative

    n_positive = np.bincount(positives.cluster, of_positive, clusters)
    n_negative = np.bincount(negatives.cluster, of_negative, clusters)
    total_positive, total_negative = float(n_positive.sum()), float(n_negative.sum())
    pairs = 2 * total_positive * total_negative
    estimate = min(float(under_positive.sum()) / pairs, 1.0)
    share_positive, share_negative = n_positive / total_positive, n_negative / total_negative
    x: np.ndarray = np.bincount(positives.cluster, under_positive, clusters)
    x -= np.bincount(negatives.cluster, under_negative, clusters)
    x /= pairs
    x += (1 - estimate) * share_negative
    if share_positive.max() >= share_negative.max():
        return Linear(estimate=estimate, x=x, n=share_positive, low=0, high=1)
    return Linear(
        estimate=estimate, x=x + estimate * (share_negative - share_positive), n=share_negative, low=0, high=1
    )
