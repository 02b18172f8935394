"""PPV and NPV where the condition has a stated prevalence, not that of the test set."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.metrics import binary
from pytest_clingate.metrics.evidence import Bound
from pytest_clingate.metrics.outcomes import Outcomes
from pytest_clingate.metrics.statistic import Mean, Settings, Statistic, Sums, Undefined, quotient
from pytest_clingate.stats.bound import Side
from pytest_clingate.stats.linear import combine
from pytest_clingate.stats.screening import predictive_value


@dataclass(frozen=True, eq=False)
class AtPrevalence:
    """For PPV, `hits` is sensitivity, `rejections` specificity and `share` the prevalence. NPV mirrors all three."""

    hits: Mean
    rejections: Mean
    share: float
    events: np.ndarray
    empty: str

    @classmethod
    def of(cls, name: str, outcomes: Outcomes, settings: Settings) -> "AtPrevalence":
        if name not in ("ppv", "npv") or not isinstance(outcomes, binary.BinaryOutcomes):
            raise ClingateError(f"A prevalence applies to ppv and npv, not to {name}.")
        if settings.prevalence is None or not 0 < settings.prevalence < 1:
            raise ClingateError("A prevalence must lie between 0 and 1.")
        positives, negatives = binary.sensitivity(outcomes, settings), binary.specificity(outcomes, settings)
        if name == "ppv":
            return cls(positives, negatives, settings.prevalence, positives.n, binary.ppv(outcomes, settings).empty)
        return cls(negatives, positives, 1 - settings.prevalence, positives.n, binary.npv(outcomes, settings).empty)

    def sums(self, settings: Settings) -> Sums:
        return Sums(
            np.hstack([self.hits.sums(settings).columns, self.rejections.sums(settings).columns]),
            lambda totals: predictive_value(quotient(totals[..., :2]), quotient(totals[..., 2:]), self.share),
        )

    def statistic(self, settings: Settings) -> Statistic:
        hits, rejections = self.hits.statistic(settings).linear, self.rejections.statistic(settings).linear
        true, false = hits.estimate * self.share, (1 - rejections.estimate) * (1 - self.share)
        if not true + false:
            raise Undefined(self.empty)
        square = (true + false) ** 2
        slopes = [(self.share * false / square, hits), ((1 - self.share) * true / square, rejections)]
        return Statistic(
            linear=combine(true / (true + false), slopes),
            items=self.hits.n + self.rejections.n,
            events=self.events,
            sums=lambda: self.sums(settings),
        )

    def bayes(self, hits: Bound, rejections: Bound) -> Bound:
        """Bayes' rule on the two rates' bounds, each at half of alpha."""

        def bound(side: Side, alpha: float, scale: float) -> float:
            value = predictive_value(hits(side, alpha / 2, scale), rejections(side, alpha / 2, scale), self.share)
            return float(side == "upper") if math.isnan(value) else float(value)

        return bound
