"""What the helper does beyond what the sixteen checks show of it."""

import json
import os
import subprocess
import sys

import pytest

from pytest_clingate.contract import ContractError, Loader, Tier, load, write_manifest

TIERS = {
    "exact": Tier(optional=["history.json"]),
    "retrieval": Tier(artifacts=["encoder/model.bin"], gated_by="ranker"),
    "ranker": Tier(artifacts=["ranker.bin"], features=["a", "b"], needs=["retrieval"]),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # loading sets the switches
    (tmp_path / "models" / "encoder").mkdir(parents=True)
    for name in ("encoder/model.bin", "ranker.bin", "README.md", ".gitignore"):
        (tmp_path / "models" / name).write_bytes(b"abc")
    write_manifest(tmp_path / "models", TIERS)
    return tmp_path / "models"


def test_the_audit_gives_the_sha256_of_each_file(folder):
    abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180-2, appendix B.1
    assert load(folder, TIERS).audit()["tiers"]["ranker"]["artifacts"] == {"ranker.bin": abc}


def test_a_missing_folder_is_a_stand_in_that_can_be_refused(folder):
    checked = load(folder / "absent", TIERS)
    assert set(checked.status().values()) == {"stand-in"}
    with pytest.raises(ContractError, match=r"ranker\.bin is missing.*Fetch it"):
        checked.require_real("Fetch it.")


def test_a_subfolder_may_lie_elsewhere_and_is_still_checked(folder, tmp_path):
    elsewhere = {"encoder": (folder / "encoder").rename(tmp_path / "mine")}
    assert load(folder, TIERS, elsewhere=elsewhere).real()
    (tmp_path / "mine" / "model.bin").write_text("abd")
    with pytest.raises(ContractError, match="does not have the digest"):
        load(folder, TIERS, elsewhere=elsewhere)


def test_an_optional_artifact_is_checked_once_it_is_listed(folder):
    (folder / "history.json").write_text("{}")
    with pytest.raises(ContractError, match="No tier can load"):
        load(folder, TIERS)
    write_manifest(folder, TIERS)
    assert load(folder, TIERS).real()
    (folder / "history.json").unlink()
    assert not load(folder, TIERS).real("exact")


def test_features_in_another_order_are_refused(folder):
    with pytest.raises(ContractError, match="other features"):
        load(folder, TIERS | {"ranker": Tier(artifacts=["ranker.bin"], features=["b", "a"])})


@pytest.mark.parametrize(
    ("tiers", "words"),
    [
        ([], "at least one entry"),
        ({"a": 1}, "must be an object"),
        ({"a": {"artifacts": ["x"]}}, "`artifacts` in the wrong form"),
        ({"a": {"gated_by": "b"}}, "`b`, which is not a tier"),
        ({"a": {"artifacts": {"../x": ""}}}, "outside the folder"),
        ({"a": {"artifacts": {"/x": ""}}}, "outside the folder"),
    ],
)
def test_a_malformed_manifest_is_named(folder, tiers, words):
    (folder / "manifest.json").write_text(json.dumps({"format": 1, "tiers": tiers}))
    with pytest.raises(ContractError, match=words):
        load(folder, TIERS)


def test_artifacts_without_a_manifest_are_refused(folder):
    (folder / "manifest.json").unlink()
    with pytest.raises(ContractError, match="no manifest"):
        load(folder, TIERS)


def test_a_package_from_another_distribution_is_refused_before_it_runs(folder, tmp_path, monkeypatch):
    (tmp_path / "needle.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    tiers = TIERS | {"retrieval": Tier(artifacts=["encoder/model.bin"], runtimes=["needle=pytest"])}
    with pytest.raises(ContractError, match="which pytest did not install"):
        load(folder, tiers)


def test_the_loader_builds_again_only_when_a_file_changes(folder, tmp_path):
    (dictionary := tmp_path / "terms.csv").write_text("a")
    loader = Loader(TIERS, lambda checked, path: [path.read_text()])
    assert loader(folder, dictionary)[1] is loader(folder, dictionary)[1]
    dictionary.write_text("ab")
    assert loader(folder, dictionary)[1] == ["ab"]


@pytest.mark.parametrize("module", ["contract", "wiring"])
def test_importing_loads_nothing_heavy(module):
    script = f"import sys, pytest_clingate.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "polars", "hypothesis", "onnx"} & set(loaded)
