"""A name planted in the data, and spilt in every way that a system can, reaches no output."""

import json

import pytest
from projects import SENSITIVITY, encounters

NAME = "Zebulon Quackenbush"
ROWS = [
    row
    | {"id": f"{NAME} {row['id']}", "patient": f"{NAME} {row['patient']}", "note": f"Seen: {NAME}", "x": row["risk"]}
    for row in encounters(missed=60)
]
CALL = 'call = "model:predict"\ninputs = ["note", "x"]\nthreshold = 0.5'
NOISY = """
import logging, os, sys, warnings
import numpy

def predict(batch):
    note = batch["note"][0]
    print(note)
    print(note, file=sys.stderr)
    os.write(1, note.encode())
    os.write(2, note.encode())
    logging.getLogger().error(note)
    warnings.warn(note)
    {}
"""
LOUD = ["-l", "-s", "-vv", "-rA", "--full-trace", "--log-cli-level=DEBUG", "--junitxml=junit.xml", "--clingate-report"]


def assert_unseen(project, *outputs):
    written = [path for path in project.path.rglob("*") if path.is_file() and path.name not in ("data.csv", "p.csv")]
    assert {"junit.xml", "result.json", "report.html", "sepsis.lock"} <= {path.name for path in written}
    for text in [*outputs, *(path.read_text(errors="replace") for path in written)]:
        assert "zebulon" not in text.lower()
        assert "quackenbush" not in text.lower()


@pytest.mark.parametrize(
    "ending",
    [
        "return batch['x']",
        "raise KeyError(note)",
        "return numpy.array(batch['note'], dtype=float)",
        "return batch['note']",
        "sys.exit(note)",
    ],
)
def test_through_a_system(project, ending):
    project.write("model.py", NOISY.format(ending))
    done = project.locked(rows=ROWS, system=CALL).pytest_process(*LOUD, "-o", "junit_logging=all")
    assert done.code == 1
    assert_unseen(project, done.output)


@pytest.mark.parametrize("column", ["sex", "sepsis", "risk", "id", "patient"])
def test_through_a_faulty_cell(project, column):
    project.locked(rows=ROWS).table([ROWS[0] | {column: ROWS[1]["id"]}, *ROWS[1:]])
    done, relock = project.pytest(*LOUD), project.clingate("lock", "--reason", "New data")
    assert done.code == 1
    assert_unseen(project, done.output, relock.output)


def test_through_unmatched_ids_and_leaked_rows(project):
    gates = SENSITIVITY + '[seen.training]\npath = "../p.csv"\n[gates.leak]\ncheck = "leakage"\ntext = ["note"]'
    project.table([ROWS[0] | {"id": NAME}, *ROWS[1:]], "p.csv")
    done = project.locked(gates, ROWS, system='predictions = "../p.csv"\nscore = "x"\nthreshold = 0.5').pytest(*LOUD)
    assert set(project.verdicts.values()) == {"error", "fail"}
    assert_unseen(project, done.output)


@pytest.mark.parametrize("fault", [ValueError, KeyboardInterrupt])
def test_through_an_unforeseen_error_in_the_engine(project, monkeypatch, fault):
    def spill(run, name):
        cell = run.cohort.ids[0]
        raise fault(cell)

    monkeypatch.setattr("pytest_clingate.gates.claims.evaluate", spill)
    done = project.locked(rows=ROWS).pytest(*LOUD[:4], *LOUD[5:])
    assert done.code != 0
    assert_unseen(project, done.output)


def test_full_detail_goes_to_a_private_file_on_request_but_not_in_ci(project, monkeypatch, tmp_path):
    project.write("model.py", NOISY.format("raise KeyError(note)"))
    done = project.locked(rows=ROWS, system=CALL).pytest(f"--clingate-private={tmp_path / 'private'}")
    assert NAME not in done.output
    assert f"KeyError: 'Seen: {NAME}'" in (tmp_path / "private/system.log").read_text()
    monkeypatch.setenv("CI", "true")
    assert project.pytest(f"--clingate-private={tmp_path / 'private'}").code == pytest.ExitCode.USAGE_ERROR


OTHER_PLANS = {
    "coding": """
        task = "coding"
        data = { path = "../data.csv", id = "id", cluster = "patient", label = "patient" }
        system = { call = "model:code", inputs = ["note"] }
        gates.top-1 = { metric = "top-1", floor = 0.9 }
        properties = { examples = 10 }
    """,
    "spans": """
        task = "spans"
        data = { path = "../data.csv", id = "id", cluster = "patient", label = "gold", text = "note" }
        system = { call = "model:mark", inputs = ["note"] }
        gates.recall = { metric = "recall", floor = 0.9 }
    """,
    "drift": """
        task = "binary"
        reference = { path = "../data.csv" }
        data = { path = "../p.csv", id = "id", cluster = "patient" }
        system = { score = "risk", threshold = 0.5 }
        gates.notes = { metric = "category-shift", column = "note", tolerance = 0.01 }
    """,
}
ECHOES = """
def code(batch):
    return [{"codes": [f"{note}!"], "probability": 0.9, "status": "auto", "why": note} for note in batch["note"]]

def mark(batch):
    return [[{"start": 0, "end": 1, "type": note, "text": note}] for note in batch["note"]]
"""


def test_through_codes_span_types_and_categories_with_workers_and_a_base(project):
    rows = [row | {"gold": json.dumps([{"start": 6, "end": 25, "type": NAME, "text": NAME}])} for row in ROWS]
    project.table([row | {"note": NAME} for row in rows], "p.csv")
    project.write("model.py", ECHOES)
    for name, plan in OTHER_PLANS.items():
        project.write(f"gates/{name}.toml", f'format = 1\ntitle = "{name}"\n{plan}')
    project.locked(rows=rows).commit()
    done = project.pytest_process(*LOUD, "-n", "2", "--clingate-base", "main")
    assert {project.gates[key]["verdict"] for key in ("coding::top-1", "spans::recall", "drift::notes")} == {"fail"}
    assert_unseen(project, done.output, project.clingate("power").output, project.clingate("verify").output)
