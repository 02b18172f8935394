"""The family of `check = "masking"`: the system is run again with some inputs hidden, and the loss is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pytest_clingate.gates import wording
from pytest_clingate.gates.claim import SPAN_TYPE, Claim, by_problems, slices
from pytest_clingate.gates.claims import rows_of
from pytest_clingate.gates.judge import blank
from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.rules import limits
from pytest_clingate.gates.run import PlanRun, once
from pytest_clingate.metrics import METRICS, Evidence, Outcomes, TooFewClusters, Undefined, gain
from pytest_clingate.plan.model import Plan, System
from pytest_clingate.plan.schema import Problem, nearest
from pytest_clingate.systems.scoring import Scorer
from pytest_clingate.tables.cohort import Rows, text_column

CHECK = "masking"


def names(plan: Plan) -> list[str]:
    return list(_claims(plan))


def _claims(plan: Plan) -> dict[str, Claim]:
    found = []
    for name, gate in plan.checks(CHECK).items():
        for levels in slices(plan, gate):
            span_type = levels.pop(SPAN_TYPE, None) if "span_types" in plan.document else None
            whole = gate | {"method": "default", "average": "pooled"}
            found.append(Claim(gate_name=name, gate=whole, levels=levels, span_type=span_type))
    return {claim.name: claim for claim in found}


def problems(plan: Plan) -> Iterator[Problem]:
    available = [name for name, metric in METRICS.items() if plan.task in metric.tasks and metric.better]
    for name, gate in plan.checks(CHECK).items():
        at = ("gates", name)
        yield from by_problems(plan, name, gate)
        if not plan.system.runs:
            yield Problem(at, "needs a system that can be run again: give [system] a `call` or `model`.")
        for column in gate["columns"] if plan.system.runs else ():
            if column not in plan.system.inputs:
                hint = nearest(column, plan.system.inputs)
                yield Problem((*at, "columns"), f"names `{column}`, which is not among the system's `inputs`. {hint}")
            elif plan.task == "spans" and column == text_column(plan):
                yield Problem((*at, "columns"), "cannot hold the notes, since spans point into them.")
        if ("floor" in gate) == ("ceiling" in gate):
            yield Problem(at, "needs exactly one of `ceiling` and `floor`, on the loss.")
        if gate["metric"] not in available:
            hint = nearest(gate["metric"], available)
            yield Problem((*at, "metric"), f"must be a {plan.task} metric in which more, or less, is better. {hint}")
        elif METRICS[gate["metric"]].needs_risk and plan.system.scale == "marker":
            yield Problem((*at, "metric"), "needs risks, and the system is a marker.")
        elif METRICS[gate["metric"]].range[1] <= gate.get("ceiling", -np.inf):
            yield Problem((*at, "ceiling"), "is as much as could ever be lost. Write 2% as 0.02.")


@dataclass(frozen=True, kw_only=True, repr=False)
class _MaskedScorer(Scorer):
    columns: list[str]
    mask: str | dict[str, Any]

    @cached_property
    def _donors(self) -> Rows:
        """The columns move together, so that each row still gets values that belong with each other."""
        return np.random.default_rng([self.seed, 1]).permutation(len(self.cohort))

    def batch(self, system: System, rows: Rows) -> dict[str, list[Any]]:
        if self.mask == "shuffle":
            hidden = self.cohort.batch(self.columns, self._donors[rows])
        else:
            value = self.mask["value"] if isinstance(self.mask, dict) else None
            hidden = {column: [value] * len(rows) for column in self.columns}
        return super().batch(system, rows) | hidden


@once
def _masked_outcomes(run: PlanRun, gate_name: str) -> Outcomes:
    gate, system = run.plan.gates[gate_name], run.plan.system
    same = {name: getattr(run.scorer, name) for name in Scorer.__dataclass_fields__}
    scorer = _MaskedScorer(columns=gate["columns"], mask=gate["mask"], **same)
    masked = replace(system, role=f"the system as masked by {gate_name}")
    return run.outcomes_of(system, scorer.score(masked).outputs)


def evaluate(run: PlanRun, name: str) -> GateResult:
    claim, alpha = _claims(run.plan)[name], run.plan.alpha
    subject = (
        f"The loss in {wording.subject(claim)} with {', '.join(f'`{each}`' for each in claim.gate['columns'])} masked"
    )
    rows = rows_of(run, claim)
    if rows is not None and not len(rows):
        return blank(
            claim, alpha, "fail", f"{subject} cannot be evaluated: no row is in this subgroup.", n=0, clusters=0
        )
    both = [run.outcomes, _masked_outcomes(run, claim.gate_name)]
    whole, masked = both if rows is None else (outcomes.take(rows) for outcomes in both)
    try:
        result = _judge(claim, subject, gain(claim.metric, whole, masked, claim.settings(run.seed)), alpha)
    except Undefined as empty:
        result = blank(claim, alpha, "error", f"{subject} cannot be evaluated: {str(empty).rstrip('.')}.")
    except TooFewClusters as short:
        message = (
            f"{subject} has a bound that is trusted only from {wording.count(short.needed, 'clusters')}. Add more."
        )
        result = blank(claim, alpha, "unattainable", message)
    # The estimate is a loss, which a reader of the result must not take for the metric itself.
    return replace(result, metric=CHECK).noting(metric=claim.metric, masked=claim.gate["columns"])


def _judge(claim: Claim, subject: str, loss: Evidence, alpha: float) -> GateResult:
    interval, [limit] = (loss.lower(alpha), loss.upper(alpha)), limits(claim.rule)
    bound, [word] = limit.bound(interval), claim.rule
    passes = limit.cleared_by(bound)
    message = (
        f"{subject} is {wording.number(loss.estimate, limit.threshold)} on {wording.count(loss.clusters, 'clusters')}. "
        f"Its {limit.side} bound, {wording.number(bound, limit.threshold)}, {'meets' if passes else 'misses'} "
        f"the {word} of {limit.threshold:g}."
    )
    if not limit.cleared_by(limit.far_bound(interval)):
        message += (
            " The system leans on what was masked. Refit it without that."
            if word == "ceiling"
            else " The system does about as well without what was masked. Find out what it uses instead."
        )
    elif not passes:
        message += " The evidence is too thin to tell; add clusters."
    figures = {name: getattr(loss, name) for name in ("estimate", "n", "clusters", "method", "exactness")}
    return blank(claim, alpha, "pass" if passes else "fail", message, bound=bound, interval=interval, **figures)
