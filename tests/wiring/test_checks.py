"""RW01 to RW16 on a real ONNX and XGBoost system: sound, and broken in each way."""

import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from small_models import lock_sepsis, tiered_folder

from pytest_clingate.wiring.declared import CHECKS

PROBES = """
probes = [
  { input = { lactate = 8.0, age = 50 }, flagged = true },
  { input = { lactate = 1.0, age = 50 }, flagged = false },
]
"""
WITH_HELPER = """
import json
import numpy as np
from pytest_clingate.contract import Loader, Tier

TIERS = {
    "rules": Tier(rules="triage:critical"),
    "proposer": Tier(artifacts=["proposer.onnx"], runtimes=["onnxruntime"], gated_by="gate"),
    "calibration": Tier(artifacts=["calibration.json"], fitted_for=["proposer.onnx"]),
    "gate": Tier(artifacts=["gate.json"], runtimes=["xgboost"], features=["proposal", "age"], needs=["proposer"]),
}

def critical(lactates):
    return (row for row, lactate in enumerate(lactates) if lactate > 9)

def build(folder):
    if folder.real():
        import onnxruntime, xgboost
        shrink = json.loads(folder.path("calibration.json").read_text())["shrink"]
        proposer = onnxruntime.InferenceSession(folder.path("proposer.onnx"))
        return proposer, xgboost.Booster(model_file=folder.path("gate.json")), shrink

loader = Loader(TIERS, build)

def predict(batch, models, stand_in=False):
    if stand_in:
        return [lactate / 10 for lactate in batch["lactate"]]
    folder, parts = loader(models)
    folder.require_real()
    proposer, gate, shrink = parts
    inputs = np.array([batch["lactate"], batch["age"]], dtype=np.float32).T
    risk = gate.inplace_predict(np.column_stack([proposer.run(None, {"inputs": inputs})[0], inputs[:, 1]])) * shrink
    risk[list(critical(batch["lactate"]))] = 1
    return risk

def status(models):
    return loader(models)[0].status()

def audit(models):
    return loader(models)[0].audit()
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    tiered_folder(folder := tmp_path_factory.mktemp("models"))
    return folder


@pytest.fixture
def triage(project, models, tmp_path, monkeypatch):
    """Locks the project. The system's temporary folder is the test's own, so that what is left in it shows."""
    shutil.copytree(models, project.path / "models")
    shutil.copy(Path(__file__).with_name("triage.py"), project.path)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))

    def lock(options="", wiring=PROBES):
        system = f'call = "triage:predict"\nmodels = "../models"\nmode = "real"\noptions = {{ {options} }}'
        lock_sepsis(project, system, f"[wiring]\n{wiring}")
        return project

    return lock


def outcome(project, check):
    assert project.pytest("-k", check).code == (project.verdicts[check] != "pass")
    return project.verdicts[check], project.gates[f"sepsis::{check}"]["message"]


@pytest.mark.parametrize("helper", [False, True], ids=["by hand", "with the helper"])
def test_a_sound_system_passes_all_sixteen_and_nothing_is_left_or_altered(triage, project, tmp_path, helper):
    if helper:
        project.write("triage.py", WITH_HELPER)
    triage(wiring=PROBES + "stand_in = { stand_in = true }" * helper)
    before = {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in (project.path / "models").iterdir()}
    done = project.pytest()
    assert done.code == 0, done.output
    assert all(project.gates[f"sepsis::{check}"]["details"] == {"applicable": True} for check in CHECKS)
    assert {
        path: (path.read_bytes(), path.stat().st_ctime_ns) for path in (project.path / "models").iterdir()
    } == before
    assert not list((tmp_path / "temporary").iterdir())
    assert not list(project.path.rglob("*.pyc"))


@pytest.mark.parametrize(
    ("check", "fault", "words"),
    [
        ("RW01", "real-if-importable", "`gate` did not say stand-in"),
        ("RW02", "audit-disagrees", "did not say real"),
        ("RW03", "wrong-digests", "not the SHA-256 digests"),
        ("RW03", "stand-in-out-of-range", "On the stand-in: An output is outside the range"),
        ("RW04", "dead-gate", "Disturbing `gate` changed no output"),
        ("RW04", "dead-rules", "Disturbing `rules` changed no output"),
        ("RW05", "late-switches", "onnxruntime was imported before"),
        ("RW06", "no-feature-check", "a feature that no tier gives"),
        ("RW06", "gate-without-features", "`proposer`, which was removed"),
        ("RW07", "no-digests", "although proposer.onnx was corrupt"),
        ("RW08", "falls-back-if-absent", "onnxruntime was not installed"),
        ("RW08", "falls-back-if-broken", "a dependency of onnxruntime"),
        ("RW09", "accepts-strangers", "an unrelated package"),
        ("RW10", "random", "Two runs on the same rows differ"),
        ("RW11", "ungated", "must not be used ungated"),
        ("RW11", "ungated-in-secret", "still changes the output"),
        ("RW11", "no-reason", "must name `gate`"),
        ("RW12", "ignores-strays", "no tier can load"),
        ("RW13", "believes-manifest", "`rules` did not say stand-in"),
        ("RW14", "absolute-path", "still read proposer.onnx from the old one"),
        ("RW15", "no-checkpoint-check", "fitted for another proposer.onnx"),
        ("RW16", "stale", "served the old one"),
    ],
)
def test_a_broken_system_is_caught(triage, check, fault, words):
    verdict, message = outcome(triage(f'fault = "{fault}"'), check)
    assert (verdict, words in message) == ("fail", True), message


def test_outputs_that_a_reload_does_not_give_fail_rw10(triage):
    project = triage('fault = "remembers"')
    project.pytest("-k", "sensitivity or RW10")
    assert project.verdicts["RW10"] == "fail"
    assert "does not give the evaluated outputs" in project.gates["sepsis::RW10"]["message"]


def test_a_swallowed_connection_fails_rw05(triage):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        verdict, message = outcome(triage(f"port = {listener.getsockname()[1]}"), "RW05")
    assert (verdict, "tried to use the network (socket.connect)" in message) == ("fail", True)


def test_a_system_that_loads_once_is_judged_in_new_processes(triage):
    project = triage('fault = "loads-once"')
    project.pytest("-k", "RW12 or RW15 or RW16")
    assert [project.verdicts[check] for check in ("RW12", "RW15", "RW16")] == ["pass", "pass", "fail"]


def test_a_probe_that_does_not_hold_fails_rw04(triage):
    verdict, message = outcome(triage(wiring=PROBES.replace("false", "true")), "RW04")
    assert (verdict, "Probe 2" in message) == ("fail", True)


def test_a_check_that_applies_cannot_be_declared_away(triage):
    project = triage(wiring="[wiring.not_applicable]\n" + "".join(f'{check} = "Too slow."\n' for check in CHECKS))
    assert project.pytest().code == 1
    assert {project.verdicts[check] for check in CHECKS} == {"fail"}


def test_a_system_that_never_runs_does_not_pass_by_stopping(triage, project):
    project.write("triage.py", "def predict(batch, models):\n    raise ValueError\n")
    assert triage().pytest().code == 1
    assert "pass" not in project.verdicts.values()
