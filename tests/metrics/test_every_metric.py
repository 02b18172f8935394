"""What must hold of every row in the table of metrics."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_clingate.metrics import (
    METRICS,
    Settings,
    TooFewClusters,
    Undefined,
    binary_outcomes,
    cluster_sums,
    coding_outcomes,
    estimate,
    gain,
    measure,
    span_outcomes,
)

ROWS = 600
CASES = [
    pytest.param(
        name, task, Settings(average=average, prevalence=prevalence), id=f"{name}-{task}-{average}-{prevalence}"
    )
    for name, metric in METRICS.items()
    for task in metric.tasks
    for average in ("pooled", "cluster")
    for prevalence in ([None, 0.05] if name in ("ppv", "npv") else [None])
]
every_case = pytest.mark.parametrize(("name", "task", "options"), CASES)

_rng = np.random.default_rng(0)
CLUSTER, RISK, LUCK, NOISE = _rng.integers(150, size=ROWS), *_rng.random((3, ROWS))


def system(task, rows=slice(None), *, cluster=CLUSTER, noise=0.0):
    cluster, p, luck = cluster[rows], ((1 - noise) * RISK + noise * NOISE**2).round(2)[rows], LUCK[rows]
    if task == "binary":
        return binary_outcomes(cluster, luck < RISK[rows], p, 0.4)
    right = luck < p
    if task == "coding":
        outputs = [
            {
                "codes": "ab" if ok else "b",
                "probability": each,
                "status": ["review", "auto"][each > 0.5],
                "scores": [ok, 0.5],
            }
            for ok, each in zip(right.tolist(), p.tolist(), strict=True)
        ]
        return coding_outcomes(cluster, ["a"] * len(p), outputs, [["a", "b"]] * len(p))
    found = [
        [{"start": 0 if ok else 4, "end": 3 if ok else 6, "type": "N", "probability": each}] * (each > 0.1)
        for ok, each in zip(right.tolist(), p.tolist(), strict=True)
    ]
    return span_outcomes(cluster, ["Ana is in"] * len(p), [[{"start": 0, "end": 3, "type": "N"}]] * len(p), found)


def figures(evidence):
    return evidence.estimate, evidence.lower(0.05), evidence.upper(0.05), evidence.n, evidence.clusters


@every_case
def test_bounds_hold_the_estimate_and_figures_are_plain_data(name, task, options):
    evidence = measure(name, system(task), options)
    low, high = METRICS[name].range
    assert low <= evidence.lower(0.01) <= evidence.lower(0.05) <= evidence.estimate < evidence.upper(0.05) <= high
    assert {type(figure) for figure in figures(evidence)} == {float, int}
    json.dumps([evidence.details("lower", 0.05), evidence.best("lower", 0.05), evidence.positives], allow_nan=False)


@every_case
def test_a_subgroup_is_the_same_as_its_rows_alone_in_any_order_under_any_names(name, task, options):
    rows = np.flatnonzero(NOISE < 0.6)
    taken = system(task).take(np.arange(1, ROWS)).take(rows[rows > 0] - 1)
    alone = system(task, rows[rows > 0][::-1], cluster=10**12 - 7 * CLUSTER)
    assert figures(measure(name, taken, options)) == pytest.approx(figures(measure(name, alone, options)), abs=1e-7)


@every_case
def test_gain_is_oriented_and_no_system_beats_itself(name, task, options):
    ours, theirs = system(task), system(task, noise=0.5)
    forward = gain(name, ours, theirs, options)
    assert forward.lower(0.05) < forward.estimate < forward.upper(0.05)
    if name != "scaled-brier":
        merits = [METRICS[name].merit(estimate(name, each, options)) for each in (ours, theirs)]
        assert forward.estimate == pytest.approx(merits[0] - merits[1])
        assert forward.lower(0.05) == pytest.approx(-gain(name, theirs, ours, options).upper(0.05), abs=0.005)
    same = gain(name, ours, ours, options)
    assert same.lower(0.05) < same.estimate == 0


@pytest.mark.parametrize("name", [name for name, metric in METRICS.items() if "binary" in metric.tasks])
def test_the_bootstrap_lies_near_the_default(name):
    ours, theirs = system("binary"), system("binary", noise=0.5)
    default, resampled = (gain(name, ours, theirs, Settings(method=method)) for method in ("default", "bootstrap"))
    assert default.lower(0.01) < resampled.lower(0.05) < resampled.estimate == default.estimate


@every_case
def test_cluster_sums_give_the_metric_of_any_choice_of_clusters(name, task, options):
    outcomes = system(task)
    sums = cluster_sums(name, outcomes, options)
    assert (sums is None) == (name in ("auroc", "ici", "calibration-slope", "calibration-intercept"))
    if sums:
        chosen = np.array([outcomes.present % 2 == 0, outcomes.present >= 0])
        expected = [estimate(name, outcomes.take(np.flatnonzero(each[outcomes.cluster])), options) for each in chosen]
        assert sums.value(chosen @ sums.columns) == pytest.approx(expected)


@every_case
def test_no_rows_is_undefined(name, task, options):
    with pytest.raises(Undefined, match=r"\b0 "):
        measure(name, system(task).take(np.array([], int)), options)


@pytest.mark.parametrize("name", [name for name, metric in METRICS.items() if "binary" in metric.tasks])
def test_copying_a_clusters_rows_does_not_move_the_cluster_average(name):
    outcomes, options = system("binary"), Settings(average="cluster")
    copied = outcomes.take(np.concatenate([np.arange(ROWS), np.flatnonzero(CLUSTER < 40)]))
    tolerance = 0.002 if name == "ici" else 1e-9  # lowess counts rows for its span
    assert estimate(name, copied, options) == pytest.approx(estimate(name, outcomes, options), abs=tolerance)


small_tables = st.lists(
    st.tuples(st.integers(0, 40), st.booleans(), *[st.sampled_from([0, 1e-9, 0.1, 0.4, 0.5, 0.97, 1])] * 2),
    min_size=1,
    max_size=80,
)


@settings(max_examples=40)
@given(small_tables, st.randoms(use_true_random=False))
def test_awkward_tables_give_ordered_bounds_or_a_refusal_whatever_their_order(table, random):
    def results(rows, sign):
        cluster, label, *scores = map(np.array, zip(*rows, strict=True))
        ours, theirs = (binary_outcomes(sign * cluster, label, score, 0.4) for score in scores)
        for name in (name for name, metric in METRICS.items() if "binary" in metric.tasks):
            for compute, systems in ((measure, [ours]), (gain, [ours, theirs])):
                try:
                    value, lower, upper, _, _ = figures(compute(name, *systems))
                except (Undefined, TooFewClusters):
                    continue
                assert lower - 1e-9 <= value <= upper + 1e-9, name
                if METRICS[name].proportion or name in ("auroc", "brier"):
                    yield from (value, lower, upper)

    assert list(results(table, 1)) == pytest.approx(list(results(random.sample(table, len(table)), -1)), abs=1e-7)


@given(small_tables)
def test_auroc_is_the_share_of_pairs_in_order(table):
    cluster, label, score, _ = map(np.array, zip(*table, (0, True, 0.5, 0), (0, False, 0.4, 0), strict=True))
    expected = np.mean((np.sign(score[label, None] - score[~label]) + 1) / 2)
    assert estimate("auroc", binary_outcomes(cluster, label, score, 0.5)) == pytest.approx(expected)
