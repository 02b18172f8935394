"""What the user's coding history suggests for a verbatim that it does not hold word for word."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from rapidfuzz import fuzz, process

from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT
from pytest_clingate.tiers.coding.retrieval import Query, Shortlist
from pytest_clingate.tiers.coding.search import ExactSearch

NEAREST = 12
PRIOR = (2.0, 2.0, 1.0, 2.0, 0.0, 1.0)  # the weight of each column of evidence before any data
LOWEST = (0.5, 0.5, 0.25, 0.5, 0.0, 0.9)  # and the least that data can make it


class Precedents:
    """Held in memory only: the history is patient text, so its vectors are never cached."""

    def __init__(self, history: Iterable[tuple[str, int]], encode: Callable[[Sequence[str]], np.ndarray]) -> None:
        rows = sorted({(text, concept) for text, concept in history if concept != NO_CONCEPT})
        self._texts = [text for text, _ in rows]
        self.concepts = np.array([concept for _, concept in rows])
        self._uses = Counter(self.concepts.tolist())
        self._search = ExactSearch(encode(self._texts))

    def nearest(self, queries: Sequence[Query]) -> list[np.ndarray]:
        return self._search.nearest(np.array([query.vector for query in queries]), NEAREST)

    def closeness(self, shortlist: Shortlist, nearest: np.ndarray) -> np.ndarray:
        """For each concept, the cosine of its closest precedent."""
        own = shortlist.concepts[:, None] == self.concepts[nearest]
        return (own * (self._search.vectors[nearest] @ shortlist.query.vector)).max(axis=1)

    def evidence(self, shortlist: Shortlist, nearest: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """For each concept: how close its precedents are in meaning and in spelling, their vote, and their number."""
        cosine = self._search.vectors[nearest] @ shortlist.query.vector
        texts = [self._texts[row] for row in nearest.tolist()]
        ratio = process.cdist([shortlist.query.text], texts, scorer=fuzz.token_sort_ratio)[0] / 100
        own = shortlist.concepts[:, None] == self.concepts[nearest]
        close, spelled = self.closeness(shortlist, nearest), (own * ratio).max(axis=1)
        vote = np.exp(20 * (cosine - 0.7))
        uses = np.log1p([self._uses[concept] for concept in shortlist.concepts.tolist()])
        hinges = np.maximum([(close - 0.5) * 2, (close - 0.8) * 5, (spelled - 0.6) * 2.5], 0)
        # A local phrase has nothing in common with its term, so a close precedent also cancels a score below zero.
        rescue = np.clip((close - 0.7) * 5, 0, 1) * np.maximum(-scores, 0)
        return np.array([*hinges, own @ vote / (vote.sum() + 1), uses / 3, rescue]).T
