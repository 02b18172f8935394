"""What one item found."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Verdict = Literal["pass", "fail", "unattainable", "withheld", "error", "not-run"]
GREEN = ("pass", "withheld")


@dataclass(frozen=True, kw_only=True)
class GateResult:
    """Aggregate figures only. `message` is a few sentences for a person, and never quotes a cell.

    `rule` is the registered criterion, such as {"floor": 0.85}. `bound` is the one that decides, and `interval` the
    lower and upper bound, each one-sided at `alpha`. `levels` says which subgroup the item is about.
    """

    verdict: Verdict
    message: str
    metric: str | None = None
    estimate: float | None = None
    bound: float | None = None
    n: int | None = None
    clusters: int | None = None
    rule: dict[str, Any] = field(default_factory=dict)
    alpha: float | None = None
    interval: tuple[float | None, float | None] | None = None
    positives: int | None = None
    errors: int | None = None
    method: str | None = None
    exactness: str | None = None
    levels: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def green(self) -> bool:
        return self.verdict in GREEN

    def noting(self, **details: Any) -> "GateResult":
        return replace(self, details=self.details | details)

    def to_plain(self) -> dict[str, Any]:
        return dict(plain(vars(self)))


def plain(value: Any) -> Any:
    """Built-in types alone, as strict JSON and pytest-xdist both need. What is not finite becomes None."""
    return json.loads(json.dumps(value, default=lambda array: array.tolist()), parse_constant=lambda name: None)
