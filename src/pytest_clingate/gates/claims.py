"""The family of metric gates: floors, ceilings, `within`, `max_errors` and `beats`."""

from dataclasses import replace
from typing import Any

from pytest_clingate.gates import claim as claim_module
from pytest_clingate.gates import trivial, wording
from pytest_clingate.gates.claim import Claim, claims
from pytest_clingate.gates.judge import blank, judge
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.rules import limits
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.gates.withholding import capability_is_off, holm_levels
from pytest_clingate.metrics import Evidence, Outcomes, Undefined, gain, measure
from pytest_clingate.plan.model import Plan
from pytest_clingate.tables.cohort import Rows

problems = claim_module.problems


def names(plan: Plan) -> list[str]:
    return [claim.name for claim in claims(plan)]


def evaluate(run: PlanRun, name: str) -> GateResult:
    claim = by_name(run)[name]
    capability = claim.gate.get("withholds")
    if not capability:
        return _decide(run, name, run.plan.alpha)
    result = _decide(run, name, _capability_levels(run)[capability])
    if result.green:
        return result
    if capability_is_off(run, capability, rows_of(run, claim)):
        message = f"{result.message} The capability {capability} is off, as the plan requires."
        return replace(result, verdict="withheld", message=message).noting(capability_off=True)
    message = f"{result.message} The capability {capability} is still on: turn it off, or meet the gate."
    return replace(result, message=message).noting(capability_off=False)


def facts(run: PlanRun) -> dict[str, Any]:
    """Which trivial systems the plan's metric gates would let through."""
    ordered = sorted(by_name(run).values(), key=lambda claim: bool(claim.all_levels or claim.comparator))
    passed = [
        name
        for name, outcomes in trivial.systems(run)
        if ordered and all(_lets_through(run, claim, outcomes) for claim in ordered)
    ]
    return {"trivial_passes": passed}


@once
def by_name(run: PlanRun) -> dict[str, Claim]:
    return {claim.name: claim for claim in claims(run.plan)}


def rows_of(run: PlanRun, claim: Claim) -> Rows | None:
    return run.cohort.select(claim.gate.get("where"), claim.levels)


def _part(run: PlanRun, claim: Claim, outcomes: Outcomes) -> Outcomes:
    rows = rows_of(run, claim)
    if rows is not None and not len(rows):
        raise Undefined("no row is in this subgroup")
    return outcomes if rows is None else outcomes.take(rows)


def evidence_for(run: PlanRun, claim: Claim, outcomes: Outcomes) -> Evidence:
    """The evidence that any system's outcomes give for a claim."""
    settings, own = claim.settings(run.seed), _part(run, claim, outcomes)
    if claim.comparator is None:
        return measure(claim.metric, own, settings)
    return gain(claim.metric, own, _part(run, claim, run.comparator_outcomes(claim.comparator)), settings)


@once
def _decide(run: PlanRun, name: str, alpha: float) -> GateResult:
    return decide(run, by_name(run)[name], run.outcomes, alpha)


def decide(run: PlanRun, claim: Claim, outcomes: Outcomes, alpha: float) -> GateResult:
    try:
        return judge(claim, evidence_for(run, claim, outcomes), alpha)
    except Undefined as empty:
        return _undefined(run, claim, alpha, str(empty).rstrip("."))


def _undefined(run: PlanRun, claim: Claim, alpha: float, reason: str) -> GateResult:
    rows, subject = rows_of(run, claim), wording.subject(claim)
    size = len(run.cohort) if rows is None else len(rows)
    empty: dict[str, Any] = {"n": 0, "clusters": 0, "positives": 0}
    if size and claim.metric == "auto-code-error" and claim.rule.keys() == {"max_errors"}:
        # The rate is undefined, but the gate is on the count, and every row was examined.
        message = f"{subject} has no errors: none of its {wording.count(size, 'rows')} was auto-coded."
        return blank(claim, alpha, "pass", message, errors=0, **empty)
    message = f"{subject} cannot be evaluated: {reason.removeprefix(f'{claim.metric} cannot be computed: ')}."
    if not size:
        return blank(claim, alpha, "fail", f"{message} Add rows for it, or amend the plan's levels.", **empty)
    if "min_positives" in claim.rule:
        return blank(claim, alpha, "fail", f"{message} `min_positives` is {claim.rule['min_positives']}.", **empty)
    advice = f"Check the data and the system's {'threshold' if run.plan.task == 'binary' else 'output'}."
    return blank(claim, alpha, "error", f"{message} {advice}", **empty)


@once
def _capability_levels(run: PlanRun) -> dict[str, float]:
    tied: dict[str, list[str]] = {}
    for name, claim in by_name(run).items():
        if "withholds" in claim.gate:
            tied.setdefault(claim.gate["withholds"], []).append(name)

    def is_proven(capability: str, alpha: float) -> bool:
        return all(_decide(run, name, alpha).green for name in tied[capability])

    return holm_levels(list(tied), is_proven, run.plan.alpha)


def _lets_through(run: PlanRun, claim: Claim, outcomes: Outcomes) -> bool:
    rows = rows_of(run, claim)
    if "withholds" in claim.gate and not outcomes.acted[slice(None) if rows is None else rows].any():
        return True
    try:
        estimate = evidence_for(run, claim, outcomes).estimate
    except Undefined:
        estimate = None
    if estimate is not None and not all(limit.cleared_by(estimate) for limit in limits(claim.rule)):
        return False  # no bound is needed to see this
    return decide(run, claim, outcomes, run.plan.alpha).green
