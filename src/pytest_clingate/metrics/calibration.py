"""Metrics of stated probabilities against what happened, for every task."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from pytest_clingate.errors import ClingateError
from pytest_clingate.metrics.outcomes import Outcomes
from pytest_clingate.metrics.statistic import Mean, Settings, Statistic, Sums, Undefined, quotient
from pytest_clingate.stats import logistic
from pytest_clingate.stats.linear import Linear, combine, folding_bias, from_influence
from pytest_clingate.stats.lowess import smoother

EDGES = np.arange(1, 10) / 10  # dividing gives the floats that 0.3, 0.6 and 0.7 are read as; linspace does not
BINS = len(EDGES) + 1
EPSILON = float(np.finfo(float).eps)  # logarithms take a score of 0 or 1 as this far from it, as scikit-learn does

WORDS = {
    "binary": ("rows", "have a positive label", "have a negative label"),
    "coding": ("rows", "have the right code first", "have a wrong code first"),
    "spans": ("predicted spans", "overlap a gold span", "miss every gold span"),
}


class _Sample:
    """Labels `y` and probabilities `p`, checked, with the weights that the kind of average gives them."""

    def __init__(self, outcomes: Outcomes, settings: Settings) -> None:
        self.cluster, self.y, self.p = outcomes.risks(settings.span_type)
        self.clusters, self.pooled, self.words = outcomes.clusters, settings.average == "pooled", WORDS[outcomes.task]
        self.empty = f"there are 0 {self.words[0]}"
        if len(self.p) and not 0 <= self.p.min() <= self.p.max() <= 1:
            raise ClingateError("Calibration needs probabilities, and some scores lie outside 0 to 1.")
        self.items = np.bincount(self.cluster, minlength=self.clusters)
        self.events = np.bincount(self.cluster[self.y], minlength=self.clusters)

    @cached_property
    def weights(self) -> np.ndarray:
        """They add up to 1."""
        if not len(self.p):
            raise Undefined(self.empty)
        weights = np.ones(len(self.p)) if self.pooled else 1 / self.items[self.cluster]
        return weights / weights.sum()

    def need_both_classes(self) -> None:
        if not self.y.any() or self.y.all():
            raise Undefined(f"0 {self.words[0]} {self.words[2 if self.y.any() else 1]}")

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values)

    def sums(self, value: Callable[[np.ndarray], np.ndarray], *columns: np.ndarray | float) -> Sums:
        weights = 1.0 if self.pooled else 1 / self.items[self.cluster]
        weighted = (np.broadcast_to(weights * column, self.p.shape) for column in columns)
        return Sums(np.column_stack([np.bincount(self.cluster, each, self.clusters) for each in weighted]), value)

    def smooth(
        self, estimate: float, influence: Callable[[np.ndarray], np.ndarray], sums: Callable[[], Sums] | None = None
    ) -> Statistic:
        """The statistic whose items have this influence, given as a function of their labels."""
        linear = from_influence(
            estimate, self.cluster, self.weights, influence(self.y), influence(~self.y), self.clusters
        )
        return Statistic(linear=linear, items=self.items, events=self.events, sums=sums)


def brier(outcomes: Outcomes, settings: Settings) -> Mean:
    sample = _Sample(outcomes, settings)
    errors = sample.p - sample.y
    errors *= errors
    return Mean(np.bincount(sample.cluster, errors, sample.clusters), sample.items, sample.empty, events=sample.events)


def scaled_brier(outcomes: Outcomes, settings: Settings) -> Statistic:
    """One minus the Brier score over that of always stating the base rate."""
    sample = _Sample(outcomes, settings)
    sample.need_both_classes()
    errors = (sample.y - sample.p) ** 2
    rate = sample.mean(sample.y)
    reference = rate * (1 - rate)
    ratio = sample.mean(errors) / reference

    def value(totals: np.ndarray) -> np.ndarray:
        error, events, items = np.moveaxis(totals, -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return 1 - error * items / (events * (items - events))

    return sample.smooth(
        1 - ratio,
        lambda y: (ratio * (y - rate) ** 2 - (y - sample.p) ** 2) / reference,
        lambda: sample.sums(value, errors, sample.y, 1.0),
    )


def brier_skill(outcomes: Outcomes, other: Outcomes, settings: Settings) -> Statistic:
    """One minus the Brier score over the comparator's."""
    ours, theirs = (brier(each, settings) for each in (outcomes, other))
    first, second = ours.statistic(settings), theirs.statistic(settings)
    if not (reference := second.linear.estimate):
        raise Undefined("the comparator's Brier score is 0")
    ratio = first.linear.estimate / reference
    return Statistic(
        linear=combine(1 - ratio, [(-1 / reference, first.linear), (ratio / reference, second.linear)]),
        items=first.items,
        events=first.events,
        sums=lambda: Sums(
            np.hstack([ours.sums(settings).columns, theirs.sums(settings).columns]),
            lambda totals: 1 - quotient(totals[..., :2]) / quotient(totals[..., 2:]),
        ),
    )


def log_loss(outcomes: Outcomes, settings: Settings) -> Statistic:
    sample = _Sample(outcomes, settings)

    def loss(y: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(np.where(y, sample.p, 1 - sample.p), EPSILON))

    estimate = sample.mean(loss(sample.y))
    return sample.smooth(estimate, lambda y: loss(y) - estimate, lambda: sample.sums(quotient, loss(sample.y), 1.0))


def oe_ratio(outcomes: Outcomes, settings: Settings) -> Statistic:
    """Observed events over expected ones."""
    sample = _Sample(outcomes, settings)
    if not (expected := sample.mean(sample.p)):
        raise Undefined("0 events are expected, because every score is 0")
    estimate = sample.mean(sample.y) / expected
    return sample.smooth(
        estimate, lambda y: (y - estimate * sample.p) / expected, lambda: sample.sums(quotient, sample.y, sample.p)
    )


def intercept(outcomes: Outcomes, settings: Settings) -> Statistic:
    """Calibration in the large: the slope is held at 1."""
    sample = _Sample(outcomes, settings)
    sample.need_both_classes()
    return _coefficient(sample, logistic.intercept(sample.y, _logit(sample.p), sample.weights))


def slope(outcomes: Outcomes, settings: Settings) -> Statistic:
    sample = _Sample(outcomes, settings)
    sample.need_both_classes()
    logits = _logit(sample.p)
    positives, negatives = logits[sample.y], logits[~sample.y]
    if positives.min() >= negatives.max() or negatives.min() >= positives.max():
        raise Undefined("0 scores of one class lie among those of the other, so no slope can be fitted")
    return _coefficient(sample, logistic.slope(sample.y, logits, sample.weights))


def _coefficient(sample: _Sample, fit: logistic.Coefficient) -> Statistic:
    statistic = sample.smooth(fit.estimate, lambda y: fit.leverage * (y - fit.fitted))
    return replace(statistic, linear=replace(statistic.linear, curvature=fit.curvature))


def _logit(p: np.ndarray) -> np.ndarray:
    return logit(np.clip(p, EPSILON, 1 - EPSILON))


def ece(outcomes: Outcomes, settings: Settings) -> Statistic:
    """Ten equal-width bins (a, b], with 0 in the first.

    With each bin's sign fixed it is a mean of scores between -1 and 1. Choosing the signs from the data can only raise
    it, so the upper bound needs no correction, and must not have one.
    """
    sample = _Sample(outcomes, settings)
    bins = np.searchsorted(EDGES, sample.p)
    residuals = sample.y - sample.p
    weighted = sample.weights * residuals
    gaps = np.bincount(bins, weighted, BINS)
    n = np.bincount(sample.cluster, sample.weights, sample.clusters)

    def pulls() -> Iterator[tuple[float, np.ndarray]]:
        for index in np.flatnonzero(gaps):
            inside = np.flatnonzero(bins == index)
            yield gaps[index], np.bincount(sample.cluster[inside], weighted[inside], len(n)) - gaps[index] * n

    def value(totals: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.abs(totals[..., :BINS]).sum(axis=-1) / totals[..., BINS]

    x = np.bincount(sample.cluster, np.where(gaps < 0, -1, 1)[bins] * weighted, len(n))
    return Statistic(
        linear=Linear(estimate=float(np.abs(gaps).sum()), x=x, n=n, low=-1, high=1, overstates=folding_bias(pulls())),
        items=sample.items,
        events=sample.events,
        sums=lambda: sample.sums(value, *(residuals * (bins == index) for index in range(BINS)), 1.0),
        facts=lambda: {"noise_floor": _noise_floor(sample, bins, settings.seed)},
    )


def _noise_floor(sample: _Sample, bins: np.ndarray, seed: int) -> float:
    """The mean ECE that these scores would show if they were perfectly calibrated and the labels independent."""
    if len(bins) > 5000:  # by now each bin that matters has a normal sum
        variances = np.bincount(bins, sample.weights**2 * sample.p * (1 - sample.p))
        return math.sqrt(2 / math.pi) * float(np.sqrt(variances).sum())
    order = np.lexsort((sample.weights, sample.p))  # so that the order of the rows does not move the result
    p, members = sample.p[order], np.eye(BINS)[bins[order]] * sample.weights[order, None]
    residuals = (np.random.default_rng(seed).random((400, len(p))) < p) - p
    return float(np.abs(residuals @ members).sum(axis=1).mean())


def ici(outcomes: Outcomes, settings: Settings) -> Statistic:
    """The mean distance from a score to the lowess calibration curve (Austin and Steyerberg, 2019)."""
    sample = _Sample(outcomes, settings)
    weights = sample.weights
    lowess = smoother(sample.p, weights)
    curve = lowess.fit(weights * sample.y)
    fitted = np.interp(sample.p, lowess.anchors, curve)
    distance = np.abs(fitted - sample.p)
    estimate = sample.mean(distance)
    leverage = lowess.transposed(weights * np.where(fitted < sample.p, -1, 1))
    statistic = sample.smooth(estimate, lambda y: leverage * (y - fitted) + distance - estimate)

    # Ten points of the curve, one in each tenth of the scores, stand for all of it.
    deciles = np.searchsorted(lowess.anchors, np.quantile(sample.p, np.arange(0.05, 1, 0.1), method="lower"))
    residuals = weights * (sample.y - fitted)
    parts = (
        (curve[at] - lowess.anchors[at], np.bincount(sample.cluster, lowess.kernel[at][lowess.point] * residuals))
        for at in deciles
    )
    return replace(statistic, linear=replace(statistic.linear, overstates=folding_bias(parts) / len(deciles)))
