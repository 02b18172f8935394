"""`clingate init`, as a new user meets it."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from pytest_clingate.cli import main
from pytest_clingate.tables import write_table

ROWS = range(240)
NAMED = ["--id", "encounter", "--cluster", "patient", "--label", "sepsis", "--score", "risk"]
DECIDED = [*NAMED, "--positive", "yes", "--threshold", "0.5"]
PLAN = Path("gates/test.toml")


def write_data(path="test.csv", **changes):
    columns = {
        "encounter": [f"E{row:04}" for row in ROWS],
        "patient": [f"Ruiz{row // 2}" for row in ROWS],
        "sepsis": ["yes" if row % 3 else "no" for row in ROWS],
        "risk": [0.875 if row % 3 else 0.125 for row in ROWS],
        "sex": ["F" if row % 4 < 2 else "M" for row in ROWS],
        "note": [f"Seen by Dr Ruiz, bed {row}" for row in ROWS],
    }
    write_table(path, columns | changes)


def plan():
    return tomllib.loads(PLAN.read_text("utf-8"))


def run_gates():
    return subprocess.run([sys.executable, "-m", "pytest", "--clingate", "-q"], check=False).returncode


def decide(floor):
    PLAN.write_text(PLAN.read_text("utf-8").replace('floor = "TODO"', f"floor = {floor}"), "utf-8")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data()


def test_nothing_is_guessed_and_lock_stops_until_it_is_decided(capsys):
    assert main(["init", "test.csv"]) == 0
    assert [plan()["data"][key] for key in ("id", "cluster", "label", "positive")] == ["TODO"] * 4
    assert plan()["system"] == {"score": "TODO", "threshold": "TODO"}
    assert {gate["floor"] for gate in plan()["gates"].values()} == {"TODO"}
    assert 'Between 0 and 1: "risk"' in PLAN.read_text()
    assert Path(".github/workflows/clingate.yml").is_file()
    assert main(["lock"]) == 1
    errors = capsys.readouterr().err
    for key in ("data.positive", "system.threshold", "gates.sensitivity.floor"):
        assert f'`{key}` is still "TODO"' in errors
    assert not PLAN.with_suffix(".lock").exists()


@pytest.mark.parametrize(("floor", "status"), [(0.8, 0), (0.999, 1)])
def test_a_decided_plan_locks_and_runs(floor, status):
    assert main(["init", "test.csv", *DECIDED]) == 0
    assert plan()["subgroups"] == {"sex": ["F", "M"]}
    decide(floor)
    assert main(["lock"]) == 0
    assert run_gates() == status


def test_the_plan_does_not_depend_on_the_scores():
    main(["init", "test.csv", *DECIDED])
    first = PLAN.read_text()
    PLAN.unlink()
    write_data(risk=[row / 240 for row in ROWS])
    main(["init", "test.csv", *DECIDED])
    assert PLAN.read_text() == first


@pytest.mark.parametrize("options", [[], NAMED])
@pytest.mark.parametrize(
    "column",
    [
        {"lastName": ["Ruiz", "Okafor"] * 120},
        {"patient": ["Ruiz" if row < 120 else "Okafor" for row in ROWS]},
        {"Nachname": ["Ruiz", "Okafor"] * 120},
        {"site": ["Ruiz's home"] + ["A"] * 239},
        {"site": ["Ruiz came in on Monday with a high fever", "A"] * 120},
        {"contact": ["ruiz@example.org", "a@example.org"] * 120},
    ],
)
def test_no_patient_data_reaches_the_plan(capsys, column, options):
    write_data(**column)
    assert main(["init", "test.csv", *options]) == 0
    written = (PLAN.read_text() + capsys.readouterr().out).lower()
    assert "ruiz" not in written
    assert "e0001" not in written


def test_a_level_must_be_shared_by_many_patients_and_not_just_many_rows():
    write_data(patient=[max(row, 30) for row in ROWS], site=["Ruiz" if row < 30 else "A" for row in ROWS])
    main(["init", "test.csv", *NAMED])
    assert "Ruiz" not in PLAN.read_text()


def test_a_file_with_no_header_is_refused(capsys):
    Path("test.csv").write_text("E0001,Ana Ruiz\nE0002,Luis Okafor\n")
    assert main(["init", "test.csv"]) == 1
    assert "looks like data" in capsys.readouterr().err
    assert not PLAN.exists()


def test_odd_names_and_empty_cells_give_a_plan_that_locks():
    odd = 'site "now"\n[x]\\'
    write_data("test.xlsx", **{odd: ["Zürich", "Évry", None] * 80})
    assert main(["init", "test.xlsx", "--sheet", "1", "--id", "patient", *DECIDED]) == 0
    assert plan()["subgroups"][odd] == ["Zürich", "Évry", "missing"]
    assert (plan()["data"]["id"], plan()["data"]["sheet"]) == (["patient", "encounter"], 1)
    decide(0.5)
    assert main(["lock"]) == 0


@pytest.mark.parametrize(("task", "truth", "options"), [("coding", "99000001", []), ("spans", [], ["--text", "note"])])
def test_other_tasks_lock_once_decided(task, truth, options):
    write_data(truth=[truth] * 240)
    assert main(["init", "test.csv", "--task", task, *NAMED[:4], "--label", "truth", *options]) == 0
    assert main(["lock"]) == 1
    PLAN.write_text(
        PLAN.read_text().replace('predictions = "TODO"', 'predictions = "out.csv"').replace('"TODO"', "0.5")
    )
    assert main(["lock"]) == 0


def test_with_no_table_the_plan_is_blank():
    assert main(["init", "--name", "test"]) == 0
    assert plan()["data"]["path"] == "TODO"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--label", "sepis"], "Did you mean 'sepsis'?"),
        (["--label", "sepsis", "--positive", "1"], "Check --positive"),
        (["--score", "note"], "is not a number"),
        (["--task", "coding", "--threshold", "0.5"], "belongs to a binary plan"),
        (["--threshold", "nan"], "finite"),
        (["--example"], "takes no table"),
    ],
)
def test_a_wrong_option_writes_nothing(capsys, options, cause):
    assert main(["init", "test.csv", *options]) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["test.csv"]


@pytest.mark.parametrize(("command", "existing"), [("test.csv", PLAN), ("--example", Path("progression.py"))])
def test_nothing_is_overwritten(capsys, command, existing):
    existing.parent.mkdir(exist_ok=True)
    existing.write_text("mine")
    assert main(["init", command]) == 1
    assert "exists already" in capsys.readouterr().err
    assert existing.read_text() == "mine"
    assert {path for path in Path().rglob("*") if path.is_file()} == {existing, Path("test.csv")}


def test_the_example_is_green_until_its_model_is_broken():
    assert main(["init", "--example"]) == 0
    assert main(["lock"]) == 0
    assert run_gates() == 0
    model = json.loads(Path("progression.json").read_text())
    model["slopes"]["bmi"] = 0
    Path("progression.json").write_text(json.dumps(model))
    assert run_gates() == 1
