"""The chance that a simulated test set passes, and the search for how many clusters a given chance takes."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.special import bdtr

from pytest_clingate.stats.bound import Tally

TRIALS = 400
MOST_DRAWN = 200  # with more clusters than this, their effective number of independent items is drawn instead
MOST_CLUSTERS = 10**8
SCORES = np.array([1, 0, -1])


def proportion_power(
    passes: Callable[[Tally], bool],
    sizes: np.ndarray,
    clusters: int,
    *,
    chances: Sequence[float],
    icc: float,
    by_cluster: bool,
    seed: int,
) -> float:
    """The share that pass of simulated test sets, each of `clusters` clusters with sizes like `sizes`.

    An item scores 1, 0 or -1 with the three `chances`. Each cluster draws its own chances from a Dirichlet
    distribution, which makes a plain proportion beta-binomial with intraclass correlation `icc`.
    """
    rng = np.random.default_rng(seed)
    rare = clusters * sizes.mean() * (1 - max(chances)) < 40  # then their clustering shapes the tail as well
    if sizes.max() == 1 or clusters > MOST_DRAWN * (5 if rare else 1):
        weights = np.ones(len(sizes)) if by_cluster else sizes
        variance = float(np.mean(weights**2 * (icc + (1 - icc) / sizes)))
        unseen = float(np.mean(weights**2)) / variance if sizes.max() > 1 else None
        drawn = rng.multinomial(round(clusters * weights.mean() ** 2 / variance), chances, 5 * TRIALS)

        @cache
        def counts_pass(*counts: int) -> bool:
            held = np.flatnonzero(counts)
            return passes(Tally(SCORES[held].astype(float), np.ones(len(held)), np.array(counts, float)[held], unseen))

        return share_passing(drawn @ SCORES, lambda trial: counts_pass(*drawn[trial].tolist()))
    n = _like(sizes, clusters)
    possible = np.flatnonzero(chances)
    own = np.array(chances)[possible]
    if icc and len(possible) > 1:
        own = rng.dirichlet(own * (1 / icc - 1), (TRIALS, clusters))
    x = rng.multinomial(n, own, (TRIALS, clusters)) @ SCORES[possible]
    if by_cluster:
        x, n = x / n, np.ones(clusters)
    return share_passing(x.sum(axis=1), lambda trial: passes(Tally.of(x[trial], n)))


def share_passing(estimates: np.ndarray, passes: Callable[[int], bool]) -> float:
    """The share of trials that pass, from judging few of them.

    A verdict nearly follows from the estimate. So trials are put in its order, and a short run of them whose two ends
    have the same verdict is taken to have it throughout.
    """
    order = np.argsort(estimates, kind="stable").tolist()
    verdict = cache(lambda place: passes(order[place]))

    def count(first: int, last: int) -> int:
        if last - first == 1 or (last - first <= len(order) / 8 and verdict(first) == verdict(last)):
            return (last - first) * verdict(first)
        return count(first, (first + last) // 2) + count((first + last) // 2, last)

    return (count(0, len(order) - 1) + verdict(len(order) - 1)) / len(order) if len(order) > 1 else 0.0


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
