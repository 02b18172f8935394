"""One comparison of some rows of the batch with the reference, and the sentences that say what it found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_clingate.gates.drift.series import UNDECLARED, Series
from pytest_clingate.gates.drift.signals import Signal
from pytest_clingate.gates.drift.verdict import decide, rate_margin
from pytest_clingate.gates.result import Verdict
from pytest_clingate.gates.wording import count, number
from pytest_clingate.plan.model import as_list, level_name
from pytest_clingate.stats.drift import Sample

_TITLES = {
    "ks": "the KS distance of {}",
    "psi": "the PSI of {}",
    "alarm-rate-change": "the change in the alarm rate",
    "override-rate-change": "the change in the override rate",
    "missing-rate-change": "the change in the missing rate of {}",
    "category-shift": "the largest change in a category's share of {}",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """`interval` bounds the size of the shift. `reference` and `current` are the shares behind a change."""

    verdict: Verdict
    n: int
    clusters: int
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    reference: float | None = None
    current: float | None = None
    category: str | None = None


def compare(
    series: Series, old: Sample, new: Sample, rule: Mapping[str, Any], *, false_alarm: float, false_pass: float
) -> Finding:
    """`false_alarm` is this comparison's part of the plan's alpha. All must pass, so `false_pass` is all of it."""
    if not (len(old) and len(new)):
        return Finding(verdict="unattainable", n=len(new), clusters=len(new.sizes))
    shift = series.compare(old, new)
    interval = shift.lower(false_alarm), shift.upper(false_pass)
    reference, current = shift.shares or (None, None)
    return Finding(
        verdict=decide(rule, interval),
        n=len(new),
        clusters=len(new.sizes),
        estimate=shift.estimate,
        interval=interval,
        reference=reference,
        current=current,
        category=None if shift.category is None else series.categories[shift.category],
    )


def title(signal: Signal) -> str:
    """Such as "the PSI of `lactate` for site = A"."""
    gate = signal.gate
    text = _TITLES[gate["metric"]].format(f"`{gate['column']}`" if "column" in gate else "the score")
    where = {key: " or ".join(map(level_name, as_list(each))) for key, each in gate.get("where", {}).items()}
    if scope := where | signal.levels:
        text += " for " + ", ".join(f"{column} = {level}" for column, level in scope.items())
    return text


def rule_for(signal: Signal, old: Sample) -> dict[str, float]:
    gate = signal.gate
    margin = gate.get("margin") or rate_margin(float(old.values.mean()) if len(old) else 0.0)
    return {"tolerance": gate["tolerance"], "margin": margin}


def sentences(signal: Signal, found: Finding, old: Sample, week: str | None = None) -> str:
    subject = title(signal) + (f" in {week}" if week else "")
    if not len(old):
        return f"{subject} cannot be measured: no row of the reference counts toward it. Amend the plan or reference."
    if found.interval is None:
        return (
            f"The batch is too small to tell {subject}: no row counts toward it. "
            "Check that the data still arrive, or gather a longer batch."
        )
    rule, (lower, upper) = rule_for(signal, old), found.interval
    tolerance, limit = rule["tolerance"], rule["tolerance"] + rule["margin"]
    text = f"{subject} is {number(found.estimate)}{_shares(found)}"
    text += f" on {count(found.n, 'rows')} in {count(found.clusters, 'clusters')}."
    if found.verdict == "fail":
        return (
            f"{text} This is drift: the shift is at least {number(lower, tolerance)}, above the tolerance of "
            f"{tolerance:g}. {_advice(signal, found)}"
        )
    if found.verdict == "pass":
        return (
            f"{text} It is not shown to exceed the tolerance of {tolerance:g}, "
            f"and a shift above {number(upper, limit)} is ruled out."
        )
    thin, remedy = "batch", "Gather a longer batch"
    if len(old.sizes) < found.clusters:
        thin, remedy = f"reference, with {count(len(old.sizes), 'clusters')},", "Lock a larger reference"
    return (
        f"{text} The {thin} is too small to tell: the shift could be anywhere from {number(lower, tolerance)} to "
        f"{number(upper, limit)}, and a clean batch must rule out {limit:g} (tolerance + margin). {remedy}."
    )


def _shares(found: Finding) -> str:
    if found.reference is None:
        return ""
    whose = f"{found.category}, " if found.category else ""
    return f" ({whose}from {number(found.reference)} in the reference to {number(found.current)})"


def _advice(signal: Signal, found: Finding) -> str:
    if signal.gate["metric"] == "override-rate-change":
        if (found.estimate or 0) < 0:
            return "Clinicians override less than they did: check that they still judge each case for themselves."
        return "Clinicians override more than they did: review a sample of the overridden cases."
    if found.category == UNDECLARED:
        return "Look for a new or renamed code at the source. Only values listed under `categories` are ever named."
    return "Look for a change in the data feed, the patients or the model, and check a labelled sample."
