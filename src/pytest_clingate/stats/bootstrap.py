"""The percentile bootstrap over whole clusters."""

import math
from collections.abc import Callable

import numpy as np

from pytest_clingate.stats.bound import Side

BLOCK = 1 << 21  # cells of the resampling matrix held at once


def resample(
    columns: np.ndarray, value: Callable[[np.ndarray], np.ndarray], *, seed: int, n_resamples: int = 9999
) -> np.ndarray:
    """`value` of the column totals in each resample of the clusters, which are the rows of `columns`.

    Rows are sorted first, so neither the order nor the names of the clusters move the result.
    """
    rng = np.random.default_rng(seed)
    distinct, counts = np.unique(columns[columns.any(axis=1)].astype(float), axis=0, return_counts=True)
    clusters = int(counts.sum())
    collapsed = 6 * len(counts) < clusters  # a multinomial cell costs about six draws
    rows = distinct if collapsed else np.repeat(distinct, counts, axis=0)
    block = max(1, BLOCK // len(rows))
    totals = []
    for start in range(0, n_resamples, block):
        size = min(block, n_resamples - start)
        if collapsed:
            times = rng.multinomial(clusters, counts / clusters, size)
        else:
            drawn = rng.integers(clusters, size=(size, clusters)) + clusters * np.arange(size)[:, None]
            times = np.bincount(drawn.ravel(), minlength=size * clusters).reshape(size, clusters)
        totals.append(times @ rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        return value(np.concatenate(totals))


def percentile(values: np.ndarray, side: Side, alpha: float) -> float:
    """The one-sided bound. A resample in which the statistic is undefined counts against the claim."""
    sign = 1 if side == "lower" else -1
    ordered = np.sort(np.where(np.isnan(values), -np.inf, sign * values))
    rank = math.floor(alpha * (len(values) + 1) + 1e-9)
    return sign * (float(ordered[rank - 1]) if rank else -math.inf)
