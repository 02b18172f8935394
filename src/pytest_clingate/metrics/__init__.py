"""Predictions to outcomes, and outcomes to evidence about a metric."""

from pytest_clingate.metrics.binary import BinaryOutcomes as binary_outcomes
from pytest_clingate.metrics.coding import CodingOutcomes as coding_outcomes
from pytest_clingate.metrics.evidence import Evidence, TooFewClusters
from pytest_clingate.metrics.measuring import cluster_sums, estimate, gain, measure
from pytest_clingate.metrics.outcomes import Outcomes, Risks
from pytest_clingate.metrics.spans import SpanOutcomes as span_outcomes
from pytest_clingate.metrics.statistic import Settings, Sums, Undefined
from pytest_clingate.metrics.table import METRICS, Metric

__all__ = [
    "METRICS",
    "Evidence",
    "Metric",
    "Outcomes",
    "Risks",
    "Settings",
    "Sums",
    "TooFewClusters",
    "Undefined",
    "binary_outcomes",
    "cluster_sums",
    "coding_outcomes",
    "estimate",
    "gain",
    "measure",
    "span_outcomes",
]
