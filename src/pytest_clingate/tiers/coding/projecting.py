"""Learns linear maps that move a verbatim's vector towards its preferred term's. The terms' own vectors stay put."""

import numpy as np

from pytest_clingate.tiers.coding.retrieval import CONSTANT
from pytest_clingate.tiers.coding.search import ExactSearch

BATCH, SHARPNESS = 64, 25


def term_weights(gold: np.ndarray) -> np.ndarray:
    """A term with a hundred examples says more than a term with one, but not a hundred times more."""
    _, term_of, counts = np.unique(gold, return_inverse=True, return_counts=True)
    return (counts[term_of] ** -0.5).astype(np.float32)


def rivals_among(queries: np.ndarray, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each query, the nearest of these rows of `vectors`."""
    return rows[np.array(ExactSearch(vectors[rows]).nearest(queries, 16))]


class Projector:
    """`vectors` and `concepts` have a row for each term, and `preferred` gives each concept's own row."""

    def __init__(self, vectors: np.ndarray, concepts: np.ndarray, preferred: np.ndarray, synonyms: np.ndarray) -> None:
        self._vectors, self._concepts, self._preferred = vectors, concepts, preferred
        self._start = np.zeros((vectors.shape[1] + 1, vectors.shape[1]), np.float32)
        if len(synonyms):  # the dictionary's synonyms are coded examples too, and there are often far more of them
            rivals = rivals_among(vectors[synonyms], vectors, preferred)
            self._start = self.fit(vectors[synonyms], concepts[synonyms], rivals, rate=0.15, epochs=4)

    def fit(
        self, queries: np.ndarray, gold: np.ndarray, rivals: np.ndarray, *, rate: float, epochs: int = 6
    ) -> np.ndarray:
        """Gradient descent on a softmax over the right terms and all the rival terms of a batch."""
        inputs = np.hstack([queries, np.full((len(queries), 1), CONSTANT, np.float32)])
        terms, weights = np.column_stack([rivals, self._preferred[gold]]), term_weights(gold)
        projection, rng = self._start.copy(), np.random.default_rng(0)
        for epoch in range(epochs):
            for batch in np.array_split(rng.permutation(len(queries)), max(len(queries) // BATCH, 1)):
                pool = np.unique(terms[batch])
                vectors = self._vectors[pool]
                moved = queries[batch] + inputs[batch] @ projection
                lengths = np.linalg.norm(moved, axis=1, keepdims=True)
                moved /= lengths
                odds = np.exp(SHARPNESS * moved @ vectors.T)
                wanted = odds * (self._concepts[pool] == gold[batch, None])
                error = odds / odds.sum(axis=1, keepdims=True) - wanted / wanted.sum(axis=1, keepdims=True)
                slope = error @ vectors * weights[batch, None]
                slope = (slope - moved * np.vecdot(slope, moved)[:, None]) / lengths
                projection -= rate * (1 - epoch / epochs) * inputs[batch].T @ slope
        return projection
