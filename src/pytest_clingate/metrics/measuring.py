"""From a metric's name and outcomes to evidence."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.metrics import bounds
from pytest_clingate.metrics.evidence import Bound, Evidence, TooFewClusters
from pytest_clingate.metrics.outcomes import Outcomes
from pytest_clingate.metrics.prevalence import AtPrevalence
from pytest_clingate.metrics.statistic import Mean, Settings, Statistic, Sums, Undefined
from pytest_clingate.metrics.table import ASYMPTOTIC_CLUSTERS, METRICS, Metric
from pytest_clingate.stats.bound import Side, Tally
from pytest_clingate.stats.design_effect import design_effect
from pytest_clingate.stats.linear import difference
from pytest_clingate.stats.screening import specificity_needed

DEFAULTS = Settings()


def measure(name: str, outcomes: Outcomes, settings: Settings = DEFAULTS) -> Evidence:
    """One system's metric. Raises `Undefined` if it has no value on these rows."""
    metric = METRICS[name]
    if settings.method == "design-effect" and not (metric.proportion and settings.average == "pooled"):
        raise ClingateError('method = "design-effect" is for pooled proportions. Remove it from this gate.')
    statistic = _statistic(metric, outcomes, settings)
    evidence = _evidence(metric, statistic, settings, metric.range)
    if settings.prevalence is not None:
        evidence = _at_prevalence(evidence, AtPrevalence.of(name, outcomes, settings), settings)
    elif metric.proportion:
        evidence = _proportion(evidence, metric, statistic, settings)
    elif metric.range == (0, 1) and not metric.least_clusters:
        evidence = replace(evidence, perfect=bounds.all_right(statistic.linear, settings.method))
    if name == "ppv" and settings.target_ppv is not None:
        evidence = _with_specificity_needed(evidence, outcomes, settings, settings.target_ppv)
    if settings.method == "bootstrap":
        bound = bounds.by_bootstrap(lambda: bounds.sums_of(statistic), evidence.estimate, settings.seed)
        return replace(evidence, bound=bound, perfect=None, exactness="asymptotic")
    return evidence


def gain(name: str, outcomes: Outcomes, other: Outcomes, settings: Settings = DEFAULTS) -> Evidence:
    """How much better `outcomes` is than `other`, on the same rows. For a metric with a target, how much nearer."""
    metric = METRICS[name]
    if settings.method == "design-effect":
        raise ClingateError('method = "design-effect" cannot compare two systems. Remove it, or use "bootstrap".')
    if not np.array_equal(outcomes.cluster, other.cluster):
        raise ValueError("both systems must be scored on the same rows")
    first = _statistic(metric, outcomes, settings)
    width = metric.range[1] - metric.range[0]
    if metric.paired:
        try:
            statistic = metric.paired(outcomes, other, settings)
        except Undefined as error:
            raise Undefined(f"The gain in {name} cannot be computed: {error}.") from None
        evidence = _evidence(metric, statistic, settings, (-width, width))
    else:
        second = _statistic(metric, other, settings, whose="The comparator's ")
        statistic = _paired(metric, first, second)
        evidence = _evidence(metric, statistic, settings, (-width, width))
        evidence = replace(evidence, too_few=evidence.too_few or _too_few(metric, second, settings))
        if metric.target is not None:
            estimate = metric.merit(first.linear.estimate) - metric.merit(second.linear.estimate)
            bound = bounds.closeness(first.linear, second.linear, metric.target)
            evidence = replace(evidence, estimate=estimate, bound=bound)
    if settings.method == "bootstrap":
        bound = bounds.by_bootstrap(lambda: bounds.sums_of(statistic), evidence.estimate, settings.seed)
        return replace(evidence, bound=bound, exactness="asymptotic")
    if metric.proportion and statistic.linear.x.dtype.kind == "i":
        return replace(evidence, facts=lambda side, alpha: {"tally": _listed(statistic.linear.tally)})
    return evidence


def estimate(name: str, outcomes: Outcomes, settings: Settings = DEFAULTS) -> float:
    """The metric's value alone."""
    metric = METRICS[name]
    return _statistic(metric, outcomes, settings).linear.estimate


def cluster_sums(name: str, outcomes: Outcomes, settings: Settings = DEFAULTS) -> Sums | None:
    """The metric as a function of per-cluster sums, in the order of `outcomes.present`.

    None for AUROC, ICI, the slope and the intercept, which need `outcomes.risks()`. A proportion or other plain mean
    has sums even when its denominator is empty.
    """
    reduced = _reduce(METRICS[name], outcomes, settings)
    if isinstance(reduced, Statistic):
        return reduced.sums() if reduced.sums else None
    return reduced.sums(settings)


def _reduce(metric: Metric, outcomes: Outcomes, settings: Settings) -> Mean | Statistic | AtPrevalence:
    if outcomes.task not in metric.tasks:
        raise ClingateError(f"{metric.name} is not a metric of the {outcomes.task} task.")
    if settings.prevalence is not None:
        return AtPrevalence.of(metric.name, outcomes, settings)
    return metric.function(outcomes, settings)


def _statistic(metric: Metric, outcomes: Outcomes, settings: Settings, whose: str = "") -> Statistic:
    try:
        reduced = _reduce(metric, outcomes, settings)
        return reduced if isinstance(reduced, Statistic) else reduced.statistic(settings)
    except Undefined as error:
        raise Undefined(f"{whose}{metric.name} cannot be computed: {error}.") from None


def _paired(metric: Metric, first: Statistic, second: Statistic) -> Statistic:
    def sums() -> Sums:
        ours, theirs = bounds.sums_of(first), bounds.sums_of(second)
        split = ours.columns.shape[1]

        def value(totals: np.ndarray) -> np.ndarray:
            return metric.merit(ours.value(totals[..., :split])) - metric.merit(theirs.value(totals[..., split:]))

        return Sums(np.hstack([ours.columns, theirs.columns]), value)

    better, worse = (first, second) if metric.better == "higher" else (second, first)
    return Statistic(linear=difference(better.linear, worse.linear), items=first.items, events=first.events, sums=sums)


def _evidence(metric: Metric, statistic: Statistic, settings: Settings, limits: tuple[float, float]) -> Evidence:
    clusters = int(np.count_nonzero(statistic.items))
    facts = statistic.facts
    return Evidence(
        estimate=statistic.linear.estimate,
        n=int(statistic.items.sum()),
        clusters=clusters,
        positives=clusters if statistic.events is None else int(np.count_nonzero(statistic.events)),
        errors=None,
        method=settings.method,
        exactness="asymptotic" if metric.least_clusters else "simulated",
        range=limits,
        bound=statistic.linear.bound,
        facts=lambda side, alpha: facts(),
        too_few=_too_few(metric, statistic, settings),
    )


def _too_few(metric: Metric, statistic: Statistic, settings: Settings) -> TooFewClusters | None:
    least = max(metric.least_clusters, ASYMPTOTIC_CLUSTERS if settings.method == "bootstrap" else 0)
    if not least:
        return None
    clusters = int(np.count_nonzero(statistic.items))
    wants = [(least, clusters, "")]
    if metric.least_of_each_class and statistic.events is not None:
        for kind, held in (("positive", statistic.events), ("negative", statistic.items - statistic.events)):
            wants.append((metric.least_of_each_class, int(np.count_nonzero(held)), f" that hold a {kind}"))
    least, found, which = max(wants, key=lambda want: want[0] / max(want[1], 0.5))
    if found >= least:
        return None
    return TooFewClusters(
        f"The bound on {metric.name} needs at least {least} clusters{which}, and there are {found}.",
        math.ceil(clusters * least / max(found, 1)),
    )


def _proportion(evidence: Evidence, metric: Metric, statistic: Statistic, settings: Settings) -> Evidence:
    assert statistic.hits is not None
    linear, counts, hits = statistic.linear, (statistic.hits, statistic.items), int(statistic.hits.sum())

    def facts(side: Side, alpha: float) -> dict[str, Any]:
        tally = linear.tally if settings.average == "pooled" else Tally.of(*counts)
        recipe = design_effect(tally)
        return {
            "x": hits,
            "rho": recipe.rho,
            "deff": recipe.deff,
            "n_eff": recipe.n_eff,
            "design_effect_bound": recipe.bound(side, alpha),
            "tally": _listed(tally),
        }

    by_recipe = settings.method == "design-effect"
    return replace(
        evidence,
        errors=evidence.n - hits if metric.better == "higher" else hits,
        exactness="exact" if evidence.n == evidence.clusters else "asymptotic" if by_recipe else "simulated",
        bound=bounds.by_design_effect(linear) if by_recipe else linear.bound,
        perfect=bounds.all_right(linear, settings.method),
        facts=facts,
    )


def _listed(tally: Tally) -> list[list[int]]:
    return np.column_stack([tally.x, tally.n, tally.counts]).astype(np.int64).tolist()


def _at_prevalence(evidence: Evidence, parts: AtPrevalence, settings: Settings) -> Evidence:
    rates = parts.hits.statistic(settings).linear, parts.rejections.statistic(settings).linear
    by_recipe = settings.method == "design-effect"
    seen: list[Bound] = [bounds.by_design_effect(rate) if by_recipe else rate.bound for rate in rates]
    independent = max(parts.hits.n.max(), parts.rejections.n.max()) == 1
    return replace(
        evidence,
        exactness="exact" if independent else "asymptotic" if by_recipe else "simulated",
        bound=parts.bayes(*seen),
        perfect=parts.bayes(*(bounds.all_right(rate, settings.method) for rate in rates)),
    )


def _with_specificity_needed(evidence: Evidence, outcomes: Outcomes, settings: Settings, target: float) -> Evidence:
    """At the stated prevalence, or else at that of the test set."""
    prevalence = settings.prevalence or float(outcomes.risks().label.mean())
    if not 0 < prevalence < 1:
        return evidence
    sensitivity = estimate("sensitivity", outcomes, replace(settings, prevalence=None))
    needed = {"specificity_needed": specificity_needed(sensitivity, prevalence, target)}
    return replace(evidence, facts=lambda side, alpha: evidence.facts(side, alpha) | needed)
