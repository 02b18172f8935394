"""What the report shows beside the gates: curves and descriptive measures. Counts and means only, never a row."""

from typing import Any

import numpy as np

from pytest_clingate.gates.run import PlanRun
from pytest_clingate.metrics import Outcomes, binary_outcomes, coding_outcomes, span_outcomes
from pytest_clingate.metrics.descriptive import measures
from pytest_clingate.plan.model import Plan
from pytest_clingate.stats import curves

_SCOPE_KEYS = ("where", "column", "prevalence", "average")
_FEWEST_TO_SMOOTH = 50

Facts = dict[str, Any]


def names(plan: Plan) -> list[str]:
    return []


def facts(run: PlanRun) -> Facts:
    if not run.settings.report:
        return {}
    plan = run.plan
    scopes = {name: {key: gate[key] for key in _SCOPE_KEYS if key in gate} for name, gate in plan.gates.items()}
    found = {"cluster": plan.data["cluster"], "threshold": plan.system.threshold, "scale": plan.system.scale}
    return {"description": found | {"scopes": scopes} | ({} if plan.is_drift else _curves(run, run.outcomes))}


def _curves(run: PlanRun, outcomes: Outcomes) -> Facts:
    _, label, score = outcomes.risks()
    found: Facts = {"positives": label.sum(), "negatives": (~label).sum()}
    if isinstance(outcomes, span_outcomes):
        found["misses"] = _misses(run.plan, outcomes)
    if not len(score):
        return found
    classes, are_risks = curves.Classes(label, score), run.plan.system.scale != "marker"
    # A coder's or redactor's probabilities pile up near 0 and 1, where a smooth curve between them would mislead.
    smooth = curves.smoothed(label, score) if are_risks and run.plan.task == "binary" else None
    if are_risks:
        curve = _on_steps(score, smooth) if smooth else []
        found["calibration"] = {"groups": curves.calibration_groups(label, score), "curve": curve}
    if isinstance(outcomes, coding_outcomes):
        found |= {"curve": classes.operating_curve(0, 1), "flagged": _flagged(label, outcomes)}
    if isinstance(outcomes, binary_outcomes):
        low, high = _range(classes, outcomes.threshold, are_risks)
        found |= {
            "flagged": _flagged(label, outcomes),
            "comparators": {name: _flagged(label, run.comparator_outcomes(name)) for name in run.plan.comparators},
            "range": [low, high],
            "curve": classes.operating_curve(low, high),
            "bands": classes.table(curves.round_steps(low, high, 25 if len(score) > 1000 else 12)[1:-1]),
            "measures": measures(outcomes, classes, smooth),
        }
    return found


def _flagged(label: np.ndarray, outcomes: Outcomes) -> list[int]:
    """The true and the false positives; for a coder, the right and the wrong auto-codes."""
    return [int((outcomes.acted & side).sum()) for side in (label, ~label)]


def _range(classes: curves.Classes, threshold: float, are_risks: bool) -> tuple[float, float]:
    """Round limits that hold nearly all scores, and the threshold."""
    ends = [*classes.quantiles(np.array([0.01, 0.99])).tolist(), threshold, *[0.0] * are_risks]
    steps = curves.round_steps(min(ends), max(ends), 5)
    return steps[0], steps[-1]


def _on_steps(risk: np.ndarray, smooth: tuple[np.ndarray, np.ndarray]) -> list[list[float]]:
    """The curve at round risks, within the range that the data cover."""
    low, high = np.quantile(risk, [0.01, 0.99]).tolist()
    steps = [step for step in curves.round_steps(low, high, 50) if low <= step <= high]
    rates = np.interp(steps, *smooth).clip(0, 1).round(5)
    return np.column_stack([steps, rates]).tolist() if len(risk) >= _FEWEST_TO_SMOOTH else []


def _misses(plan: Plan, outcomes: span_outcomes) -> list[Facts]:
    """Only types that the plan lists are named: any other comes from the data."""
    return [
        {"type": kind, **{name: outcomes.count(name, kind).sum() for name in ("gold", "covered", "readable")}}
        for kind in [None, *plan.document.get("span_types", [])]
    ]
