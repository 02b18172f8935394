"""Keyword rules written in a plan: the simple systems that a model has to beat."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_clingate.tables.siblings import SiblingSets


def _matcher(phrases: Sequence[str]) -> re.Pattern[str]:
    """Finds whole words and phrases, in any letter case and spacing."""
    longest_first = sorted(phrases, key=len, reverse=True)
    choices = "|".join(r"\s+".join(map(re.escape, phrase.split())) for phrase in longest_first if phrase.strip())
    return re.compile(rf"(?<!\w)(?:{choices or '(?!)'})(?!\w)", re.IGNORECASE)


def _texts(batch: Mapping[str, list[Any]]) -> list[str]:
    return ["\n".join("" if cell is None else str(cell) for cell in row) for row in zip(*batch.values(), strict=True)]


def flag(phrases: Sequence[str], batch: Mapping[str, list[Any]]) -> list[float]:
    """Scores 1 where any phrase occurs."""
    matcher = _matcher(phrases)
    return [float(bool(matcher.search(text))) for text in _texts(batch)]


def mark(lexicon: Mapping[str, Sequence[str]], batch: Mapping[str, list[Any]]) -> list[list[dict[str, Any]]]:
    """Marks each occurrence of a phrase as a span of the type that lists it."""
    matchers = {kind: _matcher(phrases) for kind, phrases in lexicon.items()}
    return [
        [
            {"start": hit.start(), "end": hit.end(), "type": kind, "probability": 1.0}
            for kind, matcher in matchers.items()
            for hit in matcher.finditer(text)
        ]
        for text in _texts(batch)
    ]


def code(
    lexicon: Mapping[str, Sequence[str]],
    batch: Mapping[str, list[Any]],
    siblings: SiblingSets | None,
    candidates: list[list[str]] | None,
) -> list[dict[str, Any]]:
    """Picks the code, or within a sibling set the member, whose entry has most hits.

    Ties go to the first entry by name: a rule that always answers is harder to beat, and the lock ignores key order.
    """
    matchers = {name: _matcher(phrases) for name, phrases in sorted(lexicon.items())}
    outputs = []
    for row, text in enumerate(_texts(batch)):
        hits = {name: len(each.findall(text)) + 1 / (2 + rank) for rank, (name, each) in enumerate(matchers.items())}
        output: dict[str, Any] = {"probability": 0.0, "status": "review"}
        if siblings and candidates:
            output["scores"] = [hits.get(siblings.members[member].role, 0.0) for member in candidates[row]]
            scores = dict(zip(candidates[row], output["scores"], strict=True))
        else:
            scores = {name: count for name, count in hits.items() if count >= 1}
            output |= {"probability": 1.0, "status": "auto"} if scores else {}
        outputs.append({"codes": sorted(scores, key=scores.__getitem__, reverse=True)[:3], **output})
    return outputs
