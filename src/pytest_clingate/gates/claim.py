"""Spells a plan's metric gates out into claims: one for each comparator, threshold and subgroup level."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_clingate.gates.rules import RULE_KEYS
from pytest_clingate.metrics import METRICS, Settings
from pytest_clingate.plan.checks import BUILT_IN_COMPARATORS
from pytest_clingate.plan.model import Plan, as_list
from pytest_clingate.plan.schema import Problem, nearest

MAX_ITEMS = 20_000
SPAN_TYPE = "type"


@dataclass(frozen=True, kw_only=True)
class Claim:
    gate_name: str
    gate: dict[str, Any]
    comparator: str | None = None
    threshold: float | None = None
    levels: dict[str, str] = field(default_factory=dict)
    span_type: str | None = None

    @property
    def name(self) -> str:
        parts = [f"vs-{self.comparator}"] if isinstance(self.gate.get("beats"), list) else []
        parts += [f"at-{self.threshold:g}"] if self.threshold is not None else []
        return item_name(self.gate_name, self.all_levels, parts)

    @property
    def all_levels(self) -> dict[str, str]:
        return self.levels | ({SPAN_TYPE: self.span_type} if self.span_type else {})

    @property
    def metric(self) -> str:
        return str(self.gate["metric"])

    @property
    def rule(self) -> dict[str, Any]:
        rule = {key: self.gate[key] for key in (*RULE_KEYS, "margin", "min_positives") if key in self.gate}
        return rule | ({"beats": self.comparator} if self.comparator else {})

    def settings(self, seed: int = 0) -> Settings:
        floor = self.gate.get("floor") if self.metric == "ppv" and "prevalence" in self.gate else None
        return Settings(
            method=self.gate["method"],
            average=self.gate["average"],
            prevalence=self.gate.get("prevalence"),
            target_ppv=self.gate.get("target_ppv", floor),
            threshold=self.threshold,
            span_type=self.span_type,
            seed=seed,
        )


def item_name(gate: str, levels: Mapping[str, str], first: list[str] | None = None) -> str:
    parts = [*(first or []), *(f"{column}-{level}" for column, level in levels.items())]
    return f"{gate}[{'+'.join(parts)}]" if parts else gate


def declared_levels(plan: Plan) -> dict[str, list[str]]:
    return plan.subgroups | ({SPAN_TYPE: plan.document["span_types"]} if "span_types" in plan.document else {})


def slices(plan: Plan, gate: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """All rows, then each level of each column in `by`, and each combination of crossed ones."""
    yield {}
    declared = declared_levels(plan)
    for columns in map(as_list, gate.get("by", [])):
        for levels in itertools.product(*(declared[column] for column in columns)):
            yield dict(zip(columns, levels, strict=True))


def metric_gates(plan: Plan) -> dict[str, dict[str, Any]]:
    return {name: gate for name, gate in plan.gates.items() if "check" not in gate}


def claims(plan: Plan) -> Iterator[Claim]:
    for name, gate in metric_gates(plan).items():
        comparators, thresholds = as_list(gate.get("beats")) or [None], gate.get("thresholds", [None])
        for comparator, threshold, levels in itertools.product(comparators, thresholds, list(slices(plan, gate))):
            own = dict(levels)
            span_type = own.pop(SPAN_TYPE, None) if "span_types" in plan.document else None
            yield Claim(
                gate_name=name, gate=gate, comparator=comparator, threshold=threshold, levels=own, span_type=span_type
            )


def by_problems(plan: Plan, name: str, gate: Mapping[str, Any]) -> Iterator[Problem]:
    declared, count = declared_levels(plan), 1
    for columns in map(as_list, gate.get("by", [])):
        count += math.prod(len(declared.get(column, ())) for column in columns)
        for column in (column for column in columns if column not in declared):
            where = "`span_types`" if column == SPAN_TYPE and plan.task == "spans" else "[subgroups]"
            message = f"names `{column}`, whose levels are not listed in {where}. {nearest(column, declared)}"
            yield Problem(("gates", name, "by"), message)
    if count * len(gate.get("thresholds", [0])) > MAX_ITEMS:
        yield Problem(("gates", name, "by"), f"gives more than {MAX_ITEMS:,} items, the limit for a gate.")


def problems(plan: Plan) -> Iterator[Problem]:
    for name, gate in metric_gates(plan).items():
        yield from by_problems(plan, name, gate)
        for key, message in _gate_faults(plan, gate):
            yield Problem(("gates", name, key) if key else ("gates", name), message)


def _gate_faults(plan: Plan, gate: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    name, available = gate["metric"], [name for name, metric in METRICS.items() if plan.task in metric.tasks]
    if name not in available:
        yield "metric", f"`{name}` is not a metric of a {plan.task} plan. {nearest(name, available)}"
        return
    if sum(key in gate for key in RULE_KEYS) != 1:
        yield "", "needs exactly one of `floor`, `ceiling`, `within` = [low, high], `max_errors` and `beats`."
    low, high = METRICS[name].range
    for key in ("floor", "ceiling", "within"):
        if not all(low <= value <= high for value in as_list(gate.get(key))):
            yield key, f"is outside the range of {name}, {low:g} to {high:g}. Write 85% as 0.85."
    if gate.get("margin", 0) >= high - low:
        yield "margin", f"allows any loss of {name}. Write 2 points as 0.02."
    if "within" in gate and gate["within"][0] >= gate["within"][1]:
        yield "within", "must be [low, high], with low below high."
    yield from _misplaced_keys(gate)

    comparators = plan.comparators.keys() | (BUILT_IN_COMPARATORS if plan.task == "binary" else ())
    for other in (other for other in as_list(gate.get("beats")) if other not in comparators):
        yield "beats", f"names `{other}`, which is not under [comparators]. {nearest(other, sorted(comparators))}"
    if name == "within-set-accuracy" and "siblings" not in plan.document:
        yield "metric", "needs a [siblings] table."
    others = [plan.comparators[other] for other in as_list(gate.get("beats")) if other in plan.comparators]
    # Net benefit only asks whom a comparator flags, unless the gate registers thresholds of risk.
    flags_only = name == "net-benefit" and "thresholds" not in gate
    for system in [plan.system, *([] if flags_only else others)] if METRICS[name].needs_risk else ():
        if system.scale == "marker":
            yield "metric", f'needs risks, and {system.role} is a marker. If it is in percent, set scale = "percent".'


def _misplaced_keys(gate: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    name = gate["metric"]
    counted = METRICS[name].proportion and "prevalence" not in gate
    applies = {
        "margin": ("beats" in gate, "`beats`"),
        "max_errors": (counted, "a proportion of the test set"),
        "prevalence": (name in ("ppv", "npv"), "ppv and npv"),
        "target_ppv": (name == "ppv" and "prevalence" in gate, "ppv with a `prevalence`"),
        "thresholds": (name == "net-benefit", "net-benefit"),
    }
    for key, (holds, place) in applies.items():
        if key in gate and not holds:
            yield key, f"applies only to {place}."
    if gate["method"] == "bootstrap" and "beats" not in gate:
        yield "method", '"bootstrap" applies only to `beats`.'
    if gate["method"] == "design-effect" and ("beats" in gate or not counted or gate["average"] != "pooled"):
        yield "method", '"design-effect" applies only to a floor or ceiling on a pooled proportion.'
