"""Agreement with R and other established packages on public clinical data."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_clingate.metrics import Settings, binary_outcomes, estimate, gain, measure
from pytest_clingate.metrics.table import METRICS

PROPORTIONS = ("sensitivity", "specificity", "ppv", "npv", "accuracy")
FILES = ("asah", "asah_markers", "retinopathy")


@pytest.fixture
def load(outside):
    def read(name, clustered=True):
        with (outside / f"binary/{name}.csv").open(newline="") as stream:
            rows = list(csv.DictReader(stream))
        columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        answers = json.loads((outside / f"binary/{name}.json").read_text())
        cluster = columns["cluster" if clustered and "cluster" in columns else "id"].astype(int)
        systems = {
            key: binary_outcomes(cluster, columns["label"] == "1", columns[key].astype(float), answers["threshold"])
            for key in ("score", "comparator")
        }
        return SimpleNamespace(columns=columns, answers=answers, systems=systems)

    return read


def near(value, tolerance=1e-6):
    return pytest.approx(value, abs=tolerance)


def check_discrimination(outcomes, answers):
    for name in PROPORTIONS:
        evidence, expected = measure(name, outcomes), answers[name]
        assert (evidence.n, evidence.n - evidence.errors, evidence.exactness) == (expected["n"], expected["x"], "exact")
        found = evidence.estimate, evidence.lower(0.05), evidence.upper(0.05)
        assert found == near((expected["estimate"], expected["cp_lower"], expected["cp_upper"]))
    assert estimate("auroc", outcomes) == near(answers["auroc"]["estimate"])


@pytest.mark.parametrize("name", FILES)
def test_proportions_and_auroc_overall_and_in_subgroups(load, name):
    data = load(name, clustered=False)
    for key, outcomes in data.systems.items():
        check_discrimination(outcomes, data.answers[key])
    for column, levels in data.answers.get("subgroups", {}).items():
        for level, answers in levels.items():
            check_discrimination(data.systems["score"].take(np.flatnonzero(data.columns[column] == level)), answers)


@pytest.mark.parametrize("name", ["asah", "retinopathy"])
@pytest.mark.parametrize("key", ["score", "comparator"])
def test_calibration_and_net_benefit(load, name, key):
    data = load(name)
    outcomes, r, python = data.systems[key], data.answers[key]["calibration"], data.answers[key]["python"]
    expected = {
        "brier": r["brier"]["estimate"],
        "oe-ratio": r["oe_ratio"]["estimate"],
        "calibration-intercept": r["intercept"]["estimate"],
        "calibration-slope": r["slope"]["estimate"],
        "ici": r["lowess"]["ici"],
        "scaled-brier": python["scaled_brier"],
        "log-loss": python["log_loss"],
        "ece": python["ece_10_equal_width"],
    }
    assert {metric: estimate(metric, outcomes) for metric in expected} == near(expected)

    treat_all = binary_outcomes(outcomes.cluster, outcomes.label, np.ones(len(outcomes)), 0.5)
    curve = python["net_benefit"]
    for threshold, model, everyone in zip(curve["thresholds"], curve["model"], curve["treat_all"], strict=True):
        settings = Settings(threshold=threshold)
        assert estimate("net-benefit", outcomes, settings) == near(model)
        assert gain("net-benefit", outcomes, treat_all, settings).estimate == near(model - everyone)


@pytest.mark.parametrize("name", FILES)
def test_paired_differences(load, name):
    data = load(name)
    for metric, expected in data.answers["paired"].items():
        assert gain(metric, *data.systems.values()).estimate == near(expected["difference"])


def test_intraclass_correlation_and_cluster_bootstrap(load):
    data = load("retinopathy")
    for name in PROPORTIONS:
        evidence, expected = measure(name, data.systems["score"]), data.answers["score"][name]
        assert evidence.clusters == expected["clusters"]
        assert evidence.details("lower", 0.05)["rho"] == near(max(expected["icc_anova"]["ICC"], 0))
    resampled = gain("accuracy", *data.systems.values(), Settings(method="bootstrap", seed=3))
    assert resampled.lower(0.05) == near(data.answers["paired"]["accuracy"]["cluster_bootstrap_lower"], 0.003)


def test_the_clusters_pulls_give_the_published_standard_errors(load):
    """Bounds rest on each cluster's pull on the estimate. Their sum of squares is the sandwich variance."""
    data = load("retinopathy")
    r = data.answers["score"]["calibration"]
    for name, expected, tolerance in [
        ("oe-ratio", r["oe_ratio"]["se"], 1e-6),
        ("calibration-intercept", r["intercept"]["se_cluster"], 1e-6),
        ("calibration-slope", r["slope"]["se_cluster"], 1e-6),
        ("auroc", data.answers["obuchowski"]["auc.se.A"], 1e-4),  # Obuchowski corrects each class by its own clusters
    ]:
        linear = METRICS[name].function(data.systems["score"], Settings()).linear
        pulls = (linear.x - linear.estimate * linear.n) / linear.n.sum()
        assert np.sqrt(pulls @ pulls * 197 / 196) == near(expected, tolerance), name
