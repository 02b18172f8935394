"""The design-effect recipe, the cluster bootstrap, adjusted p-values and Bayes' rule."""

import json

import numpy as np
import pytest

from pytest_clingate.stats.bootstrap import percentile, resample
from pytest_clingate.stats.bound import Tally
from pytest_clingate.stats.design_effect import design_effect
from pytest_clingate.stats.multiplicity import adjust
from pytest_clingate.stats.screening import specificity_needed


def recipe(totals, size=3):
    return design_effect(Tally.of(totals, [size] * len(totals)))


def test_design_effect_known_answers():
    few, more = recipe([2] * 6 + [3] * 16), recipe([2] * 20 + [3] * 28)
    assert (few.rho, more.rho) == (0, 0)
    assert few.bound("lower", 0.05) == pytest.approx(0.8284, abs=5e-5)
    assert more.bound("lower", 0.05) == pytest.approx(0.8046, abs=5e-5)
    assert recipe([0, 0, 1, 2] + [3] * 36).bound("lower", 0.05) == pytest.approx(0.805744, abs=1e-6)


def test_design_effect_is_not_monotone():
    assert recipe([3] * 22).bound("lower", 0.05) == pytest.approx(0.873, abs=5e-4)
    assert recipe([2] + [3] * 21).bound("lower", 0.05) == pytest.approx(0.930, abs=5e-4)


def test_design_effect_at_the_edges():
    assert recipe([0] * 22).bound("lower", 0.05) == 0
    assert recipe([0] * 22).bound("upper", 0.05) == pytest.approx(1 - 0.05 ** (1 / 22))
    assert recipe([2]).n_eff == 1
    assert recipe([1] * 60 + [0] * 6, size=1).bound("lower", 0.05) == pytest.approx(0.828441, abs=1e-6)


def mean(totals):
    return totals[..., 0] / totals[..., 1]


@pytest.mark.parametrize("jitter", [0, 1e-9], ids=["collapsed", "distinct"])
def test_the_bootstrap_of_a_proportion_is_binomial(jitter):
    x = np.repeat([1, 0], [70, 30]) + jitter * np.arange(100)
    values = resample(np.column_stack([x, np.ones(100)]), mean, seed=1)
    assert len(values) == 9999
    assert percentile(values, "lower", 0.1) == pytest.approx(0.64, abs=1e-6)  # qbinom(0.1, 100, 0.7)
    assert percentile(values, "upper", 0.1) == pytest.approx(0.76, abs=1e-6)


def test_the_bootstrap_depends_on_the_seed_and_not_on_order():
    columns = np.random.default_rng(0).random((30, 2))
    first = resample(columns, mean, seed=1)
    assert np.array_equal(first, resample(columns[::-1], mean, seed=1))
    assert not np.array_equal(first, resample(columns, mean, seed=2))


def test_undefined_resamples_count_against_the_claim():
    values = np.array([np.nan] * 10 + [0.5] * 89)
    assert (percentile(values, "lower", 0.05), percentile(values, "upper", 0.05)) == (-np.inf, np.inf)


@pytest.mark.parametrize("method", ["bonferroni", "holm", "hochberg", "BH", "BY"])
def test_adjusted_p_values_agree_with_r(outside, method):
    for case in json.loads((outside / "binary/p_adjust.json").read_text())["cases"].values():
        assert adjust(np.atleast_1d(case["p"]), method) == pytest.approx(np.atleast_1d(case[method]), abs=1e-12)


def test_adjusted_p_values_by_hand():
    assert adjust([0.01, 0.04, 0.03], "holm") == pytest.approx([0.03, 0.06, 0.06])
    assert adjust([0.01, 0.04, 0.03], "BH") == pytest.approx([0.03, 0.04, 0.04])
    with pytest.raises(ValueError, match="between 0 and 1"):
        adjust([0.1, np.nan], "holm")


def test_the_specificity_that_a_ppv_needs():
    assert specificity_needed(0.95, 0.005, 0.5) == pytest.approx(0.9952, abs=5e-5)
    assert specificity_needed(0.95, 0.005, 0.8) == pytest.approx(0.9988, abs=5e-5)
