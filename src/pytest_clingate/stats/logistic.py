"""Logistic recalibration: the intercept with the slope held at 1, and the slope."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit


class Coefficient(NamedTuple):
    """An item's influence on `estimate` is its `leverage` times its label minus its `fitted` risk.

    `curvature` is the rate at which the information about the coefficient falls as the coefficient grows.
    """

    estimate: float
    fitted: np.ndarray
    leverage: np.ndarray
    curvature: float


def intercept(label: np.ndarray, logit: np.ndarray, weights: np.ndarray) -> Coefficient:
    """Needs both classes."""
    return _last_coefficient(label, np.ones((1, len(logit))), logit, weights)


def slope(label: np.ndarray, logit: np.ndarray, weights: np.ndarray) -> Coefficient:
    """Needs classes whose scores overlap."""
    return _last_coefficient(label, np.stack([np.ones(len(logit)), logit - logit.mean()]), 0.0, weights)


def _last_coefficient(
    label: np.ndarray, design: np.ndarray, offset: np.ndarray | float, weights: np.ndarray
) -> Coefficient:
    """Newton's method. A step is shortened until it does not overshoot, which scores near 0 or 1 would make it do."""
    weighted = design * (weights / weights.sum())
    coefficients = np.zeros(len(design))
    fitted = expit(coefficients @ design + offset)
    gradient = weighted @ (label - fitted)
    for _ in range(200):
        inverse = np.linalg.inv((weighted * (fitted * (1 - fitted) + 1e-300)) @ design.T)
        step = inverse @ gradient
        if np.abs(step).max() < 1e-9 * (1 + np.abs(coefficients).max()):
            break
        step /= max(1.0, np.abs(step).max() / (5 + np.abs(coefficients).max()))
        rise = gradient @ step
        for _ in range(50):
            fitted = expit((coefficients + step) @ design + offset)
            gradient = weighted @ (label - fitted)
            if gradient @ step > -rise / 2:
                break
            step, rise = step / 2, rise / 2
        coefficients += step
    leverage = inverse[-1] @ design
    skew = weighted[0] @ (fitted * (1 - fitted) * (2 * fitted - 1) * leverage * leverage * leverage)
    return Coefficient(float(coefficients[-1]), fitted, leverage, float(skew / inverse[-1, -1] ** 2))
