"""Tier 2: from a verbatim to a shortlist of concepts, by meaning, by spelling and by learned word translations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from rapidfuzz.distance import OSA

from pytest_clingate.tiers.coding import cache
from pytest_clingate.tiers.coding.arrays import largest, unit
from pytest_clingate.tiers.coding.dictionary import Dictionary
from pytest_clingate.tiers.coding.encoder import Encoder
from pytest_clingate.tiers.coding.index import Alike, Index
from pytest_clingate.tiers.coding.lexicon import PairTable, word_hashes
from pytest_clingate.tiers.coding.search import ExactSearch, GraphSearch
from pytest_clingate.tiers.coding.text import WORD, words

BY_MEANING, BY_WORDS = 48, 32  # terms that each search contributes
SHORTLIST, RELATIVES = 32, 10  # concepts kept, and more from beside the best two where codes nest
CONSTANT = 0.3  # the input through which a projection learns a shift
REMEMBERED_WORDS = 50_000


@dataclass(frozen=True)
class Query:
    original: str
    text: str  # respelled
    vector: np.ndarray
    words: list[str]
    word_vectors: np.ndarray
    hashes: np.ndarray
    idf: np.ndarray


@dataclass(frozen=True)
class Shortlist:
    query: Query
    moved: np.ndarray  # the query's vector under each projection
    concepts: np.ndarray
    terms: np.ndarray  # the term of each concept that fits best
    scores: np.ndarray  # one row for each of layout.SCORES


class Reader:
    """A dictionary and an encoder, which together turn cleaned verbatims into queries."""

    def __init__(self, dictionary: Dictionary, encoder: Encoder, encoder_digest: str, search: str) -> None:
        self.encoder = encoder
        self.index = Index(dictionary, partial(cache.term_vectors, encoder, encoder_digest))
        self.search = ExactSearch(self.index.vectors)
        if search == "hnsw":
            self.search = GraphSearch(self.index.vectors, cache.entry(encoder_digest, dictionary.terms, ".hnsw"))
        self._respell: Callable[[str], str] = lru_cache(REMEMBERED_WORDS)(self._nearest_word)
        self._other_words: dict[str, np.ndarray] = {}

    def queries(self, texts: Sequence[str]) -> list[Query]:
        known = self.index.words
        respelled = [WORD.sub(lambda word: self._respell(word[0]), text) for text in texts]
        said = [words(text) for text in respelled]
        others = self._other_words = self._other_words if len(self._other_words) < REMEMBERED_WORDS else {}
        new = list({word for each in said for word in each if word not in known.ids and word not in others})
        vectors = self.encoder.encode([*respelled, *new])
        others.update(zip(new, vectors[len(texts) :].copy(), strict=True))
        queries = []
        for original, text, vector, each in zip(texts, respelled, vectors, said, strict=False):
            rows = [self.index.word_vectors[known.ids[word]] if word in known.ids else others[word] for word in each]
            queries.append(Query(original, text, vector, each, np.array(rows), word_hashes(each), known.rarity(each)))
        return queries

    def _nearest_word(self, word: str) -> str:
        """The one dictionary word that an unknown word is a slip away from, else the word itself."""
        known = self.index.words
        if word in known.ids or len(word) < 4 or not word.isalpha() or self.encoder.knows(word):
            return word
        near = [other for at in known.alike(word).ids if is_slip(word, other := known.words[at])]
        return near[0] if len(near) == 1 else word


def is_slip(typed: str, meant: str) -> bool:
    """A small change at the start makes another word (afebrile, macrocytic, hypotension), so it is not a slip."""
    distance = OSA.distance(typed, meant)
    if distance == 2:
        return len(typed) >= 9 and typed[:5] == meant[:5]
    prefix_replaced = len(typed) == len(meant) and typed[3:] == meant[3:] and sorted(typed) != sorted(meant)
    return distance == 1 and typed[0] == meant[0] and not prefix_replaced


def project(vector: np.ndarray, projections: np.ndarray) -> np.ndarray:
    """A verbatim's vector, moved towards the way that the dictionary would say it."""
    return unit(vector + vector @ projections[..., :-1, :] + CONSTANT * projections[..., -1, :])


class Retriever:
    def __init__(self, reader: Reader, projections: np.ndarray, translations: PairTable) -> None:
        self.index, self._search = reader.index, reader.search
        self._projections, self.translations = projections, translations
        self._ids = {code: at for at, code in enumerate(self.index.words.hashes.tolist())}
        self._stands_for: Callable[[str], Alike] = lru_cache(REMEMBERED_WORDS)(self._translate)

    def shortlists(self, queries: Sequence[Query], named: Sequence[Sequence[int]] = ()) -> list[Shortlist]:
        """`named` gives, for each query, concepts to put on its list whether they are found or not."""
        moved = [project(query.vector, self._projections) for query in queries]
        aims = np.array([each[0] + 0.3 * query.vector for query, each in zip(queries, moved, strict=True)])
        nearest = self._search.nearest(aims, BY_MEANING)
        return list(map(self._shortlist, queries, moved, nearest, named or [()] * len(queries)))

    def _translate(self, word: str) -> Alike:
        spelled = self.index.words.alike(word)
        hashes, chances = self.translations.partners(word_hashes([word])[0])
        ids = np.array([self._ids.get(each, -1) for each in hashes.tolist()], np.intp)
        strength = np.sqrt(chances[:, 0] * 0.75 + chances[:, 1] * 0.25 * (chances[:, 0] > 0.05))
        kept = (ids >= 0) & (strength > 0.3)
        return Alike(np.append(spelled.ids, ids[kept]), np.append(spelled.similarity, strength[kept]))

    def _shortlist(self, query: Query, moved: np.ndarray, nearest: np.ndarray, named: Sequence[int]) -> Shortlist:
        index = self.index
        weights = index.words.weigh([self._stands_for(word) for word in query.words])
        found = index.dictionary.concepts[np.concatenate([nearest, index.words.search(weights, BY_WORDS)])]
        score = partial(self._score, query, moved[0], weights)
        concepts, terms, scores = score(set(found.tolist()), SHORTLIST)
        relatives = index.children.take(index.parents[concepts[:2]])[0].tolist()
        for more, count in ((relatives, RELATIVES), (named, len(named))):
            if missing := set(more).difference(concepts.tolist()):
                pairs = zip((concepts, terms, scores), score(missing, count), strict=True)
                concepts, terms, scores = (np.concatenate(pair, axis=-1) for pair in pairs)
        return Shortlist(query, moved, concepts, terms, scores)

    def _score(
        self, query: Query, moved: np.ndarray, weights: np.ndarray, among: set[int], count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best concepts, judged on all of their terms and not only those that a search found."""
        concepts = np.array(sorted(among))
        terms, begins, sizes = self.index.terms_of.take(concepts)
        vectors = self.index.vectors[terms]
        cosine, projected = np.vecdot(vectors, query.vector), np.vecdot(vectors, moved)
        lexical = self.index.words.score(weights, terms) / np.sqrt(query.idf @ query.idf)
        fused = 0.3 * cosine + projected + 0.3 * lexical
        fittest = np.lexsort((-fused, concepts.repeat(sizes)))[begins]
        tops = np.maximum.reduceat(np.array([fused, cosine, projected, lexical]), begins, axis=1)
        scores = np.array([*tops, fused[begins], np.add.reduceat(fused, begins) / sizes, sizes], np.float32)
        best = largest(scores[0], count)
        return concepts[best], terms[fittest[best]], scores[:, best]
