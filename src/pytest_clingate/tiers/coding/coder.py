"""The coder: verbatims in, proposals out."""

from collections.abc import Iterable, Sequence
from typing import Any

from pytest_clingate.progress import Progress
from pytest_clingate.tiers.coding.decision import MAX_LENGTH, REVIEW, Policy, Proposal, decide
from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT, Dictionary
from pytest_clingate.tiers.coding.matches import Matches
from pytest_clingate.tiers.coding.ranking import Ranker
from pytest_clingate.tiers.coding.text import WORD, clean

CHUNK = 1024


class Coder:
    """Made by `load`. `audit` is the record of what is loaded, and `notes` what its user should be told."""

    def __init__(
        self,
        dictionary: Dictionary,
        matches: Matches,
        ranker: Ranker,
        policy: Policy,
        audit: dict[str, Any],
    ) -> None:
        self.dictionary, self.policy, self.audit = dictionary, policy, audit
        self._matches, self._ranker = matches, ranker

    @property
    def notes(self) -> list[str]:
        return list(self.audit["notes"])

    def code(self, verbatims: Iterable[object]) -> list[Proposal]:
        """One proposal for each verbatim, in order."""
        texts = _cleaned(verbatims)
        distinct = [text for text in dict.fromkeys(texts) if text]
        proposals = {"": Proposal([], [], 0.0, REVIEW, "blank")}
        with Progress("Coding distinct verbatims", len(distinct)) as progress:
            for start in range(0, len(distinct), CHUNK):
                chunk = distinct[start : start + CHUNK]
                rankings = self._ranker.rank([rankable(text) for text in chunk], [()] * len(chunk))
                for text, ranking in zip(chunk, rankings, strict=True):
                    proposals[text] = decide(text, self._matches.find(text), ranking, self.dictionary, self.policy)
                progress.advance(len(chunk))
        return [proposals[text] for text in texts]

    def score(self, verbatims: Iterable[object], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each verbatim, the chance of each of its candidate codes, whether or not retrieval would find them."""
        texts = _cleaned(verbatims)
        named = [[self.dictionary.concept(code) for code in codes] for codes in candidates]
        scores = [[0.0] * len(concepts) for concepts in named]
        wanted = [row for row, (text, concepts) in enumerate(zip(texts, named, strict=True)) if text and concepts]
        for start in range(0, len(wanted), CHUNK):
            rows = wanted[start : start + CHUNK]
            known = [[concept for concept in named[row] if concept != NO_CONCEPT] for row in rows]
            for row, ranking in zip(
                rows, self._ranker.rank([rankable(texts[row]) for row in rows], known), strict=True
            ):
                chances = dict(zip(ranking.concepts.tolist(), ranking.chances.tolist(), strict=True))
                if (match := self._matches.find(texts[row])) and match.concepts:
                    chances[match.concepts[0]] = 1.0
                scores[row] = [chances.get(concept, 0.0) for concept in named[row]]
        return scores


def rankable(text: str) -> str:
    """A bounded part of a cleaned verbatim that has a word in it."""
    first = WORD.search(text)
    return text[first.start() :][:MAX_LENGTH] if first and len(text) > MAX_LENGTH else text


def _cleaned(verbatims: Iterable[object]) -> list[str]:
    """An empty string for a verbatim that is missing (None or NaN) or has no word."""
    if isinstance(verbatims, str):
        raise TypeError("Give a list of verbatims, not one string.")
    texts = ("" if each is None or each != each else clean(str(each)) for each in verbatims)
    return [text if WORD.search(text) else "" for text in texts]
