"""Checks and compares outputs for any batch, real or invented."""

from dataclasses import dataclass
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.model import certainty
from pytest_clingate.systems import outputs

Batch = dict[str, list[Any]]

TOLERANCE = 0.002  # how far a probability may move between two loads or batches


@dataclass(frozen=True, kw_only=True)
class Form:
    """What a plan expects of a system's batches and outputs."""

    task: str
    scale: str | None
    text: str
    has_candidates: bool

    @property
    def tolerance(self) -> float:
        return TOLERANCE * certainty(self.scale)

    def batch(self, rows: list[dict[str, Any]]) -> Batch:
        """Invented rows as a system receives them."""
        batch = {name: [row[name] for row in rows] for name in rows[0]}
        return batch | ({"candidates": [[] for _ in rows]} if self.has_candidates else {})

    def checked(self, batch: Batch, made: Any) -> list[Any]:
        """The outputs in the form that gates use, or an error that says what is wrong with them."""

        def locate(_: int) -> str:
            return "An output"

        if not isinstance(made, list) or len(made) != len(batch[self.text]):
            raise ClingateError("The system did not return a list with one output for each row.")
        if self.task == "binary":
            return outputs.scores(made, self.scale, locate).tolist()
        if self.task == "coding":
            return outputs.codings(made, batch["candidates"] if self.has_candidates else None, locate)
        found = outputs.spans(made, [text or "" for text in batch[self.text]], locate)
        return [sorted(spans, key=lambda span: (span["start"], span["end"], span["type"])) for spans in found]


def same(one: Any, other: Any, tolerance: float = 0.0) -> bool:
    """Whether two checked outputs, or lists of them, agree: floats to `tolerance`, and all else exactly."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(same(a, b, tolerance) for a, b in zip(one, other, strict=True))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key], tolerance) for key in one)
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) <= tolerance
    return one == other


def covered(spans: list[dict[str, Any]], text: str, start: int, end: int) -> list[bool]:
    """For each letter and digit of `text[start:end]`, whether a span covers it."""
    places = [place for place in range(start, end) if text[place].isalnum()] or range(start, end)
    return [any(span["start"] <= place < span["end"] for span in spans) for place in places]
