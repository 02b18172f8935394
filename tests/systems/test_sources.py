"""Where predictions come from, and that no row is ever dropped."""

import json

import pytest
from projects import SENSITIVITY, encounters

TABLE = 'predictions = "../scores.csv"\nscore = "p"\nthreshold = 0.5'
CALL = 'call = "model:predict"\ninputs = ["lactate"]\nthreshold = 0.5'


def scores():
    return [{"id": row["id"], "p": row["risk"]} for row in reversed(encounters())]


def with_call(project, source, system=CALL, patients=200):
    project.write("model.py", source)
    return project.locked(rows=[row | {"lactate": row["risk"]} for row in encounters(patients)], system=system)


def error(project):
    done = project.pytest()
    assert done.code == 1
    assert set(project.verdicts.values()) == {"error"}
    return done.output


def test_a_predictions_table_is_joined_by_id_not_by_position(project):
    project.locked(system=TABLE).table(scores(), "scores.csv")
    assert project.pytest().code == 0
    assert project.gates["sepsis::sensitivity"]["estimate"] == 196 / 200
    assert project.result["plans"][0]["system"]["mode"] == "supplied"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda rows: rows[1:], "1 ids are missing"),
        (lambda rows: [*rows, {"id": "new", "p": 0.5}], "1 ids are extra, such as that of its row 402"),
        (lambda rows: [*rows, rows[0]], "rows 2 and 402 have the same id"),
        (lambda rows: [rows[0] | {"p": "NaN"}, *rows[1:]], "row 2"),
        (lambda rows: [rows[0] | {"p": ""}, *rows[1:]], "row 2, column `p` is missing"),
        (lambda rows: [rows[0] | {"p": "inf"}, *rows[1:]], "row 2"),
        (lambda rows: [rows[0] | {"p": 1.0000001}, *rows[1:]], "outside the range 0 to 1"),
        (lambda rows: [rows[0] | {"p": -0.1}, *rows[1:]], "outside the range 0 to 1"),
    ],
)
def test_a_faulty_predictions_table_is_an_error(project, change, expected):
    project.locked(system=TABLE).table(change(scores()), "scores.csv")
    assert expected in error(project)


def test_ids_keep_their_leading_zeros(project):
    rows = encounters()
    rows[0]["id"], rows[1]["id"] = "007", "7"
    project.locked(rows=rows, system=TABLE).table([{"id": row["id"], "p": row["risk"]} for row in rows], "scores.csv")
    assert project.pytest().code == 0


def test_an_id_of_several_columns(project):
    project.table([row | {"visit": row["sepsis"] == "yes"} for row in encounters()])
    project.plan()
    project.edit("gates/sepsis.toml", 'id = "id"', 'id = ["patient", "visit"]')
    project.lock()
    assert project.pytest().code == 0


def test_percent_is_declared_and_never_guessed(project):
    rows = [row | {"risk": 100 * row["risk"]} for row in encounters()]
    gates = '[gates.brier]\nmetric = "brier"\nceiling = 0.1'
    project.locked(gates, rows, system='score = "risk"\nthreshold = 50\nscale = "percent"')
    assert project.pytest().code == 0
    assert project.gates["sepsis::brier"]["estimate"] == pytest.approx((8 * 0.81 + 392 * 0.01) / 400)


def test_a_callable_runs_once_and_sees_only_its_inputs_shuffled(project):
    source = """
        import json, pathlib
        def predict(batch):
            with pathlib.Path(__file__).with_name("calls").open("a") as calls:
                print(json.dumps(batch), file=calls)
            return batch["lactate"]
    """
    assert with_call(project, source).pytest().code == 0
    (batch,) = map(json.loads, project.read("calls").splitlines())
    assert list(batch) == ["lactate"]
    assert len(batch["lactate"]) == 400
    assert 0.3 < sum(value > 0.5 for value in batch["lactate"][::2]) / 200 < 0.7
    assert project.gates["sepsis::sensitivity"]["estimate"] == 196 / 200
    assert project.result["plans"][0]["system"]["origin"] == "model.py"


def test_batches_return_to_their_rows(project):
    with_call(project, "def predict(batch): return batch['lactate']", CALL + "\nbatch_size = 7")
    assert project.pytest().code == 0
    assert project.gates["sepsis::sensitivity"]["estimate"] == 196 / 200


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return batch['lactate'][1:]", "returned 399 outputs for 400 rows"),
        ("return [None] + batch['lactate'][1:]", "is missing, NaN"),
        ("return [float('nan')] * 400", "is missing, NaN"),
        ("return [[0.1, 0.9]] * 400", "not a single number"),
        ("return [90] * 400", "outside the range"),
        ("raise KeyError('x')", "KeyError"),
        ("import pytest; pytest.importorskip('absent')", "Skipped"),
        ("import pytest; pytest.xfail()", "XFailed"),
        ("import pytest; pytest.exit('stop', returncode=0)", "Exit"),
        ("import os; os._exit(0)", "sensitivity"),
    ],
)
def test_a_misbehaving_callable_is_an_error(project, body, expected):
    assert expected in error(with_call(project, f"def predict(batch):\n    {body}"))


@pytest.mark.parametrize(
    ("mode", "status", "expected"),
    [
        ('mode = "real"', "stand-in", "these tiers are stand-ins: ranker"),
        ("", "stand-in", "these tiers are stand-ins: ranker"),
        ('mode = "stand-in"', "real", "the real path ran"),
        ('mode = "real"', None, "does not say which path ran"),
    ],
)
def test_the_required_mode_is_enforced(project, mode, status, expected):
    source = "def predict(batch): return batch['lactate']\n"
    source += f"def status(): return {{'ranker': {status!r}}}" if status else ""
    assert expected in error(with_call(project, source, f"{CALL}\n{mode}"))


@pytest.mark.parametrize(
    "own",
    [
        "def status(): return {'ok': True, 'version': '1.2'}",
        "def status(): return 'healthy'",
        "def status(request): pass",
        "def audit(user, event): pass",
    ],
)
def test_a_modules_own_status_or_audit_is_no_part_of_the_contract(project, own):
    assert with_call(project, f"def predict(batch): return batch['lactate']\n{own}").pytest().code == 0


def test_a_syntax_error_is_placed(project):
    assert ".py:2." in error(with_call(project, "import math\ndef predict(batch) pass"))


@pytest.mark.parametrize(
    ("cell", "expected"), [("<0.5", "was passed as text, because its row 7 is not a number"), ("", "has empty cells")]
)
def test_an_input_that_is_not_all_numbers_is_named_when_the_call_raises(project, cell, expected):
    project.write("system.py", "def predict(batch): return [value / 1 for value in batch['risk']]")
    rows = encounters()
    rows[5]["risk"] = cell
    project.locked(rows=rows, system='call = "system:predict"\ninputs = ["risk"]\nthreshold = 0.5')
    assert f"`risk` {expected}" in error(project)


def test_a_stand_in_is_labelled_in_every_output(project):
    source = "def predict(batch): return batch['lactate']\ndef status(): return {'rules': 'stand-in'}"
    done = with_call(project, source, CALL + '\nmode = "stand-in"').pytest()
    assert done.code == 0
    assert "STAND-IN" in done.output
    assert "STAND-IN" in project.read("clingate-report/summary.md")
    assert project.result["plans"][0]["system"]["tiers"] == {"rules": "stand-in"}


def test_a_keyword_rule_matches_whole_words_in_any_case(project):
    notes = {"yes": ["Looks SEPTIC", "septic  shock", "unwell", "unwell"], "no": ["antiseptic"] * 4}
    rows = [row | {"note": notes[row["sepsis"]][number // 2 % 4]} for number, row in enumerate(encounters())]
    rule = '[comparators.rule]\nkeywords = ["septic"]\ninputs = ["note"]\n'
    gates = "".join(f'[gates.{name}]\nmetric = "{name}"\nbeats = "rule"\n' for name in ("sensitivity", "specificity"))
    assert project.locked(rule + gates, rows).pytest().code == 1
    assert project.verdicts == {"sensitivity": "pass", "specificity": "fail"}
    assert project.gates["sepsis::sensitivity"]["estimate"] == pytest.approx(0.98 - 0.5)
    assert project.gates["sepsis::specificity"]["estimate"] == pytest.approx(0.98 - 1)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"sepsis": "maybe"}, "row 2, column `sepsis` holds a third kind of label"),
        ({"sepsis": ""}, "row 2, column `sepsis` is empty"),
        ({"patient": ""}, "row 2, column `patient` is empty"),
        ({"id": ""}, "row 2, column `id` is empty"),
        ({"id": "e0a"}, "rows 2 and 3 have the same id"),
        ({"sex": "X"}, "row 2"),
        ({"sex": ""}, "row 2"),
    ],
)
def test_faulty_reference_data_cannot_be_locked(project, change, expected):
    rows = encounters()
    project.table([rows[0] | change, *rows[1:]])
    project.plan(SENSITIVITY)
    done = project.clingate("lock")
    assert done.code == 1
    assert expected in done.output
