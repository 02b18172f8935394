"""The swap test, against swapping the predictions themselves and measuring again."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

from pytest_clingate.metrics import METRICS, Settings, binary_outcomes, coding_outcomes, estimate, span_outcomes
from pytest_clingate.metrics.swap import contrast, row_losses
from pytest_clingate.stats.swap import swap_test

FITTED = ("ici", "calibration-intercept", "calibration-slope")


def binary(rng, clusters, digits=2):
    cluster = np.repeat(np.arange(clusters), rng.integers(1, 5, clusters))
    logit = rng.normal(0, 1.5, len(cluster))
    label = rng.random(len(cluster)) < expit(logit)
    new, old = (expit(logit + rng.normal(0, 0.4, len(cluster))).round(digits).clip(0.01, 0.99) for _ in range(2))
    return cluster, new, old, lambda made: binary_outcomes(cluster, label, np.array(made), 0.5)


def coding(rng, clusters):
    cluster = np.repeat(np.arange(clusters), 3)

    def output():
        status = rng.choice(["auto", "review"])
        return {"codes": list(rng.permutation(list("aabcd"))), "probability": rng.random(), "status": status} | {
            "scores": list(rng.random(2))
        }

    new, old = ([output() for _ in cluster] for _ in range(2))
    gold, sets = ["a"] * len(cluster), [["a", "b"]] * len(cluster)
    return cluster, new, old, lambda made: coding_outcomes(cluster, gold, made, sets)


def spans(rng, clusters):
    cluster = np.repeat(np.arange(clusters), 2)
    texts, gold = ["Ana saw Bob today"] * len(cluster), [[{"start": 0, "end": 3, "type": "NAME"}]] * len(cluster)

    def output():
        places = [place for place in [(0, 3), (0, 2), (4, 7), (12, 17)] if rng.random() < 0.3]
        return [{"start": start, "end": end, "type": "NAME", "probability": rng.random()} for start, end in places]

    new, old = ([output() for _ in cluster] for _ in range(2))
    return cluster, new, old, lambda made: span_outcomes(cluster, texts, gold, made)


def mixed(first, second, swapped_rows):
    return [b if swapped else a for a, b, swapped in zip(first, second, swapped_rows, strict=True)]


EVERY_METRIC = [(name, task) for name, metric in METRICS.items() for task in metric.tasks]


@pytest.mark.parametrize("average", ["pooled", "cluster"])
@pytest.mark.parametrize(("name", "task"), EVERY_METRIC)
def test_a_contrast_gives_the_harm_of_really_swapping(name, task, average):
    rng, settings = np.random.default_rng(1), Settings(average=average)
    cluster, new, old, outcomes = globals()[task](rng, 60)
    swapped = rng.random(60) < 0.5
    ours, theirs = outcomes(mixed(new, old, swapped[cluster])), outcomes(mixed(old, new, swapped[cluster]))
    made = contrast(name, outcomes(new), outcomes(old), settings)
    harm = made.harm(swapped @ made.differences.astype(float))
    # What makes the test exact: the swapped data, taken as observed, give the harm that the swap stood for.
    again = contrast(name, ours, theirs, settings)
    assert harm == pytest.approx(again.harm(np.zeros(again.differences.shape[1])), abs=1e-5)
    if name not in FITTED:
        merit = METRICS[name].merit
        assert harm == pytest.approx(
            merit(estimate(name, theirs, settings)) - merit(estimate(name, ours, settings)), abs=1e-5
        )


@pytest.mark.parametrize("name", FITTED)
def test_a_fitted_metric_is_right_to_first_order_and_its_harm_is_caught(name):
    _, _, old, outcomes = binary(np.random.default_rng(2), 2000, digits=6)
    before, after = outcomes(old), outcomes(expit(1.15 * np.log(old / (1 - old)) + 0.2))
    made, merit = contrast(name, after, before, Settings()), METRICS[name].merit
    assert made.harm(np.zeros(1)) == pytest.approx(
        merit(estimate(name, before)) - merit(estimate(name, after)), rel=0.1
    )
    assert swap_test([made], seed=0).p_value[0] <= 0.01
    assert swap_test([contrast(name, before, after, Settings())], seed=0).p_value[0] > 0.5


def test_p_values_match_the_enumeration_of_every_swap():
    cluster, new, old, outcomes = binary(np.random.default_rng(5), 8)
    names, everyone, some = ["accuracy", "auroc", "ece"], np.arange(len(cluster)), np.flatnonzero(cluster % 3)
    family = list(itertools.product(names, [everyone, some]))

    def harms(swapped):
        ours, theirs = outcomes(mixed(new, old, swapped[cluster])), outcomes(mixed(old, new, swapped[cluster]))
        return [
            METRICS[name].merit(estimate(name, theirs.take(rows)) - estimate(name, ours.take(rows)))
            for name, rows in family
        ]

    every = np.array([harms(np.array(pattern)) for pattern in itertools.product([False, True], repeat=8)])
    scores = every / np.where(every.std(axis=0) > 1e-9, every.std(axis=0), np.inf)
    expected = (scores.max(axis=1)[:, None] >= scores[0] - 1e-9).mean(axis=0)
    made = [contrast(name, outcomes(new).take(rows), outcomes(old).take(rows), Settings()) for name, rows in family]
    found = swap_test(made, seed=0, n_swaps=200_000)
    assert found.p_value == pytest.approx(expected, abs=0.01)
    assert found.spread == pytest.approx(every.std(axis=0), rel=0.01, abs=1e-9)


def flagged(wrong, rows=9000, size=1):
    score = np.ones(rows)
    score[list(wrong)] = 0
    return binary_outcomes(np.arange(rows) // size, np.ones(rows, bool), score, 0.5)


def test_one_proportion_gives_mcnemars_exact_p():
    # R: binom.test(9, 11, alternative = "greater")$p.value
    made = contrast("sensitivity", flagged(range(0, 9000, 1000)), flagged([1, 8999]), Settings())
    assert swap_test([made], seed=0, n_swaps=100_000).p_value[0] == pytest.approx(0.032715, abs=0.002)


def test_many_errors_in_one_cluster_are_one_piece_of_evidence():
    made = contrast("sensitivity", flagged(range(30), size=30), flagged([], size=30), Settings())
    assert swap_test([made], seed=0).p_value[0] == pytest.approx(0.5, abs=0.05)


def test_identical_predictions_have_p_1_and_seven_errors_are_the_least_that_count():
    same = swap_test([contrast("sensitivity", flagged([3]), flagged([3]), Settings())], seed=0)
    assert same.p_value[0] == 1
    assert same.smallest_caught(0, 1 / 9000) == pytest.approx(7 / 9000)
    six, seven = (contrast("sensitivity", flagged(range(count)), flagged([]), Settings()) for count in (6, 7))
    assert swap_test([six], seed=0, n_swaps=50_000).p_value[0] > 0.01
    assert swap_test([seven], seed=0, n_swaps=50_000).p_value[0] < 0.01


def test_a_change_of_scale_neither_harms_auroc_nor_hides_a_loss():
    rng = np.random.default_rng(3)
    _, _, old, outcomes = binary(rng, 400, digits=6)
    rescaled = contrast("auroc", outcomes(100 * old + 5), outcomes(old), Settings())
    assert swap_test([rescaled], seed=0).p_value[0] == 1
    worse = outcomes(100 * (old + rng.normal(0, 0.15, len(old))) + 5)
    assert swap_test([contrast("auroc", worse, outcomes(old), Settings())], seed=0).p_value[0] <= 0.01


def test_row_losses_follow_the_metric():
    made = binary_outcomes(np.zeros(4, int), np.array([1, 1, 0, 0], bool), np.array([0.9, 0.1, 0.9, 0.1]), 0.5)
    assert row_losses("sensitivity", made).tolist() == [-1, 1, 0, 0]
    assert row_losses("ppv", made).tolist() == [-1, 0, 1, 0]
    assert row_losses("auroc", made.take(np.array([1, 2, 3]))).tolist() == [1, 1, -1]
