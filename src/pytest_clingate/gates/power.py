"""What each claim of a plan can prove with its test set. No prediction is read, and no system is run."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.claim import Claim, claims
from pytest_clingate.gates.claims import rows_of
from pytest_clingate.gates.rules import limits
from pytest_clingate.gates.run import PlanRun
from pytest_clingate.metrics import METRICS, Evidence, Outcomes, Undefined, binary_outcomes, cluster_sums, measure
from pytest_clingate.metrics.imagined import Imagined
from pytest_clingate.plan.checks import BUILT_IN_COMPARATORS
from pytest_clingate.plan.model import certainty
from pytest_clingate.stats.bound import Side, Tally
from pytest_clingate.stats.design_effect import design_effect
from pytest_clingate.stats.power import at_most, clusters_for, proportion_power

WANTED = 0.8
USUAL = {"auroc": 0.8, "sensitivity": 0.9, "specificity": 0.9, "top-1": 0.9, "precision": 0.9}

Power = Callable[[int], float]  # of a test set with so many clusters


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """`true` holds values by gate or by metric. `disagreement` is the share that one system alone gets right."""

    true: Mapping[str, float]
    icc: float
    disagreement: float

    def value_for(self, claim: Claim) -> float | None:
        """The value of a `beats` gate is a gain, so it is stated only under the gate's own name."""
        return self.true.get(claim.gate_name, None if claim.comparator else self.true.get(claim.metric))

    def usual(self, metric: str) -> float:
        """A value that shapes the imagined system without being the one that is tested."""
        stated = self.true.get(metric, 0)
        return stated if 0.5 < stated < 1 else USUAL[metric]


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """`obstacle` says why no system could pass. `needed` is the number of clusters in all for 80% power."""

    claim: Claim
    n: int = 0
    clusters: int = 0
    best: float | None = None
    obstacle: str | None = None
    true: float | None = None
    power: float | None = None
    needed: int | None = None
    advice: str | None = None


def forecasts(run: PlanRun, assumptions: Assumptions) -> Iterator[Forecast]:
    """A capability's gates are taken at the strictest level that Holm's procedure can ask of them."""
    flawless = _flawless(run)
    capabilities = {gate["withholds"] for gate in run.plan.gates.values() if "withholds" in gate}
    for claim in claims(run.plan):
        alpha = run.plan.alpha / (len(capabilities) if "withholds" in claim.gate else 1)
        rows = rows_of(run, claim)
        try:
            yield _Forecaster(run, claim, flawless if rows is None else flawless.take(rows), alpha, assumptions).all()
        except Undefined as empty:
            yield Forecast(claim=claim, obstacle=str(empty))


def _flawless(run: PlanRun) -> Outcomes:
    if run.plan.task == "binary":
        return binary_outcomes(run.cohort.cluster, run.cohort.events, run.cohort.events.astype(float), 0.5)
    if run.plan.task == "spans":
        return run.outcomes_of(run.plan.system, run.gold)
    sets = run.scorer.candidates or [[]] * len(run.gold)
    outputs = [
        {
            "codes": [gold],
            "probability": 1,
            "status": "auto" if gold else "review",
            "scores": [gold == c for c in codes],
        }
        for gold, codes in zip(run.gold, sets, strict=True)
    ]
    return run.outcomes_of(run.plan.system, outputs)


@dataclass(frozen=True)
class _Forecaster:
    run: PlanRun
    claim: Claim
    flawless: Outcomes
    alpha: float
    assumptions: Assumptions

    @property
    def is_counted(self) -> bool:
        return METRICS[self.claim.metric].proportion and "prevalence" not in self.claim.gate

    def all(self) -> Forecast:
        forecast, power = self._now()
        if power and forecast.true is not None and self._is_true(forecast.true):
            forecast = replace(forecast, needed=clusters_for(power, WANTED, forecast.clusters))
        return replace(forecast, advice=forecast.advice or self._average_advice(forecast))

    def _now(self) -> tuple[Forecast, Power | None]:
        """All that concerns the test set as it is."""
        claim, true = self.claim, self.assumptions.value_for(self.claim)
        imagined = None if self.is_counted else self._imagined()
        evidence = imagined.on_real_rows() if imagined else measure(claim.metric, self.flawless, claim.settings())
        best, obstacle = self._attainability(evidence)
        forecast = Forecast(
            claim=claim, n=evidence.n, clusters=evidence.clusters, best=best, obstacle=obstacle, true=true
        )
        if true is None:
            return forecast, None
        low, high = METRICS[claim.metric].range
        if not (low - high <= true <= high - low if claim.comparator else low <= true <= high):
            raise ClingateError(f"{true:g} cannot be the true value for {claim.gate_name}. Write 92% as 0.92.")
        simulated = imagined.power(true, self.alpha, self._passes) if imagined else self._counted(true)
        if simulated is None:
            return replace(forecast, advice=f"No simulated system reaches {true:g} on these labels."), None
        least = self._least_clusters(evidence)
        power = cache(lambda clusters: simulated(clusters) if clusters >= least else 0.0)
        return replace(forecast, power=0.0 if obstacle else power(evidence.clusters)), power

    def _is_true(self, true: float) -> bool:
        """Whether more clusters help. They never do for `max_errors`."""
        own = limits(self.claim.rule)
        return bool(own) and all(limit.cleared_by(true) and true != limit.threshold for limit in own)

    def _least_clusters(self, evidence: Evidence) -> int:
        for_positives = evidence.clusters * self.claim.rule.get("min_positives", 0) / max(evidence.positives, 1)
        return max(math.ceil(for_positives), evidence.too_few.needed if evidence.too_few else 0)

    def _attainability(self, evidence: Evidence) -> tuple[float | None, str | None]:
        best, obstacle = None, str(evidence.too_few) if evidence.too_few else None
        for limit in [] if self.claim.comparator else limits(self.claim.rule):
            best = evidence.best(limit.side, self.alpha)
            if best is not None and not limit.cleared_by(best):
                needed = evidence.clusters_needed(limit.side, limit.threshold, self.alpha, perfect=True)
                obstacle = (
                    f"Even a flawless system needs {needed:,} clusters." if needed else "No test set can prove it."
                )
                break
        if evidence.positives < (least := self.claim.rule.get("min_positives", 0)):
            obstacle = f"`min_positives` is {least}, and {evidence.positives:,} clusters hold a positive."
        return best, obstacle

    def _passes(self, bound: Callable[[Side], float]) -> bool:
        return all(limit.cleared_by(bound(limit.side)) for limit in limits(self.claim.rule))

    def _counted(self, true: float) -> Power:
        """A proportion, on the denominators of a flawless system."""
        claim, settings = self.claim, self.claim.settings(self.run.seed)
        sums = cluster_sums(claim.metric, self.flawless, replace(settings, average="pooled"))
        assert sums is not None
        sizes = sums.columns[sums.columns[:, 1] > 0, 1].astype(np.int64)
        icc, seed = self.assumptions.icc, settings.seed
        if "max_errors" in claim.rule:
            error_rate = 1 - true if METRICS[claim.metric].better == "higher" else true
            return lambda clusters: at_most(claim.rule["max_errors"], sizes, error_rate, icc=icc, seed=seed)
        disagreement = max(self.assumptions.disagreement, abs(true))
        paired = [(disagreement + true) / 2, 1 - disagreement, (disagreement - true) / 2]
        chances = paired if claim.comparator else [true, 1 - true, 0]
        worst = {"lower": -1 if claim.comparator else 0, "upper": 1}

        def passes(tally: Tally) -> bool:
            if settings.method == "design-effect":
                return self._passes(partial(design_effect(tally).bound, alpha=self.alpha))
            return self._passes(lambda side: tally.bound(side, worst[side], self.alpha))

        by_cluster = settings.average == "cluster"
        return partial(proportion_power, passes, sizes, chances=chances, icc=icc, by_cluster=by_cluster, seed=seed)

    def _imagined(self) -> Imagined:
        claim, plan, settings = self.claim, self.run.plan, self.claim.settings(self.run.seed)
        cluster, label, _ = self.flawless.risks(claim.span_type)
        if plan.task != "binary":  # what is right is the system's doing
            rate = self.assumptions.usual("top-1" if plan.task == "coding" else "precision")
            label = np.random.default_rng(settings.seed).random(len(label)) < rate
        threshold = float(plan.system.threshold or 0.5) / certainty(plan.system.scale)
        return Imagined(
            metric=claim.metric,
            settings=replace(settings, span_type=None, threshold=settings.threshold or threshold),
            cluster=np.unique(cluster, return_inverse=True)[1],
            label=label,
            threshold=threshold,
            against=BUILT_IN_COMPARATORS.get(claim.comparator, "model") if claim.comparator else None,
            auroc=self.assumptions.usual("auroc"),
            other_rate=self.assumptions.usual("specificity" if claim.metric == "npv" else "sensitivity"),
            icc=self.assumptions.icc,
        )

    def _average_advice(self, pooled: Forecast) -> str | None:
        gate, sizes = self.claim.gate, np.bincount(self.flawless.cluster)
        if not self.is_counted or (gate["average"], gate["method"]) != ("pooled", "default") or "max_errors" in gate:
            return None
        if (sizes.min() == sizes.max() and self.run.plan.task != "spans") or (pooled.power or 0) >= 0.9:
            return None
        other, _ = replace(self, claim=replace(self.claim, gate=gate | {"average": "cluster"}))._now()
        if pooled.obstacle and not other.obstacle:
            benefit = "make it attainable"
        elif other.power is not None and pooled.power is not None and other.power >= pooled.power + 0.1:
            benefit = f"raise its power to {other.power:.0%}"
        else:
            return None
        return (
            f'Cluster sizes are unequal: `average = "cluster"` would {benefit}. '
            "The claim would then be about the average cluster, not the average item."
        )
