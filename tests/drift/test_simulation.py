"""A seeded slice of the simulation behind docs/drift.md."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

simulation = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "eval" / "simulate_drift.py")))
World = simulation.World


def test_small_unchanged_batches_seldom_raise_any_of_30_alarms():
    assert len(simulation.PLAN) == 30
    assert simulation.false_alarms(World(30, reference=300), trials=100)[0] <= 0.05


def test_clustered_batches_raise_false_alarms_only_if_clusters_are_ignored():
    respected, ignored = simulation.false_alarms(World(20, "lognormal", 0.8, reference=100), trials=40)
    assert respected <= 0.05
    assert ignored > 0.5


def test_an_alarm_rate_that_moves_from_10_to_15_percent_is_caught():
    assert simulation.power(World(2000, reference=20_000), trials=200) >= 0.9


@pytest.mark.parametrize("metric", ["rate", "ks", "psi"])
def test_a_shift_on_the_limit_is_seldom_misjudged(metric):
    for rate in simulation.errors_at_limit(World(300), metric, trials=300):
        assert not simulation.exceeds_alpha(rate, 300)
