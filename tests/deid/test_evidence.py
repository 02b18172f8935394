"""The generator, the training code, and the targets on text that training never saw."""

import importlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pytest_clingate import contract
from pytest_clingate.tiers.deid import predict
from pytest_clingate.tiers.deid.lexicon import FEATURES, FIRST_ROW
from pytest_clingate.tiers.deid.loading import TIERS, session

ROOT = Path(__file__).parents[2]


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: importlib.import_module(f"eval.deid.{name}")


def test_the_committed_notes_regenerate_byte_for_byte(module, tmp_path):
    module("generate").write(tmp_path)
    committed = {path.name: path.read_bytes() for path in (ROOT / "eval/data/deid").iterdir()}
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == committed


@pytest.mark.parametrize("file", ["phrases_identifying.txt", "phrases_clean.txt"])
def test_no_phrase_is_in_two_splits(module, file):
    splits = [module("generate").phrases(split, file) for split in ("train", "calibration", "test")]
    phrases = [phrase for split in splits for section in split.values() for phrase in section]
    assert len(set(phrases)) == len(phrases) > 200


def test_the_gradients_are_those_of_the_exported_network(module, monkeypatch):
    """Finite differences through ONNX Runtime check the backward pass and the export against each other."""
    network, export = module("network"), module("export")
    monkeypatch.setattr(network, "SMOOTHING", 0)
    monkeypatch.setattr(network, "DROPOUT", 0)
    rng = np.random.default_rng(0)
    weights = network.initial(rng)
    weights["embedding"] = weights["embedding"].astype(np.float16).astype(np.float32)
    features = rng.integers(0, list(FEATURES.values()), (30, len(FEATURES)), np.int32)
    real, tags = np.arange(30) % 10 > 0, rng.integers(0, network.TAGS, 30)

    def loss(name, change):
        model = session(export.proposer(weights | {name: weights[name] + change}))
        (found,) = model.run(None, {"rows": features + FIRST_ROW, "real": real.astype(np.float32)})
        return -np.log(found[np.arange(30), tags].astype(float))[real].mean()

    for name, gradient in network.gradients(weights, (features, real, tags), rng).items():
        size = np.linalg.norm(gradient)
        step = 0.02 * gradient / size
        assert (loss(name, step) - loss(name, -step)) / 0.04 == pytest.approx(size, rel=0.05), name


def measured(module, notes):
    return module("corpora").rates(notes, predict({"text": [note["text"] for note in notes]}))


def test_first_names_that_training_never_saw(module):
    assert measured(module, module("corpora").unseen_names())["left-readable"] <= 0.05


@pytest.mark.parametrize(
    ("corpus", "lower", "readable", "covered", "lost"),
    [
        ("asq_phi", False, 0.003, 0.97, 0.009),
        ("asq_phi", True, 0.01, 0.90, 0.015),
        ("outis", False, 0.02, 0.95, 0.011),
        ("aci_bench", False, 0.005, 0.99, 0.003),
        ("primock57", False, 0, 1, 0.005),
    ],
)
def test_outside_corpora(module, outside, corpus, lower, readable, covered, lost):
    notes = module("corpora").outside(outside)[corpus]
    rates = measured(module, module("corpora").lower_case(notes) if lower else notes)
    assert rates.get("left-readable", 0) <= readable
    assert rates.get("fully-covered", 1) >= covered
    assert rates["text-lost"] <= lost


def test_a_gate_that_lets_spans_through_turns_the_shipped_plan_red(pytester):
    for part in ("models/deid", "eval/data/deid"):
        shutil.copytree(ROOT / part, pytester.path / part)
    gates = pytester.mkdir("gates")
    for name in ("deid.toml", "deid.lock"):
        shutil.copy(ROOT / "gates" / name, gates)
    calibration = pytester.path / "models/deid/calibration.json"
    calibration.write_text(json.dumps(json.loads(calibration.read_text()) | {"span": [1.0, -9.0]}))
    contract.write_manifest(calibration.parent, TIERS)
    result = pytester.runpytest_subprocess("--clingate", "gates/deid.toml::left-readable")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*left-readable is*above the ceiling of 0.03*shown to fall short*"])
