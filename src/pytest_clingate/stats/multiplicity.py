"""Adjusted p-values, as R's `p.adjust` defines them."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


def adjust(p: ArrayLike, method: Literal["bonferroni", "holm", "hochberg", "BH", "BY"]) -> np.ndarray:
    """Adjusted p-values in the order given.

    >>> adjust([0.01, 0.04, 0.03], method="holm").tolist()
    [0.03, 0.06, 0.06]
    """
    p = np.asarray(p, float)
    if p.ndim != 1 or not np.all((p >= 0) & (p <= 1)):
        raise ValueError("p must be a list of numbers between 0 and 1")
    order = np.argsort(p)
    size, rank = len(p), np.arange(1, len(p) + 1)
    factors = {
        "bonferroni": size,
        "holm": size - rank + 1,
        "hochberg": size - rank + 1,
        "BH": size / rank,
        "BY": size / rank * np.sum(1 / rank),
    }
    if method not in factors:
        raise ValueError(f"method must be one of {', '.join(factors)}")
    scaled = p[order] * factors[method]
    stepped = np.maximum.accumulate(scaled) if method == "holm" else np.minimum.accumulate(scaled[::-1])[::-1]
    adjusted = np.empty(size)
    adjusted[order] = np.minimum(stepped, 1)
    return adjusted
