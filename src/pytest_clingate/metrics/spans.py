"""Metrics of redacted spans against gold spans. Spans are half-open, in code points, and a repeat counts once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.metrics.outcomes import Outcomes, Risks
from pytest_clingate.metrics.statistic import Mean, Settings

Span = tuple[int, int, str]
Spans = Sequence[Mapping[str, Any]]


class SpanOutcomes(Outcomes):
    """Counts for each note, of all spans and of each type, and every predicted span's probability."""

    task = "spans"
    per_row = ("other_text", "first_span", "span_count")

    def __init__(
        self, cluster: np.ndarray, texts: Sequence[str], gold: Sequence[Spans], predicted: Sequence[Spans]
    ) -> None:
        super().__init__(cluster, np.array([bool(spans) for spans in predicted], bool))
        self._counts: dict[tuple[str, str | None], np.ndarray] = defaultdict(lambda: np.zeros(len(texts), np.int32))
        self.other_text, self.span_count = np.zeros((2, len(texts)), np.int64)
        types, overlaps = [], []
        probabilities: list[float] = []
        for row, (text, true_spans, found_spans) in enumerate(zip(texts, gold, predicted, strict=True)):
            true, found = _distinct(true_spans, text), _distinct(found_spans, text)
            identifying = _positions(true)
            for name, span_type, count in _count(text, true, found, identifying):
                self._counts[name, span_type][row] += count
            self.other_text[row] = sum(map(str.isalnum, text)) - _letters(text, identifying)
            self.span_count[row] = len(found)
            types += [span_type for _, _, span_type in found]
            overlaps += [not identifying.isdisjoint(range(start, end)) for start, end, _ in found]
            probabilities += found.values()
        self.first_span = np.cumsum(self.span_count) - self.span_count
        self._types = np.array(types, object)
        self._overlaps, self._probabilities = np.array(overlaps, bool), np.array(probabilities, float)

    def count(self, name: str, span_type: str | None) -> np.ndarray:
        counts = self._counts[name, span_type]
        return self.total(counts if self.rows is None else counts[self.rows])

    def risks(self, span_type: str | None = None) -> Risks:
        row = np.repeat(np.arange(len(self)), self.span_count)
        span = np.arange(len(row)) + (self.first_span - (np.cumsum(self.span_count) - self.span_count))[row]
        if span_type is not None:
            kept = self._types[span] == span_type
            row, span = row[kept], span[kept]
        return Risks(self.cluster[row], self._overlaps[span], self._probabilities[span])


def _distinct(spans: Spans, text: str) -> dict[Span, float]:
    """Each span once, with the highest probability given to it."""
    distinct: dict[Span, float] = {}
    for span in spans:
        if not 0 <= span["start"] < span["end"] <= len(text):
            raise ClingateError("A span is empty or lies outside its text. Offsets are half-open, in code points.")
        key = span["start"], span["end"], span.get("type") or ""
        distinct[key] = max(span.get("probability", 1.0), distinct.get(key, 0.0))
    return dict(sorted(distinct.items()))


def _positions(spans: Mapping[Span, float], span_type: str | None = None) -> set[int]:
    return set().union(*(range(start, end) for start, end, kind in spans if span_type in (None, kind)))


def _letters(text: str, positions: set[int]) -> int:
    return sum(map(str.isalnum, map(text.__getitem__, positions)))


def _count(
    text: str, true: Mapping[Span, float], found: Mapping[Span, float], identifying: set[int]
) -> Iterator[tuple[str, str | None, int]]:
    """One note's counts, as (name, type, how many), where the type None stands for all."""
    redacted = _positions(found)
    for span in true:
        start, end, span_type = span
        bare = set(range(start, end)) - redacted
        names = ["gold", "matched"] if span in found else ["gold"]
        if len(bare) == end - start:
            names.append("readable")
        elif not _letters(text, bare):
            names.append("covered")
        yield from ((name, kind, 1) for name in names for kind in (None, span_type))
    yield from (("predicted", kind, 1) for _, _, span_type in found for kind in (None, span_type))
    if not redacted <= identifying:
        for kind in {None, *(span_type for _, _, span_type in found)}:
            yield "lost", kind, _letters(text, _positions(found, kind) - identifying)


def _share(outcomes: SpanOutcomes, settings: Settings, hit: str, among: str) -> Mean:
    kind = settings.span_type
    empty = f"there are 0 {among} spans" + (f" of type {kind}" if kind else "")
    return Mean(outcomes.count(hit, kind), outcomes.count(among, kind), empty)


def precision(outcomes: SpanOutcomes, settings: Settings) -> Mean:
    """Predicted spans with the start, end and type of a gold span."""
    return _share(outcomes, settings, "matched", "predicted")


def recall(outcomes: SpanOutcomes, settings: Settings) -> Mean:
    """Gold spans with the start, end and type of a predicted span."""
    return _share(outcomes, settings, "matched", "gold")


def left_readable(outcomes: SpanOutcomes, settings: Settings) -> Mean:
    """Gold spans that no predicted span of any type overlaps."""
    return _share(outcomes, settings, "readable", "gold")


def fully_covered(outcomes: SpanOutcomes, settings: Settings) -> Mean:
    """Gold spans whose every letter and digit is redacted, as any type."""
    return _share(outcomes, settings, "covered", "gold")


def text_lost(outcomes: SpanOutcomes, settings: Settings) -> Mean:
    """Letters and digits outside gold spans that are redacted; with a type, those redacted as that type."""
    empty = "0 letters or digits lie outside the gold spans"
    return Mean(outcomes.count("lost", settings.span_type), outcomes.total(outcomes.other_text), empty)
