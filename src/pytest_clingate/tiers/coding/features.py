"""The evidence on each concept of a shortlist.

Every number is computed for one verbatim at a time, so that nothing depends on what else is in the batch. The words of
the verbatim are "said", and those of a term are "named".
"""

from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from pytest_clingate.tiers.coding.arrays import unit
from pytest_clingate.tiers.coding.index import Index
from pytest_clingate.tiers.coding.layout import ALONE, COMPARED, SCORES
from pytest_clingate.tiers.coding.lexicon import NOTHING, PairTable, pair_keys
from pytest_clingate.tiers.coding.retrieval import Shortlist

SAME, MEANING, SPELLING, ANY, FORWARD, BACKWARD = range(6)  # the ways in which two words can be alike


@dataclass(frozen=True)
class Evidence:
    shortlist: Shortlist
    features: np.ndarray  # a row for each concept
    pairs: np.ndarray  # keys of every pair of a said word and a named word, either of which may be nothing
    said_left: np.ndarray  # for each said word and nothing, 1 if the concept lacks it
    named_left: np.ndarray  # for each named word and nothing, 1 if the concept has it and the verbatim lacks it


def describe(shortlist: Shortlist, index: Index, translations: PairTable) -> Evidence:
    words = Alignment(shortlist, index, translations)
    columns = _whole(shortlist, index) | words.coverage() | words.remainders()
    compared = np.array([columns[name] for name in COMPARED], np.float32)
    alone = np.array([columns[name] for name in ALONE], np.float32)
    features = np.concatenate([compared, compared - compared.max(axis=1, keepdims=True), alone]).T
    return Evidence(shortlist, features, words.pairs, *words.left_over())


def _whole(shortlist: Shortlist, index: Index) -> dict[str, np.ndarray]:
    """The verbatim against each term as a whole, and each concept's standing among the others."""
    query, concepts, scores = shortlist.query, shortlist.concepts, shortlist.scores
    texts = [index.dictionary.terms[term] for term in shortlist.terms.tolist()]
    vectors = index.vectors[shortlist.terms]
    vote = np.exp(10 * (scores[0] - scores[0].max()))
    vote /= vote.sum()
    parents, groups = index.parents[concepts], index.groups[concepts]
    alike = vectors @ vectors.T
    return dict(zip(SCORES, scores, strict=True)) | {
        "projected_among_seen": vectors @ shortlist.moved[1],
        "ratio": process.cdist([query.text], texts, scorer=fuzz.ratio)[0] / 100,
        "sorted_ratio": process.cdist([query.text], texts, scorer=fuzz.token_sort_ratio)[0] / 100,
        "said_words": np.full(len(texts), min(len(query.words), 15)),
        "respelled": np.full(len(texts), query.text != query.original),
        "vote": vote,
        "family_vote": ((parents[:, None] == parents) | (parents[:, None] == concepts)) @ vote,
        "group_vote": (groups[:, None] == groups) @ vote,
        "central": alike @ vote,
        "typical": vectors @ index.centre,
        # What a term explains of the verbatim that the other terms do not.
        "distinct": np.linalg.solve(alike + 0.3 * np.eye(len(texts), dtype=np.float32), scores[2]),
        "is_parent": index.is_parent[concepts],
        "parent_gain": index.vectors[index.preferred[parents]] @ query.vector - scores[1],
    }


class Alignment:
    """Each said word against each named word. The terms' words lie end to end, in "slots"."""

    def __init__(self, shortlist: Shortlist, index: Index, translations: PairTable) -> None:
        self._shortlist, self._index = shortlist, index
        query = self._query = shortlist.query
        ids, self._begins, self._sizes = index.words.of_term.take(shortlist.terms)
        distinct, self._slots = np.unique(ids, return_inverse=True)
        self._vectors, self._idf = index.word_vectors[distinct], index.words.idf[ids]
        self.pairs = pair_keys(np.append(query.hashes, NOTHING), np.append(index.words.hashes[distinct], NOTHING))
        self._learned = translations.lookup(self.pairs)
        forward, backward = self._learned[:-1, :-1, 0], self._learned[:-1, :-1, 1]
        meaning = query.word_vectors @ self._vectors.T
        named = [index.words.words[at] for at in distinct.tolist()]
        spelling = process.cdist(query.words, named, scorer=Indel.normalized_similarity) ** 2
        same = spelling == 1
        best = np.maximum(np.maximum(meaning, spelling), np.sqrt(np.maximum(forward, backward)))
        ways = np.array([same, meaning, spelling, best, np.maximum(forward, same), np.maximum(backward, same)])
        self._said = np.maximum.reduceat(ways[:, :, self._slots], self._begins, axis=2)  # way, said word, concept
        self._named = ways.max(axis=1)[:, self._slots]  # way, slot
        self._said_gap, self._named_gap = (1 - self._said) * query.idf[:, None], (1 - self._named) * self._idf

    def _sum(self, by_slot: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_slot, self._begins, axis=-1)

    def _spread(self, by_slot: np.ndarray) -> np.ndarray:
        """A row for each concept, and a column for each distinct named word and for nothing."""
        table = np.zeros((len(self._sizes), len(self._vectors) + 1), np.float32)
        table[np.arange(len(self._sizes)).repeat(self._sizes), self._slots] = by_slot
        return table

    def coverage(self) -> dict[str, np.ndarray]:
        """How much of each side the other accounts for. Rare words count most."""
        query, mass = self._query, self._sum(self._idf)
        said_missed, named_missed = self._said_gap.sum(axis=1), self._sum(self._named_gap)
        said, named = 1 - said_missed / query.idf.sum(), 1 - named_missed / mass
        likelihood = self._sum(np.log(self._named[FORWARD] + self._learned[-1, self._slots, 0] + 0.003))
        early = 1 / np.arange(1, len(query.words) + 1)
        salient = np.maximum(query.word_vectors @ query.vector, 0.01) ** 2
        return {
            "said_covered": said[ANY],
            "said_same": said[SAME],
            "said_meaning": said[MEANING],
            "said_spelling": said[SPELLING],
            "named_covered": named[ANY],
            "named_same": named[SAME],
            "named_meaning": named[MEANING],
            "named_spelling": named[SPELLING],
            "both_covered": said[ANY] + named[ANY],
            "both_by_meaning": said[MEANING] + named[MEANING],
            "said_worst": self._said_gap[ANY].max(axis=0),
            "named_worst": np.maximum.reduceat(self._named_gap[ANY], self._begins),
            "said_missed": said_missed[ANY],
            "named_missed": named_missed[ANY],
            "named_likelihood": likelihood,
            "named_likelihood_mean": likelihood / self._sizes,
            "said_likelihood": np.log(self._said[BACKWARD] + self._learned[:-1, -1:, 1] + 0.003).mean(axis=0),
            "said_early": early @ self._said[ANY] / early.sum(),
            "said_last": self._said[ANY, -1],
            "said_salient": salient @ self._said[ANY] / salient.sum(),
            "named_first": self._named[ANY, self._begins],
            "named_last": self._named[ANY, self._begins + self._sizes - 1],
            "named_words": self._sizes,
            "named_mass": mass,
        }

    def remainders(self) -> dict[str, np.ndarray]:
        """Whether the words that are left over on one side fit the other side, or the concept's parent."""
        query, index, shortlist = self._query, self._index, self._shortlist
        said, named = self._said_gap[SAME], self._spread(self._named_gap[SAME])[:, :-1]
        ids, begins, _ = index.words.of_term.take(index.preferred[index.parents[shortlist.concepts]])
        parent = np.maximum.reduceat(query.word_vectors @ index.word_vectors[ids].T, begins, axis=1)
        return {
            "remainders": np.vecdot(unit(said.T @ query.word_vectors), unit(named @ self._vectors)),
            "named_in_context": named @ (self._vectors @ query.vector - 1),
            "said_in_context": ((query.word_vectors @ index.vectors[shortlist.terms].T - 1) * said).sum(axis=0),
            "said_with_parent": query.idf @ np.maximum(parent, self._said[ANY]) / query.idf.sum(),
        }

    def left_over(self) -> tuple[np.ndarray, np.ndarray]:
        said = np.ones((len(self._sizes), len(self.pairs)), bool)
        said[:, :-1] = self._said[SAME].T == 0
        named = self._spread(1 - self._named[SAME]) > 0
        named[:, -1] = True
        return said, named
