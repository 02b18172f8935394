"""One row of the table: a metric under one design, with every threshold set on the truth."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pytest_clingate.gates.withholding import holm_levels
from pytest_clingate.metrics import METRICS, Evidence, Settings, TooFewClusters, Undefined, gain, measure

from .worlds import DESIGNS, LARGEST_FAIL, Design, World, world

ALPHA = 0.05
DEFAULTS = Settings()
KINDS = ("floor", "ceiling", "within", "beats", "by cluster", "beats by cluster")

# How far the truth lies beyond the threshold when power is measured.
GAPS = {
    "scaled-brier": 0.15,
    "log-loss": 0.1,
    "oe-ratio": 0.2,
    "calibration-intercept": 0.5,
    "calibration-slope": 0.3,
    "brier": 0.04,
}


@dataclass(frozen=True)
class Case:
    """`promised` is False for a rule that is not the default, and for a design that lies outside the promise."""

    name: str
    metric: str
    task: str = "binary"
    settings: Settings = DEFAULTS
    against: str = "comparator"
    kinds: tuple[str, ...] = KINDS
    designs: tuple[Design, ...] = DESIGNS
    promised: bool = True

    @property
    def gap(self) -> float:
        return GAPS.get(self.metric, 0.06)


AT_ONE_FIFTH = Settings(threshold=0.2)
CASES = (
    *(Case(name, name, metric.tasks[0]) for name, metric in METRICS.items()),
    Case("ppv at a prevalence", "ppv", settings=Settings(prevalence=0.05)),
    Case("npv at a prevalence", "npv", settings=Settings(prevalence=0.3)),
    Case("net-benefit against treat-all", "net-benefit", "binary", AT_ONE_FIFTH, "treat all", ("beats",)),
    Case("net-benefit against treat-none", "net-benefit", "binary", AT_ONE_FIFTH, "treat none", ("beats",)),
    Case("ece of a coder", "ece", "coding", kinds=("floor", "ceiling", "beats")),
    Case("ece of spans", "ece", "spans", kinds=("floor", "ceiling", "beats")),
    Case("log-loss of a coder", "log-loss", "coding", kinds=("floor", "ceiling", "beats")),
    Case("top-1, Holm over four capabilities", "top-1", "coding", kinds=("holm",)),
    Case(
        "accuracy, design-effect",
        "accuracy",
        "binary",
        Settings(method="design-effect"),
        kinds=KINDS[:3],
        promised=False,
    ),
    Case("accuracy, bootstrap", "accuracy", "binary", Settings(method="bootstrap"), kinds=("beats",), promised=False),
    Case("accuracy, largest clusters fail", "accuracy", designs=(LARGEST_FAIL,), promised=False),
)


def simulate(case: Case, design: Design, *, trials: int, most_trials: int, population: int) -> dict[str, float]:
    """The share of trials that each rule passes. Where a default comes near alpha, more trials narrow the error."""
    source = world(case.task, design, population)
    trial = _holm(case, source, design) if case.kinds == ("holm",) else _gates(case, source, design)
    rng = np.random.default_rng(list(f"{case.name} {design.name}".encode()))
    passes: Counter[str] = Counter()
    done = 0
    while not done or (case.promised and done < most_trials and worst(passes) > ALPHA * done):
        for _ in range(trials):
            passes.update({rule: int(passed) for rule, passed in trial(rng).items()})
        done += trials
    return {rule: count / done for rule, count in passes.items()} | {"trials": done}


def worst(rates: dict[str, float] | Counter[str]) -> float:
    return max(rates.get(kind, 0) for kind in KINDS)


def _bound(evidence: Callable[[], Evidence], sign: int) -> tuple[float, float]:
    """The estimate and the lower (1) or upper (-1) bound. A refusal gives NaN, which passes nothing."""
    try:
        found = evidence()
    except Undefined:
        return np.nan, np.nan
    try:
        return found.estimate, found.lower(ALPHA) if sign > 0 else found.upper(ALPHA)
    except TooFewClusters:
        return found.estimate, np.nan


def _gates(case: Case, source: World, design: Design) -> Callable[[np.random.Generator], dict[str, bool]]:
    name, other = case.metric, source.comparators[case.against]
    pooled, averaged = case.settings, replace(case.settings, average="cluster")
    sign = -1 if METRICS[name].better == "lower" else 1  # the side on which this metric is usually gated
    truth = {"floor": measure(name, source.system, pooled).estimate}
    if "beats" in case.kinds:
        truth["beats"] = gain(name, source.system, other, pooled).estimate
    if "by cluster" in case.kinds and design.sizes != "equal":  # with equal sizes it is the pooled gate again
        truth["by cluster"] = measure(name, source.system, averaged).estimate
        truth["beats by cluster"] = gain(name, source.system, other, averaged).estimate

    def trial(rng: np.random.Generator) -> dict[str, bool]:
        rows = source.draw(design.clusters, rng)
        ours, theirs = source.system.take(rows), other.take(rows)
        passed = {}
        if "beats" in truth:
            point, lower = _bound(partial(gain, name, ours, theirs, pooled), 1)
            passed = {"beats": lower > truth["beats"], "point": point > truth["beats"]}
            passed["power"] = lower > truth["beats"] - case.gap
        if "floor" in case.kinds:
            at = truth["floor"]
            (point, lower), (_, upper) = (_bound(partial(measure, name, ours, pooled), side) for side in (1, -1))
            _, naive = _bound(partial(measure, name, source.unclustered.take(rows), pooled), sign)
            passed |= {"floor": lower >= at, "ceiling": upper <= at}
            if "within" in case.kinds:
                passed["within"] = lower >= at and upper <= at + 5 * case.gap
            passed |= {"point": sign * point >= sign * at, "rows": sign * naive >= sign * at}
            passed["power"] = lower >= at - case.gap if sign > 0 else upper <= at + case.gap
        if "by cluster" in truth:
            passed["by cluster"] = (
                sign * _bound(partial(measure, name, ours, averaged), sign)[1] >= sign * truth["by cluster"]
            )
            passed["beats by cluster"] = (
                _bound(partial(gain, name, ours, theirs, averaged), 1)[1] > truth["beats by cluster"]
            )
        return passed

    return trial


def _holm(case: Case, source: World, design: Design) -> Callable[[np.random.Generator], dict[str, bool]]:
    """Four capabilities, of which three lie on their floors. A false pass is any of those three being granted."""
    truth = measure(case.metric, source.system).estimate
    floors = (truth - case.gap, truth, truth, truth)

    def trial(rng: np.random.Generator) -> dict[str, bool]:
        draws = [source.draw(design.clusters, rng) for _ in floors]
        evidence = [measure(case.metric, source.system.take(rows)) for rows in draws]
        naive = [measure(case.metric, source.unclustered.take(rows)) for rows in draws[1:]]

        def is_proven(capability: str, alpha: float) -> bool:
            return evidence[int(capability)].lower(alpha) >= floors[int(capability)]

        granted = [is_proven(*each) for each in sorted(holm_levels(list("0123"), is_proven, ALPHA).items())]
        return {
            "floor": any(granted[1:]),
            "power": granted[0],
            "point": any(each.estimate >= truth for each in evidence[1:]),
            "rows": any(each.lower(ALPHA) >= truth for each in naive),
        }

    return trial
