"""Turns the evidence for one claim into a verdict."""

from dataclasses import replace
from typing import Any

from pytest_clingate.gates import wording
from pytest_clingate.gates.claim import Claim
from pytest_clingate.gates.result import GateResult, Verdict
from pytest_clingate.gates.rules import Interval, deciding_limit, limits, meets
from pytest_clingate.metrics import METRICS, Evidence, TooFewClusters


def blank(claim: Claim, alpha: float, verdict: Verdict, message: str, **figures: Any) -> GateResult:
    """A result that carries what was registered for the claim."""
    registered: dict[str, Any] = {"metric": claim.metric, "rule": claim.rule, "levels": claim.all_levels}
    return GateResult(verdict=verdict, message=message, alpha=alpha, **registered, **figures)


def judge(claim: Claim, evidence: Evidence, alpha: float) -> GateResult:
    rule = claim.rule
    counts = {name: getattr(evidence, name) for name in ("estimate", "n", "clusters", "positives", "errors")}
    result = blank(claim, alpha, "fail", "", method=evidence.method, exactness=evidence.exactness, **counts)
    try:
        interval: Interval = (evidence.lower(alpha), evidence.upper(alpha))
    except TooFewClusters as short:
        return replace(result, verdict="unattainable", message=wording.too_few_clusters(claim, result, short.needed))

    limit = deciding_limit(rule, interval) if limits(rule) else None
    side = limit.side if limit else "upper" if METRICS[claim.metric].better == "lower" else "lower"
    bound = interval[0] if side == "lower" else interval[1]
    result = replace(result, interval=interval, bound=bound, details=evidence.details(side, alpha))
    passes = meets(rule, interval, errors=evidence.errors, positives=evidence.positives)

    if evidence.positives < rule.get("min_positives", 0):
        return replace(result, message=wording.too_few_positives(claim, result))
    if limit is None:
        return replace(result, verdict="pass" if passes else "fail", message=wording.error_count(claim, result, passes))
    # The design-effect recipe is not monotone: a miss can lift its bound above that of a flawless system.
    if not passes or claim.gate["method"] == "design-effect":
        best = evidence.best(limit.side, alpha)
        if best is not None and not limit.cleared_by(best):
            needed = evidence.clusters_needed(limit.side, limit.threshold, alpha, perfect=True)
            message = wording.unattainable(claim, result, limit, best, needed)
            return replace(result, verdict="unattainable", message=message).noting(best=best, clusters_needed=needed)
    if passes:
        return replace(result, verdict="pass", message=wording.proven(claim, result, limit))
    if not limit.cleared_by(limit.far_bound(interval)):
        return replace(result, message=wording.falls_short(claim, result, limit)).noting(shortfall="shown")
    hopeful = limit.cleared_by(evidence.estimate)
    needed = evidence.clusters_needed(limit.side, limit.threshold, alpha) if hopeful else None
    message = wording.too_thin(claim, result, limit, needed)
    return replace(result, message=message).noting(shortfall="not shown", clusters_needed=needed)
