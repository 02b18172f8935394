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
from pytest_clingate.tiers.coding.layout import AFFIRMED, SCORES, TREES, WEIGHTS
from pytest_clingate.tiers.coding.precedents import Precedents
from pytest_clingate.tiers.coding.ranking import Ranking
from pytest_clingate.tiers.coding.reranker import Weights, rerank
from pytest_clingate.tiers.coding.retrieval import Query, Reader, Retriever
from pytest_clingate.tiers.coding.trees import Trees

FOREIGN_SHARE = 0.05


class Scored(NamedTuple):
    """One verbatim's scores, before calibration."""

    concepts: np.ndarray
    terms: np.ndarray
    scores: np.ndarray  # a row for each concept
    affirmed: float
    cosine: np.ndarray  # with each concept's closest term or precedent

    def calibrated(self, calibration: Calibration, use: str, *, foreign: bool = False) -> Ranking:
        """On a dictionary unlike its own, the re-ranker is worse than plain cosine, so it only settles close calls."""
        scores = weigh(self.scores, calibration.choice[use])
        if foreign:
            scores = 20 * (self.cosine - 0.6) + FOREIGN_SHARE * scores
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
            cosine = shortlist.scores[SCORES.index("cosine")]
            if precedents:
                cosine = np.maximum(cosine, precedents.closeness(shortlist, nearest[at]))
                scores = np.hstack([scores, precedents.evidence(shortlist, nearest[at], scores[:, 0])])
            scored.append(Scored(shortlist.concepts, shortlist.terms, scores, float(affirmed), cosine))
        return scored


class RealPath:
    def __init__(self, scorer: Scorer, calibration: Calibration, history: Sequence[tuple[str, int]]) -> None:
        self._scorer, self._calibration = scorer, calibration
        self._precedents = Precedents(history, self._encode) if history else None
        self._foreign = not scorer.reader.index.dictionary.resembles(calibration.sketch)
        self._use = WITH_HISTORY if history else PLAIN

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        with Progress("Embedding the history", len(texts)) as progress:
            return self._scorer.reader.encoder.encode(texts, progress.advance)

    def rank(self, texts: Sequence[str], named: Sequence[Sequence[int]]) -> list[Ranking]:
        scored = self._scorer.score(self._scorer.reader.queries(texts), named, self._precedents)
        return [each.calibrated(self._calibration, self._use, foreign=self._foreign) for each in scored]
