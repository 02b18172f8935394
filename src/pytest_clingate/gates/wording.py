"""The sentences of a claim's result: what was measured, how it stands, and what to do next."""

import math

from pytest_clingate.gates.claim import Claim
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.rules import Limit
from pytest_clingate.plan.model import as_list, level_name

_ITEMS = {
    "precision": "spans",
    "recall": "spans",
    "left-readable": "spans",
    "fully-covered": "spans",
    "text-lost": "characters",
}


def number(value: float | None, beside: float | None = None) -> str:
    """Three decimals, or as many more as it takes not to look equal to `beside`, or to 0, when it is not."""
    if value is None or not math.isfinite(value):
        return "not finite"
    unlike = [other for other in (beside, 0.0) if other is not None and other != value]
    digits = next((digits for digits in range(3, 8) if all(round(value, digits) != other for other in unlike)), 3)
    return f"{value:.{digits}f}"


def count(amount: int | None, plural: str) -> str:
    return f"1 {plural[:-1]}" if amount == 1 else f"{amount or 0:,} {plural}"


def subject(claim: Claim) -> str:
    """Such as "the gain in specificity over news2 for sex = F"."""
    text = f"the gain in {claim.metric} over {claim.comparator}" if claim.comparator else claim.metric
    if claim.threshold is not None:
        text += f" at a threshold of {claim.threshold:g}"
    if "prevalence" in claim.gate:
        text += f" at a prevalence of {claim.gate['prevalence']:g}"
    where = {key: " or ".join(map(level_name, as_list(each))) for key, each in claim.gate.get("where", {}).items()}
    if scope := where | claim.all_levels:
        text += " for " + ", ".join(f"{column} = {level}" for column, level in scope.items())
    return text


def _measured(claim: Claim, result: GateResult, beside: float | None = None) -> str:
    size = f"{count(result.n, _ITEMS.get(claim.metric, 'rows'))} in {count(result.clusters, 'clusters')}"
    return f"{subject(claim)} is {number(result.estimate, beside)} on {size}"


def _confidence(result: GateResult) -> str:
    risk = float(f"{100 * (result.alpha or 0):.3g}")  # rounded here, so that a small alpha never reads as 100%
    return f"{100 - risk:.15g}%"


def _target(claim: Claim, limit: Limit) -> str:
    if claim.comparator:
        return f"the margin of {limit.threshold:g}" if limit.threshold else "0"
    return f"the {'floor' if limit.side == 'lower' else 'ceiling'} of {limit.threshold:g}"


def _standing(claim: Claim, result: GateResult, limit: Limit) -> str:
    if limit.cleared_by(result.bound):
        relation = "is above" if limit.strict else "meets"
    else:
        relation = "is not above" if limit.strict else "is below" if limit.side == "lower" else "is above"
    text = (
        f"{_measured(claim, result, limit.threshold)}. Its {limit.side} {_confidence(result)} bound, "
        f"{number(result.bound, limit.threshold)}, {relation} {_target(claim, limit)}."
    )
    if (noise := result.details.get("noise_floor")) is not None:
        text += f" Perfectly calibrated scores like these would show {number(noise)} from noise alone."
    if (specificity := result.details.get("specificity_needed")) is not None:
        target = claim.settings().target_ppv
        text += f" At this sensitivity, a PPV of {target:g} needs a specificity of {number(specificity, 1)}."
    return text


def _more(result: GateResult, needed: int) -> str:
    return count(max(needed - (result.clusters or 0), 1), "more clusters")


def proven(claim: Claim, result: GateResult, limit: Limit) -> str:
    return _standing(claim, result, limit)


def falls_short(claim: Claim, result: GateResult, limit: Limit) -> str:
    advice = "More data will not help; improve the system."
    return f"{_standing(claim, result, limit)} {_shown_short(result, limit)} {advice}"


def _shown_short(result: GateResult, limit: Limit) -> str:
    far = number(limit.far_bound(result.interval or (None, None)), limit.threshold)
    other = "upper" if limit.side == "lower" else "lower"
    return f"The system is shown to fall short: even its {other} bound is {far}."


def too_thin(claim: Claim, result: GateResult, limit: Limit, needed: int | None) -> str:
    text = f"{_standing(claim, result, limit)} The evidence is too thin to tell whether the system falls short"
    if needed:
        return f"{text}: at this rate, about {_more(result, needed)} would prove the claim."
    if limit.cleared_by(result.estimate):
        return f"{text}, and the estimate leaves too little room for more clusters to settle it. Improve the system."
    return (
        f"{text}, but the estimate itself misses, so more clusters like these would not prove it. Improve the system."
    )


def unattainable(claim: Claim, result: GateResult, limit: Limit, best: float, needed: int | None) -> str:
    text = (
        f"{_standing(claim, result, limit)} The gate is unattainable, as the evidence is too thin: "
        f"even a flawless system's bound would be {number(best, limit.threshold)}."
    )
    if not needed:
        return f"{text} No number of clusters can prove this; amend the plan, perhaps with `max_errors`."
    text += f" It needs at least {count(needed, 'clusters')}, so about {_more(result, needed)}."
    if limit.cleared_by(limit.far_bound(result.interval or (None, None))):
        return text
    return f"{text} {_shown_short(result, limit)} So more data alone will not help."


def too_few_clusters(claim: Claim, result: GateResult, needed: int) -> str:
    return (
        f"{_measured(claim, result)}. The evidence is too thin: its bound is asymptotic, and is trusted only from "
        f"{count(needed, 'clusters')}. Add about {_more(result, needed)}."
    )


def too_few_positives(claim: Claim, result: GateResult) -> str:
    required = claim.rule["min_positives"]
    return (
        f"{_measured(claim, result)}. The evidence is too thin: "
        f"a positive is in {count(result.positives, 'clusters')}, and `min_positives` is {required}. "
        f"Add {count(required - (result.positives or 0), 'more clusters')} with one."
    )


def error_count(claim: Claim, result: GateResult, passes: bool) -> str:
    allowed = claim.rule["max_errors"]
    text = f"{_measured(claim, result)}, with {count(result.errors, 'errors')}; `max_errors` is {allowed}."
    return text if passes else f"{text} The system is shown to fall short; correct those errors."
