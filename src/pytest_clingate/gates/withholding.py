"""Gates that are tied to a capability: one that is not proven must really be off."""

from collections.abc import Callable

import numpy as np

from pytest_clingate.gates.run import PlanRun
from pytest_clingate.tables.cohort import Rows


def holm_levels(capabilities: list[str], is_proven: Callable[[str, float], bool], alpha: float) -> dict[str, float]:
    """The level at which each capability is decided, by Holm's step-down procedure (Scand J Stat 1979;6:65).

    Each pass is acted on by itself, so alpha is shared among the capabilities that are not yet proven.
    """
    levels: dict[str, float] = {}
    remaining = list(capabilities)
    while remaining:
        level = alpha / len(remaining)
        levels |= dict.fromkeys(remaining, level)
        unproven = [capability for capability in remaining if not is_proven(capability, level)]
        if unproven == remaining:
            break
        remaining = unproven
    return levels


def capability_is_off(run: PlanRun, capability: str, rows: Rows | None) -> bool:
    """Judged by what the system did: it flagged, auto-coded or redacted nothing in the gate's rows.

    A coder must not reach those rows' terms from other rows either. A system that reports its tiers must also list the
    capability as withheld, since acting on no test row could be chance.
    """
    acted, facts = run.outcomes.acted, run.predictions.facts
    own = np.arange(len(acted)) if rows is None else rows
    if not len(own) or acted[own].any() or (facts.get("tiers") and capability not in facts["withheld"]):
        return False
    if run.plan.task != "coding":
        return True
    terms = {run.gold[row] for row in own}
    return not any(run.predictions.outputs[row]["codes"][0] in terms for row in np.flatnonzero(acted))
