"""A gate's items as the rows of a forest plot, on one scale that shows its thresholds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_clingate.gates.items import gate_of
from pytest_clingate.gates.rules import limits
from pytest_clingate.gates.wording import number
from pytest_clingate.plan.model import as_list, level_name
from pytest_clingate.reports.html import words
from pytest_clingate.reports.record import Record

_INSET = 5  # per cent of the plot's width that is left free on each side; more beyond a threshold, to show its grey


def name_of(gate: Record) -> str:
    return str(gate["id"].removeprefix(f"{gate['plan']}::"))


def inside(gate: Record) -> str:
    """What an item's name has in brackets."""
    return name_of(gate).partition("[")[2].removesuffix("]")


@dataclass(frozen=True)
class Group:
    """The items of one gate that share a rule. `scope` holds the gate's keys that narrow or weight its rows."""

    name: str
    gates: list[Record]
    scope: Record

    @property
    def first(self) -> Record:
        return self.gates[0]

    @property
    def is_drift(self) -> bool:
        return {"tolerance", "margin"} <= self.first["rule"].keys()

    @property
    def terms(self) -> list[str]:
        """All else that was registered for it, and how it was decided."""
        scope, first = self.scope, self.first
        where = scope.get("where", {}).items()
        terms = [f"only where {key} is {' or '.join(map(level_name, as_list(values)))}" for key, values in where]
        if "column" in scope:
            terms.append(f"column: {scope['column']}")
        if "prevalence" in scope:
            terms.append(f"at a prevalence of {words.percent(scope['prevalence'])}")
        if scope.get("average") == "cluster":
            terms.append("each cluster counts equally")
        if first["withholds"]:
            terms.append(f"if not met, {first['withholds']} must be off")
        if kinds := sorted({gate["exactness"] for gate in self.gates if gate["exactness"]}):
            method = next(gate["method"] for gate in self.gates if gate["exactness"])
            method = "drift bound" if self.is_drift else words.METHODS.get(method, method)
            terms.append(f"method: {method}, {' or '.join(words.EXACTNESS[kind] for kind in kinds)}")
        if first["alpha"] and "max_errors" not in first["rule"]:
            terms.append(f"alpha\N{NO-BREAK SPACE}{first['alpha']:.3g}")
        return terms

    @cached_property
    def thresholds(self) -> list[tuple[float, str]]:
        """Each threshold, and which bound must clear it."""
        rule = self.first["rule"]
        if self.is_drift:
            return [(rule["tolerance"], "tolerance"), (rule["tolerance"] + rule["margin"], "upper")]
        return [(limit.threshold, limit.side) for limit in limits(rule)]

    @cached_property
    def ends(self) -> tuple[float, float]:
        values = [value for gate in self.gates for value in (self.shown(gate), *(gate["interval"] or ()))]
        known = [value for value in [*values, *(value for value, _ in self.thresholds)] if value is not None] or [0]
        return min(known), max(known)

    def at(self, value: float) -> float:
        """A value's place on the plot, in per cent of its width."""
        low, high = self.ends
        left, right = (_INSET * (3 if any(end == each for each, _ in self.thresholds) else 1) for end in self.ends)
        return round(left + (100 - left - right) * (value - low) / (high - low), 1) if high > low else 50

    def shown(self, gate: Record) -> Any:
        """A drift signal's bounds are on the size of its change, in either direction."""
        return abs(gate["estimate"]) if self.is_drift and gate["estimate"] is not None else gate["estimate"]

    @property
    def ticks(self) -> list[tuple[float, str, bool]]:
        """Place, text and whether it is a threshold. A label is left out where it would touch another."""
        ticks: list[tuple[float, str, bool]] = []
        wanted = [(value, f"{value:g}", True) for value, _ in self.thresholds]
        for value, text, is_threshold in wanted + [(end, f"{round(end, 3):g}", False) for end in self.ends]:
            if all(abs(self.at(value) - place) > 19 for place, _, _ in ticks):
                ticks.append((self.at(value), text, is_threshold))
        return ticks

    def label(self, gate: Record) -> str:
        """Such as "sex: F"."""
        named = "+".join(f"{column}-{level}" for column, level in gate["levels"].items())
        others = [part for part in inside(gate).replace(named, "").split("+") if part and not part.startswith("vs-")]
        parts = [f"{column}: {level}" for column, level in gate["levels"].items()]
        others = [part.replace("at-", "at risk ", 1) if part.startswith("at-") else part for part in others]
        return ", ".join([*others, *parts]) or ("Selected rows" if "where" in self.scope else "Overall")

    def figure(self, value: float | None) -> str:
        nearest = min((each for each, _ in self.thresholds), key=lambda each: abs(each - (value or 0)), default=None)
        return "–" if value is None else number(value, nearest)


def groups(gates: list[Record], scopes: Record) -> list[Group]:
    found: dict[tuple[str, str], list[Record]] = {}
    for gate in gates:
        found.setdefault((gate_of(name_of(gate)), repr(gate["rule"])), []).append(gate)
    return [Group(name, own, scopes.get(name, {})) for (name, _), own in found.items()]
