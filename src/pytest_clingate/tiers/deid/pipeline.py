"""The real path: the four tiers, run over a batch of notes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_clingate.tiers.deid import gate, notes
from pytest_clingate.tiers.deid.lexicon import Lexicon
from pytest_clingate.tiers.deid.proposer import Tags, propose, tag
from pytest_clingate.tiers.deid.spans import DIRECT, INDIRECT, Findings, Span, merge
from pytest_clingate.tiers.deid.tokens import Tokens, tokenize

REDACT_FROM = 0.15  # a leak is held to cost about six times as much as a needless redaction


@dataclass(frozen=True)
class Pipeline:
    lexicon: Lexicon
    proposer: Any  # ONNX Runtime sessions
    gate: Any
    calibration: Mapping[str, Sequence[float]]

    def find(self, texts: Sequence[str], *, indirect: bool = False) -> list[Findings]:
        tokens = tokenize(texts)
        features = self.lexicon.features(tokens)
        tags = tag(self.proposer, features, tokens.real)
        whole = notes.probabilities(tokens, tags, self.calibration)
        candidates = gate.gather(tokens, features, tags)
        probability = notes.calibrated(self.scores(candidates), self.calibration["span"])
        keep = (probability >= REDACT_FROM) | candidates.firm
        kinds = np.array(DIRECT)[candidates.kind]
        found = by_note(tokens, candidates.start[keep], candidates.end[keep], kinds[keep], probability[keep])
        if indirect:
            found = [a + b for a, b in zip(found, _attributes(tokens, tags, whole["indirect"]), strict=True)]
        answers = (whole[question].round(4).tolist() for question in ("direct", "indirect"))
        return [Findings(merge(spans), *rest) for spans, *rest in zip(found, *answers, strict=True)]

    def scores(self, candidates: gate.Candidates) -> np.ndarray:
        if not len(candidates.features):
            return np.zeros(0)
        return self.gate.run(None, {"features": candidates.features})[0].ravel()


def by_note(
    tokens: Tokens, start: np.ndarray, end: np.ndarray, kind: np.ndarray, probability: np.ndarray
) -> list[list[Span]]:
    """Turn offsets in the joined text into each note's own spans."""
    note = np.searchsorted(tokens.note_starts, start, "right") - 1
    origin = tokens.note_starts[note]
    columns = (start - origin, end - origin, kind, probability.astype(float).round(4))
    found: list[list[Span]] = [[] for _ in tokens.note_starts]
    for number, *span in zip(note.tolist(), *(column.tolist() for column in columns), strict=True):
        found[number].append(Span(*span))
    return found


def _attributes(tokens: Tokens, tags: Tags, combine: np.ndarray) -> list[list[Span]]:
    """Indirect attributes, in the notes where they combine."""
    kinds = tags.kinds[:, len(DIRECT) :]
    bounds = propose(tokens, kinds.sum(axis=1), tags.begins)
    inside, firsts = gate.members(bounds)
    best = np.maximum.reduceat(kinds[inside], firsts)
    probability = best.max(axis=1) * combine[tokens.note[bounds[:, 0]]]
    keep = probability >= REDACT_FROM
    start, end = tokens.start[bounds[keep, 0]], tokens.end[bounds[keep, 1] - 1]
    return by_note(tokens, start, end, np.array(INDIRECT)[best[keep].argmax(axis=1)], probability[keep])
