"""The within-sibling check: the three nulls, which inform, and the negative control, which decides."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.gates.wording import count
from pytest_clingate.plan.model import Plan
from pytest_clingate.plan.schema import Problem, nearest
from pytest_clingate.stats.multiplicity import adjust
from pytest_clingate.stats.siblings import Floats, SetScores, accuracy_p, margin_p, shuffled_rejections
from pytest_clingate.tables.cohort import read_source
from pytest_clingate.tables.siblings import Member

_SHUFFLES, _LEVEL, _MOST_REJECTED = 400, 0.05, 0.072  # the level plus two standard errors of 400 shuffles


def names(plan: Plan) -> list[str]:
    return list(plan.checks("negative-control"))


def problems(plan: Plan) -> Iterator[Problem]:
    siblings = plan.table("siblings")
    families = siblings.get("families", {})
    for name, gate in plan.checks("negative-control").items():
        if gate["family"] not in families:
            hint = nearest(gate["family"], families)
            yield Problem(("gates", name, "family"), f"is not under [siblings.families]. {hint}")
    if "variant" in siblings and siblings["variant"] not in plan.subgroups:
        yield Problem(("siblings", "variant"), "must be a column whose levels are listed in [subgroups].")
    elif "colloquial" in siblings and siblings["colloquial"] not in plan.subgroups.get(siblings.get("variant", ""), []):
        yield Problem(("siblings", "colloquial"), "must be a level of the column that `variant` names.")
    if "predictions" in plan.document["system"]:
        yield Problem(("system", "predictions"), "cannot score every sibling. Use `call` in a plan with [siblings].")
    roles = {role for family in families.values() for role in family}
    for name, comparator in plan.comparators.items() if siblings else ():
        for role in (role for role in comparator.keywords or () if role not in roles):
            yield Problem(("comparators", name, "keywords", role), f"is not a role. {nearest(role, sorted(roles))}")


def evaluate(run: PlanRun, name: str) -> GateResult:
    family = run.plan.gates[name]["family"]
    if not (rows := _rows(run, family)):
        raise ClingateError(f"No row has its gold term in a set of the family {family}. Add rows for it.")
    sets = _scores(run, rows)
    rejections = shuffled_rejections(sets, rng=np.random.default_rng(run.seed), shuffles=_SHUFFLES, level=_LEVEL)
    most = int(_MOST_REJECTED * _SHUFFLES)
    message = (
        f"With scores shuffled within the sets of {family}, N1 was rejected in {rejections} of {_SHUFFLES} shuffles; "
        f"at most {most} ({_MOST_REJECTED:.1%}) are allowed."
    )
    return GateResult(
        verdict="pass" if rejections <= most else "fail",
        message=message + " The nulls' p-values cannot be trusted on these rows." * (rejections > most),
        metric="negative-control",
        rule={"max_errors": most},
        errors=rejections,
        estimate=rejections / _SHUFFLES,
        n=len(rows),
        clusters=len(sets.gold),
    )


def facts(run: PlanRun) -> dict[str, Any]:
    """Each family's figures and nulls. The p-values of all families are adjusted together."""
    families = {
        family: _family(run, rows) for family in run.plan.table("siblings")["families"] if (rows := _rows(run, family))
    }
    tests = [test for family in families.values() for test in family["nulls"]]
    for method in ("BH", "BY") if tests else ():
        for test, adjusted in zip(tests, adjust([test["p"] for test in tests], method=method), strict=True):
            test[f"p_{method.lower()}"] = adjusted
    return {"siblings": families, "notes": [_note(name, family) for name, family in families.items()]}


def _note(name: str, family: dict[str, Any]) -> str:
    whole = family["overall"]
    nulls = ", ".join(f"{test['null']} {test['p_bh']:.2g}" for test in family["nulls"] if test["of"] == "accuracy")
    return (
        f"Family {name}: within-set accuracy {whole['accuracy']:.3f}, ties {whole['tie_rate']:.3f}, mean margin "
        f"{whole['mean_margin']:.3f}, on {count(whole['n'], 'rows')}. Accuracy against chance, BH-adjusted p: {nulls}."
    )


def _members(run: PlanRun) -> dict[str, Member]:
    return run.siblings.members if run.siblings else {}


def _set(run: PlanRun, row: int) -> list[Member]:
    return [_members(run)[code] for code in (run.scorer.candidates or [])[row]]


def _rows(run: PlanRun, family: str) -> list[int]:
    members = _members(run)
    return [row for row, code in enumerate(run.gold) if code in members and members[code].family == family]


def _clusters(run: PlanRun, rows: list[int]) -> list[list[int]]:
    by_gold: dict[str, list[int]] = {}
    for row in rows:
        by_gold.setdefault(run.gold[row], []).append(row)
    return list(by_gold.values())


def _padded(rows: list[list[Any]], fill: float) -> Floats:
    width = max(map(len, rows))
    return np.array([row + [fill] * (width - len(row)) for row in rows], dtype=np.float64)


def _scores(run: PlanRun, rows: list[int]) -> SetScores:
    clusters = _clusters(run, rows)
    return SetScores(
        scores=_padded([run.predictions.outputs[row]["scores"] for cluster in clusters for row in cluster], -np.inf),
        cluster=np.repeat(np.arange(len(clusters)), list(map(len, clusters))),
        gold=np.array([[member.code for member in _set(run, row)].index(run.gold[row]) for row, *_ in clusters]),
    )


def _figures(sets: SetScores) -> dict[str, Any]:
    return {
        "n": len(sets.cluster),
        "clusters": len(sets.gold),
        "accuracy": np.mean(sets.gold_margins > 0),
        "tie_rate": sets.ties.mean(),
        "mean_margin": sets.gold_margins.mean(),
    }


def _family(run: PlanRun, rows: list[int]) -> dict[str, Any]:
    siblings, sets = run.plan.table("siblings"), _scores(run, rows)
    column = siblings.get("variant", "")
    variants = {
        level: [row for row in rows if run.cohort.levels[column][row] == place]
        for place, level in enumerate(run.plan.subgroups.get(column, []))
    }
    nulls = {"N1": (sets, sets.members)}
    if "training" in run.plan.table("seen"):
        counts = _role_counts(run)
        weights = [[counts[each.family, each.role] + 1 for each in _set(run, row)] for row, *_ in _clusters(run, rows)]
        nulls["N2"] = sets, _padded(weights, 0)
    overlaps = [
        (cluster, _equal_overlap(run, cluster))
        for cluster in _clusters(run, variants.get(siblings.get("colloquial", ""), []))
    ]
    if tied := [(cluster, alike) for cluster, alike in overlaps if sum(alike) > 1]:
        nulls["N3"] = (
            _scores(run, [row for cluster, _ in tied for row in cluster]),
            _padded([alike for _, alike in tied], 0),
        )
    rng = np.random.default_rng(run.seed)
    return {
        "overall": _figures(sets),
        "variants": {level: _figures(_scores(run, own)) for level, own in variants.items() if own},
        "nulls": [
            {"null": name, "of": of, "p": p, "n": len(own.cluster), "clusters": len(own.gold)}
            for name, (own, chance) in nulls.items()
            for of, p in (("accuracy", accuracy_p(own, chance)), ("margin", margin_p(own, chance, rng=rng)))
        ],
    }


@once
def _role_counts(run: PlanRun) -> Counter[tuple[str, str]]:
    label, members = run.plan.data["label"], _members(run)
    codes = read_source(run.plan, run.plan.table("seen")["training"], [label]).text(label)
    return Counter((members[code].family, members[code].role) for code in codes if code in members)


def _equal_overlap(run: PlanRun, cluster: list[int]) -> list[bool]:
    """Which members share as many words with each of the cluster's verbatims as the gold term does."""
    verbatims = run.cohort.batch(run.plan.system.inputs[:1], np.array(cluster)).popitem()[1]

    def overlaps(member: Member) -> list[float]:
        words = _words(member.term)
        return [len(words & each) / len(words | each) for each in map(_words, verbatims)]

    gold = overlaps(_members(run)[run.gold[cluster[0]]])
    return [overlaps(member) == gold for member in _set(run, cluster[0])]


def _words(text: object) -> set[str]:
    return set(re.findall(r"\w+", str(text).casefold()))
