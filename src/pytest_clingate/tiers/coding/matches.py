"""Tier 1: verbatims that the dictionary or the user's coding history already answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT, Dictionary
from pytest_clingate.tiers.coding.text import key

EXACT, HISTORY, CONFLICT = "exact match", "history match", "conflicting matches"


class Match(NamedTuple):
    concepts: list[int]  # the likeliest first
    kind: str
    share: float  # of the precedents that chose the first concept


class Matches:
    def __init__(self, dictionary: Dictionary, history: Iterable[tuple[str, int]] = ()) -> None:
        self._exact = dictionary.exact
        self._history: dict[str, Counter[int]] = defaultdict(Counter)
        for text, concept in history:
            self._history[key(text)][concept] += 1

    def find(self, text: str) -> Match | None:
        """A match settles a verbatim only if the dictionary and every precedent agree on one concept."""
        wanted = key(text)
        past = self._history.get(wanted, Counter())
        votes = past + Counter(self._exact.get(wanted, ()))
        if not votes:
            return None
        concepts = sorted(votes.keys() - {NO_CONCEPT}, key=lambda concept: (-votes[concept], concept))
        if len(votes) == 1 and concepts:
            return Match(concepts, EXACT if wanted in self._exact else HISTORY, 1.0)
        return Match(concepts, CONFLICT, votes[concepts[0]] / votes.total() if concepts else 0.0)
