"""Metrics of a score and a threshold against a yes-or-no label."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.metrics.outcomes import Outcomes, Risks
from pytest_clingate.metrics.statistic import Mean, Settings, Statistic, Undefined
from pytest_clingate.stats import auroc as ranks
from pytest_clingate.stats.linear import difference

NO_ROWS = "there are 0 rows"
NO_POSITIVES = "0 rows have a positive label"
NO_NEGATIVES = "0 rows have a negative label"


class _Ranking:
    """The whole data's rows by class and score. It is sorted once, when first needed, and serves every subgroup."""

    def __init__(self, cluster: np.ndarray, label: np.ndarray, score: np.ndarray) -> None:
        self.cluster, self.label, self.score = cluster, label, score

    @cached_property
    def classes(self) -> list[tuple[np.ndarray, ranks.Ranked]]:
        members = np.flatnonzero(self.label), np.flatnonzero(~self.label)
        orders = [rows[np.argsort(self.score[rows])] for rows in members]
        return [(order, ranks.Ranked(self.score[order], self.cluster[order])) for order in orders]


class BinaryOutcomes(Outcomes):
    task = "binary"
    per_row = ("label", "score")

    def __init__(self, cluster: np.ndarray, label: np.ndarray, score: np.ndarray, threshold: float) -> None:
        self.label, self.score, self.threshold = np.asarray(label, bool), np.asarray(score, float), threshold
        if self.label.shape != self.score.shape:
            raise ValueError("every row needs one label and one score")
        if not (finite := np.isfinite(self.score)).all():
            raise ClingateError(f"{np.count_nonzero(~finite)} scores are not finite numbers.")
        super().__init__(cluster, self.score >= threshold)
        self._ranking = _Ranking(self.cluster, self.label, self.score)
        self._confusion: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> Self:
        part = super().take(rows)
        part._confusion = None
        return part

    def risks(self, span_type: str | None = None) -> Risks:
        return Risks(self.cluster, self.label, self.score)

    def confusion(self, threshold: float | None = None) -> np.ndarray:
        """Each cluster's true negatives, false positives, false negatives and true positives, as four rows."""
        if threshold is not None:
            return self._count(self.score >= threshold)
        if self._confusion is None:
            self._confusion = self._count(self.acted)
        return self._confusion

    def _count(self, flagged: np.ndarray) -> np.ndarray:
        cell = np.multiply(2 * self.label.view(np.uint8) + flagged, self.clusters, dtype=np.intp)
        cell += self.cluster
        return np.bincount(cell, minlength=4 * self.clusters).astype(np.int32).reshape(4, self.clusters)

    def ranked(self) -> list[ranks.Ranked]:
        """The positives, then the negatives, each by rising score."""
        if self.rows is None:
            return [ranked for _, ranked in self._ranking.classes]
        taken = np.zeros(len(self._ranking.label), bool)
        if 30 * len(self) > len(taken):
            taken[self.rows] = True
        if np.count_nonzero(taken) != len(self) or not len(self):  # few rows, or some taken twice: sort them afresh
            return [ranked for _, ranked in _Ranking(self.cluster, self.label, self.score).classes]
        number = np.empty(self.present[-1] + 1, np.int32)  # half the size, so that more of it stays in the cache
        number[self.present] = np.arange(self.clusters)
        kept = ((np.flatnonzero(taken[order]), whole) for order, whole in self._ranking.classes)
        return [ranks.Ranked(whole.score[at], number[whole.cluster[at]]) for at, whole in kept]


def sensitivity(outcomes: BinaryOutcomes, settings: Settings) -> Mean:
    _, _, fn, tp = outcomes.confusion()
    return Mean(tp, tp + fn, NO_POSITIVES)


def specificity(outcomes: BinaryOutcomes, settings: Settings) -> Mean:
    tn, fp, fn, tp = outcomes.confusion()
    return Mean(tn, tn + fp, NO_NEGATIVES, events=fn + tp)


def ppv(outcomes: BinaryOutcomes, settings: Settings) -> Mean:
    _, fp, fn, tp = outcomes.confusion()
    return Mean(tp, tp + fp, "0 rows are flagged", events=fn + tp)


def npv(outcomes: BinaryOutcomes, settings: Settings) -> Mean:
    tn, _, fn, tp = outcomes.confusion()
    return Mean(tn, tn + fn, "0 rows are left unflagged", events=fn + tp)


def accuracy(outcomes: BinaryOutcomes, settings: Settings) -> Mean:
    tn, fp, fn, tp = outcomes.confusion()
    return Mean(tn + tp, tn + fp + fn + tp, NO_ROWS, events=fn + tp)


def alarm_rate(outcomes: BinaryOutcomes, settings: Settings) -> Mean:
    tn, fp, fn, tp = outcomes.confusion()
    return Mean(fp + tp, tn + fp + fn + tp, NO_ROWS, events=fn + tp)


def auroc(outcomes: BinaryOutcomes, settings: Settings) -> Statistic:
    tn, fp, fn, tp = outcomes.confusion()
    events, others = fn + tp, tn + fp
    if not events.any() or not others.any():
        raise Undefined(NO_NEGATIVES if events.any() else NO_POSITIVES)
    items = events + others
    positives, negatives = outcomes.ranked()
    weights = 1 / items if settings.average == "cluster" else None
    return Statistic(linear=ranks.auroc(positives, negatives, outcomes.clusters, weights), items=items, events=events)


def net_benefit(outcomes: BinaryOutcomes, settings: Settings) -> Mean:
    """True positives per row, less false positives at the odds of the threshold (Vickers and Elkin, 2006)."""
    return _net_benefit(outcomes, settings, _odds(outcomes, settings))


def net_benefit_gain(outcomes: BinaryOutcomes, other: BinaryOutcomes, settings: Settings) -> Statistic:
    """Both are weighed at the same odds. A row has one label, so it cannot cost both a miss and a false alarm."""
    odds = _odds(outcomes, settings)
    ours, theirs = (_net_benefit(each, settings, odds) for each in (outcomes, other))
    first, second = ours.statistic(settings), theirs.statistic(settings)
    low, high = -max(1.0, odds), max(1.0, odds)
    if not other.score.any():  # treat none
        low, high = -odds, 1.0
    elif (other.score == 1).all():  # treat all
        low, high = -1.0, odds
    linear = replace(difference(first.linear, second.linear), low=low, high=high)
    return Statistic(linear=linear, items=first.items, events=first.events)


def _odds(outcomes: BinaryOutcomes, settings: Settings) -> float:
    threshold = outcomes.threshold if settings.threshold is None else settings.threshold
    if not 0 < threshold < 1:
        raise ClingateError(f"Net benefit needs a threshold that is a risk between 0 and 1, and {threshold:g} is not.")
    return threshold / (1 - threshold)


def _net_benefit(outcomes: BinaryOutcomes, settings: Settings, odds: float) -> Mean:
    tn, fp, fn, tp = outcomes.confusion(settings.threshold)
    return Mean(tp - odds * fp, tn + fp + fn + tp, NO_ROWS, low=-odds, events=fn + tp)
