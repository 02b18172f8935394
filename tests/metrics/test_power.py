"""`clingate power`, against binomial and normal theory."""

import re

import numpy as np
import pytest
from projects import encounters
from scipy import stats

from pytest_clingate.stats.bound import Tally
from pytest_clingate.stats.power import proportion_power


def gate(name, metric, rule):
    return f'[gates.{name}]\nmetric = "{metric}"\n{rule}\n'


def forecast(project, gates, *arguments, rows=None, **plan):
    """The table's cells by gate and heading, and all the output on one line."""
    project.table(rows or encounters())
    project.plan(gates, **plan)
    return table_of(project.clingate("power", *arguments))


def table_of(done):
    assert done.code == 0, done.output
    head, rule, *body = done.output.split("\n\n")[1].splitlines()
    places = [slice(*dashes.span()) for dashes in re.finditer("-+", rule)]
    cells = {line.split()[0]: {head[at].strip(): line[at].strip() for at in places} for line in body}
    return cells, " ".join(done.output.split())


def percent(row):
    return float(row["power"].rstrip("%")) / 100


def binomial_power(n, true, floor, alpha=0.05):
    right = np.arange(1, n + 1)
    return stats.binom.pmf(right, n, true) @ (stats.beta.ppf(alpha, right, n - right + 1) >= floor)


def test_power_for_independent_rows_is_binomial(project):
    cells, _ = forecast(project, gate("s", "sensitivity", 'floor = 0.85\nby = ["sex"]'), "--true", "sensitivity=0.92")
    for name, n in (("s", 200), ("s[sex-F]", 100)):
        assert float(cells[name]["best bound"]) == pytest.approx(0.05 ** (1 / n), abs=5e-4)
        assert percent(cells[name]) == pytest.approx(binomial_power(n, 0.92, 0.85), abs=0.03)
        assert binomial_power(int(cells[name]["clusters for 80%"]), 0.92, 0.85) == pytest.approx(0.8, abs=0.06)


def test_no_prediction_is_read_and_no_lock_is_needed(project):
    system = 'predictions = "../absent.csv"\nscore = "risk"\nthreshold = 0.5\n[comparators.old]\ncall = "absent:old"\n'
    gates = gate("s", "sensitivity", "floor = 0.99") + gate("b", "accuracy", 'beats = "old"')
    cells, text = forecast(project, gates, system=system + 'inputs = ["sex"]\nthreshold = 0.5')
    assert (cells["s"]["power"], cells["b"]["clusters"]) == ("", "200")
    assert "s is unattainable. Even a flawless system needs 299 clusters." in text
    assert "--true s=VALUE --true b=VALUE" in text


def test_a_false_claim_is_never_proven(project):
    cells, _ = forecast(project, gate("s", "sensitivity", "floor = 0.9"), "--true", "s=0.9")
    assert percent(cells["s"]) <= 0.05
    assert cells["s"]["clusters for 80%"] == "never"


def test_other_obstacles_are_named(project):
    gates = gate("p", "sensitivity", "floor = 0.1\nmin_positives = 25") + gate("l", "log-loss", "ceiling = 1")
    rows = [row | {"sex": "F"} for row in encounters(20)]
    cells, text = forecast(
        project, gates + gate("e", "auroc", 'floor = 0.5\nby = ["sex"]'), "--true", "p=0.9", rows=rows
    )
    assert (cells["p"]["power"], cells["p"]["clusters for 80%"]) == ("0%", "25")
    assert "`min_positives` is 25, and 20 clusters hold a positive" in text
    assert "needs at least 30 clusters" in text
    assert "e[sex-M] is unattainable" in text


def test_max_errors_and_shared_alpha(project):
    gates = gate("m", "sensitivity", "max_errors = 2")
    gates += "".join(gate(name, "sensitivity", f'floor = 0.9\nwithholds = "alert:{name}"') for name in "ab")
    cells, _ = forecast(project, gates, "--true", "m=0.99")
    assert percent(cells["m"]) == pytest.approx(stats.binom.cdf(2, 200, 0.01), abs=0.006)
    assert float(cells["a"]["best bound"]) == pytest.approx(0.025 ** (1 / 200), abs=5e-4)


def test_beats_has_mcnemars_power(project):
    system = 'score = "risk"\nthreshold = 0.5\n[comparators.old]\nscore = "old"\nthreshold = 0.5'
    gates = gate("b", "sensitivity", 'beats = "old"')
    cells, _ = forecast(project, gates, "--true", "b=0.08", "--disagreement", "0.2", system=system)
    wins, losses, _ = np.random.default_rng(0).multinomial(200, [0.14, 0.06, 0.8], 20_000).T
    assert percent(cells["b"]) == pytest.approx(np.mean(stats.binom.sf(wins - 1, wins + losses, 0.5) < 0.05), abs=0.06)


def test_auroc_has_about_hanley_and_mcneils_power(project):
    rows = [row | {"patient": row["id"]} for row in encounters()]
    cells, _ = forecast(project, gate("a", "auroc", "floor = 0.75"), "--true", "auroc=0.8", rows=rows)
    error = np.sqrt((0.8 * 0.2 + 199 * (0.8 / 1.2 + 2 * 0.64 / 1.8 - 2 * 0.64)) / 200**2)
    assert -0.2 < percent(cells["a"]) - stats.norm.cdf(0.05 / error - 1.645) < 0.05  # our bound is a little wider


def test_calibration_needs_many_rows(project):
    gates = gate("e", "ece", "ceiling = 0.05") + gate("b", "brier", "ceiling = 0.95")
    cells, text = forecast(project, gates, "--true", "ece=0", "--true", "brier=0.9")
    assert percent(cells["e"]) < 0.05
    assert 500 < int(cells["e"]["clusters for 80%"].replace(",", "")) < 2000
    assert "No simulated system reaches 0.9" in text


def test_it_says_when_the_cluster_average_would_serve_better(project):
    rows = [row | {"patient": "busy"} if place < 200 else row for place, row in enumerate(encounters())]
    gates = gate("s", "sensitivity", "floor = 0.9")
    assert '`average = "cluster"` would make it attainable' in forecast(project, gates, rows=rows)[1]
    assert "average" not in forecast(project, gates)[1]


@pytest.mark.parametrize(
    ("task", "data", "truth", "metric"),
    [
        ("coding", "", "99000001", "top-1"),
        ("spans", 'text = "text"', '[{"start": 0, "end": 3, "type": "NAME"}]', "recall"),
    ],
)
def test_text_tasks(project, task, data, truth, metric):
    project.table([{"id": row, "text": "Ana is in", "truth": truth} for row in range(100)])
    head = f'format = 1\ntitle = "T"\ntask = "{task}"\n[data]\npath = "../data.csv"\nid = "id"\ncluster = "id"\n'
    system = f'label = "truth"\n{data}\n[system]\ncall = "absent:predict"\ninputs = ["text"]\n'
    project.write(
        "gates/t.toml", head + system + gate("g", metric, "floor = 0.85") + gate("b", "brier", "ceiling = 0.3")
    )
    cells, _ = table_of(project.clingate("power", "--true", "g=0.92", "--true", "b=0.05"))
    assert percent(cells["g"]) == pytest.approx(binomial_power(100, 0.92, 0.85), abs=0.03)
    assert percent(cells["b"]) > 0.95


@pytest.mark.parametrize(
    ("stated", "words"), [("sensitivty=0.9", "sensitivity"), ("sensitivity=92", "Write 92% as 0.92")]
)
def test_a_mistyped_value_is_refused(project, stated, words):
    project.table(encounters())
    project.plan()
    done = project.clingate("power", "--true", stated)
    assert (done.code, words in done.output) == (1, True)


@pytest.mark.parametrize(("clusters", "floor"), [(60, 0.925), (600, 0.983), (2000, 0.987)])
def test_clustered_power_agrees_with_judging_every_trial(clusters, floor):
    def passes(tally):
        return tally.bound("lower", 0, 0.05) >= floor

    rng = np.random.default_rng(0)
    sizes = 1 + rng.poisson(4, clusters)
    expected = np.mean(
        [passes(Tally.of(rng.binomial(sizes, rng.beta(8.91, 0.09, clusters)), sizes)) for _ in range(800)]
    )
    found = proportion_power(passes, sizes, clusters, chances=[0.99, 0.01, 0], icc=0.1, by_cluster=False, seed=0)
    assert 0.3 < expected < 0.9
    assert found == pytest.approx(expected, abs=0.07)
