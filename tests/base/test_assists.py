"""In a copy of this repository, a branch that degrades a shipped assist is red although its floors hold."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEGRADED = """
import zlib

_whole = predict


def predict(batch, **keywords):
    if keywords.get("stand_in"):
        return _whole(batch, **keywords)
    (texts,) = batch.values()
    pairs = zip(texts, _whole(batch, **keywords))
    return [{worse} if zlib.crc32(text.encode()) % {one_in} == 0 else made for text, made in pairs]
"""
ASSISTS = {
    "coding": ("auto-code-rate", DEGRADED.format(worse='made | {"status": "review"}', one_in=40)),
    "deid": ("recall", DEGRADED.format(worse="made[1:]", one_in=25)),
}


@pytest.mark.parametrize("assist", ASSISTS)
def test_a_degraded_assist_is_red_above_its_floors(project, monkeypatch, assist):
    if assist == "coding" and not (ROOT / "models/coding/encoder/model.onnx").is_file():
        pytest.skip("the encoder is not here: run `clingate fetch`")
    for folder in ("src", "eval", f"models/{assist}"):
        shutil.copytree(ROOT / folder, project.path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    project.write("models/.gitignore", "encoder/")
    project.write(f"gates/{assist}.toml", (ROOT / f"gates/{assist}.toml").read_text(encoding="utf-8"))
    monkeypatch.setenv("PYTHONPATH", str(project.path / "src"))  # as an editable install of the copy would
    project.lock()
    project.commit()

    metric, degraded = ASSISTS[assist]
    entry = f"src/pytest_clingate/tiers/{assist}/__init__.py"
    project.write(entry, project.read(entry) + degraded)
    assert project.pytest("--clingate-base", "main", "gates", "-k", "not RW and not propert").code == 1

    gates = project.gates.values()
    failed = [gate for gate in gates if gate["verdict"] not in ("pass", "withheld", "not-run")]
    assert all(gate["method"] == "swap" for gate in failed), [gate["message"] for gate in failed]
    assert metric in {gate["metric"] for gate in failed}
    assert any(gate["metric"] == metric and gate["bound"] and gate["verdict"] == "pass" for gate in gates)
    (base,) = (gate["details"]["base_system"] for gate in gates if "base_system" in gate["details"])
    assert (base["mode"], base["modules"][f"pytest_clingate.tiers.{assist}"]) == ("real", entry)
