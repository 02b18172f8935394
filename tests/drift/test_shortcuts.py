import numpy as np
import pytest

from pytest_clingate.gates.shortcuts.probe import grouped_folds

SITES = '[gates.sites]\ncheck = "site-predictability"\ncolumn = "sex"\nceiling = 0.7\n'
CALL = 'call = "model:predict"\ninputs = ["lactate", "marker"]\nthreshold = 0.5'
HONEST = "def predict(batch):\n    return [float(value > 1) for value in batch['lactate']]"
LEANING = "def predict(batch):\n    return [float(value == 'portable') for value in batch['marker']]"


def rows(patients=200, **changes):
    """`sex` stands for the site. Each patient has a `height` of their own, which is the same in both their rows."""
    rng, made = np.random.default_rng(0), []
    for patient, height in enumerate(rng.normal(size=patients)):
        for sick in (0, 1):
            row = {"id": len(made), "patient": patient, "sex": "FM"[patient % 2], "sepsis": "yes" if sick else "no"}
            row |= {"lactate": 2 * sick + rng.normal(0, 0.4), "marker": "portable" if sick else "fixed"}
            row |= {"height": height}
            made.append(row | {column: change(row) for column, change in changes.items()})
    return made


def masking(rule="ceiling = 0.05", column="marker", metric="auroc"):
    return f'[gates.masked]\ncheck = "masking"\ncolumns = ["{column}"]\nmetric = "{metric}"\n{rule}\n'


def test_inputs_that_say_nothing_of_the_site_pass_though_they_identify_the_patient(project):
    copies = [row | {"id": f"{row['id']}-{copy}"} for row in rows() for copy in range(4)]
    project.locked(SITES + 'columns = ["height", "lactate"]', copies, system=CALL)
    assert project.pytest().code == 0
    assert project.gates["sepsis::sites"]["estimate"] < 0.6


@pytest.mark.parametrize(
    "giveaway",
    [
        {"lactate": lambda row: row["lactate"] + 3 * (row["sex"] == "F")},
        {"lactate": lambda row: row["lactate"] if row["sex"] == "F" else ""},
        {"lactate": lambda row: row["height"] * (8 if row["sex"] == "F" else 1)},
        {"marker": lambda row: f"seen by Ana Ruiz {row['id']}" if row["sex"] == "F" else f"reviewed {row['id']}"},
    ],
)
def test_inputs_that_give_the_site_away_fail(project, giveaway):
    done = project.locked(SITES, rows(**giveaway), system=CALL).pytest()
    assert project.verdicts == {"sites": "fail"}
    assert "The inputs give the site away" in done.output
    assert "Ruiz" not in done.output + project.read("clingate-report/result.json")


def test_sites_too_small_to_learn_are_not_green(project):
    project.locked(SITES, rows(20), system=CALL).pytest()
    assert project.verdicts == {"sites": "unattainable"}


def test_folds_keep_clusters_whole_and_sites_even():
    cluster = np.repeat(np.arange(100), 3)
    site = (cluster < 20).astype(int)
    fold = grouped_folds(site, cluster, np.random.default_rng(0))
    assert len(set(zip(cluster, fold, strict=True))) == 100
    assert np.bincount(fold[site == 1]).tolist() == [12] * 5


@pytest.mark.parametrize(
    ("model", "gates", "verdict", "loss"),
    [
        (HONEST, masking(), "pass", 0),
        (LEANING, masking(), "fail", 0.5),
        (HONEST, masking("floor = 0.3", "lactate"), "pass", 0.5),
        (LEANING, masking("floor = 0.3", "lactate"), "fail", 0),
        (LEANING, masking('ceiling = 0.05\nmask = "empty"', metric="sensitivity"), "fail", 1),
        (LEANING, masking('ceiling = 0.05\nmask = {value = "portable"}', metric="sensitivity"), "pass", 0),
        (LEANING, masking(metric="brier"), "fail", 0.5),
    ],
)
def test_the_loss_from_masking(project, model, gates, verdict, loss):
    project.write("model.py", model)
    project.locked(gates, rows(), system=CALL).pytest()
    assert project.verdicts == {"masked": verdict}
    assert project.gates["sepsis::masked"]["estimate"] == pytest.approx(loss, abs=0.06)


def test_no_loss_on_a_few_patients_proves_nothing(project):
    project.write("model.py", HONEST)
    done = project.locked(masking() + 'by = ["sex"]', rows(80), system=CALL).pytest()
    assert project.verdicts == {"masked": "pass", "masked[sex-F]": "fail", "masked[sex-M]": "fail"}
    assert "too thin" in done.output


@pytest.mark.parametrize(
    ("gates", "system", "words"),
    [
        (masking(column="markr"), CALL, "Did you mean `marker`?"),
        (masking(rule=""), CALL, "exactly one of `ceiling` and `floor`"),
        (masking("ceiling = 2"), CALL, "Write 2% as 0.02"),
        (masking('ceiling = 0.1\nmask = "shufle"'), CALL, "Did you mean `shuffle`?"),
        (masking(metric="oe-ratio"), CALL, "more, or less, is better"),
        (masking(), 'score = "lactate"\nthreshold = 2', "a system that can be run again"),
        (SITES, 'score = "lactate"\nthreshold = 2', "`gates.sites.columns` is required"),
        (SITES.replace('"sex"', '"patient"'), CALL, "is the plan's cluster"),
    ],
)
def test_a_faulty_plan_is_not_locked(project, gates, system, words):
    project.table(rows())
    project.plan(gates, system=system)
    assert words in project.clingate("lock").output
