"""What is computed once for a dictionary: vectors, word statistics, and the structures that search them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_clingate.tiers.coding.arrays import Ragged, largest, unit
from pytest_clingate.tiers.coding.dictionary import Dictionary
from pytest_clingate.tiers.coding.lexicon import word_hashes
from pytest_clingate.tiers.coding.text import words

ALIKE = 6  # dictionary words that one word of a verbatim can stand for
UNKNOWN_IDF = 0.7
COMMON = 3000  # terms; a word in more than this many finds none by itself


def grams(word: str) -> set[str]:
    padded = f" {word} "
    return {padded[i : i + 3] for i in range(len(word))}


class Alike(NamedTuple):
    ids: np.ndarray
    similarity: np.ndarray


class WordIndex:
    """Finds terms by their words, and words by their character trigrams. It needs no weights."""

    def __init__(self, terms: Sequence[str]) -> None:
        self.ids: dict[str, int] = {}
        self.of_term = Ragged.of(
            [[self.ids.setdefault(word, len(self.ids)) for word in words(t) or [t]] for t in terms]
        )
        self.words = list(self.ids)
        self.hashes = word_hashes(self.words)
        self._terms_with = self.of_term.inverted(len(self.words))
        self._counts = np.diff(self._terms_with.starts)
        self.idf = (np.log((len(terms) + 1) / (self._counts + 0.5)) / np.log(2 * len(terms) + 2)).astype(np.float32)
        self._scale = np.add.reduceat(self.idf[self.of_term.values] ** 2, self.of_term.starts[:-1]) ** -0.5
        self._gram_ids: dict[str, int] = {}
        of_word = [[self._gram_ids.setdefault(g, len(self._gram_ids)) for g in grams(word)] for word in self.words]
        self._words_with = Ragged.of(of_word).inverted(len(self._gram_ids))
        self._gram_counts = np.array([len(each) for each in of_word], np.float32)
        self.alike: Callable[[str], Alike] = lru_cache(50_000)(self._alike)

    def _alike(self, word: str) -> Alike:
        own = grams(word)
        known = np.array([self._gram_ids[gram] for gram in own if gram in self._gram_ids], np.intp)
        ids, shared = np.unique(self._words_with.take(known)[0], return_counts=True)
        dice = 2 * shared / (len(own) + self._gram_counts[ids])
        best = largest(dice, ALIKE)
        return Alike(ids[best], dice[best])

    def rarity(self, said: Sequence[str]) -> np.ndarray:
        return np.array([self.idf[self.ids[word]] if word in self.ids else UNKNOWN_IDF for word in said], np.float32)

    def weigh(self, matches: Sequence[Alike]) -> np.ndarray:
        """A weight for every dictionary word, from the words that a verbatim's words can stand for."""
        weights = np.zeros(len(self.words), np.float32)
        if matches:
            ids, similarity = (np.concatenate(part) for part in zip(*matches, strict=True))
            np.maximum.at(weights, ids, (similarity**2 * self.idf[ids] ** 2).astype(np.float32))
        return weights

    def search(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Terms that score best. The commonest and the faintest words cost most and tell least, so they sit out."""
        ids = np.flatnonzero(weights > 0.05 * weights.max())
        ids = ids[self._counts[ids] <= COMMON]
        terms, _, sizes = self._terms_with.take(ids)
        scores = np.zeros(len(self._scale), np.float32)
        np.add.at(scores, terms, weights[ids].repeat(sizes))
        touched = np.flatnonzero(scores > 0)
        return touched[largest(scores[touched] * self._scale[touched], count)]

    def score(self, weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        ids, begins, _ = self.of_term.take(terms)
        return np.add.reduceat(weights[ids], begins) * self._scale[terms]


class Index:
    """A dictionary with its vectors, and how its concepts are related."""

    def __init__(self, dictionary: Dictionary, embed: Callable[[Sequence[str]], np.ndarray]) -> None:
        self.dictionary = dictionary
        self.words = WordIndex(dictionary.terms)
        vectors = embed([*dictionary.terms, *self.words.words])
        self.vectors, self.word_vectors = np.split(vectors, [len(dictionary.terms)])
        self.centre = unit(self.vectors.mean(axis=0))
        count = len(dictionary.codes)
        self.terms_of = Ragged.grouping(np.arange(len(dictionary.terms)), dictionary.concepts, count)
        self.preferred = self.terms_of.starts[:-1]
        self.groups = np.unique([group.casefold() for group in dictionary.groups], return_inverse=True)[1]
        self.parents = _parents(dictionary.codes)
        self.children = Ragged.grouping(np.arange(count), self.parents, count)
        self.is_parent = np.isin(np.arange(count), self.parents[self.parents != np.arange(count)])


def _parents(codes: list[str]) -> np.ndarray:
    """Where codes nest, as in ICD and ATC, the concept whose code each code extends; otherwise the concept itself."""
    parents = np.arange(len(codes))
    ancestors: list[int] = []
    for concept, code in enumerate(codes):  # sorted, so a code comes just before its extensions
        while ancestors and not code.startswith(codes[ancestors[-1]]):
            ancestors.pop()
        if ancestors and not code.isdecimal():
            parents[concept] = ancestors[-1]
        ancestors.append(concept)
    return parents
