"""A plan locked on one file accepts the same table in any other, and decides alike."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import pytest

from pytest_clingate.cli import main
from pytest_clingate.tables import write_table

PLAN = """
format = 1
title = "Alert"
task = "binary"
data = { path = "../table", id = "id", cluster = "patient", label = "label", positive = 1 }
system = { predictions = "../table", score = "risk", threshold = 0.7 }
comparators.old = { score = "old", threshold = 5 }
subgroups.site = ["Zürich", "NA", "missing"]
gates.sensitivity = { metric = "sensitivity", floor = 0.4, by = ["site"] }
gates.specificity = { metric = "specificity", floor = 0.95, where = { ward = [1, 2] } }
gates.gain = { metric = "auroc", beats = "old" }
"""


def invented():
    rng = np.random.default_rng(0)
    label = rng.integers(0, 2, 300)
    return pl.DataFrame(
        {
            "id": [f"{row:04}" for row in range(300)],
            "patient": 99000000 + rng.integers(0, 200, 300),
            "label": label,
            "risk": (0.3 * label + 0.7 * rng.random(300)).round(1),  # some lie on the threshold
            "old": (label + 9 * rng.random(300)).round(2),
            "site": ["Zürich", "NA", None] * 100,
            "ward": rng.integers(1, 4, 300),
        }
    )


def written(suffix):
    def save(frame):
        write_table(Path(f"new{suffix}"), frame.to_dict())
        Path(f"new{suffix}").replace("table")

    return save


def transport(version):
    return lambda frame: pyreadstat.write_xport(frame.rename(str.upper), "table", file_format_version=version)


def german_excel(frame):
    frame = frame.with_columns(
        pl.col("label").replace_strict({1: "WAHR", 0: "FALSCH"}), " " + pl.col("site").str.to_uppercase()
    )
    text = frame.rename(str.title).write_csv(separator=";", line_terminator="\r\n").replace(".", ",")
    Path("table").write_bytes(f"Studie 4;;\r\n\r\n{text};;;;;;\r\n".encode("cp1252"))


WAYS = {
    **{suffix: written(suffix) for suffix in (".tsv", ".csv.gz", ".jsonl", ".parquet", ".xlsx")},
    "xpt 5": transport(5),
    "xpt 8": transport(8),
    "german excel": german_excel,
    "float32, booleans and reversed": lambda frame: (
        frame.cast({"risk": pl.Float32, "old": pl.Float32, "label": bool, "ward": float})
        .reverse()
        .write_parquet("table")
    ),
}


def decided():
    Path("clingate-report/result.json").unlink(missing_ok=True)
    subprocess.run([sys.executable, "-m", "pytest", "--clingate", "-q"], check=False)
    gates = json.loads(Path("clingate-report/result.json").read_bytes())["gates"]
    return [[gate.get(key) for key in ("id", "verdict", "estimate", "bound", "n", "clusters")] for gate in gates]


@pytest.fixture
def locked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gates").mkdir()
    Path("gates/alert.toml").write_text(PLAN, "utf-8")
    invented().write_csv("table")
    assert main(["lock"]) == 0


def test_every_format_keeps_the_lock_and_the_verdicts(locked):
    expected = decided()
    assert {gate[1] for gate in expected} == {"pass", "fail"}
    for way, save in WAYS.items():
        save(invented())
        assert main(["lock"]) == 0, way
        assert decided() == expected, way


def test_one_changed_cell_breaks_the_lock(locked):
    frame = invented()
    frame[0, "old"] += 0.01
    frame.write_parquet("table")
    assert main(["lock"]) == 1
