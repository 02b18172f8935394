"""The base's plans still bind: each way to a false green, and the honest amendment beside it."""

import shutil

import pytest
from base_projects import FAILING, GATES, SYSTEMS, WORSE, Repository

PLAN = "sepsis::regression[plan]"
SENSITIVITY = '[gates.sensitivity]\nmetric = "sensitivity"\nfloor = 0.8\nby = ["sex"]\n'
LOOSENINGS = {
    "floor": ('floor = 0.8\nby = ["sex"]', 'floor = 0.5\nby = ["sex"]'),
    "gate removed": (SENSITIVITY, ""),
    "gate renamed": (SENSITIVITY, '[gates.recall]\nmetric = "sensitivity"\nfloor = 0.5\n'),
}
OTHER_SETTINGS = {
    "alpha": ('task = "binary"', 'task = "binary"\nalpha = 0.1'),
    "cluster": ('cluster = "patient"', 'cluster = "id"'),
    "filter": ('by = ["sex"]', 'where = { sex = "F" }'),
    "threshold": ("threshold = 0.5", "threshold = 0.05"),
    "positive": ('positive = "yes"', 'positive = "no"'),
}


def with_a_second_plan(repo):
    repo.project.plan(GATES.replace(SENSITIVITY, ""), system=SYSTEMS[repo.kind], name="other")
    repo.project.lock()


def remove_plan(project):
    project.git("rm", "-q", "gates/sepsis.toml", "gates/sepsis.lock")


@pytest.mark.parametrize("edit", LOOSENINGS)
def test_amending_the_plan_does_not_rescue_a_failing_change(repo, edit):
    repo.write(missed=FAILING)
    repo.amend(*LOOSENINGS[edit])
    red = repo.red()
    assert all("::regression[" in key for key in red)
    assert "must pass the plan at main, and does not. sensitivity: " in red[PLAN]


@pytest.mark.parametrize("edit", OTHER_SETTINGS)
def test_any_setting_is_an_amendment_and_the_bases_value_binds(repo, edit):
    repo.write(missed=FAILING)
    repo.amend(*OTHER_SETTINGS[edit])
    assert "must pass the plan at main, and does not" in repo.red()[PLAN]
    assert repo.item("sensitivity")["details"]["after"] == 0.7


@pytest.mark.parametrize("edit", LOOSENINGS)
def test_an_amendment_alone_passes_and_is_shown_first(repo, edit):
    repo.amend(*LOOSENINGS[edit])
    done = repo.run()
    assert done.code == 0
    assert "sepsis is AMENDED since main" in done.output
    summary = repo.project.read("clingate-report/summary.md").split("\n\n")
    assert summary[1] == "## Amendments"
    assert "Reason: Agreed with the clinical lead" in summary[2]
    assert summary[3].startswith("- gates.sensitivity")
    assert repo.project.clingate("verify").code == 0


def test_both_at_once_pass_if_the_bases_plan_is_met(repo):
    repo.write(missed=1)
    repo.amend(*LOOSENINGS["floor"])
    assert not repo.red()
    assert repo.item("plan")["details"]["state"] == "both"


def test_a_removed_gate_is_still_compared(repo):
    repo.write(missed=WORSE)
    repo.amend(SENSITIVITY, "")
    assert "sepsis::regression[sensitivity]" in repo.red()


def test_a_new_input_is_held_to_the_bases_plan(project):
    repo = Repository(project, "call")
    project.write("data.csv", project.read("data.csv").replace("\n", ",7\n").replace("bed,7", "bed,lactate"))
    repo.amend('["bed"]', '["bed", "lactate"]')
    project.write("alert/weights.py", "MISSED = 0")
    assert not repo.red()
    project.write("alert/weights.py", f"MISSED = {WORSE}")
    assert "regressed" in repo.red()["sepsis::regression[sensitivity]"]


def test_pointing_the_plan_at_another_system_changes_the_system(project):
    repo = Repository(project, "call")
    project.write("other.py", f"def predict(batch): return [float(bed >= {FAILING}) for bed in batch['bed']]")
    repo.edit("alert.serve:", "other:")
    repo.amend(*LOOSENINGS["floor"])
    assert PLAN in repo.red()


@pytest.mark.parametrize("data", [{"patients": range(FAILING, 200)}, {"relabelled": range(FAILING)}])
def test_removing_or_relabelling_the_hard_rows_does_not_help(repo, data):
    repo.write(missed=FAILING, **data)
    repo.amend()
    red = repo.red()
    assert "sepsis::sensitivity" not in red
    assert "must pass the plan at main, and does not" in red[PLAN]


@pytest.mark.parametrize(
    "data", [{"patients": range(300)}, {"patients": range(198)}, {"prefix": "new"}, {"relabelled": [7]}]
)
def test_a_new_test_set_alone_passes(repo, data):
    repo.write(**data)
    repo.amend()
    assert not repo.red()
    assert "the content of" in repo.project.read("clingate-report/summary.md").split("\n\n")[3]


def test_a_new_test_set_does_not_cover_for_new_code(repo):
    repo.write(prefix="new", missed=WORSE)
    repo.project.write("train.py", "EPOCHS = 1")
    repo.amend()
    assert "sepsis::regression[sensitivity]" in repo.red()


def test_a_weakened_comparator_is_replaced_by_the_bases(project):
    gates = '[comparators.rule]\ncall = "rule:flag"\ninputs = ["bed"]\nthreshold = 0.5\n'
    gates += '[gates.beats]\nmetric = "sensitivity"\nbeats = "rule"\n'
    project.write("rule.py", "def flag(batch): return [float(bed >= 14) for bed in batch['bed']]")
    repo = Repository(project, "call", gates)
    project.edit("rule.py", "14", "100")
    repo.amend()
    assert not repo.red()
    repo.write(missed=10)
    assert list(repo.red()) == [PLAN]
    assert repo.item("plan")["details"]["base_verdicts"] == {"beats": "fail"}


def test_removing_a_check_does_not_hide_a_fault_that_leaves_predictions_alone(project):
    check = '[seen.training]\npath = "../training.csv"\n[gates.leakage]\ncheck = "leakage"\n'
    project.table([{"id": "x", "patient": "q"}], "training.csv")
    repo = Repository(project, "table", GATES + check)
    repo.amend(check, "")
    assert not repo.red()
    project.table([{"id": "x", "patient": "p7"}], "training.csv")
    assert "The test set leaks" in repo.red()[PLAN]


def test_a_deleted_plan_fails_until_it_is_retired_and_even_then_binds(repo):
    with_a_second_plan(repo)
    remove_plan(repo.project)
    assert "has removed it with its gates (sensitivity, specificity)" in repo.red()[PLAN]
    repo.project.write("gates/sepsis.retired", "The ward has closed")
    assert not repo.red()
    assert "Reason: The ward has closed" in repo.project.read("clingate-report/summary.md")
    repo.write(missed=FAILING)
    assert "must pass the plan at main, and does not" in repo.red()[PLAN]


def test_a_renamed_plan_is_followed_by_its_lock(repo):
    for suffix in ("toml", "lock"):
        repo.project.git("mv", f"gates/sepsis.{suffix}", f"gates/alert.{suffix}")
    assert not repo.red()
    repo.write(missed=WORSE)
    assert "alert::regression[sensitivity]" in repo.red()


def test_a_plan_locked_afresh_under_a_new_name_is_a_removal(repo):
    remove_plan(repo.project)
    repo.write(missed=FAILING)
    repo.project.plan(GATES.replace("0.8", "0.5"), system=SYSTEMS[repo.kind], name="alert")
    repo.project.lock()
    assert list(repo.red()) == [PLAN]


def test_a_lock_made_afresh_is_red(repo):
    (repo.project.path / "gates/sepsis.lock").unlink()
    repo.edit(*LOOSENINGS["floor"])
    repo.project.lock()
    assert "history was deleted or rewritten (gates.sensitivity.floor changed from 0.8 to 0.5)" in repo.red()[PLAN]


@pytest.mark.parametrize(
    "tamper", [lambda lock: lock["amendments"].clear(), lambda lock: lock["amendments"][0].update(reason="A typo")]
)
def test_an_edited_history_is_red(project, tamper):
    repo = Repository(project, "table")
    repo.amend(*LOOSENINGS["floor"])
    project.commit()
    project.git("branch", "-f", "main")
    repo.edit_lock(tamper)
    assert "history was deleted or rewritten" in repo.red()[PLAN]
    repo.amend(*OTHER_SETTINGS["alpha"])
    assert "history was deleted or rewritten" in repo.red()[PLAN]


def test_making_a_plan_a_release_plan_does_not_excuse_it(repo):
    with_a_second_plan(repo)
    repo.amend('task = "binary"', 'task = "binary"\nlooks = 2')
    assert not repo.red()
    repo.write(missed=FAILING)
    assert PLAN in repo.red()
    assert not (repo.project.path / "gates/sepsis.ledger").exists()


def test_a_release_plan_is_not_run_and_cannot_be_quietly_weakened(project):
    repo = Repository(project, "call", top="looks = 3", commit=False)
    with_a_second_plan(repo)
    assert project.pytest().code == 0
    repo.start()
    ledger = project.read("gates/sepsis.ledger")
    assert not repo.red()
    assert [key for key in project.gates if key.startswith("sepsis")] == [PLAN]

    project.write("gates/sepsis.ledger", "")
    assert "has lost or altered looks" in repo.red()[PLAN]
    project.write("gates/sepsis.ledger", ledger)
    repo.edit(*LOOSENINGS["floor"])
    assert "differs from its lock" in repo.red()[PLAN]
    repo.amend()
    assert not repo.red()
    repo.write(missed=5)
    assert "amends a release plan, and also alters alert/weights.py" in repo.red()[PLAN]
    assert project.read("gates/sepsis.ledger") == ledger


def test_configuration_cannot_lead_the_run_to_easier_plans(repo):
    project = repo.project
    repo.write(missed=FAILING)
    shutil.copytree(project.path, project.path / "easy", ignore=shutil.ignore_patterns(".git", "*.lock"))
    project.edit("easy/gates/sepsis.toml", "0.8", "0.5")
    project.lock("easy/gates/sepsis.toml")
    project.write("pytest.ini", "[pytest]\naddopts = --rootdir=easy easy/gates --clingate-out=clingate-report")
    assert "sepsis::regression[sensitivity]" in repo.red()
    assert "pytest was led to those of easy/" in repo.red("--rootdir=easy")[PLAN]


def test_a_drift_plan_is_not_compared_but_cannot_vanish(project):
    drift = """
        format = 1
        title = "Drift"
        task = "binary"
        data = { path = "../data.csv", id = "id", cluster = "patient" }
        reference = { path = "../data.csv" }
        system = { score = "risk", threshold = 0.5 }
        gates.alarms = { metric = "alarm-rate-change", tolerance = 0.3 }
    """
    project.write("gates/drift.toml", drift)
    repo = Repository(project, "column")
    repo.run()
    assert not [key for key in project.gates if key.startswith("drift::regression")]
    project.git("rm", "-q", "gates/drift.toml", "gates/drift.lock")
    assert list(repo.red()) == ["drift::regression[plan]"]
