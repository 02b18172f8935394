"""Spans, and replacing them in a text. Offsets are half-open and count code points."""

from collections.abc import Iterable
from typing import NamedTuple

DIRECT = ("NAME", "INITIALS", "LOCATION", "DATE", "AGE", "PHONE", "EMAIL", "URL", "IP", "SSN", "MRN", "ID")
INDIRECT = ("AGE", "OCCUPATION", "ORIGIN")  # this AGE is one under 90; ORIGIN is an ethnicity, a state or a country


class Span(NamedTuple):
    start: int
    end: int
    type: str
    probability: float


class Findings(NamedTuple):
    """A note's spans, and the probabilities that it holds a direct identifier and indirect attributes that combine."""

    spans: list[Span]
    direct: float | None = None
    indirect: float | None = None


def merge(spans: Iterable[Span]) -> list[Span]:
    """Replace overlapping spans by their union, which has the type of the longest and the highest probability."""
    merged: list[Span] = []
    longest = 0
    for span in sorted(spans, key=lambda span: span.start):
        length = span.end - span.start
        if merged and span.start < merged[-1].end:
            last = merged[-1]
            kind = span.type if length > longest else last.type
            merged[-1] = Span(last.start, max(last.end, span.end), kind, max(last.probability, span.probability))
            longest = max(longest, length)
        else:
            merged.append(span)
            longest = length
    return merged


def mask(text: str, spans: Iterable[Span]) -> str:
    """The text with `[TYPE]` in place of each span."""
    parts, done = [], 0
    for span in merge(spans):
        if not 0 <= span.start < span.end <= len(text):
            raise ValueError(f"The span {span.start}:{span.end} lies outside a text of {len(text)} code points.")
        parts += [text[done : span.start], f"[{span.type}]"]
        done = span.end
    return "".join([*parts, text[done:]])
