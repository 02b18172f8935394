"""The family of `check = "site-predictability"`: inputs that give the site away let a system learn the site instead."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.rules import meets
from pytest_clingate.gates.run import PlanRun
from pytest_clingate.gates.wording import count, number
from pytest_clingate.metrics import Evidence, Settings, binary_outcomes, measure
from pytest_clingate.plan.model import Plan
from pytest_clingate.plan.schema import Problem, nearest

CHECK = "site-predictability"
FEWEST_CLUSTERS = 20  # at a site: with fewer, a learner's failure to find it would say nothing
MOST_ROWS = 20_000


def names(plan: Plan) -> list[str]:
    return list(plan.checks(CHECK))


def problems(plan: Plan) -> Iterator[Problem]:
    for name, gate in plan.checks(CHECK).items():
        column = gate["column"]
        if column not in plan.subgroups:
            hint = nearest(column, plan.subgroups)
            yield Problem(("gates", name, "column"), f"must have its sites listed in [subgroups]. {hint}")
        elif len(plan.subgroups[column]) < 2:
            yield Problem(("gates", name, "column"), "needs at least two sites in [subgroups].")
        if column == plan.data["cluster"]:
            yield Problem(("gates", name, "column"), "is the plan's cluster, so no fold could both learn and test it.")
        if not gate.get("columns", plan.system.inputs):
            yield Problem(("gates", name, "columns"), "is required, as [system] lists no `inputs`.")


def evaluate(run: PlanRun, name: str) -> GateResult:
    from pytest_clingate.gates.shortcuts import probe  # scikit-learn is slow to import, and collection needs none of it

    plan, cohort, gate = run.plan, run.cohort, run.plan.gates[name]
    declared, rng = plan.subgroups[gate["column"]], np.random.default_rng(run.seed)
    rows = _sampled_rows(cohort.levels[gate["column"]], rng)
    site, cluster = cohort.levels[gate["column"]][rows], np.unique(cohort.cluster[rows], return_inverse=True)[1]
    rule = {"ceiling": gate["ceiling"]}
    figures: dict[str, Any] = {"metric": CHECK, "rule": rule, "alpha": plan.alpha}
    figures |= {"n": len(rows), "clusters": int(cluster.max()) + 1}

    sizes = {level: len(np.unique(cluster[site == code])) for code, level in enumerate(declared)}
    if thin := [f"{level} has {size}" for level, size in sizes.items() if size < FEWEST_CLUSTERS]:
        message = f"The evidence is too thin: each site needs {FEWEST_CLUSTERS} clusters, and {', '.join(thin)}."
        return GateResult(verdict="unattainable", message=message, **figures)

    inputs = probe.features(cohort.table.take(rows), gate.get("columns", plan.system.inputs))
    chances = probe.held_out_chances(inputs, site, probe.grouped_folds(site, cluster, rng), run.seed)
    found = {
        (level, learner): measure("auroc", binary_outcomes(cluster, site == code, chance[:, code], 0.5), Settings())
        for code, level in enumerate(declared)
        for learner, chance in chances.items()
    }
    return _judge(gate["column"], found, figures)


def _sampled_rows(site: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All rows, or from a large table as many of each site, drawn at random."""
    if len(site) <= MOST_ROWS:
        return np.arange(len(site))
    shuffled, sites = rng.permutation(len(site)), np.unique(site)
    return np.sort(np.concatenate([shuffled[site[shuffled] == code][: MOST_ROWS // len(sites)] for code in sites]))


def _judge(column: str, found: dict[tuple[str, str], Evidence], figures: dict[str, Any]) -> GateResult:
    """Every site must stay under the ceiling with every learner, so each upper bound keeps the whole alpha."""
    alpha, ceiling = figures["alpha"], figures["rule"]["ceiling"]
    (level, learner), easiest = max(found.items(), key=lambda each: each[1].estimate)
    lower = max(evidence.lower(alpha / len(found)) for evidence in found.values())
    upper = max(evidence.upper(alpha) for evidence in found.values())
    passes = meets(figures["rule"], (lower, upper), errors=None, positives=None)
    message = (
        f"The inputs tell {column} = {level} from the rest with an AUROC of {number(easiest.estimate, ceiling)} "
        f"({learner}), on {count(figures['n'], 'rows')} in {count(figures['clusters'], 'clusters')}. The highest upper "
        f"bound of any site, {number(upper, ceiling)}, {'meets' if passes else 'is above'} the ceiling of {ceiling:g}."
    )
    if lower > ceiling:
        message += (
            " The inputs give the site away. Try them one at a time with `columns`; harmonise or drop the culprit."
        )
    elif not passes:
        message += (
            " The evidence is too thin to tell whether they give the site away: add clusters at the smallest site."
        )
    by_site = {site: max(each.estimate for (own, _), each in found.items() if own == site) for site, _ in found}
    return GateResult(
        verdict="pass" if passes else "fail",
        message=message,
        estimate=easiest.estimate,
        bound=upper,
        interval=(lower, upper),
        method=easiest.method,
        exactness="asymptotic",
        details={"auroc_by_site": by_site},
        **figures,
    )
