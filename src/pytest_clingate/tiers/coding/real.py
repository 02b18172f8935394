"""The real path: tiers 2 to 4, joined."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_clingate.progress import Progress
from pytest_clingate.tiers.coding.affirmed import affirmed_row
from pytest_clingate.tiers.coding.arrays import chances
from pytest_clingate.tiers.coding.calibration import PLAIN, WITH_HISTORY, Calibration, sigmoid, weigh
from pytest_clingate.tiers.coding.features import describe
from pytest_clingate.tiers.coding.layout import AFFIRMED, TREES, WEIGHTS
from pytest_clingate.tiers.coding.precedents import Precedents
from pytest_clingate.tiers.coding.ranking import Ranking
from pytest_clingate.tiers.coding.reranker import Weights, rerank
from pytest_clingate.tiers.coding.retrieval import Query, Reader, Retriever
from pytest_clingate.tiers.coding.trees import Trees


class Scored(NamedTuple):
    """One verbatim's scores, before calibration."""

    concepts: np.ndarray
    terms: np.ndarray
    scores: np.ndarray  # a row for each concept
    affirmed: float

    def calibrated(self, calibration: Calibration, use: str) -> Ranking:
        scores = weigh(self.scores, calibration.choice[use])
        slope, intercept = calibration.affirmed
        share = chances(scores, np.zeros(1, np.intp), np.array([len(scores)]))
        return Ranking(self.concepts, self.terms, share, sigmoid(slope * self.affirmed + intercept))


class Scorer:
    def __init__(self, reader: Reader, folder: Path) -> None:
        self.reader = reader
        self._weights, self._trees = Weights.load(folder / WEIGHTS), Trees((folder / TREES).read_bytes())
        with np.load(folder / AFFIRMED) as saved:
            self._affirmed = saved["weights"]
        self._retriever = Retriever(reader, self._weights.projections, self._weights.translations)

    def score(
        self, queries: Sequence[Query], named: Sequence[Sequence[int]], precedents: Precedents | None
    ) -> list[Scored]:
        if precedents:
            nearest = precedents.nearest(queries)
            named = [[*each, *precedents.concepts[rows].tolist()] for each, rows in zip(named, nearest, strict=True)]
        scored = []
        for at, shortlist in enumerate(self._retriever.shortlists(queries, named)):
            evidence = describe(shortlist, self.reader.index, self._weights.translations)
            scores = rerank(evidence, self._weights, self._trees)
            affirmed = affirmed_row(evidence, int(scores[:, 0].argmax()), self.reader.index) @ self._affirmed
            if precedents:
                scores = np.hstack([scores, precedents.evidence(shortlist, nearest[at], scores[:, 0])])
            scored.append(Scored(shortlist.concepts, shortlist.terms, scores, float(affirmed)))
        return scored


class RealPath:
    def __init__(self, scorer: Scorer, calibration: Calibration, history: Sequence[tuple[str, int]]) -> None:
        self._scorer, self._calibration = scorer, calibration
        self._precedents = Precedents(history, self._encode) if history else None
        self._use = WITH_HISTORY if history else PLAIN

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        with Progress("Embedding the history", len(texts)) as progress:
            return self._scorer.reader.encoder.encode(texts, progress.advance)

    def rank(self, texts: Sequence[str], named: Sequence[Sequence[int]]) -> list[Ranking]:
        scored = self._scorer.score(self._scorer.reader.queries(texts), named, self._precedents)
        return [each.calibrated(self._calibration, self._use) for each in scored]
