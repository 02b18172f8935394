"""From a match and a ranking to three terms, and whether a human must look."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_clingate.tiers.coding.arrays import largest
from pytest_clingate.tiers.coding.cues import BLOCKING, unexplained
from pytest_clingate.tiers.coding.dictionary import Dictionary
from pytest_clingate.tiers.coding.families import is_withheld
from pytest_clingate.tiers.coding.matches import CONFLICT, Match
from pytest_clingate.tiers.coding.ranking import Ranking

AUTO, REVIEW = "auto", "review"
PROPOSALS = 3
MAX_LENGTH = 300  # characters; only this much of a verbatim is ranked
MATCH_PROBABILITY = 0.999


class Proposal(NamedTuple):
    codes: list[str]  # up to three preferred codes, the best first
    terms: list[str]
    probability: float  # that the verbatim is codable and the first code is right
    status: str
    reason: str


@dataclass(frozen=True)
class Policy:
    threshold: float | None  # None: only matches are auto-coded, for the reason in `why_not`
    withheld: Sequence[str] = ()
    why_not: str = "precision not proven"


def decide(text: str, match: Match | None, ranking: Ranking, dictionary: Dictionary, policy: Policy) -> Proposal:
    order = largest(ranking.chances, PROPOSALS)
    concepts = list(dict.fromkeys([*(match.concepts if match else ()), *ranking.concepts[order].tolist()]))[:PROPOSALS]
    if not concepts:
        return Proposal([], [], 0.0, REVIEW, "no similar term")
    terms = [dictionary.names[concept] for concept in concepts]
    if match:
        probability = match.share * MATCH_PROBABILITY
        status, reason = REVIEW if match.kind == CONFLICT else AUTO, match.kind
    else:
        probability = round(float(ranking.chances[order[0]]) * ranking.affirmed, 6)
        doubt = _doubt(text, dictionary.terms[ranking.terms[order[0]]], probability, policy)
        status, reason = (REVIEW, doubt) if doubt else (AUTO, "above threshold")
    # Without a match the family is itself a guess, so any of the three proposals being in it is enough.
    if status == AUTO and any(is_withheld(term, policy.withheld) for term in terms[: 1 if match else PROPOSALS]):
        status, reason = REVIEW, "withheld family"
    return Proposal([dictionary.codes[concept] for concept in concepts], terms, probability, status, reason)


def _doubt(text: str, term: str, probability: float, policy: Policy) -> str:
    if len(text) > MAX_LENGTH:
        return "too long"
    cues = unexplained(text, term)
    if cues and cues[0] in BLOCKING:
        return f"may be {cues[0]}" if cues[0] != "uncertain" else "uncertain wording"
    if policy.threshold is None:
        return policy.why_not
    if probability < policy.threshold:
        return "may be two events" if cues else "below threshold"
    return ""
