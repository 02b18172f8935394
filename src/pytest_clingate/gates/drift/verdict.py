"""The one comparison that decides a drift item. It needs only the result record, so a verifier can repeat it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pytest_clingate.gates.result import Verdict

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "unattainable", "pass")
_SMALL_EFFECT = 0.2  # Cohen's h


def rate_margin(rate: float) -> float:
    """The default for a rate: a small effect from the reference's own. No one figure suits both 1% and 30%."""
    rarer = min(rate, 1 - rate)
    return round(math.sin(math.asin(math.sqrt(rarer)) + _SMALL_EFFECT / 2) ** 2 - rarer, 3)


def decide(rule: Mapping[str, Any], interval: Sequence[float | None] | None) -> Verdict:
    """Failing to show a shift is not enough to pass: the batch must also rule out a large one."""
    lower, upper = interval or (None, None)
    if lower is None or upper is None or not math.isfinite(lower + upper):
        return "unattainable"
    if lower > rule["tolerance"]:
        return "fail"
    return "pass" if upper <= rule["tolerance"] + rule["margin"] else "unattainable"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_WORST_FIRST.index, default="unattainable")


def recomputed(gate: Mapping[str, Any]) -> Verdict:
    """The verdict that follows from the figures of one drift item in `result.json`."""
    parts = gate["details"].get("weeks", []) if gate["details"].get("by_week") else [gate]
    return worst(decide(gate["rule"], part["interval"]) for part in parts)
