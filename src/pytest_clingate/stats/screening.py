"""Bayes' rule for a test used where the condition has a stated prevalence."""

from typing import Any

import numpy as np


def predictive_value(hit_rate: Any, rejection_rate: Any, prevalence: float) -> Any:
    """PPV from sensitivity and specificity. For NPV, swap those two and give one minus the prevalence.

    Takes numbers or arrays, and gives NaN for a test that never fires.
    """
    true = np.multiply(hit_rate, prevalence)
    with np.errstate(invalid="ignore"):
        return true / (true + (1 - rejection_rate) * (1 - prevalence))


def specificity_needed(sensitivity: float, prevalence: float, target_ppv: float) -> float:
    """The least specificity at which PPV reaches the target."""
    return max(0.0, 1 - sensitivity * prevalence * (1 - target_ppv) / (target_ppv * (1 - prevalence)))
