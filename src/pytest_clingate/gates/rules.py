"""A gate's rule, and the one comparison that decides it. Numbers are never rounded here."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pytest_clingate.stats.bound import Side

Interval = tuple[float | None, float | None]

RULE_KEYS = ("floor", "ceiling", "within", "max_errors", "beats")


class Limit(NamedTuple):
    """A threshold, and which bound must clear it. A comparator must be beaten, not equalled, hence `strict`."""

    side: Side
    threshold: float
    strict: bool = False

    def cleared_by(self, value: float | None) -> bool:
        if value is None or not math.isfinite(value):
            return False
        room = value - self.threshold if self.side == "lower" else self.threshold - value
        return room > 0 if self.strict else room >= 0

    def bound(self, interval: Interval) -> float | None:
        return interval[0] if self.side == "lower" else interval[1]

    def far_bound(self, interval: Interval) -> float | None:
        """The bound on the hopeful side. If even that misses, the system is shown to fall short."""
        return interval[1] if self.side == "lower" else interval[0]


def limits(rule: Mapping[str, Any]) -> list[Limit]:
    """`within` is two one-sided tests that must both pass, so each keeps the whole alpha. `max_errors` has none."""
    if "beats" in rule:
        return [Limit("lower", 0.0 - rule.get("margin", 0), strict=True)]
    floor, ceiling = rule.get("within") or (rule.get("floor"), rule.get("ceiling"))
    sides: list[tuple[Side, float | None]] = [("lower", floor), ("upper", ceiling)]
    return [Limit(side, threshold) for side, threshold in sides if threshold is not None]


def deciding_limit(rule: Mapping[str, Any], interval: Interval) -> Limit:
    """The limit with least room. For `max_errors`, the side is only for display."""

    def room(limit: Limit) -> float:
        bound = limit.bound(interval)
        if bound is None:
            return -math.inf
        return (bound - limit.threshold) * (1 if limit.side == "lower" else -1)

    return min(limits(rule), key=room)


def meets(rule: Mapping[str, Any], interval: Interval, *, errors: int | None, positives: int | None) -> bool:
    if (positives or 0) < rule.get("min_positives", 0):
        return False
    if "max_errors" in rule:
        return errors is not None and errors <= rule["max_errors"]
    return all(limit.cleared_by(limit.bound(interval)) for limit in limits(rule))
