"""What the data show about one metric: the estimate, its bounds, and what more data would do."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from pytest_clingate.errors import ClingateError
from pytest_clingate.stats.bound import Side

# From a side, alpha and a scale to the bound that data like these would give with `scale` times as many clusters.
Bound = Callable[[Side, float, float], float]

MOST_CLUSTERS = 10**9


class TooFewClusters(ClingateError):
    """An asymptotic bound cannot be trusted yet. `needed` is about how many clusters in all would do."""

    def __init__(self, message: str, needed: int = 0) -> None:
        super().__init__(message)
        self.needed = needed


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """`n` items in `clusters` clusters. `positives` counts those with a positive or, without classes, with an item.

    `exactness` says what stands behind the bound: a proof, this project's simulation, or that and many clusters.
    """

    estimate: float
    n: int
    clusters: int
    positives: int
    errors: int | None
    method: str
    exactness: Literal["exact", "simulated", "asymptotic"]
    range: tuple[float, float]
    bound: Bound = field(repr=False)
    perfect: Bound | None = field(default=None, repr=False)
    facts: Callable[[Side, float], dict[str, Any]] = field(default=lambda side, alpha: {}, repr=False)
    too_few: TooFewClusters | None = None

    def lower(self, alpha: float) -> float:
        return self._trusted("lower", alpha)

    def upper(self, alpha: float) -> float:
        return self._trusted("upper", alpha)

    def best(self, side: Side, alpha: float) -> float | None:
        """The bound on all-right outcomes with these cluster sizes, or None where that has no meaning."""
        return None if self.perfect is None else self._in_range(self.perfect(side, alpha, 1.0))

    def clusters_needed(self, side: Side, threshold: float, alpha: float, *, perfect: bool = False) -> int | None:
        """How many clusters in all, like these or all right, would clear the threshold. None if no number would."""
        bound = self.perfect if perfect else self.bound
        sign = 1 if side == "lower" else -1
        if bound is None or (not perfect and sign * self.estimate <= sign * threshold):
            return None

        def clears(clusters: int) -> bool:
            return sign * bound(side, alpha, clusters / self.clusters) >= sign * threshold

        short, enough = 0, self.clusters
        while not clears(enough):
            short, enough = enough, enough * 4
            if enough > MOST_CLUSTERS:
                return None
        while enough - short > (1 if perfect else max(1, enough // 200)):
            middle = (short + enough) // 2
            short, enough = (short, middle) if clears(middle) else (middle, enough)
        return max(enough, self.too_few.needed if self.too_few else 0)

    def details(self, side: Side, alpha: float) -> dict[str, Any]:
        """Plain data for the result record."""
        return self.facts(side, alpha)

    def _trusted(self, side: Side, alpha: float) -> float:
        if self.too_few:
            raise self.too_few
        return self._in_range(self.bound(side, alpha, 1.0))

    def _in_range(self, value: float) -> float:
        return value if math.isnan(value) else float(min(max(value, self.range[0]), self.range[1]))
