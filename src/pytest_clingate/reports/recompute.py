"""Decides every green item again, from its figures in the result and its rule in the lock."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pytest_clingate.gates import looks
from pytest_clingate.gates.base.verdicts import holds
from pytest_clingate.gates.claim import Claim, claims
from pytest_clingate.gates.drift.verdict import recomputed as drift_verdict
from pytest_clingate.gates.items import gate_of, registered_items
from pytest_clingate.gates.result import GREEN
from pytest_clingate.gates.rules import RULE_KEYS, meets
from pytest_clingate.metrics import METRICS
from pytest_clingate.plan.model import Plan
from pytest_clingate.reports.record import Record
from pytest_clingate.stats.bound import Side, Tally
from pytest_clingate.stats.design_effect import design_effect

_SAME = 1e-7  # how far two machines' bounds may differ
_CRITERIA = (*RULE_KEYS, "tolerance", "margin", "min_sites")
_UNSUPPORTED = "is recorded as a pass, but its figures do not meet the locked rule"


def faults(plan: Plan, facts: Record, gates: Mapping[str, Record]) -> Iterator[str]:
    """`plan` is the one in the lock, `facts` its part of the result, and `gates` the result's items by id."""
    if differing := [key for key, value in _registered(plan).items() if facts[key] != value]:
        yield f"The result's {', '.join(differing)} for {plan.name} differs from the lock."
    ran = facts["system"] and facts["system"]["mode"]
    if ran and (ran == "stand-in") != (plan.system.mode == "stand-in") and _all_green(plan, gates):
        yield f"The plan {plan.name} was evaluated in {ran} mode, which its lock does not accept."
    if plan.looks and _all_green(plan, gates):
        yield from looks.faults(plan, facts)
    own = {} if plan.is_drift else {claim.name: claim for claim in claims(plan)}
    levels = _holm_levels(plan, own, gates)
    for name in registered_items(plan):
        key = f"{plan.name}::{name}"
        if (gate := gates.get(key)) is None:
            yield f"{key} is locked, and is not in the result."
        elif gate["verdict"] in GREEN:
            found = (
                _claim_fault(own[name], gate, facts, levels)
                if name in own
                else _check_fault(plan.gates.get(gate_of(name), {}), gate)
            )
            if found:
                yield f"{key} {found}."


def base_faults(bases: list[Record], gates: Mapping[str, Record]) -> Iterator[str]:
    """The items of a comparison with a base are in no lock, so the result lists them itself."""
    for key in (key for base in bases for key in base["items"]):
        if (gate := gates.get(key)) is None:
            yield f"{key} belongs to the comparison with the base, and is not in the result."
        elif gate["verdict"] in GREEN and not (gate["verdict"] == "pass" and holds(gate["rule"], gate["details"])):
            yield f"{key} is recorded as green, but its figures show a regression."


def _registered(plan: Plan) -> Record:
    return {
        "title": plan.document["title"],
        "alpha": plan.alpha,
        "synthetic": plan.data.get("synthetic"),
        "statements": plan.table("statements"),
    }


def _all_green(plan: Plan, gates: Mapping[str, Record]) -> bool:
    return all(gate["verdict"] in GREEN for gate in gates.values() if gate["plan"] == plan.name)


def _holm_levels(plan: Plan, own: Mapping[str, Claim], gates: Mapping[str, Record]) -> dict[str | None, float]:
    """The largest alpha that each capability may have used, given which others were proven at a smaller one."""
    tied: dict[str, list[Record]] = {}
    for name, claim in own.items():
        if "withholds" in claim.gate:
            tied.setdefault(claim.gate["withholds"], []).append(gates.get(f"{plan.name}::{name}", {}))
    used = {name: max(gate.get("alpha") or 1 for gate in items) for name, items in tied.items()}
    proven = [used[name] for name, items in tied.items() if all(gate.get("verdict") == "pass" for gate in items)]
    levels: dict[str | None, float] = {None: plan.alpha}
    return levels | {name: plan.alpha / (len(tied) - sum(each < used[name] for each in proven)) for name in tied}


def _claim_fault(claim: Claim, gate: Record, facts: Record, levels: Mapping[str | None, float]) -> str | None:
    capability = claim.gate.get("withholds")
    if (gate["metric"], gate["rule"], gate["withholds"]) != (claim.metric, claim.rule, capability):
        return "was judged by another metric or rule than the locked one"
    if gate["method"] not in (claim.gate["method"], None):
        return "was judged by another method than the locked one"
    if not 0 < (gate["alpha"] or 0) <= levels[capability]:
        return f"was judged at alpha {gate['alpha']}, and the lock allows {levels[capability]:g}"
    if gate["interval"] and _is_counted(claim) and not _follows_from_tally(claim, gate):
        return "has figures that do not follow from its tally of clusters"
    if gate["bound"] not in (gate["interval"] or [None]):
        return "has a bound that is not an end of its interval"
    if gate["verdict"] == "withheld":
        return _withheld_fault(capability, gate, facts["system"] or {})
    return None if _meets(gate) else _UNSUPPORTED


def _withheld_fault(capability: str | None, gate: Record, system: Record) -> str | None:
    if not capability:
        return "is recorded as withheld, but the lock ties it to no capability"
    if not gate["details"].get("capability_off") or (system.get("tiers") and capability not in system["withheld"]):
        return f"is recorded as withheld, but {capability} was not shown to be off"
    return None


def _is_counted(claim: Claim) -> bool:
    """Whether the result holds the counts behind the bound. Two systems' counts pair up only on one denominator."""
    return METRICS[claim.metric].proportion and "prevalence" not in claim.gate and claim.gate["method"] != "bootstrap"


def _follows_from_tally(claim: Claim, gate: Record) -> bool:
    if not (listed := gate["details"].get("tally")):
        return claim.comparator is not None
    x, n, counts = np.array(listed, dtype=float).T
    tally = Tally(x, n, counts) if claim.gate["average"] == "pooled" else Tally(x / n, np.ones(len(n)), counts)
    sides: tuple[tuple[Side, float], ...] = (("lower", -1 if claim.comparator else 0), ("upper", 1))
    if claim.gate["method"] == "design-effect":
        interval = [design_effect(tally).bound(side, gate["alpha"]) for side, _ in sides]
    else:
        interval = [tally.bound(side, worst, gate["alpha"]) for side, worst in sides]
    hits, items = counts @ x, counts @ n
    pairs = [*zip(interval, gate["interval"], strict=True), (items, gate["n"]), (counts.sum(), gate["clusters"])]
    pairs.append(((counts @ tally.x) / (counts @ tally.n), gate["estimate"]))
    if not claim.comparator:
        pairs.append((items - hits if METRICS[claim.metric].better == "higher" else hits, gate["errors"]))
    return all(stated is not None and math.isclose(own, stated, rel_tol=0, abs_tol=_SAME) for own, stated in pairs)


def _check_fault(locked: Mapping[str, Any], gate: Record) -> str | None:
    """An item that is no claim. One with no figures, such as a wiring check, stands as it is recorded."""
    rule = gate["rule"]
    if gate["verdict"] == "withheld":
        return "is recorded as withheld, but the lock ties it to no capability"
    if any(rule.get(key) != locked[key] for key in _CRITERIA if key in locked):
        return "was judged by another rule than the locked one"
    if "tolerance" in rule:
        passes = drift_verdict(gate) == "pass"
    elif "min_sites" in rule:
        passes = gate["estimate"] >= rule["min_sites"]
    else:
        passes = not rule.keys() & RULE_KEYS or _meets(gate)
    return None if passes else _UNSUPPORTED


def _meets(gate: Record) -> bool:
    lower, upper = gate["interval"] or (None, None)
    return meets(gate["rule"], (lower, upper), errors=gate["errors"], positives=gate["positives"])
