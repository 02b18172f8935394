"""The stand-in: words and character trigrams alone. It needs no weights, and its scores are not calibrated."""

from collections.abc import Sequence

import numpy as np

from pytest_clingate.tiers.coding.arrays import Ragged
from pytest_clingate.tiers.coding.dictionary import Dictionary
from pytest_clingate.tiers.coding.index import WordIndex
from pytest_clingate.tiers.coding.ranking import Ranking
from pytest_clingate.tiers.coding.text import words

TERMS = 24


class StandIn:
    def __init__(self, dictionary: Dictionary) -> None:
        self._concepts = dictionary.concepts
        self._terms_of = Ragged.grouping(np.arange(len(dictionary.terms)), dictionary.concepts, len(dictionary.codes))
        self._words = WordIndex(dictionary.terms)

    def rank(self, texts: Sequence[str], named: Sequence[Sequence[int]]) -> list[Ranking]:
        return list(map(self._rank, texts, named))

    def _rank(self, text: str, named: Sequence[int]) -> Ranking:
        said = words(text)
        weights = self._words.weigh([self._words.alike(word) for word in said])
        terms = np.union1d(self._words.search(weights, TERMS), self._terms_of.take(np.array(named, np.intp))[0])
        cosine = self._words.score(weights, terms) / np.linalg.norm(self._words.rarity(said))
        order = (-cosine).argsort(kind="stable")
        concepts, first = np.unique(self._concepts[terms[order]], return_index=True)
        return Ranking(concepts, terms[order[first]], np.tanh(cosine[order[first]]), 1.0)
