"""Test sets that a proportion might give, and the search for how many clusters a chance of passing takes."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import bdtr

from pytest_clingate.stats.bound import Tally

MOST_DRAWN = 500  # with more clusters than this, their effective number of independent items is drawn instead
MOST_CLUSTERS = 10**8
SCORES = np.array([1, 0, -1])


def tallies(
    sizes: np.ndarray,
    clusters: int,
    chances: Sequence[float],
    *,
    icc: float,
    by_cluster: bool,
    trials: int,
    seed: int,
) -> Iterator[tuple[Tally, int]]:
    """Simulated test sets of `clusters` clusters with sizes like `sizes`, each with how many trials gave it.

    An item scores 1, 0 or -1 with the three `chances`. Each cluster draws its own chances from a Dirichlet
    distribution, which makes a plain proportion beta-binomial with intraclass correlation `icc`.
    """
    rng = np.random.default_rng(seed)
    if sizes.max() == 1 or clusters > MOST_DRAWN:
        weights = np.ones(len(sizes)) if by_cluster else sizes
        variance = float(np.mean(weights**2 * (icc + (1 - icc) / sizes)))
        items = round(clusters * weights.mean() ** 2 / variance)
        unseen = float(np.mean(weights**2)) / variance if sizes.max() > 1 else None
        drawn, repeats = np.unique(rng.multinomial(items, chances, trials), axis=0, return_counts=True)
        for counts, times in zip(drawn.astype(float), repeats.tolist(), strict=True):
            yield Tally(SCORES[counts > 0].astype(float), np.ones(3)[counts > 0], counts[counts > 0], unseen), times
        return
    n = _like(sizes, clusters)
    own = np.broadcast_to(chances, (trials, clusters, 3)).copy()
    if icc and np.count_nonzero(chances) > 1:
        possible = np.flatnonzero(chances)
        own[..., possible] = rng.dirichlet(np.array(chances)[possible] * (1 / icc - 1), (trials, clusters))
    for x in rng.multinomial(n, own) @ SCORES:
        yield Tally.of(x / n, np.ones(clusters)) if by_cluster else Tally.of(x, n), 1


def at_most(errors: int, sizes: np.ndarray, rate: float, *, icc: float, seed: int) -> float:
    """The chance of no more than so many errors, when each cluster's count of them is beta-binomial."""
    if not icc or sizes.max() == 1 or rate in (0, 1):
        return float(bdtr(min(errors, sizes.sum()), sizes.sum(), rate))
    rng, trials = np.random.default_rng(seed), max(100, min(2000, 10**6 // len(sizes)))
    shape = rate * (1 / icc - 1), (1 - rate) * (1 / icc - 1)
    return float(np.mean([rng.binomial(sizes, rng.beta(*shape, len(sizes))).sum() <= errors for _ in range(trials)]))


def _like(sizes: np.ndarray, clusters: int) -> np.ndarray:
    """So many sizes, evenly spread over the given ones. For as many as were given, it is those."""
    return np.sort(sizes)[((np.arange(clusters) + 0.5) * len(sizes) / clusters).astype(np.intp)]


def clusters_for(power: Callable[[int], float], wanted: float, start: int) -> int | None:
    """About the least number of clusters with the wanted power, to 3%. None if no test set of any use has it."""
    short, enough = 0, start
    while power(enough) < wanted:
        short, enough = enough, 3 * enough
        if enough > MOST_CLUSTERS:
            return None
    while enough - short > max(1, 0.03 * enough):
        middle = max(short + 1, int(math.sqrt(short * enough)) or enough // 3)
        short, enough = (short, middle) if power(middle) >= wanted else (middle, enough)
    return enough
