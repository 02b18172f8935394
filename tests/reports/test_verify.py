import json
import shutil

import pytest
from projects import SENSITIVITY, encounters
from reports import studies

from pytest_clingate.reports import record
from pytest_clingate.reports.folder import rendered

MANY_KINDS = """
[comparators.coin]
score = "coin"
threshold = 0.5

[gates]
sensitivity = {metric = "sensitivity", floor = 0.8, by = ["sex"]}
recipe = {metric = "accuracy", floor = 0.8, method = "design-effect"}
averaged = {metric = "ppv", floor = 0.8, average = "cluster"}
alarms = {metric = "alarm-rate", within = [0.3, 0.7]}
misses = {metric = "npv", max_errors = 4}
screening = {metric = "npv", floor = 0.9, prevalence = 0.05}
auroc = {metric = "auroc", floor = 0.8}
paired = {metric = "accuracy", beats = "coin"}
paired-ppv = {metric = "ppv", beats = "coin"}
paired-mean = {metric = "accuracy", beats = "coin", average = "cluster"}
resampled = {metric = "accuracy", beats = "coin", method = "bootstrap"}
"""


def forge(project, change):
    """Edit the result as a careful person would: with a new checksum, and other files to match."""
    result = project.result
    change(result)
    result["verdict"], result["complete"] = record.overall([gate["verdict"] for gate in result["gates"]], [])
    result["checksum"] = record.checksum(result)
    for name, text in (rendered(result, report=False) | {"result.json": json.dumps(result)}).items():
        (project.path / "clingate-report" / name).write_bytes(text.encode())


def refused(project, words, *arguments):
    done = project.clingate("verify", *arguments)
    assert done.code == 1
    assert words in done.output


@pytest.fixture
def passed(project):
    project.locked().commit()
    assert project.pytest().code == 0
    return project


@pytest.fixture
def failed(project):
    assert project.locked(rows=encounters(missed=40)).pytest().code == 1
    return project


def test_a_pass_of_every_kind_of_rule_verifies(project):
    rows = [row | {"coin": number % 3 / 2} for number, row in enumerate(encounters())][:-31]
    assert project.locked(MANY_KINDS, rows).pytest("--clingate-report").code == 0
    done = project.clingate("verify")
    assert (done.code, done.output.splitlines()[-1]) == (0, "VERIFIED: complete, passing and unaltered.")


def test_no_result_is_refused(project):
    refused(project.locked(), "There is no result.json")


def test_a_failure_is_refused(failed):
    refused(failed, "sepsis::sensitivity (fail)")


def test_a_partial_run_is_refused(project):
    assert project.locked().pytest("-k", "sex-F").code == 0
    refused(project, "PARTIAL")


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": 1', '{"format": 1, "checksum": "0"}'])
def test_a_damaged_result_is_refused(passed, text):
    passed.write("clingate-report/result.json", text)
    refused(passed, "damaged or was edited")


def test_a_careless_edit_breaks_the_checksum(failed):
    failed.edit("clingate-report/result.json", '"fail"', '"pass"')
    refused(failed, "checksum")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({}, "do not meet the locked rule"),
        ({"rule": {"floor": 0.1}}, "another metric or rule"),
        ({"bound": 0.9, "interval": [0.9, 0.95]}, "do not follow from its tally"),
        ({"bound": 0.9, "interval": [0.9, 0.95], "details": {}}, "do not follow from its tally"),
        ({"alpha": 0.49}, "the lock allows 0.05"),
        ({"method": "design-effect"}, "another method"),
        ({"verdict": "withheld"}, "ties it to no capability"),
    ],
)
def test_a_careful_edit_is_found_by_recomputing(failed, edit, words):
    forge(failed, lambda result: [gate.update({"verdict": "pass"} | edit) for gate in result["gates"]])
    refused(failed, words)


def test_a_dropped_item_is_found(passed):
    forge(passed, lambda result: result["gates"].pop(0))
    refused(passed, "sepsis::sensitivity is locked, and is not in the result")


def test_withheld_needs_the_capability_off(project):
    project.locked(SENSITIVITY + 'withholds = "alerts"', encounters(missed=40)).pytest()
    forge(project, lambda result: [gate.update(verdict="withheld") for gate in result["gates"]])
    refused(project, "alerts was not shown to be off")


def test_capabilities_are_held_to_holms_levels(project):
    gates = "".join(
        f'[gates.{sex}]\nmetric = "sensitivity"\nfloor = 0.8\nwhere = {{sex = "{sex}"}}\nwithholds = "{sex}"\n'
        for sex in "FM"
    )
    rows = [row | {"risk": 0.1} if row["sex"] == "M" else row for row in encounters()]
    assert project.locked(gates, rows).pytest().code == 0
    assert project.verdicts == {"F": "pass", "M": "withheld"}
    assert project.clingate("verify").code == 0
    forge(project, lambda result: result["gates"][0].update(alpha=0.05))
    refused(project, "the lock allows 0.025")


@pytest.mark.parametrize("name", ["summary.md", "gates.csv"])
def test_other_outputs_must_agree(passed, name):
    passed.edit(f"clingate-report/{name}", "sensitivity", "specificity")
    refused(passed, f"{name} does not say what result.json says")


def test_a_result_of_another_lock_is_refused(passed):
    passed.edit("gates/sepsis.toml", "0.8", "0.85")
    refused(passed, "differs from its lock")
    passed.lock("--reason", "Stricter")
    refused(passed, "another lock")
    assert passed.clingate("verify", "--folder-only").code == 0
    shutil.copy(passed.path / "gates/sepsis.lock", passed.path / "clingate-report/locks")
    refused(passed, "another lock", "--folder-only")


def test_every_plan_of_the_project_must_be_in_the_result(passed):
    passed.plan(name="second")
    passed.lock()
    refused(passed, "gates/second.toml is not in the result")


def test_the_result_must_be_for_this_commit(passed):
    passed.table(encounters(missed=40))
    refused(passed, "changed since the run, as in data.csv")
    passed.commit()
    refused(passed, "The result is for commit")


def test_a_result_of_changes_that_were_undone_is_refused(project):
    project.locked(rows=encounters(missed=40)).commit()
    project.table(encounters())
    assert (project.pytest().code, project.clingate("verify").code) == (0, 0)
    project.table(encounters(missed=40))
    refused(project, "no longer has")


def test_a_folder_verifies_away_from_its_project(passed, tmp_path, monkeypatch):
    shutil.move(passed.path / "clingate-report", tmp_path / "copy")
    monkeypatch.chdir(tmp_path)
    done = passed.clingate("verify", "copy")
    assert done.code == 0
    assert "folder alone" in done.output


def test_a_regression_cannot_be_edited_away(passed):
    assert (passed.pytest("--clingate-base=main").code, passed.clingate("verify").code) == (0, 0)
    passed.table(encounters(missed=20))
    passed.pytest("--clingate-base=main")
    assert (passed.verdicts["sensitivity"], passed.verdicts["regression[sensitivity]"]) == ("pass", "fail")
    forge(passed, lambda result: [gate.update(verdict="pass") for gate in result["gates"]])
    refused(passed, "its figures show a regression")
    forge(passed, lambda result: result.update(gates=result["gates"][:3]))
    refused(passed, "belongs to the comparison with the base")


def test_a_model_that_changed_since_the_run_is_refused(project):
    project.write("models/weights.txt", "1")
    project.write("model.py", "predict = lambda batch, models: batch['risk']\nstatus = lambda models: {'a': 'real'}")
    project.locked(
        system='mode = "real"\ncall = "model:predict"\ninputs = ["risk"]\nmodels = "../models"\nthreshold = 0.5'
    )
    assert (project.pytest().code, project.clingate("verify").code) == (0, 0)
    project.write("models/weights.txt", "2")
    refused(project, "weights.txt is not the file that was evaluated")


def test_drift_is_decided_again(project):
    studies.drift(project)
    project.lock()
    project.pytest()
    forge(project, lambda result: [gate.update(verdict="pass") for gate in result["gates"]])
    refused(project, "watch::scores[weekly] is recorded as a pass")
