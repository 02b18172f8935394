"""An imagined system whose metric has a stated value, for power before any real score is seen.

Its logit is normal within each class, which makes it calibrated. One knob then moves it to the stated value.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from pytest_clingate.metrics.binary import BinaryOutcomes
from pytest_clingate.metrics.evidence import Evidence
from pytest_clingate.metrics.measuring import gain, measure
from pytest_clingate.metrics.statistic import Settings, Undefined
from pytest_clingate.stats.bound import Side
from pytest_clingate.stats.power import share_passing

TRIALS = 150
MOST_ROWS = 10_000
AGREEMENT = 0.5  # the correlation between the system's and the comparator's scores within a class

SHIFTED = ("ece", "ici", "oe-ratio", "calibration-intercept")


class _Draw(NamedTuple):
    cluster: np.ndarray
    label: np.ndarray
    ours: np.ndarray  # standard normal noise, partly shared within a cluster
    theirs: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class Imagined:
    """`against` is None for no comparator, "model" for an imagined one, or the score of treat-all or treat-none.

    `auroc` sets how well the classes are told apart where the knob does not. With a prevalence, `other_rate` is the
    sensitivity (for PPV) or specificity (for NPV) that stays fixed while the knob moves the other.
    """

    metric: str
    settings: Settings
    cluster: np.ndarray
    label: np.ndarray
    threshold: float
    against: str | float | None
    auroc: float
    other_rate: float
    icc: float

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.cluster)

    @cached_property
    def _rate(self) -> float:
        return float(self.label.mean())

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.sizes)

    @cached_property
    def _by_cluster(self) -> np.ndarray:
        return self.label[np.lexsort((self.label, self.cluster))]

    def on_real_rows(self) -> Evidence:
        """Evidence with the real counts. Its estimate means nothing."""
        noise = np.random.default_rng(self.settings.seed).normal(size=len(self.label))
        return measure(self.metric, BinaryOutcomes(self.cluster, self.label, expit(noise), 0.5), self.settings)

    def power(
        self, true: float, alpha: float, passes: Callable[[Callable[[Side], float]], bool]
    ) -> Callable[[int], float] | None:
        """The chance of passing by number of clusters, or None if no such system has this value on these labels.

        Test sets are simulated at one size. At another, each one's error shrinks as the root of the size.
        """
        if self.label.all() or not self.label.any() or (knob := self._knob_for(true)) is None:
            return None
        drawn = max(min(len(self.sizes), int(self._rows / self.sizes.mean())), 30)
        found = list(self._trials(knob, drawn))
        if not found:
            return None
        errors = np.array([evidence.estimate for evidence in found]) - true
        if not self._is_folded:  # what remains of the mean error is noise in the simulation
            errors -= errors.mean()

        def bound(trial: int, scale: float, side: Side) -> float:
            width = found[trial].bound(side, alpha, scale) - found[trial].estimate
            return true + errors[trial] / math.sqrt(scale) + width

        def power(clusters: int) -> float:
            share = share_passing(errors, lambda trial: passes(partial(bound, trial, clusters / drawn)))
            return share * len(found) / TRIALS

        return power

    @property
    def _is_folded(self) -> bool:
        """Whether it holds an absolute value, so that noise biases it."""
        return self.metric in ("ece", "ici") or self._nearer

    @property
    def _rows(self) -> float:
        """A larger test set is simulated at this size: enough for a rare class or rare errors to look normal."""
        if self._is_folded or self.settings.prevalence is not None:
            return MOST_ROWS
        return min(150 / min(self._rate, 1 - self._rate), 5 * MOST_ROWS)

    def _knob_for(self, true: float) -> float | None:
        rng = np.random.default_rng(self.settings.seed)
        population = self._draw(math.ceil(10 * self._rows / self.sizes.mean()), rng)

        def miss(knob: float) -> float:
            return self._evidence(population, knob).estimate - true

        low, high = 0.0 if self._is_folded else -4.0, 4.0
        at_low, at_high = miss(low), miss(high)
        if at_low * at_high > 0:  # a calibrated system is as near to the target, or to no error, as noise lets one be
            return low if low == 0 and abs(at_low) < 0.01 else None
        for _ in range(11):
            middle = (low + high) / 2
            low, high = (middle, high) if miss(middle) * at_low > 0 else (low, middle)
        return (low + high) / 2

    def _trials(self, knob: float, clusters: int) -> Iterator[Evidence]:
        """The evidence of each simulated test set in which the metric is defined."""
        rng = np.random.default_rng(self.settings.seed)
        for _ in range(TRIALS):
            try:
                yield self._evidence(self._draw(clusters, rng), knob)
            except Undefined:
                continue

    @property
    def _nearer(self) -> bool:
        return self.against == "model" and (self.metric in SHIFTED or self.metric == "calibration-slope")

    def _draw(self, clusters: int, rng: np.random.Generator) -> _Draw:
        """Real clusters' labels, drawn with replacement."""
        chosen = rng.integers(len(self.sizes), size=clusters)
        sizes = self.sizes[chosen]
        cluster = np.repeat(np.arange(clusters), sizes)
        rows = np.arange(len(cluster)) + (self._ends[chosen] - np.cumsum(sizes))[cluster]
        shared, own = rng.normal(size=(2, clusters))[:, cluster], rng.normal(size=(2, len(cluster)))
        first, second = math.sqrt(self.icc) * shared + math.sqrt(1 - self.icc) * own
        return _Draw(cluster, self._by_cluster[rows], first, AGREEMENT * first + math.sqrt(1 - AGREEMENT**2) * second)

    def _evidence(self, draw: _Draw, knob: float) -> Evidence:
        # The bootstrap would take thousands of times as long, and the default bound errs on the safe side of it.
        settings = replace(self.settings, method="default") if self.against is not None else self.settings
        turned = self._system(draw, draw.theirs, knob)
        if self.against is None:
            return measure(self.metric, turned, settings)
        if self.against == "model":
            return gain(self.metric, self._system(draw, draw.ours, 0.0), turned, settings)
        constant = BinaryOutcomes(draw.cluster, draw.label, np.full(len(draw.label), self.against), 0.5)
        return gain(self.metric, turned, constant, settings)

    def _system(self, draw: _Draw, noise: np.ndarray, knob: float) -> BinaryOutcomes:
        sign = np.where(draw.label, 1.0, -1.0)
        if self.settings.prevalence is not None:
            moved = draw.label == (self.metric == "npv")
            return BinaryOutcomes(draw.cluster, draw.label, noise + sign * (ndtri(self.other_rate) + knob * moved), 0)
        apart = math.sqrt(2) * float(ndtri(self.auroc))
        if self.metric not in SHIFTED and self.metric != "calibration-slope":
            apart *= math.exp(min(knob, knob / 2))
        logits = logit(self._rate) + apart * noise + sign * apart**2 / 2
        if self.metric == "calibration-slope":
            logits *= math.exp(knob / 2)
        elif self.metric in SHIFTED:
            logits += knob
        return BinaryOutcomes(draw.cluster, draw.label, expit(logits), self.threshold)
