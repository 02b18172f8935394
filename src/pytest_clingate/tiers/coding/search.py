"""Nearest vectors: exactly, or by a graph for a dictionary of a full release's size."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pytest_clingate.errors import ClingateError, import_extra
from pytest_clingate.files import replacing
from pytest_clingate.progress import Progress
from pytest_clingate.tiers.coding.arrays import largest

SEARCHES = ("exact", "hnsw")
SPARE = 8
BLOCK = 128  # queries at a time, which bounds the table of scores
LINKS, EF_BUILD, EF_SEARCH = 32, 200, 240


class ExactSearch:
    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors

    def nearest(self, queries: np.ndarray, count: int) -> list[np.ndarray]:
        """Rows of the nearest vectors, best first.

        A product's last digits depend on the size of its batch, so a longer list is scored again, query by query.
        """
        found = []
        for start in range(0, len(queries), BLOCK):
            block = queries[start : start + BLOCK]
            for query, rows in zip(block, self._shortlists(block, min(count + SPARE, len(self.vectors))), strict=True):
                rows.sort()
                found.append(rows[largest(np.vecdot(self.vectors[rows], query), count)])
        return found

    def _shortlists(self, queries: np.ndarray, count: int) -> list[np.ndarray]:
        return [largest(scores, count) for scores in queries @ self.vectors.T]


class GraphSearch(ExactSearch):
    """hnswlib. The graph is built on one thread from a fixed seed, so that it is the same every time."""

    def __init__(self, vectors: np.ndarray, cached: Path) -> None:
        super().__init__(vectors)
        hnswlib = import_extra("hnswlib", "hnsw")
        self._graph: Any = hnswlib.Index("ip", vectors.shape[1])
        try:
            self._graph.load_index(str(cached))
        except RuntimeError:
            self._graph = hnswlib.Index("ip", vectors.shape[1])
            self._build()
            with suppress(ClingateError), replacing(cached) as scratch:
                self._graph.save_index(str(scratch))
        self._graph.set_ef(EF_SEARCH)

    def _build(self) -> None:
        self._graph.init_index(len(self.vectors), M=LINKS, ef_construction=EF_BUILD, random_seed=0)
        order = np.random.default_rng(0).permutation(len(self.vectors))  # terms added in order of code link up badly
        with Progress("Building the search graph", len(order)) as progress:
            for rows in np.array_split(order, len(order) // 1000 + 1):
                self._graph.add_items(self.vectors[rows], rows, num_threads=1)
                progress.advance(len(rows))

    def _shortlists(self, queries: np.ndarray, count: int) -> list[np.ndarray]:
        if len(self.vectors) <= EF_SEARCH:  # hnswlib fails if it cannot reach as many as it is asked for
            return super()._shortlists(queries, count)
        return list(self._graph.knn_query(queries, count, num_threads=1)[0].astype(np.intp))


def check_search(search: str) -> str:
    if search not in SEARCHES:
        raise ClingateError(f"The search must be one of: {', '.join(SEARCHES)}.")
    return search
