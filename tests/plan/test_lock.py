"""What a lock holds fast, and what it lets change."""

import json

import polars as pl
import pytest
from projects import SENSITIVITY, encounters

PLAN, LOCK = "gates/sepsis.toml", "gates/sepsis.lock"
CALL = 'call = "model:predict"\ninputs = ["age"]\nthreshold = 0.5'
TELLTALE = "import pathlib\npathlib.Path(__file__).with_name('ran').touch()\ndef predict(b): return b['age']\n"


def refused(project):
    done = project.pytest()
    assert done.code == 1
    assert not {"pass", "withheld"} & set(project.verdicts.values())
    return done.output


def test_an_unlocked_plan_is_refused_before_the_system_runs(project):
    project.table([row | {"age": row["risk"]} for row in encounters()])
    project.write("model.py", TELLTALE)
    project.plan(system=CALL)
    assert "clingate lock gates/sepsis.toml" in refused(project)
    project.lock()
    assert not (project.path / "ran").exists()
    assert project.pytest().code == 0
    assert (project.path / "ran").exists()


def test_a_plan_is_locked_before_its_scores_exist(project):
    project.locked(rows=[{key: cell for key, cell in row.items() if key != "risk"} for row in encounters()])
    assert "risk" in refused(project)
    project.table(encounters())
    assert project.pytest().code == 0


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("floor = 0.8", "floor = 0.7", "gates.sensitivity.floor changed from 0.8 to 0.7"),
        ("floor = 0.8", "floor = 0.81", "gates.sensitivity.floor changed from 0.8 to 0.81"),
        ('task = "binary"', 'task = "binary"\nalpha = 0.2', "alpha changed from 0.05 to 0.2"),
        ('cluster = "patient"', 'cluster = "id"', "data.cluster changed"),
        ('positive = "yes"', 'positive = "no"', "data.positive changed"),
        ("threshold = 0.5", "threshold = 0.05", "system.threshold changed"),
        ('by = ["sex"]', "", "gates.sensitivity.by was removed"),
        ('by = ["sex"]', 'by = ["sex"]\nwhere = { sex = "F" }', "gates.sensitivity.where was added"),
        ('by = ["sex"]', 'by = ["sex"]\naverage = "cluster"', 'average changed from "pooled" to "cluster"'),
        ("[gates.sensitivity]", "[gates.renamed]", "gates.sensitivity was removed"),
    ],
)
def test_an_altered_plan_is_refused_with_what_differs(project, old, new, expected):
    project.locked().edit(PLAN, old, new)
    assert expected in refused(project)


@pytest.mark.parametrize(("column", "cell"), [("sepsis", "no"), ("sex", "M"), ("patient", "p999"), ("id", "other")])
def test_an_altered_reference_column_is_refused_by_name(project, column, cell):
    rows = encounters()
    project.locked().table([rows[0] | {column: cell}, *rows[1:]])
    assert f"the content of {'ids' if column == 'id' else 'column ' + column} changed" in refused(project)


def test_removing_hard_rows_is_refused(project):
    project.locked().table(encounters()[8:])
    assert "the table has 392 rows, and 400 were locked" in refused(project)


def test_a_weakened_comparator_is_refused(project):
    gates = '[comparators.news2]\nscore = "news2"\nthreshold = 5\n[gates.g]\nmetric = "auroc"\nbeats = "news2"'
    project.locked(gates, [row | {"news2": 10 * row["risk"]} for row in encounters()])
    project.table([row | {"news2": 3} for row in encounters()])
    assert "the content of comparator news2 changed" in refused(project)


def test_a_weakened_comparator_in_code_is_refused(project):
    project.write("rule.py", "def predict(batch): return batch['age']")
    gates = f"[comparators.rule]\n{CALL.replace('model', 'rule')}\n{SENSITIVITY}"
    project.locked(gates, [row | {"age": row["risk"]} for row in encounters()])
    project.write("rule.py", "def predict(batch): return [0.0 for _ in batch['age']]")
    assert "the content of comparator rule changed" in refused(project)


def test_a_pinned_file_is_held_but_not_its_line_ends(project):
    rule = project.write("rule.py", "limit = 1\n")
    project.locked(top='pins = ["../rule.py"]')
    rule.write_bytes(b"limit = 1\r\n")
    assert project.pytest().code == 0
    rule.write_bytes(b"limit = 2\n")
    assert "the content of pinned file ../rule.py changed" in refused(project)


def test_what_does_not_count(project):
    """Comments, defaults spelt out, row order, letter case of labels, the table's place and type, and the scores."""
    project.locked()
    rows = [row | {"sepsis": row["sepsis"].upper(), "sex": row["sex"].lower()} for row in encounters(missed=3)]
    pl.DataFrame(rows[::-1]).write_parquet(project.path / "moved.parquet")
    project.edit(PLAN, "../data.csv", "../moved.parquet")
    project.edit(PLAN, 'task = "binary"', '# a comment\nalpha = 0.050\ntask = "binary"')
    assert project.pytest().code == 0
    assert "unchanged" in project.clingate("lock").output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_saved_on_windows_keeps_its_lock(project, encoding):
    project.locked(SENSITIVITY + '[statements]\nlimits = """Évalué à Paris,\nune fois"""\n')
    text = project.read(PLAN).replace('"../data.csv"', r"'..\data.csv'")
    (project.path / PLAN).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (project.path / LOCK).write_bytes(project.read(LOCK).replace("\n", "\r\n").encode())
    assert project.pytest().code == 0


def test_an_amendment_needs_a_reason_and_is_kept(project):
    project.locked()
    first = json.loads(project.read(LOCK))
    project.edit(PLAN, "floor = 0.8", "floor = 0.75")
    done = project.clingate("lock")
    assert (done.code, json.loads(project.read(LOCK))) == (1, first)
    assert "--reason" in done.output
    project.lock("sepsis", "--reason", "Agreed with the committee", "--author", "A. Person")
    assert project.pytest().code == 0
    lock = project.result["plans"][0]["lock"]
    (amendment,) = lock["amendments"]
    assert (amendment["reason"], amendment["author"]) == ("Agreed with the committee", "A. Person")
    assert amendment["changes"] == ["gates.sensitivity.floor changed from 0.8 to 0.75"]
    assert lock["locked_at"] == first["locked_at"]


@pytest.mark.parametrize(
    "tamper",
    [
        lambda lock: lock["plan"]["gates"]["sensitivity"].update(floor=0.1),
        lambda lock: lock["digests"].pop("column sepsis"),
        lambda lock: lock.update(seed=1),
        lambda lock: lock.clear(),
    ],
)
def test_a_lock_edited_by_hand_is_refused(project, tamper):
    lock = json.loads(project.locked().read(LOCK))
    tamper(lock)
    project.write(LOCK, json.dumps(lock))
    assert "by hand" in refused(project)


def test_a_lock_without_its_plan_is_red(project):
    project.locked().plan(name="other")
    project.lock()
    (project.path / PLAN).unlink()
    done = project.pytest()
    assert (done.code, project.result["complete"]) == (1, False)
    assert "restore the plan" in done.output


@pytest.mark.parametrize("given", [["sepsis"], ["gates"], ["gates/sepsis.lock", "gates/sepsis.toml"]])
def test_a_plan_is_named_by_its_name_file_lock_or_folder(project, given):
    assert project.locked().clingate("lock", *given).output == "gates/sepsis.toml is locked and unchanged.\n"


def test_a_plan_that_no_run_would_find_is_not_locked(project):
    project.locked().write("plans/other.toml", project.read(PLAN))
    done = project.clingate("lock", "plans/other.toml")
    assert (done.code, "is not a plan in gates/" in done.output) == (1, True)
