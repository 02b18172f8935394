"""Print the tables of false alarms, power and false passes in docs/drift.md: `python -m eval.simulate_drift`.

Exits 1 if an error rate exceeds alpha by more than simulation error, or if the stated power is missed.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import bdtrc, ndtr, ndtri
from tabulate import tabulate

from pytest_clingate.gates.drift.verdict import decide, rate_margin
from pytest_clingate.stats.drift import Sample, Shift, category_shift, ks, rate_change
from pytest_clingate.stats.drift_psi import index, psi

ALPHA, SIGNALS = 0.05, 30
SIZES = {
    "1": lambda rng, count: np.ones(count, dtype=int),
    "about 5": lambda rng, count: 1 + rng.poisson(4, count),
    "lognormal": lambda rng, count: np.ceil(rng.lognormal(1, 1, count)).astype(int),
}


@dataclass(frozen=True)
class World:
    """Patients with normal latent values. In a `sicker` world, those with many rows also have higher values."""

    batch: int
    sizes: str = "1"
    icc: float = 0.0
    reference: int = 1000
    shared: bool = False
    sicker: bool = False

    def __str__(self) -> str:
        notes = [f"{self.sizes} rows each, ICC {self.icc:g}"] * (self.sizes != "1")
        notes += ["also in the reference"] * self.shared + ["larger clusters sicker"] * self.sicker
        return ", ".join([f"{self.batch:,} patients against {self.reference:,}", *notes])

    def draw(self, rng: np.random.Generator, columns: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Values by column and row, and each row's patient, for the reference and for an unchanged batch."""
        everyone = self.reference + self.batch
        sizes, level = SIZES[self.sizes](rng, everyone), rng.normal(size=(columns, everyone))
        if self.sicker:
            level = 0.8 * level + 0.6 * (np.log(sizes) - 1.2)
        start = 0 if self.shared else self.reference
        tables = []
        for patients in (np.arange(self.reference), start + np.arange(self.batch)):
            patient = np.repeat(patients, sizes[patients])
            own = rng.normal(size=(columns, len(patient)))
            tables.append((self.icc**0.5 * level[:, patient] + (1 - self.icc) ** 0.5 * own, patient))
        return tables


Signal = tuple[Callable[[np.ndarray], np.ndarray], Callable[[Sample, Sample], Shift]]


def above(rate: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: values > -ndtri(rate)


def tied(values: np.ndarray) -> np.ndarray:
    """Like an early-warning score: a few whole values, and mostly 0."""
    return np.maximum(np.round(1.5 * values), 0)


def ward(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(ndtri([0.5, 0.8, 0.98]), values)


PLAN: list[Signal] = [
    *[(np.exp, ks), (tied, ks), (np.exp, psi), (tied, psi)] * 4,
    *[(above(rate), rate_change) for rate in (0.01, 0.1, 0.3)] * 4,
    *[(ward, partial(category_shift, categories=4))] * 2,
]
UNCHANGED = [
    World(5),
    World(30),
    World(200),
    World(2000, reference=5000),
    World(1000, reference=100),
    World(3, "lognormal", 0.9, reference=300),
    World(20, "lognormal", 0.5, reference=300),
    World(200, "about 5", 0.5, reference=500),
    World(100, "lognormal", 0.95, reference=300),
    World(100, "about 5", 0.5, reference=300, shared=True),
    World(50, "lognormal", 0.7, reference=300, sicker=True),
]
POWER = [World(2000, reference=20_000), World(400, "about 5", 0.2, reference=4000)]
AT_LIMIT = [World(30), World(150), World(1000), World(150, "about 5", 0.5), World(150, "lognormal", 0.9)]


def false_alarms(world: World, trials: int, seed: int = 0) -> tuple[float, float]:
    """The share of unchanged batches with any alarm, and the same if rows are taken to be independent.

    The tolerance is 0 and every signal has a column of its own, the hardest case for a shared error rate.
    """
    rng, raised = np.random.default_rng(seed), np.zeros(2)
    for _ in range(trials):
        tables = world.draw(rng, SIGNALS)
        rows = np.split(np.arange(sum(len(patient) for _, patient in tables)), [len(tables[0][1])])
        ways = [[patient for _, patient in tables], rows][: 1 if world.sizes == "1" else 2]
        raised += [_any_alarm([values for values, _ in tables], clusters) for clusters in ways]
    return float(raised[0] / trials), float(raised[1] / trials)


def _any_alarm(tables: list[np.ndarray], clusters: list[np.ndarray]) -> bool:
    for column, (read, compare) in enumerate(PLAN):
        samples = (Sample(read(values[column]), cluster) for values, cluster in zip(tables, clusters, strict=True))
        if compare(*samples).lower(ALPHA / SIGNALS) > 0:
            return True
    return False


def _shift(world: World, rng: np.random.Generator, signal: Signal, by: float) -> Shift:
    (old, old_patient), (new, new_patient) = world.draw(rng, 1)
    read, compare = signal
    return compare(Sample(read(old[0]), old_patient), Sample(read(new[0] + by), new_patient))


def power(world: World, trials: int, seed: int = 0) -> float:
    """How often an alarm rate that moves from 10% to 15% fails a tolerance of 0.01, as one signal of 30."""
    rng, by = np.random.default_rng(seed), float(ndtri(0.15) - ndtri(0.1))
    shifts = (_shift(world, rng, (above(0.1), rate_change), by) for _ in range(trials))
    return float(np.mean([shift.lower(ALPHA / SIGNALS) > 0.01 for shift in shifts]))


def _true_psi(by: float) -> float:
    return float(index(np.full(10, 0.1), np.diff(ndtr(ndtri(np.linspace(0, 1, 11)) - by))))


# A signal, how far its latent value moves, and the true size of the shift that follows.
MOVED = {
    "rate": ((above(0.1), rate_change), float(ndtri(0.21) - ndtri(0.1)), 0.11),
    "ks": ((np.exp, ks), 0.5, float(2 * ndtr(0.25) - 1)),
    "psi": ((np.exp, psi), 0.6, _true_psi(0.6)),
}


def errors_at_limit(world: World, metric: str, trials: int, seed: int = 0) -> tuple[float, float]:
    """For a lone signal: alarms when the true shift equals the tolerance, and passes when it is tolerance + margin."""
    rng, (signal, by, truth) = np.random.default_rng(seed), MOVED[metric]
    shifts = (_shift(world, rng, signal, by) for _ in range(trials))
    lower, upper = np.array([(shift.lower(ALPHA), shift.upper(ALPHA)) for shift in shifts]).T
    return float(np.mean(lower > truth)), float(np.mean(upper <= truth))


def clean(world: World, metric: str, trials: int, seed: int = 0) -> float:
    """How often an unchanged batch passes, under the default margins."""
    tolerance, margin = {"rate": (0.01, rate_margin(0.1)), "ks": (0.05, 0.15), "psi": (0.1, 0.25)}[metric]
    rng, rule = np.random.default_rng(seed), {"tolerance": tolerance, "margin": margin}
    shifts = (_shift(world, rng, MOVED[metric][0], 0.0) for _ in range(trials))
    return float(np.mean([decide(rule, (each.lower(ALPHA / SIGNALS), each.upper(ALPHA))) == "pass" for each in shifts]))


def exceeds_alpha(rate: float, trials: int) -> bool:
    return bool(bdtrc(round(rate * trials) - 1, trials, ALPHA) < 0.001)


def _show(rows: list[list[object]], *header: str) -> None:
    print(tabulate(rows, header, tablefmt="github", floatfmt=".3f"), end="\n\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=700, help="for each design; twice as many for a lone signal")
    trials = parser.parse_args().trials

    alarms = {world: false_alarms(world, trials) for world in UNCHANGED}
    _show([[str(world), *rates] for world, rates in alarms.items()], "Unchanged batch", "Any alarm", "Clusters ignored")
    caught = [power(world, 2 * trials) for world in POWER]
    _show([[str(world), rate] for world, rate in zip(POWER, caught, strict=True)], "Alarm rate 10% to 15%", "Caught")
    limits = {world: [errors_at_limit(world, metric, 2 * trials) for metric in MOVED] for world in AT_LIMIT}
    rows = [[str(world), *np.transpose(rates).ravel()] for world, rates in limits.items()]
    _show(rows, "Shift on the limit", *(f"{error}: {metric}" for error in ("Alarm", "Pass") for metric in MOVED))
    sizes = [World(size) for size in (30, 100, 200, 400)]
    _show([[str(world), *(clean(world, metric, trials) for metric in MOVED)] for world in sizes], "Passes", *MOVED)

    wrong = [exceeds_alpha(rates[0], trials) for rates in alarms.values()]
    wrong += [exceeds_alpha(rate, 2 * trials) for rate in np.ravel(list(limits.values()))]
    return int(any(wrong) or caught[0] < 0.9)


if __name__ == "__main__":
    sys.exit(main())
