import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from projects import encounters
from sklearn import metrics

from pytest_clingate.metrics import binary_outcomes, estimate
from pytest_clingate.metrics.descriptive import measures
from pytest_clingate.reports.html import words
from pytest_clingate.stats import curves


def described(label, score, threshold):
    label, score = np.array(label, bool), np.array(score, float)
    outcomes = binary_outcomes(np.arange(len(label)), label, score, threshold)
    return measures(outcomes, curves.Classes(label, score), curves.smoothed(label, score)), outcomes


@pytest.mark.parametrize("decimals", [1, 9])
def test_measures_agree_with_scikit_learn(decimals):
    rng = np.random.default_rng(0)
    score = rng.uniform(0.06, 0.94, 500).round(decimals)
    label, flagged = rng.random(500) < score**1.5, score >= 0.3
    found, outcomes = described(label, score, 0.3)
    # Swapping the classes turns the region of high sensitivity into scikit-learn's, which it standardises (McClish).
    standardised = metrics.roc_auc_score(~label, -score, max_fpr=0.2)
    positive, negative = metrics.class_likelihood_ratios(label, flagged)
    expected = {
        "auprc": metrics.average_precision_score(label, score),
        "partial-auroc": 0.02 + (2 * standardised - 1) * 0.18,
        "balanced-accuracy": metrics.balanced_accuracy_score(label, flagged),
        "youden": metrics.balanced_accuracy_score(label, flagged, adjusted=True),
        "odds-ratio": positive / negative,
        "kappa": metrics.cohen_kappa_score(label, flagged),
        "f1": metrics.f1_score(label, flagged),
        "mcc": metrics.matthews_corrcoef(label, flagged),
        "log-likelihood": -metrics.log_loss(label, score, normalize=False),
        "mcfadden": metrics.d2_log_loss_score(label, score),
        "mape": metrics.mean_absolute_error(label, score),
        "ici": estimate("ici", outcomes),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    listed = {key for table in (words.ADVISABLE, words.INADVISABLE) for rows in table.values() for key, *_ in rows}
    assert found.keys() == listed


def test_measures_by_hand():
    """The likelihood is 0.8 * 0.2 * 0.4 * 0.8 against 1/16; there is one miss and one false alarm."""
    found, _ = described([1, 1, 0, 0], [0.8, 0.2, 0.6, 0.2], 0.25)
    cox_snell = 1 - (0.0625 / 0.0512) ** 0.5
    expected = {
        "cox-snell": cox_snell,
        "nagelkerke": cox_snell / 0.75,
        "discrimination-slope": 0.1,
        "standardized-net-benefit": 1 / 3,
        "expected-cost": 0.25,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_curve_counts_what_each_threshold_flags():
    rng = np.random.default_rng(1)
    score = rng.beta(1, 300, 5000)
    label = rng.random(5000) < 20 * score
    table = curves.Classes(label, score).operating_curve(0, 1)
    assert len({true for _, true, _ in table}) > 20  # also where risks are tiny
    assert all([at, sum(label[score >= at]), sum(~label[score >= at])] == [at, *counts] for at, *counts in table)


def test_calibration_groups_show_the_middle_of_risks_that_pile_up_at_the_ends():
    risk = np.repeat([0.01, 0.35, 0.65, 0.99], [1000, 20, 30, 1000])
    groups = curves.calibration_groups(risk > 0.5, risk)
    assert groups == [[0.01, 0, 1000], [0.35, 0, 20], [0.65, 30, 30], [0.99, 1000, 1000]]


def test_the_report_lists_the_stratos_measures(outside):
    with (outside / "binary/stratos_measures.csv").open() as stream:
        expected = {row["measure"]: row["verdict"].partition(" (")[0] for row in csv.DictReader(stream)}
    listed = {name: "inadvisable" for rows in words.INADVISABLE.values() for _, name, _ in rows}
    for _, name, recommended in (row for rows in words.ADVISABLE.values() for row in rows):
        listed[name] = "recommended" if recommended else "not essential"
    assert listed == expected


def test_the_documented_recipe_recomputes_each_bound(project):
    """The recipe draws the weights at random, and shares no code with the package."""
    gates = """
    [gates]
    pooled = {metric = "accuracy", floor = 0.8}
    averaged = {metric = "accuracy", floor = 0.8, average = "cluster"}
    alarms = {metric = "alarm-rate", ceiling = 0.7}
    gain = {metric = "accuracy", beats = "treat-all"}
    """
    project.locked(gates, [row for place, row in enumerate(encounters(60, 6, 3)) if place % 7]).pytest()
    text = (Path(__file__).parents[2] / "docs/result.md").read_text(encoding="utf-8")
    scope = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], scope)
    assert len(scope["recomputed"]) == 4
    for gate in json.loads(project.read("clingate-report/result.json"))["gates"]:
        assert scope["recomputed"][gate["id"]] == pytest.approx(gate["interval"], abs=0.002)
