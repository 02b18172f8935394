"""Every metric. A new one is a function from outcomes and settings to a `Mean` or a `Statistic`, and a row here."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal

from pytest_clingate.metrics import binary, calibration, coding, spans
from pytest_clingate.metrics.statistic import Mean, Settings, Statistic

ASYMPTOTIC_CLUSTERS = 30  # the fewest on which an asymptotic bound is trusted


@dataclass(frozen=True)
class Metric:
    """`better` is None for a metric with a `target`, and for one that is good in neither direction.

    `least_clusters` marks a bound that is only asymptotic, and is refused with fewer clusters than that, or with fewer
    than `least_of_each_class` that hold a positive and that hold a negative. `paired` replaces the plain difference as
    the gain over a comparator.
    """

    name: str
    function: Callable[[Any, Settings], Mean | Statistic]
    tasks: tuple[str, ...]
    better: Literal["higher", "lower"] | None
    _: KW_ONLY
    range: tuple[float, float] = (0.0, 1.0)
    target: float | None = None
    proportion: bool = False
    needs_risk: bool = False
    least_clusters: int = 0
    least_of_each_class: int = 0
    paired: Callable[[Any, Any, Settings], Statistic] | None = None

    def merit(self, value: Any) -> Any:
        """A value or an array of them, turned so that more is better. With no direction or target, fewer is better."""
        if self.target is not None:
            return -abs(value - self.target)
        return value if self.better == "higher" else -value


BINARY, CODING, SPANS = ("binary",), ("coding",), ("spans",)
ALL = BINARY + CODING + SPANS
ANY, POSITIVE, UP_TO_ONE = (-math.inf, math.inf), (0.0, math.inf), (-math.inf, 1.0)

_proportion = partial(Metric, proportion=True)
_risk = partial(Metric, needs_risk=True)
_asymptotic = partial(_risk, least_clusters=ASYMPTOTIC_CLUSTERS)
_fitted = partial(_asymptotic, least_of_each_class=10)

METRICS = {
    metric.name: metric
    for metric in (
        _proportion("sensitivity", binary.sensitivity, BINARY, "higher"),
        _proportion("specificity", binary.specificity, BINARY, "higher"),
        _proportion("ppv", binary.ppv, BINARY, "higher"),
        _proportion("npv", binary.npv, BINARY, "higher"),
        _proportion("accuracy", binary.accuracy, BINARY, "higher"),
        _proportion("alarm-rate", binary.alarm_rate, BINARY, None),
        Metric("auroc", binary.auroc, BINARY, "higher"),
        _risk("net-benefit", binary.net_benefit, BINARY, "higher", range=UP_TO_ONE, paired=binary.net_benefit_gain),
        _risk("brier", calibration.brier, ALL, "lower"),
        _fitted(
            "scaled-brier", calibration.scaled_brier, ALL, "higher", range=UP_TO_ONE, paired=calibration.brier_skill
        ),
        _asymptotic("log-loss", calibration.log_loss, ALL, "lower", range=POSITIVE),
        _risk("ece", calibration.ece, ALL, "lower"),
        _asymptotic("ici", calibration.ici, ALL, "lower"),
        _asymptotic("oe-ratio", calibration.oe_ratio, ALL, None, range=POSITIVE, target=1),
        _fitted("calibration-intercept", calibration.intercept, ALL, None, range=ANY, target=0),
        _fitted("calibration-slope", calibration.slope, ALL, None, range=ANY, target=1),
        _proportion("top-1", coding.top_1, CODING, "higher"),
        _proportion("top-3", coding.top_3, CODING, "higher"),
        _proportion("auto-code-rate", coding.auto_code_rate, CODING, "higher"),
        _proportion("auto-code-error", coding.auto_code_error, CODING, "lower"),
        _proportion("within-set-accuracy", coding.within_set_accuracy, CODING, "higher"),
        _proportion("precision", spans.precision, SPANS, "higher"),
        _proportion("recall", spans.recall, SPANS, "higher"),
        _proportion("left-readable", spans.left_readable, SPANS, "lower"),
        _proportion("fully-covered", spans.fully_covered, SPANS, "higher"),
        _proportion("text-lost", spans.text_lost, SPANS, "lower"),
    )
}
