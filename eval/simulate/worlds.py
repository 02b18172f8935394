"""Populations of clusters with a system and a comparator. A trial's test set is a random draw of their clusters."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pytest_clingate.metrics import Outcomes, binary_outcomes, coding_outcomes, span_outcomes

THRESHOLD = 0.3


class Scorer(NamedTuple):
    """Its logit is `shift + slope * (what is known of the row + noise)`."""

    noise: float = 0.0
    slope: float = 1.0
    shift: float = 0.0


GOOD, WORSE = Scorer(0.3), Scorer(1.0, 0.8, 0.3)


@dataclass(frozen=True)
class Design:
    """`size` is the mean number of rows in a cluster, and `shared` the spread of an effect that they all share.

    In a share `failing` of the clusters the system gets everything wrong, and the comparator does not. A
    score within `certain` of 0 or 1 is stated as exactly that, as a forest of trees would state it.
    """

    name: str
    clusters: int
    size: int
    sizes: str = "poisson"
    shared: float = 1.0
    signal: float = 2.0
    centre: float = -1.0
    failing: float = 0.0
    larger_fail: bool = False
    tied: bool = False
    certain: float = 0.0
    system: Scorer = GOOD
    comparator: Scorer = WORSE


DESIGNS = (
    Design("independent", 200, 1, "equal", shared=0, system=Scorer(), comparator=Scorer(1.0, 0.77, -0.2)),
    Design("rare events", 400, 1, "equal", shared=0, centre=-4, system=Scorer(0.5, 1.3, 0.5), comparator=Scorer()),
    Design("equal", 60, 3, "equal", shared=2, signal=4, system=Scorer(0.3, 1.2), comparator=Scorer(0.6, 1.2)),
    Design("unequal", 100, 5),
    Design("very unequal", 100, 5, "lognormal", system=Scorer(1.0, 0.6, -0.6), comparator=Scorer(0.3, 0.87)),
    Design("few", 10, 5),
    Design("thirty", 30, 5, shared=1.5, signal=3),
    Design("ties", 60, 5, tied=True),
    Design("certain scores", 600, 1, "equal", shared=0, certain=0.02),
    Design("whole failures", 60, 5, "equal", shared=0, signal=6, failing=0.04),
    Design("nearly flawless", 100, 5, shared=0, signal=30, failing=0.02),
    Design("many", 400, 5),
)
# Outside the promise: the clusters that fail are the largest, and a test set often holds none of them.
LARGEST_FAIL = Design("largest fail", 60, 5, "lognormal", shared=0, signal=6, failing=0.01, larger_fail=True)


@dataclass(frozen=True)
class World:
    """`unclustered` is the system again, with every row called a cluster."""

    system: Outcomes
    unclustered: Outcomes
    comparators: dict[str, Outcomes]
    sizes: np.ndarray
    starts: np.ndarray

    def draw(self, clusters: int, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.choice(len(self.sizes), clusters, replace=False)
        sizes = self.sizes[chosen]
        return np.arange(sizes.sum()) + np.repeat(self.starts[chosen] - (np.cumsum(sizes) - sizes), sizes)


@cache
def world(task: str, design: Design, population: int) -> World:
    rng = np.random.default_rng(list(f"{task} {design.name}".encode()))
    sizes = {
        "equal": np.full(population, design.size),
        "poisson": 1 + rng.poisson(design.size - 1, population),
        "lognormal": np.ceil(rng.lognormal(np.log(design.size) - 0.6, 1, population)).astype(int),
    }[design.sizes]
    cluster = np.repeat(np.arange(population), sizes)
    if design.larger_fail:
        fails = (sizes > np.quantile(sizes, 1 - design.failing))[cluster]
    else:
        fails = (rng.random(population) < design.failing)[cluster]

    # For the text tasks the event is that an answer is right, which is the common case.
    centre = design.centre if task == "binary" else design.signal / 2 - design.centre
    known = centre + design.signal * (0.5 * rng.normal(size=population)[cluster] + 0.87 * rng.normal(size=len(cluster)))
    truth = known + design.shared * rng.normal(size=population)[cluster] + rng.logistic(size=len(cluster))

    def scores(scorer: Scorer) -> np.ndarray:
        p = expit(scorer.shift + scorer.slope * (known + scorer.noise * rng.normal(size=len(cluster))))
        p = np.where(np.minimum(p, 1 - p) < design.certain, p.round(), p)
        return np.floor(p * 4.999) / 5 + 0.1 if design.tied else p

    ours, theirs = scores(design.system), scores(design.comparator)
    rows = np.arange(len(cluster))
    if task == "binary":
        label = truth > 0
        ours = np.where(fails, np.where(label, 0.02, 0.98), ours)
        others = {"comparator": theirs, "treat all": np.ones(len(rows)), "treat none": np.zeros(len(rows))}
        system, unclustered = (binary_outcomes(codes, label, ours, THRESHOLD) for codes in (cluster, rows))
        comparators = {name: binary_outcomes(cluster, label, score, THRESHOLD) for name, score in others.items()}
    else:
        build = _coded if task == "coding" else _redacted
        system, unclustered = (build(codes, np.where(fails, -9, truth), ours) for codes in (cluster, rows))
        comparators = {
            "comparator": build(cluster, truth + design.comparator.noise * rng.normal(size=len(rows)), theirs)
        }
    return World(system, unclustered, comparators, sizes, np.cumsum(sizes) - sizes)


def _coded(cluster: np.ndarray, merit: np.ndarray, probability: np.ndarray) -> Outcomes:
    """The gold code is "a". It comes first where merit is positive, and second where it is nearly so."""
    outputs = [
        {
            "codes": "abc" if value > 0 else "bac" if value > -1.5 else "bcd",
            "scores": (value + 0.5, 0),
            "probability": p,
            "status": "auto" if p > 0.8 else "review",
        }
        for value, p in zip(merit.tolist(), probability.tolist(), strict=True)
    ]
    return coding_outcomes(cluster, ["a"] * len(outputs), outputs, ["ab"] * len(outputs))


def _redacted(cluster: np.ndarray, merit: np.ndarray, probability: np.ndarray) -> Outcomes:
    """A note holds one name. As merit falls it is found, overrun, cut short, taken for another word, or missed."""
    ends = [None, (5, 9), (0, 2), (0, 7), (0, 4)]
    predicted = [
        [{"start": ends[grade][0], "end": ends[grade][1], "type": "NAME", "probability": p}] if grade else []
        for grade, p in zip(np.digitize(merit, [-3, -0.5, 0, 0.5]).tolist(), probability.tolist(), strict=True)
    ]
    gold = [[{"start": 0, "end": 4, "type": "NAME"}]]
    return span_outcomes(cluster, ["name word"] * len(predicted), gold * len(predicted), predicted)
