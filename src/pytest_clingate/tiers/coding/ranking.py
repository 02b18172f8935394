"""What the real path and the stand-in both give the coder."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Ranking(NamedTuple):
    concepts: np.ndarray
    terms: np.ndarray
    chances: np.ndarray  # that each concept is right, if the verbatim is codable
    affirmed: float  # the chance that it is codable


class Ranker(Protocol):
    def rank(self, texts: Sequence[str], named: Sequence[Sequence[int]]) -> list[Ranking]:
        """Rank concepts for cleaned verbatims. Each ranking includes the concepts that are named for it."""
