"""The checks on a model file, on rules alone, and on artifacts in a format of the system's own."""

import pytest
from small_models import booster, lock_sepsis, logistic_onnx, patients

from pytest_clingate.contract import Tier, write_manifest
from pytest_clingate.wiring.declared import CHECKS

FOR_A_FILE = {"RW02", "RW04", "RW05", "RW07", "RW08", "RW09", "RW10", "RW14"}
RULES = """
from pytest_clingate import contract
TIERS = {"screen": contract.Tier(runtimes=["a_future_runtime"])}

def predict(batch, models):
    contract.load(models, TIERS)
    return [lactate / 10 for lactate in batch["lactate"]]

def status(models):
    return contract.load(models, TIERS).status()

def audit(models):
    return contract.load(models, TIERS).audit()
"""
OWN_FORMAT = """
from pathlib import Path
from pytest_clingate import contract
TIERS = {"slope": contract.Tier(artifacts=["slope.txt"])}
loader = contract.Loader(TIERS, lambda f: float(f.path("slope.txt").read_text()))

def predict(batch, models):
    return [lactate * loader(models)[1] for lactate in batch["lactate"]]

def status(models):
    return loader(models)[0].status()
"""


def only(checks):
    return "[wiring.not_applicable]\n" + "".join(f'{each} = "Not here."\n' for each in CHECKS if each not in checks)


def test_a_model_file_passes_the_checks_that_apply(project):
    logistic_onnx(project.path / "model.onnx")
    lock_sepsis(project, 'model = "../model.onnx"', only(FOR_A_FILE))
    done = project.pytest()
    assert done.code == 0, done.output
    assert {check for check in CHECKS if project.gates[f"sepsis::{check}"]["details"]["applicable"]} == FOR_A_FILE
    assert "Declared not applicable, and so not run: RW01, RW03," in done.output


def test_a_binary_xgboost_file_is_disturbed(project):
    booster(project.path / "model.ubj", [[row["lactate"], row["age"]] for row in patients()])
    lock_sepsis(project, 'model = "../model.ubj"', only(FOR_A_FILE))
    project.pytest("-k", "RW04")
    assert project.verdicts["RW04"] == "pass"


def test_a_check_that_cannot_run_is_red_until_it_is_declared(project):
    logistic_onnx(project.path / "model.onnx")
    lock_sepsis(project, 'model = "../model.onnx"', "[wiring]")
    done = project.pytest("-k", "RW15")
    assert (done.code, project.verdicts["RW15"]) == (1, "error")
    assert 'RW15 = "The system has no calibration for a checkpoint."' in done.output


def lock_rules(project, source, checks):
    project.write("screen.py", source)
    project.write("models/manifest.json", '{"format": 1, "tiers": {"screen": {"runtimes": ["a_future_runtime"]}}}')
    lock_sepsis(project, 'call = "screen:predict"\nmodels = "../models"\nmode = "stand-in"', only(checks))


def test_rules_alone_pass_rw12_and_rw13_and_declare_the_rest(project):
    lock_rules(project, RULES, {"RW12", "RW13"})
    done = project.pytest()
    assert done.code == 0, done.output


def test_rules_alone_cannot_declare_rw12_or_rw13_away(project):
    lock_rules(project, RULES, set())
    project.pytest()
    assert [check for check in CHECKS if project.verdicts[check] != "pass"] == ["RW12", "RW13"]


def test_rules_that_say_real_once_a_package_is_installed_fail_rw13(project):
    boast = """
def status(models):
    import importlib.util
    return {"screen": "real" if importlib.util.find_spec("a_future_runtime") else "stand-in"}
"""
    lock_rules(project, RULES + boast, {"RW12", "RW13"})
    project.pytest()
    assert [check for check in CHECKS if project.verdicts[check] != "pass"] == ["RW13"]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [("Path(models, 'slope.txt').write_text('0.05')", "pass"), ("pass", "error")],
)
def test_a_system_may_disturb_its_own_format_but_must_change_the_file(project, body, verdict):
    project.write("own.py", f"{OWN_FORMAT}\ndef disturb(tier, models):\n    {body}\n")
    project.write("models/slope.txt", "0.1")
    write_manifest(project.path / "models", {"slope": Tier(artifacts=["slope.txt"])})
    lock_sepsis(project, 'call = "own:predict"\nmodels = "../models"\nmode = "real"', "[wiring]")
    project.pytest("-k", "RW04")
    assert (project.verdicts["RW04"], project.read("models/slope.txt")) == (verdict, "0.1")


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ('[wiring.not_applicable]\nRW1 = "No."', "RW1"),
        ('[wiring.not_applicable]\nRW01 = " "', "The reason"),
        ("[wiring]\nprobes = [{ input = { lactate = 1 }, flagged = true }]", "exactly the system's inputs"),
        ("[wiring]\nprobes = [{ input = { lactate = 1, age = 2 } }]", "must expect `flagged`"),
        ("[properties.inputs]\nagee = { range = [1, 2] }", "Did you mean `age`?"),
        ("[properties.inputs]\nage = { range = [2, 1] }", "lowest number first"),
        ('[properties.not_applicable]\nin-range = "No."', "applies to every system"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(project, tables, words):
    system = 'call = "a:b"\ninputs = ["lactate", "age"]\nthreshold = 0.5'
    project.table(patients())
    project.plan(f'[gates.s]\nmetric = "sensitivity"\nfloor = 0.5\n{tables}', system=system)
    done = project.clingate("lock")
    assert done.code and words in done.output and "sepsis.toml:" in done.output, done.output


def test_supplied_scores_cannot_have_wiring(project):
    project.table(patients())
    project.plan('[gates.s]\nmetric = "sensitivity"\nfloor = 0.5\n[wiring]')
    assert "needs a system that can be run" in project.clingate("lock").output


def test_a_tiered_system_cannot_escape_by_leaving_its_folder_out_of_the_plan(project):
    project.write("hidden.py", "predict = lambda b: [0.9] * len(b['age'])\nstatus = lambda: {'model': 'real'}\n")
    lock_sepsis(project, 'call = "hidden:predict"', only({"RW05", "RW10"}))
    project.pytest()
    assert [check for check in CHECKS if project.verdicts[check] == "pass"] == ["RW05", "RW10"]


def test_a_plain_call_declares_all_but_rw05_and_rw10(project):
    project.write("plain.py", "predict = lambda b: [0.9] * len(b['age'])\n")
    lock_sepsis(project, 'call = "plain:predict"', only({"RW05", "RW10"}))
    assert project.pytest().code == 0


def test_an_onnx_artifact_needs_a_runtime_whatever_the_manifest_says(project):
    project.write("models/manifest.json", '{"format": 1, "tiers": {"model": {"artifacts": {"m.onnx": ""}}}}')
    lock_sepsis(project, 'call = "a:b"\nmodels = "../models"\nmode = "real"', only(set()))
    project.pytest("-k", "RW08")
    assert project.verdicts["RW08"] == "fail"


def test_a_health_check_and_rounding_in_the_last_digit_are_no_faults(project):
    source = """
        import itertools
        calls = itertools.count()

        def predict(batch):
            rounding = next(calls) * 1e-15
            return [lactate / 11 + rounding for lactate in batch["lactate"]]

        def status(request):
            return "healthy"
    """
    project.write("system.py", source)
    lock_sepsis(project, 'call = "system:predict"', "[wiring]")
    assert project.pytest("-k", "RW05 or RW10").code == 0
