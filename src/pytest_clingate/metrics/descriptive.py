"""The 32 measures that Van Calster et al. review for STRATOS (arXiv:2412.10288). They describe, and decide nothing."""

import numpy as np

from pytest_clingate.metrics.binary import BinaryOutcomes
from pytest_clingate.metrics.measuring import estimate
from pytest_clingate.metrics.statistic import Undefined
from pytest_clingate.stats.curves import Classes

LEAST_SENSITIVITY = 0.8  # where the partial AUROC begins

_OF_RISKS = ("oe-ratio", "calibration-intercept", "calibration-slope", "ece", "log-loss", "brier", "scaled-brier")
_OF_ANY_SCORE = ("auroc", "accuracy", "sensitivity", "specificity", "ppv", "npv")

Measures = dict[str, float]


def measures(outcomes: BinaryOutcomes, classes: Classes, smooth: tuple[np.ndarray, np.ndarray] | None) -> Measures:
    """`smooth` is the calibration curve, and None for scores that are not risks. What is undefined is not finite."""
    found = {name: _estimate(name, outcomes) for name in _OF_ANY_SCORE + (_OF_RISKS if smooth else ())}
    with np.errstate(all="ignore"):
        found |= _ranking(classes) | _classification(*outcomes.confusion().sum(axis=1, dtype=np.float64))
        if smooth:
            found |= _overall(outcomes, found["log-loss"]) | _utility(outcomes)
            gap = np.interp(outcomes.score, *smooth) - outcomes.score
            found |= {"ici": np.abs(gap).mean(), "eci": 100 * np.square(gap).mean()}
    return found


def _estimate(name: str, outcomes: BinaryOutcomes) -> float:
    try:
        return estimate(name, outcomes)
    except Undefined:
        return np.nan


def _ranking(classes: Classes) -> Measures:
    if not (len(classes.positives) and len(classes.negatives)):
        return {"auprc": np.nan, "partial-auroc": np.nan}
    scores, tied = np.unique(classes.positives, return_counts=True)
    true, false = classes.flagged(scores)
    strictly_above = len(classes.negatives) - classes.negatives.searchsorted(scores, "right")
    # Each distinct score of a positive is one straight piece of the ROC curve; `part` of it lies in the region.
    part = np.clip((true - LEAST_SENSITIVITY * len(classes.positives)) / tied, 0, 1)
    specificity = 1 - (false - part / 2 * (false - strictly_above)) / len(classes.negatives)
    return {
        "auprc": tied @ (true / (true + false)) / len(classes.positives),
        "partial-auroc": (part * tied) @ specificity / len(classes.positives),
    }


def _classification(tn: float, fp: float, fn: float, tp: float) -> Measures:
    youden, agreement = tp / (tp + fn) + tn / (tn + fp) - 1, tp * tn - fp * fn
    return {
        "balanced-accuracy": (youden + 1) / 2,
        "youden": youden,
        "odds-ratio": tp * tn / (fp * fn),
        "kappa": 2 * agreement / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "mcc": agreement / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
    }


def _overall(outcomes: BinaryOutcomes, loss: float) -> Measures:
    label, risk = outcomes.label, outcomes.score
    rate = label.mean()
    null_loss = -rate * np.log(rate) - (1 - rate) * np.log(1 - rate)
    cox_snell = 1 - np.exp(2 * (loss - null_loss))
    return {
        "log-likelihood": -loss * len(risk),
        "mcfadden": 1 - loss / null_loss,
        "cox-snell": cox_snell,
        "nagelkerke": cox_snell / (1 - np.exp(-2 * null_loss)),
        "discrimination-slope": risk @ label / label.sum() - risk @ ~label / (~label).sum(),
        "mape": np.abs(label - risk).mean(),
    }


def _utility(outcomes: BinaryOutcomes) -> Measures:
    """A false alarm costs the threshold, and a miss one minus it."""
    if not 0 < (threshold := outcomes.threshold) < 1:
        return {}
    _, fp, fn, _ = outcomes.confusion().sum(axis=1)
    benefit = estimate("net-benefit", outcomes)
    return {
        "net-benefit": benefit,
        "standardized-net-benefit": benefit / outcomes.label.mean(),
        "expected-cost": (threshold * fp + (1 - threshold) * fn) / len(outcomes),
    }
