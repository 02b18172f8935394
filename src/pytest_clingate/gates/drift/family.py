"""The family of drift items. The plan's alpha is split evenly among them, and a weekly item's part among its weeks."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pytest_clingate.gates.claim import metric_gates
from pytest_clingate.gates.drift import periods
from pytest_clingate.gates.drift import signals as signals_module
from pytest_clingate.gates.drift.finding import Finding, compare, rule_for, sentences, title
from pytest_clingate.gates.drift.periods import Period
from pytest_clingate.gates.drift.series import Series, series
from pytest_clingate.gates.drift.signals import WEEK, Signal, signals
from pytest_clingate.gates.drift.verdict import worst
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.gates.wording import count
from pytest_clingate.plan.lock import digest_of
from pytest_clingate.plan.model import Plan
from pytest_clingate.stats.drift import Sample
from pytest_clingate.tables.cohort import sha256

problems = signals_module.problems

_WEEKS_NAMED = 6


def names(plan: Plan) -> list[str]:
    return [signal.name for signal in signals(plan)]


def digests(run: PlanRun) -> dict[str, str]:
    """Supplied scores are part of the reference. A model or call scores both tables afresh, so its scores are not."""
    if not run.plan.system.score:
        return {}
    scores = run.scorer.score(run.locked_system).outputs
    return {"the reference's scores": sha256((scores + 0.0).astype("<f8").tobytes())}


def check_reference(run: PlanRun) -> None:
    """Read every watched column, so that a fault in one is found before the reference is locked."""
    for gate in metric_gates(run.plan).values():
        if "column" in gate:
            series(run.plan, gate | {"among": "all"}, Period(run, run.cohort, run.cohort.cluster))


def facts(run: PlanRun) -> dict[str, Any]:
    batch, items = periods.batch(run), len(_by_name(run))
    content = batch.digests([run.plan.data["date"]] if "date" in run.plan.data else [])
    digest = digest_of([content, periods.batch_predictions(run).digest])
    note = (
        f"A batch of {count(len(batch), 'rows')} against a reference of {len(run.cohort):,}. "
        f"The chance of any false alarm among its {count(items, 'signals')} is held to {run.plan.alpha:g}."
    )
    return {"batch": {"rows": len(batch), "clusters": batch.clusters, "digest": digest}, "notes": [note]}


def evaluate(run: PlanRun, name: str) -> GateResult:
    signal = _by_name(run)[name]
    both = _series(run, signal.gate_name)
    (old, _), (new, rows) = (_sample(run, signal, side) for side in (0, 1))
    rule, alpha = rule_for(signal, old), run.plan.alpha / len(_by_name(run))
    details: dict[str, Any] = {"kind": "drift", "signal": title(signal), "by_week": signal.by_week}
    weekly = _each_week(run, signal, old, new, rows) if signal.by_week or _is_plotted(run, signal) else []
    if weekly:
        details["weeks"] = [label | asdict(found) for label, found in weekly]
    if signal.by_week:
        alpha /= len(weekly)
        label, found = _deciding_week(weekly)
        message = sentences(signal, found, old, label["week"]) + (_other_weeks(weekly, found) if len(old) else "")
        details["week"] = label["week"]
    else:
        found = compare(both, old, new, rule, false_alarm=alpha, false_pass=run.plan.alpha)
        message = sentences(signal, found, old)
    details |= {key: getattr(found, key) for key in ("reference", "current", "category")}
    details |= {"reference_n": len(old), "reference_clusters": len(old.sizes), "upper_alpha": run.plan.alpha}
    return GateResult(
        verdict=found.verdict,
        message=message,
        metric=signal.gate["metric"],
        estimate=found.estimate,
        bound=found.interval[0] if found.interval else None,
        n=found.n,
        clusters=found.clusters,
        rule=rule,
        alpha=alpha,
        interval=found.interval,
        method="default",
        exactness="simulated",
        levels=signal.levels,
        details=details,
    )


@once
def _by_name(run: PlanRun) -> dict[str, Signal]:
    return {signal.name: signal for signal in signals(run.plan)}


@once
def _series(run: PlanRun, gate_name: str) -> Series:
    return series(run.plan, run.plan.gates[gate_name], *periods.periods(run))


def _sample(run: PlanRun, signal: Signal, side: int) -> tuple[Sample, np.ndarray]:
    """The signal's values in the reference (0) or the batch (1), and the rows that they come from."""
    period, (values, counted) = periods.periods(run)[side], _series(run, signal.gate_name).readings[side]
    rows = period.cohort.select(signal.gate.get("where"), signal.levels)
    rows = np.arange(len(values)) if rows is None else rows
    rows = rows if counted is None else rows[counted[rows]]
    return Sample(values[rows], period.cluster[rows]), rows


def _is_plotted(run: PlanRun, signal: Signal) -> bool:
    """A gate that is not decided by week still shows its weeks, for the report."""
    return "date" in run.plan.data and not signal.levels and WEEK not in signal.gate.get("by", [])


def _each_week(
    run: PlanRun, signal: Signal, old: Sample, new: Sample, rows: np.ndarray
) -> list[tuple[dict[str, str], Finding]]:
    of_row, labels = periods.weeks(run)
    alphas = {"false_alarm": run.plan.alpha / len(_by_name(run)) / len(labels), "false_pass": run.plan.alpha}
    both, rule, week = _series(run, signal.gate_name), rule_for(signal, old), of_row[rows]
    parts = (Sample(new.values[week == each], new.cluster[week == each]) for each in range(len(labels)))
    return [(label, compare(both, old, part, rule, **alphas)) for label, part in zip(labels, parts, strict=True)]


def _deciding_week(weekly: list[tuple[dict[str, str], Finding]]) -> tuple[dict[str, str], Finding]:
    """Of the weeks with the worst verdict, the one whose bound is highest."""
    verdict = worst(found.verdict for _, found in weekly)
    end = 0 if verdict == "fail" else 1
    alike = (week for week in weekly if week[1].verdict == verdict)
    return max(alike, key=lambda week: week[1].interval[end] if week[1].interval else np.inf)


def _other_weeks(weekly: list[tuple[dict[str, str], Finding]], deciding: Finding) -> str:
    if deciding.verdict == "pass":
        return f" That is the least certain of {count(len(weekly), 'weeks')}, all clean." * (len(weekly) > 1)
    text = ""
    for verdict, words in (("fail", "Weeks with drift"), ("unattainable", "Weeks too small to tell")):
        if found := [label["week"] for label, each in weekly if each.verdict == verdict]:
            more = f" and {len(found) - _WEEKS_NAMED} more" * (len(found) > _WEEKS_NAMED)
            text += f" {words}, of {len(weekly)}: {', '.join(found[:_WEEKS_NAMED])}{more}."
    return text
