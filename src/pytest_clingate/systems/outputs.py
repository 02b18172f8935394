"""Checks what a system returned. A bad output is an error that names the row and the fault, never a dropped row."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_clingate.errors import ClingateError
from pytest_clingate.plan.model import certainty

Locate = Callable[[int], str]


class OutputError(Exception):
    """What is wrong with one row's output."""


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _probability(value: Any) -> float:
    if not (_is_number(value) and 0 <= value <= 1):
        raise OutputError("has a `probability` that is not a number from 0 to 1")
    return float(value)


def _each(check: Callable[[int, Any], Any], outputs: Sequence[Any], locate: Locate) -> list[Any]:
    checked = []
    for row, output in enumerate(outputs):
        try:
            checked.append(check(row, output))
        except OutputError as fault:
            raise ClingateError(f"{locate(row)} {fault}. Rows are never dropped: correct it.") from None
    return checked


def scores(outputs: Sequence[Any] | NDArray[np.float64], scale: str | None, locate: Locate) -> NDArray[np.float64]:
    """Finite scores within their scale, as given: percentages are not yet divided.

    A call that explains itself returns {"score", "category", "reasons"}, and known-answer cases read all three.
    """
    if not isinstance(outputs, np.ndarray):
        given = (each.get("score") if isinstance(each, dict) else each for each in outputs)
        outputs = np.array([each if isinstance(each, int | float) else math.nan for each in given], dtype=np.float64)
    if (bad := np.flatnonzero(~np.isfinite(outputs))).size:
        raise ClingateError(
            f"{locate(int(bad[0]))} is missing, NaN, infinite or not a single number (rows like it: {bad.size:,}). "
            "Rows are never dropped: give every row a score."
        )
    top = certainty(scale)
    if scale != "marker" and (bad := np.flatnonzero((outputs < 0) | (outputs > top))).size:
        raise ClingateError(
            f"{locate(int(bad[0]))} is outside the range 0 to {top} (rows like it: {bad.size:,}). "
            'If the scores are not probabilities, declare scale = "percent" or scale = "marker".'
        )
    return outputs


def codings(outputs: Sequence[Any], candidates: list[list[str]] | None, locate: Locate) -> list[dict[str, Any]]:
    def check(row: int, output: Any) -> dict[str, Any]:
        if not isinstance(output, dict) or not isinstance(output.get("codes"), list):
            raise OutputError("is not a dict with `codes` (a list), `probability` and `status`")
        if not all(isinstance(code, str | int) for code in output["codes"]):
            raise OutputError("has a code that is not text")
        if output.get("status") not in ("auto", "review"):
            raise OutputError('has a `status` that is neither "auto" nor "review"')
        if output["status"] == "auto" and not output["codes"]:
            raise OutputError("is auto-coded without a code")
        abstains = not output["codes"] and output.get("probability") is None
        checked = {
            "codes": [str(code) for code in output["codes"]],
            "probability": 0.0 if abstains else _probability(output.get("probability")),
            "status": output["status"],
        }
        if candidates is not None:
            given = output.get("scores") or []
            if not (isinstance(given, list) and len(given) == len(candidates[row]) and all(map(_is_number, given))):
                raise OutputError("does not have `scores`, with one finite number for each of its `candidates`")
            checked["scores"] = given
        return checked

    return _each(check, outputs, locate)


def spans(outputs: Sequence[Any], texts: Sequence[str], locate: Locate) -> list[list[dict[str, Any]]]:
    """Half-open spans, in code points, inside their text. A span with no probability is taken as certain."""

    def check_span(span: Any, length: int) -> dict[str, Any]:
        if not isinstance(span, dict) or not all(type(span.get(key)) is int for key in ("start", "end")):
            raise OutputError("has a span without a whole-number `start` and `end`")
        if not 0 <= span["start"] < span["end"] <= length:
            raise OutputError("has a span that is empty or outside its text (offsets count code points)")
        if not isinstance(span.get("type"), str):
            raise OutputError("has a span without a `type`")
        probability = 1.0 if span.get("probability") is None else _probability(span["probability"])
        return {"start": span["start"], "end": span["end"], "type": span["type"], "probability": probability}

    def check(row: int, output: Any) -> list[dict[str, Any]]:
        if not isinstance(output, list):
            raise OutputError("is not a list of spans (write [] for none)")
        return [check_span(span, len(texts[row])) for span in output]

    return _each(check, outputs, locate)
