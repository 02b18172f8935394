"""Curves of a score against a label, as counts in which no row stands alone."""

import math

import numpy as np

from pytest_clingate.stats.lowess import smoother

FEWEST_ROWS = 5  # between two thresholds there are no rows, or at least this many
_FEWEST_IN_GROUP = 20


def round_steps(low: float, high: float, most: int) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten that cover the range in at most about `most` steps.

    >>> round_steps(0.13, 0.58, 5)
    [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    """
    rough = ((high - low) or abs(high) or 1) / most
    power = math.floor(math.log10(rough))
    step = next(each * 10.0**power for each in (1, 2, 5, 10) if each * 10.0**power >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(place * step, 1 - power) for place in range(first, max(last, first + 1) + 1)]


class Classes:
    """The scores of the positives and of the negatives, each in rising order."""

    def __init__(self, label: np.ndarray, score: np.ndarray) -> None:
        self.positives, self.negatives = np.sort(score[label]), np.sort(score[~label])

    def flagged(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true and the false positives at each threshold."""
        true, false = (len(each) - each.searchsorted(thresholds) for each in (self.positives, self.negatives))
        return true, false

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        classes = (each for each in (self.positives, self.negatives) if len(each))
        return np.concatenate([each[(shares * (len(each) - 1)).astype(np.intp)] for each in classes])

    def table(self, thresholds: list[float]) -> list[list[float]]:
        """[threshold, true positives, false positives], without thresholds that would set a few rows apart."""
        kept: list[list[float]] = []
        last = len(self.positives) + len(self.negatives)
        for threshold, true, false in zip(thresholds, *self.flagged(np.array(thresholds)), strict=True):
            if not any(0 < rows < FEWEST_ROWS for rows in (last - true - false, true + false)):
                kept.append([threshold, int(true), int(false)])
                last = true + false
        return kept

    def operating_curve(self, low: float, high: float) -> list[list[float]]:
        """Even steps, and more where each class is dense. Two digits keep a threshold from being someone's score."""
        dense = {float(f"{each:.2g}") for each in self.quantiles(np.linspace(0.02, 0.98, 25))}
        return self.table(sorted({*round_steps(low, high, 100), *(each for each in dense if low <= each <= high)}))


def calibration_groups(label: np.ndarray, risk: np.ndarray) -> list[list[float]]:
    """[mean risk, events, rows] for groups cut at the deciles and, as risks often pile up at an end, at the tenths."""
    tenths = np.arange(1, 10) / 10
    piece = np.union1d(np.quantile(risk, tenths, method="lower"), tenths).searchsorted(risk)
    groups: list[np.ndarray] = []
    for sums in np.column_stack([np.bincount(piece, risk), np.bincount(piece, label), np.bincount(piece)]):
        if groups and (groups[-1][2] < _FEWEST_IN_GROUP or not sums[2]):
            groups[-1] += sums
        else:
            groups.append(sums)
    return [
        [float(f"{total / rows:.4g}"), int(events), int(rows)] for total, events, rows in groups if rows >= FEWEST_ROWS
    ]


def smoothed(label: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Risks, and the observed rate at each by lowess: the curve that ICI is measured against."""
    weights = np.full(len(risk), 1 / len(risk))
    lowess = smoother(risk, weights)
    return lowess.anchors, lowess.fit(weights * label)
