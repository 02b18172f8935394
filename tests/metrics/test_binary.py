"""Binary metrics by hand, including the faults that other tools have shipped."""

import numpy as np
import pytest
from scipy import stats

from pytest_clingate.errors import ClingateError
from pytest_clingate.metrics import Settings, TooFewClusters, Undefined, binary_outcomes, estimate, gain, measure
from pytest_clingate.stats import lowess


def rows(label, score, threshold=0.5, cluster=None):
    cluster = np.arange(len(label)) if cluster is None else np.array(cluster)
    return binary_outcomes(cluster, np.array(label, bool), np.array(score, float), threshold)


def calibrated(size, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.random(size)
    return rows(rng.random(size) < p, p)


@pytest.mark.parametrize(
    ("name", "label", "score", "expected"),
    [
        pytest.param("ece", [1, 0], [0.92, 1.0], 0.46, id="1 shares the last bin"),
        pytest.param("ece", [1, 0], [0, 0], 0.5, id="0 is in the first bin"),
        pytest.param("ece", [1, 0] * 3, [0.3, 0.25, 0.6, 0.55, 0.7, 0.65], 0.95 / 6, id="an edge is in the bin below"),
        pytest.param("brier", [1, 1], [0.9, 0.7], 0.05, id="all positive"),
        pytest.param("specificity", [0, 0, 0], [0, 0, 0], 1, id="one class"),
        pytest.param("auroc", [1, 1, 0, 0], [0.9, 0.6, 0.7, 0.1], 0.75, id="the stated class is positive"),
        pytest.param("auroc", [1, 1, 0, 0], [0.1, 0.3, 0.2, 0.9], 0.25, id="a backwards model stays backwards"),
        pytest.param("auroc", [1, 1, 0, 0], [0.45, 0.4, 0.3, 0.2], 1, id="scores are not thresholded"),
        pytest.param("auroc", [1, 1, 0, 0], [2, 1, 1, 1], 0.75, id="a tie is a half"),
        pytest.param("sensitivity", [1, 1], [0.5, 0.49], 0.5, id="the threshold itself flags"),
        pytest.param("alarm-rate", [1, 0, 0, 0], [1, 1, 1, 0], 0.75, id="alarms"),
        pytest.param("log-loss", [1, 0], [0.5, 0], np.log(2) / 2, id="certain and right"),
        pytest.param("log-loss", [1], [0], 52 * np.log(2), id="certain and wrong"),
        pytest.param("ici", [1, 0, 0, 0], [0.5] * 4, 0.25, id="constant score"),
    ],
)
def test_by_hand(name, label, score, expected):
    assert estimate(name, rows(label, score)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "label", "score", "words"),
    [
        ("sensitivity", [0, 0, 0], [0, 0, 0], "0 rows have a positive label"),
        ("specificity", [1], [1], "0 rows have a negative label"),
        ("ppv", [1, 0], [0, 0], "0 rows are flagged"),
        ("npv", [1, 0], [1, 1], "0 rows are left unflagged"),
        ("auroc", [1, 1], [0.2, 0.4], "0 rows have a negative label"),
        ("scaled-brier", [0, 0], [0.2, 0.4], "0 rows have a positive label"),
        ("calibration-intercept", [1, 1], [0.2, 0.4], "0 rows have a negative label"),
        ("calibration-slope", [0, 0, 1], [0.1, 0.2, 0.9], "no slope can be fitted"),
        ("calibration-slope", [0, 1], [0.5, 0.5], "no slope can be fitted"),
        ("oe-ratio", [1, 0], [0, 0], "0 events are expected"),
    ],
)
def test_undefined_says_which_count_was_empty(name, label, score, words):
    with pytest.raises(Undefined, match=f"{name} cannot be computed: .*{words}"):
        measure(name, rows(label, score))


def test_scores_are_never_rescaled_or_dropped():
    with pytest.raises(ClingateError, match="outside 0 to 1"):
        measure("brier", rows([0, 1, 1], [0.2, 0.9, 1.0000001]))
    with pytest.raises(ClingateError, match="not finite"):
        rows([0, 1], [0.2, np.nan])


NINETY_FIVE = rows([1] * 100 + [0] * 100, [1] * 95 + [0] * 100 + [1] * 5)


@pytest.mark.parametrize(("prevalence", "ppv"), [(0.001, 1.87), (0.005, 8.72), (0.01, 16.10), (0.05, 50), (0.1, 67.86)])
def test_ppv_at_a_prevalence(prevalence, ppv):
    assert round(100 * estimate("ppv", NINETY_FIVE, Settings(prevalence=prevalence)), 2) == ppv


def test_bounds_at_a_prevalence_are_bayes_rule_on_bounds_at_half_alpha():
    rate = stats.beta.ppf(0.025, 95, 6)
    ppv = measure("ppv", NINETY_FIVE, Settings(prevalence=0.005, target_ppv=0.5))
    assert ppv.lower(0.05) == pytest.approx(rate * 0.005 / (rate * 0.005 + (1 - rate) * 0.995))
    assert ppv.details("lower", 0.05)["specificity_needed"] == pytest.approx(0.9952, abs=5e-5)
    npv = measure("npv", NINETY_FIVE, Settings(prevalence=0.2))
    assert npv.estimate == pytest.approx(0.76 / 0.77)
    assert npv.lower(0.05) == pytest.approx(rate * 0.8 / (rate * 0.8 + (1 - rate) * 0.2))


def test_a_perfect_auroc_proves_only_what_the_rarer_class_can():
    for label in ([1] * 10 + [0] * 500, [1] * 500 + [0] * 10):
        evidence = measure("auroc", rows(label, label))
        assert evidence.lower(0.05) == pytest.approx(0.05 ** (1 / 10)) == evidence.best("lower", 0.05)


def test_the_cluster_average_weighs_clusters_alike():
    sizes, right = [1, 2, 3, 5, 10], [1, 2, 2, 5, 9]
    score = np.concatenate([np.arange(n) < x for x, n in zip(right, sizes, strict=True)])
    outcomes = rows([1] * 21, score, cluster=np.repeat([50, 7, 900, 3, 11], sizes))
    assert measure("sensitivity", outcomes).lower(0.05) == pytest.approx(0.363444, abs=1e-6)
    averaged = measure("sensitivity", outcomes, Settings(average="cluster"))
    assert averaged.lower(0.05) == pytest.approx(0.495934, abs=1e-6)
    assert (averaged.n, averaged.clusters, averaged.errors) == (21, 5, 2)
    assert averaged.details("lower", 0.05)["tally"] == [[x, n, 1] for x, n in zip(right, sizes, strict=True)]


@pytest.mark.parametrize("method", ["default", "design-effect"])
def test_attainability(method):
    outcomes = rows([1] * 66, [0] * 6 + [1] * 60, cluster=np.arange(66) % 22)
    evidence = measure("sensitivity", outcomes, Settings(method=method))
    assert evidence.best("lower", 0.05) == pytest.approx(0.05 ** (1 / 22))
    assert [evidence.clusters_needed("lower", floor, 0.05, perfect=True) for floor in (0.9, 0.95, 1)] == [29, 59, None]
    assert evidence.clusters_needed("lower", 0.95, 0.05) is None


def test_clusters_needed_would_indeed_do():
    needed = measure("sensitivity", rows([1] * 20, [1] * 19 + [0])).clusters_needed("lower", 0.9, 0.05)
    bounds = [stats.beta.ppf(0.05, 0.95 * n, 0.05 * n + 1) for n in (needed - 1, needed)]
    assert bounds[0] < 0.9 <= bounds[1]


def test_an_asymptotic_bound_is_refused_with_few_clusters():
    evidence = measure("log-loss", calibrated(20))
    assert (evidence.exactness, evidence.estimate > 0) == ("asymptotic", True)
    with pytest.raises(TooFewClusters, match="at least 30 clusters, and there are 20") as refusal:
        evidence.upper(0.05)
    assert refusal.value.needed == 30
    with pytest.raises(TooFewClusters, match="10 clusters that hold a positive, and there are 2") as refusal:
        measure("calibration-slope", rows([0, 1, 1] + [0] * 97, np.linspace(0.9, 0.1, 100))).lower(0.05)
    assert refusal.value.needed == 500


@pytest.mark.parametrize(("size", "floor"), [(100, 0.10), (1000, 0.03), (10_000, 0.01)])
def test_the_noise_floor_of_ece(size, floor):
    evidence = measure("ece", calibrated(size))
    assert evidence.details("upper", 0.05)["noise_floor"] == pytest.approx(floor, rel=0.1)
    assert evidence.lower(0.05) == 0, "noise alone must not show a model to be miscalibrated"


def test_real_miscalibration_is_shown():
    good = calibrated(2000)
    for name in ("ece", "ici"):
        assert measure(name, rows(good.label, good.score**2)).lower(0.05) > 0.12


def test_pooling_close_scores_does_not_move_ici(monkeypatch):
    good = calibrated(6000)
    outcomes = rows(good.label, good.score**4)
    pooled = estimate("ici", outcomes)
    monkeypatch.setattr(lowess, "MOST_POINTS", 10**6)
    assert pooled == pytest.approx(estimate("ici", outcomes), abs=1e-5)


def test_recalibration_survives_scores_of_zero_and_one():
    """With two distinct scores the fit is saturated, so the slope is a ratio of differences in logits."""
    outcomes = rows([1] + [0] * 9 + [1] * 9 + [0], [0] * 10 + [1] * 10)
    assert estimate("calibration-slope", outcomes) == pytest.approx(np.log(9) / (52 * np.log(2)))
    assert estimate("calibration-intercept", rows([1, 0, 0, 0], [1e-12] * 4)) == pytest.approx(np.log(1e12 / 3))


def test_paired_proportions_are_wins_minus_losses():
    ours, theirs = rows([1] * 50, [1] * 48 + [0] * 2), rows([1] * 50, [0] * 9 + [1] * 41)
    evidence = gain("sensitivity", ours, theirs)
    assert (evidence.estimate, evidence.lower(0.05)) == pytest.approx((0.14, 0.012995), abs=1e-6)
    assert gain("alarm-rate", ours, theirs).estimate == pytest.approx(-0.14)


def test_a_comparator_flags_by_its_own_threshold_and_is_weighed_at_ours():
    label = [1, 1, 0, 0, 0]
    ours, marker = rows(label, [0.9, 0.3, 0.3, 0.1, 0.1], 0.2), rows(label, [7, 2, 6, 5, 1], 5)
    assert gain("net-benefit", ours, marker).estimate == pytest.approx((2 - 0.25) / 5 - (1 - 2 * 0.25) / 5)
    with pytest.raises(ClingateError, match="between 0 and 1"):
        measure("net-benefit", marker)


def test_beating_treat_none_is_a_floor_of_zero():
    ours, settings = calibrated(80), Settings(threshold=0.2)
    against = gain("net-benefit", ours, rows(ours.label, [0] * 80), settings)
    assert against.lower(0.05) == pytest.approx(measure("net-benefit", ours, settings).lower(0.05))


def test_scaled_brier_against_a_comparator_is_skill():
    assert gain("scaled-brier", rows([1, 0], [0.9, 0.1]), rows([1, 0], [0.8, 0.2])).estimate == pytest.approx(0.75)
    with pytest.raises(Undefined, match="comparator's Brier score is 0"):
        gain("scaled-brier", rows([1, 0], [0.9, 0.1]), rows([1, 0], [1, 0]))


def test_with_a_target_the_gain_is_in_closeness():
    label = [1, 0, 0, 0] * 10
    assert gain("oe-ratio", rows(label, [0.2] * 40), rows(label, [0.5] * 40)).estimate == pytest.approx(0.5 - 0.25)


def test_an_undefined_comparator_is_named():
    with pytest.raises(Undefined, match="comparator's ppv"):
        gain("ppv", rows([1, 0], [1, 0]), rows([1, 0], [0, 0]))


def test_settings_that_do_not_apply_are_refused():
    with pytest.raises(ClingateError, match="pooled proportions"):
        measure("auroc", NINETY_FIVE, Settings(method="design-effect"))
    with pytest.raises(ClingateError, match="applies to ppv and npv"):
        measure("accuracy", NINETY_FIVE, Settings(prevalence=0.1))
    with pytest.raises(ClingateError, match="not a metric of the binary task"):
        measure("top-1", NINETY_FIVE)
