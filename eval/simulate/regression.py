"""Print the table in docs/regression.md, of how often a change is blocked: `python -m eval.simulate.regression`.

Each trial draws 500 patients and compares two systems on 5 metrics in 10 groups. A system is the true risk seen
through noise of its own, part of it shared by a patient's rows, and is calibrated.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from tabulate import tabulate

from pytest_clingate.metrics import METRICS, Settings, binary_outcomes, estimate
from pytest_clingate.metrics.swap import contrast
from pytest_clingate.plan.schema import schema
from pytest_clingate.stats.swap import LEVEL, swap_test

NAMES = ("accuracy", "sensitivity", "specificity", "auroc", "ece")
PATIENTS = 500
TOLERANCE = schema()["properties"]["regression"]["properties"]["tolerance"]["default"]
SIGNAL, MEAN = 3.0, -1.5  # the standard deviation and mean of the true log odds: a third positive, AUROC 0.92
NOISE = 0.3  # a system's own: two retrains then decide 4% of rows differently


class Patients(NamedTuple):
    cluster: np.ndarray
    logit: np.ndarray
    label: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, count: int, rows: float) -> "Patients":
        cluster = np.repeat(np.arange(count), 1 + rng.poisson(rows - 1, count))
        logit = MEAN + SIGNAL * _clustered(rng, cluster)
        return cls(cluster, logit, rng.random(len(cluster)) < expit(logit))

    def groups(self) -> list[np.ndarray]:
        """Everyone, two sexes, two age bands, and five sites of 100 patients."""
        columns = (0 * self.cluster, self.cluster % 2, self.cluster // 2 % 2, self.cluster % 5)
        return [np.flatnonzero(column == level) for column in columns for level in range(column.max() + 1)]

    def scores(self, rng: np.random.Generator, noise: float | np.ndarray = NOISE) -> np.ndarray:
        kept = SIGNAL**2 / (SIGNAL**2 + noise**2)
        expected = MEAN + kept * (self.logit - MEAN + noise * _clustered(rng, self.cluster))
        return expit(expected / np.sqrt(1 + np.pi / 8 * kept * noise**2))


def _clustered(rng: np.random.Generator, cluster: np.ndarray) -> np.ndarray:
    """Standard normal, with an intraclass correlation of 0.25."""
    return 0.5 * rng.normal(size=cluster[-1] + 1)[cluster] + 0.75**0.5 * rng.normal(size=len(cluster))


def noise_that_costs(accuracy: float) -> float:
    population = Patients.draw(np.random.default_rng(0), 300_000, 3)

    def right(noise: float) -> float:
        flagged = population.scores(np.random.default_rng(1), noise) >= 0.5
        return float(np.mean(np.where(flagged, expit(population.logit), expit(-population.logit))))

    return brentq(lambda noise: right(NOISE) - right(noise) - accuracy, NOISE, 5, xtol=1e-4)


Change = Callable[[np.random.Generator, Patients, np.ndarray], np.ndarray]


def changes() -> dict[str, tuple[Change, tuple[str, ...]]]:
    """How each change makes its scores from the patients and the base's, and the metrics that are gated."""
    everywhere, one_site = noise_that_costs(0.017), noise_that_costs(0.044)

    def retrain(noise: float, site: float | None = None) -> Change:
        return lambda rng, who, old: who.scores(rng, np.where(who.cluster % 5 == 0, site or noise, noise))

    return {
        "Identical predictions": (lambda rng, who, old: old, NAMES),
        "An equally good retrain": (retrain(NOISE), NAMES),
        "Accuracy down 1.7 points": (retrain(everywhere), NAMES),
        "One site of 100 patients down 4.4": (retrain(NOISE, one_site), NAMES),
        "AUROC alone: an equally good retrain": (retrain(NOISE), ("auroc",)),
        "AUROC alone: the same, on another scale": (lambda rng, who, old: who.scores(rng) ** 3, ("auroc",)),
        "AUROC alone: accuracy down 1.7 points": (retrain(everywhere), ("auroc",)),
        "ECE alone: an equally good retrain": (retrain(NOISE), ("ece",)),
        "ECE alone: odds doubled": (lambda rng, who, old: 2 / (1 + 1 / who.scores(rng)), ("ece",)),
    }


def trial(rng: np.random.Generator, change: Change, names: tuple[str, ...], rows: float) -> tuple[bool, bool, bool]:
    """Whether the swap test blocks, whether any drop over 0.02 does, and whether any change beyond 10% does."""
    who = Patients.draw(rng, PATIENTS, rows)
    before = who.scores(rng)
    old, new = (binary_outcomes(who.cluster, who.label, scores, 0.5) for scores in (before, change(rng, who, before)))
    pairs = [(name, new.take(group), old.take(group)) for group in who.groups() for name in names]
    values = np.array([[METRICS[name].merit(estimate(name, each)) for each in both] for name, *both in pairs])
    harm = values[:, 1] - values[:, 0]
    test = swap_test([contrast(*pair, Settings()) for pair in pairs], seed=int(rng.integers(2**32)))
    blocked = (test.p_value <= LEVEL) & (harm > TOLERANCE)
    return blocked.any(), (harm > 0.02).any(), (np.abs(harm) > 0.1 * np.abs(values[:, 1])).any()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="for a harmful change; five times as many for others")
    parser.add_argument("--rows", type=float, default=5, help="the mean number of rows of a patient")
    args = parser.parse_args()
    table = []
    for seed, (label, (change, names)) in enumerate(changes().items()):
        rng = np.random.default_rng(seed)
        trials = args.trials * (5 if "equally good" in label or "the same" in label else 1)
        rates = np.mean([trial(rng, change, names, args.rows) for _ in range(trials)], axis=0)
        table.append([label, f"{trials:,}", *(f"{rate:.3f}" for rate in rates)])
    headers = ["Change", "Trials", "Swap test", "Any drop over 0.02", "Any change beyond 10%"]
    print(tabulate(table, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
