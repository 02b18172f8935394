"""The chance that a weighted sum of independent Exp(1) variables is negative.

`counts` says how often each of the `weights` occurs. Answers are on the normal scale, `ndtri(chance)`, where the chance
is nearly linear in whatever moves the weights, so roots come in few steps.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

CERTAIN = 40.0  # stands for a chance of 1, and its negative for 0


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
    """A closed form for one negative term, and the saddlepoint otherwise."""
    least, most = weights.min(), weights.max()
    if most <= 0 or least >= 0:
        return CERTAIN if most <= 0 else -CERTAIN
    negative = weights < 0
    if np.count_nonzero(negative) == 1 and counts[negative][0] == 1:
        return _normal_scale(math.exp(-dot(counts, np.log1p(np.maximum(weights, 0) / -least))))
    counted = counts * weights
    start = -float(counted.sum()) / dot(counted, weights)
    return _lugannani_rice(weights, counts, _saddlepoint(weights, counts, start, least, most))


def from_power_sums(first: float, second: float, third: float, fourth: float) -> float:
    """The Cornish-Fisher form, from the sums of the weights' powers. It holds where no term stands out."""
    z, skewness, kurtosis = -first / math.sqrt(second), 2 * third / second**1.5, 6 * fourth / second**2
    return z - skewness * (z * z - 1) / 6 - kurtosis * (z**3 - 3 * z) / 24 + skewness**2 * (4 * z**3 - 7 * z) / 36


def dot(first: np.ndarray, second: np.ndarray) -> float:
    """`@` would wake BLAS's threads, which on a busy machine takes far longer than the sum."""
    return float(np.einsum("i,i", first, second))


def _saddlepoint(weights: np.ndarray, counts: np.ndarray, s: float, least: float, most: float) -> float:
    """Where the cumulant generating function is least: Newton's method, kept between the function's two poles."""
    left, right = 1 / least, 1 / most
    s = min(max(s, left / 2), right / 2)
    for _ in range(100):
        tilted = weights / (1 - s * weights)
        counted = counts * tilted
        slope, curvature = float(counted.sum()), dot(counted, tilted)
        following = s - slope / curvature
        if slope * slope < 1e-12 * curvature:
            return following
        left, right = (left, s) if slope > 0 else (s, right)
        s = following if left < following < right else (left + right) / 2
    return s


def _lugannani_rice(weights: np.ndarray, counts: np.ndarray, s: float) -> float:
    """The second-order formula of Daniels, International Statistical Review 1987;55:37."""
    w = math.copysign(math.sqrt(max(2 * dot(counts, np.log1p(-s * weights)), 0)), s)
    tilted = weights / (1 - s * weights)
    squares = tilted * tilted
    counted = counts * squares
    variance = float(counted.sum())
    skewness, kurtosis = 2 * dot(counted, tilted) / variance**1.5, 6 * dot(counted, squares) / variance**2
    if not 0.02 < abs(w) < 30:  # the formula cancels at the centre and underflows far out
        return w + skewness / 6
    u = s * math.sqrt(variance)
    correction = 1 / w - 1 / u - (kurtosis / 8 - 5 * skewness**2 / 24) / u + skewness / (2 * u * u) + u**-3 - w**-3
    return _normal_scale(ndtr(w) + correction * math.exp(-w * w / 2) / math.sqrt(2 * math.pi))


def _normal_scale(chance: float) -> float:
    return -CERTAIN if chance <= 0 else CERTAIN if chance >= 1 else float(ndtri(chance))
