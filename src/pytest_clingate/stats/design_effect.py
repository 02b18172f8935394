"""The published recipe: Clopper-Pearson at the effective sample size.

It is offered by name and shown beside every proportion. It is not the default, because fixing an error can lower it
and because it passes false claims too often when errors come in rare clusters.
"""

import math
from dataclasses import dataclass

from scipy.special import betaincinv

from pytest_clingate.stats.bound import Side, Tally


@dataclass(frozen=True, kw_only=True)
class DesignEffect:
    rate: float
    rho: float
    deff: float
    n_eff: float

    def bound(self, side: Side, alpha: float) -> float:
        rate = self.rate if side == "lower" else 1 - self.rate
        x_eff = math.floor(rate * self.n_eff * (1 + 1e-12))  # 60/66 * 66 must not round down to 59
        lower = float(betaincinv(x_eff, self.n_eff - x_eff + 1, alpha)) if x_eff else 0.0
        return lower if side == "lower" else 1 - lower


def design_effect(tally: Tally) -> DesignEffect:
    """Kish's design effect, with the one-way ANOVA intraclass correlation clipped to [0, 1]."""
    x, n, counts = tally.x, tally.n, tally.counts
    clusters, items, hits = float(counts.sum()), float(counts @ n), float(counts @ x)
    rate = hits / items
    if hits in (0, items) or clusters <= 1:
        rho = 1.0
    elif items == clusters:
        rho = 0.0
    else:
        between = float(counts @ ((x - rate * n) ** 2 / n)) / (clusters - 1)
        within = float(counts @ (x * (n - x) / n)) / (items - clusters)
        size = (items - float(counts @ n**2) / items) / (clusters - 1)
        rho = min(max((between - within) / (between + (size - 1) * within), 0.0), 1.0)
    deff = 1 + (items / clusters - 1) * rho
    return DesignEffect(rate=rate, rho=rho, deff=deff, n_eff=items / deff)
