"""Fits tiers 2 to 4 on the training split.

The re-ranker must see evidence as it will be for a new verbatim. So the evidence on each training verbatim comes from
projections, translations and pair weights that were fitted without it.
"""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pytest_clingate.progress import Progress
from pytest_clingate.tiers.coding import affirmed
from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT
from pytest_clingate.tiers.coding.features import Evidence, describe
from pytest_clingate.tiers.coding.fitting import Choices, LinearProblem, fit_choice, fit_trees
from pytest_clingate.tiers.coding.layout import AFFIRMED, FEATURES, TREES, WEIGHTS
from pytest_clingate.tiers.coding.lexicon import PairTable, fit_translations
from pytest_clingate.tiers.coding.projecting import Projector, rivals_among, term_weights
from pytest_clingate.tiers.coding.reranker import HEAD_START, Weights, tree_rows
from pytest_clingate.tiers.coding.retrieval import Reader, Retriever
from pytest_clingate.tiers.coding.sources import Coded

FOLDS = 5
SYNONYM_PAIRS = 15_000


class Examples:
    def __init__(self, reader: Reader, rows: Sequence[Coded]) -> None:
        self._index = index = reader.index
        self.queries = reader.queries([row.text for row in rows])
        self.gold = np.array([row.concept for row in rows])
        self.codable = self.gold != NO_CONCEPT
        self.folds = _folds(rows, index.dictionary.codes)
        self._vectors = np.array([query.vector for query in self.queries])
        self._nearest = np.array(reader.search.nearest(self._vectors, 32))
        synonyms = np.setdiff1d(np.arange(len(index.vectors)), index.preferred)
        synonyms = synonyms[:: len(synonyms) // SYNONYM_PAIRS + 1]
        pairs = [
            (self._words(term), self._words(index.preferred[index.dictionary.concepts[term]])) for term in synonyms
        ]
        self._projector = Projector(index.vectors, index.dictionary.concepts, index.preferred, synonyms)
        self._synonyms = pairs + [pair[::-1] for pair in pairs]

    def _words(self, term: int) -> np.ndarray:
        return self._index.words.hashes[self._index.words.of_term[term]]

    def fit_retrieval(self, chosen: np.ndarray) -> tuple[np.ndarray, PairTable]:
        """Two projections, and the translations.

        The first projection has the whole dictionary as rivals. It learns what kind of term gets chosen, but also
        favours the very terms of the training set. The second has only those terms as rivals, and so cannot.
        """
        index, rows = self._index, np.flatnonzero(chosen & self.codable)
        vectors, gold = self._vectors[rows], self.gold[rows]
        among_seen = rivals_among(vectors, index.vectors, np.unique(index.preferred[gold]))
        projections = [
            self._projector.fit(vectors, gold, self._nearest[rows], rate=0.2),
            self._projector.fit(vectors, gold, among_seen, rate=0.1),
        ]
        pairs = []
        for row in rows:
            terms = index.terms_of[self.gold[row]]
            closest = terms[(index.vectors[terms] @ self._vectors[row]).argmax()]
            pairs.append((self.queries[row].hashes, self._words(closest)))
        return np.array(projections), fit_translations(pairs + self._synonyms)


def _folds(rows: Sequence[Coded], codes: Sequence[str]) -> np.ndarray:
    """Two thirds of the terms are held out whole, and the others verbatim by verbatim.

    Were all held out whole, the re-ranker would learn that a term seen in training is never right. That scores well on
    a test split by term, and badly in use, where most verbatims are of familiar terms.
    """
    units = []
    for text, concept in rows:
        code = zlib.crc32(codes[concept].encode())
        units.append(zlib.crc32(text.encode()) if concept == NO_CONCEPT or code % 6 < 2 else code)
    return np.unique(units, return_inverse=True)[1] % FOLDS


def learn(reader: Reader, rows: Sequence[Coded], folder: Path) -> None:
    with Progress("Training, step", 2 * FOLDS + 3) as progress:
        examples = Examples(reader, rows)
        progress.advance()
        evidence = _held_out_evidence(reader, examples, progress)
        codable = np.flatnonzero(examples.codable)
        right = [evidence[row].shortlist.concepts == examples.gold[row] for row in codable]
        choices = Choices.of(right, term_weights(examples.gold[codable]))
        problem = LinearProblem([evidence[row] for row in codable], choices)
        held_out = []
        for fold in range(FOLDS):
            held_out.append(problem.fit(examples.folds[codable] != fold))
            progress.advance()
        tables = [tree_rows(each, *held_out[fold]) for each, fold in zip(evidence, examples.folds, strict=True)]
        everything = np.ones(len(rows), bool)
        Weights(*examples.fit_retrieval(everything), *problem.fit(everything[codable])).save(folder / WEIGHTS)
        progress.advance()
        table = np.concatenate([tables[row] for row in codable])
        (folder / TREES).write_bytes(fit_trees(table, HEAD_START * table[:, len(FEATURES)], choices))
        best = [int(each[:, len(FEATURES)].argmax()) for each in tables]
        cues = np.array([affirmed.affirmed_row(*each, reader.index) for each in zip(evidence, best, strict=True)])
        labels = Choices.of(list(examples.codable[:, None]), np.ones(len(rows)))
        np.savez(folder / AFFIRMED, weights=fit_choice(cues, labels, affirmed.prior(cues.shape[1]), 1.0))
        progress.advance()


def _held_out_evidence(reader: Reader, examples: Examples, progress: Progress) -> list[Evidence]:
    evidence = {}
    for fold in range(FOLDS):
        rows = np.flatnonzero(examples.folds == fold)
        retriever = Retriever(reader, *examples.fit_retrieval(examples.folds != fold))
        for row, shortlist in zip(rows, retriever.shortlists([examples.queries[row] for row in rows]), strict=True):
            evidence[row] = describe(shortlist, reader.index, retriever.translations)
        progress.advance()
    return [evidence[row] for row in sorted(evidence)]
