"""What a metric's function takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.stats.linear import Linear


class Undefined(ClingateError):
    """The metric has no value on these rows. Undefined is never zero."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keys of a gate that bear on a metric. `threshold` is the one at which net benefit is taken."""

    method: Literal["default", "design-effect", "bootstrap"] = "default"
    average: Literal["pooled", "cluster"] = "pooled"
    prevalence: float | None = None
    target_ppv: float | None = None
    threshold: float | None = None
    span_type: str | None = None
    seed: int = 0


class Sums(NamedTuple):
    """A metric as a function of sums. `columns` has a row for each cluster.

    `value` maps column totals of shape (..., k) to the metric, of shape (...), with NaN or inf where it is undefined.
    So any resampling or swapping of clusters is one matrix product.
    """

    columns: np.ndarray
    value: Callable[[np.ndarray], np.ndarray]


def quotient(totals: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return totals[..., 0] / totals[..., 1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Statistic:
    """A metric on some rows.

    `items` counts what it rests on in each cluster, and `events` the cluster's positives, where there are classes.
    `hits` is a proportion's numerator in each cluster. `sums` and `facts` are computed only when asked for.
    """

    linear: Linear
    items: np.ndarray
    events: np.ndarray | None = None
    hits: np.ndarray | None = None
    sums: Callable[[], Sums] | None = None
    facts: Callable[[], dict[str, Any]] = dict


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of a score between `low` and `high`: each cluster's total `x` over its `n` items.

    `empty` says what is missing when there are no items.
    """

    x: np.ndarray
    n: np.ndarray
    empty: str
    low: float = 0.0
    high: float = 1.0
    events: np.ndarray | None = None

    def averaged(self, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        if settings.average == "pooled":
            return self.x, self.n
        return self.x / np.maximum(self.n, 1), np.minimum(self.n, 1)

    def sums(self, settings: Settings) -> Sums:
        return Sums(np.column_stack(self.averaged(settings)), quotient)

    def statistic(self, settings: Settings) -> Statistic:
        x, n = self.averaged(settings)
        if not (total := n.sum()):
            raise Undefined(self.empty)
        return Statistic(
            linear=Linear(estimate=float(x.sum() / total), x=x, n=n, low=self.low, high=self.high),
            items=self.n,
            events=self.events,
            hits=self.x,
            sums=lambda: self.sums(settings),
        )
