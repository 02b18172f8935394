"""Tier 3: calibrated probabilities for a note as a whole."""

from collections.abc import Mapping, Sequence

import numpy as np

from pytest_clingate.tiers.deid.proposer import Tags
from pytest_clingate.tiers.deid.spans import DIRECT
from pytest_clingate.tiers.deid.tokens import PADDING, Tokens


def logit(probability: np.ndarray) -> np.ndarray:
    clipped = np.clip(probability.astype(float), 1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))


def calibrated(score: np.ndarray, line: Sequence[float]) -> np.ndarray:
    """Platt scaling: a straight line in log odds."""
    slope, intercept = line
    return 1 / (1 + np.exp(-(slope * logit(score) + intercept)))


def scores(tokens: Tokens, tags: Tags) -> dict[str, np.ndarray]:
    """Per note: its likeliest direct identifier, and its second likeliest kind of indirect attribute."""
    firsts = np.searchsorted(tokens.start, tokens.note_starts) - PADDING // 2  # an empty note still has its padding
    attributes = np.maximum.reduceat(tags.kinds[:, len(DIRECT) :], firsts)
    return {"direct": np.maximum.reduceat(tags.direct, firsts), "indirect": np.sort(attributes, axis=1)[:, -2]}


def probabilities(tokens: Tokens, tags: Tags, calibration: Mapping[str, Sequence[float]]) -> dict[str, np.ndarray]:
    """That each note holds a direct identifier, and that it holds two or more kinds of indirect attribute."""
    return {question: calibrated(score, calibration[question]) for question, score in scores(tokens, tags).items()}
