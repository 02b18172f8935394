"""The chance that a weighted sum of independent Exp(1) variables is negative.

Every function takes `weights` and `counts`, how often each weight occurs, and answers on the normal scale,
`ndtri(chance)`. On that scale the chance is nearly linear in whatever moves the weights, so roots come in few steps.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

CERTAIN = 40.0  # stands for a chance of 1, and its negative for 0
SMALL_KURTOSIS = 1e-3  # of sum(w^4) / sum(w^2)^2: below it, four cumulants are as good as the saddlepoint


def steps_if_exact(weights: np.ndarray, counts: np.ndarray) -> float:
    """About how much work `exact` would do."""
    return float((counts[weights > 0].sum() + 1) * (counts[weights < 0].sum() + 1))


def exact(weights: np.ndarray, counts: np.ndarray) -> float:
    """Race the positive terms against the negative ones, for whole `counts`.

    Exponentials have no memory, so of two running terms with means a and b, the first ends first with chance
    b / (a + b). The recursion only averages probabilities, so equal or close weights do it no harm.
    """
    terms = np.repeat(weights, counts.astype(np.intp))
    positive, negative = terms[terms > 0].tolist(), (-terms[terms < 0]).tolist()
    if not positive:
        return CERTAIN
    chances = [0.0] * len(positive)  # of the positive terms running out first, by how many of them are left
    for b in negative:
        chance = 1.0
        chances = [chance := (b * chance + a * without) / (a + b) for a, without in zip(positive, chances, strict=True)]
    return _normal_scale(chances[-1])


def approximate(weights: np.ndarray, counts: np.ndarray) -> float:
    """A closed form for one negative term, cumulants where no term stands out, and the saddlepoint otherwise."""
    least, most = weights.min(), weights.max()
    if most <= 0 or least >= 0:
        return CERTAIN if most <= 0 else -CERTAIN
    squares = weights * weights
    counted = counts * squares
    variance = float(counted.sum())
    z = -float(counts @ weights) / math.sqrt(variance)
    fourth = float(counted @ squares) / variance**2
    if fourth < SMALL_KURTOSIS:
        return _cornish_fisher(z, 2 * float(counted @ weights) / variance**1.5, 6 * fourth)
    negative = weights < 0
    if np.count_nonzero(negative) == 1 and counts[negative][0] == 1:
        return _normal_scale(math.exp(-float(counts @ np.log1p(np.maximum(weights, 0) / -least))))
    return _lugannani_rice(weights, counts, _saddlepoint(weights, counts, z / math.sqrt(variance), least, most))


def _cornish_fisher(z: float, skewness: float, kurtosis: float) -> float:
    if abs(z) > 10:  # the series diverges out here, where only the sign matters
        return z
    return z - skewness * (z * z - 1) / 6 - kurtosis * (z**3 - 3 * z) / 24 + skewness**2 * (4 * z**3 - 7 * z) / 36


def _saddlepoint(weights: np.ndarray, counts: np.ndarray, s: float, least: float, most: float) -> float:
    """Where the cumulant generating function is least: Newton's method, kept between the function's two poles."""
    left, right = 1 / least, 1 / most
    s = min(max(s, left / 2), right / 2)
    for _ in range(100):
        tilted = weights / (1 - s * weights)
        counted = counts * tilted
        slope, curvature = float(counted.sum()), float(counted @ tilted)
        following = s - slope / curvature
        if slope * slope < 1e-12 * curvature:
            return following
        left, right = (left, s) if slope > 0 else (s, right)
        s = following if left < following < right else (left + right) / 2
    return s


def _lugannani_rice(weights: np.ndarray, counts: np.ndarray, s: float) -> float:
    """The second-order formula of Daniels, International Statistical Review 1987;55:37."""
    w = math.copysign(math.sqrt(max(2 * float(counts @ np.log1p(-s * weights)), 0)), s)
    tilted = weights / (1 - s * weights)
    squares = tilted * tilted
    counted = counts * squares
    variance = float(counted.sum())
    skewness, kurtosis = 2 * float(counted @ tilted) / variance**1.5, 6 * float(counted @ squares) / variance**2
    if not 0.02 < abs(w) < 30:  # the formula cancels at the centre and underflows far out
        return w + skewness / 6
    u = s * math.sqrt(variance)
    correction = 1 / w - 1 / u - (kurtosis / 8 - 5 * skewness**2 / 24) / u + skewness / (2 * u * u) + u**-3 - w**-3
    return _normal_scale(ndtr(w) + correction * math.exp(-w * w / 2) / math.sqrt(2 * math.pi))


def _normal_scale(chance: float) -> float:
    return -CERTAIN if chance <= 0 else CERTAIN if chance >= 1 else float(ndtri(chance))
