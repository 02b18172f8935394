import pytest
from projects import encounters

SEEN = '[seen.training]\npath = "../training.csv"\n[seen.calibration]\npath = "../calibration.csv"\n'
UNRELATED = {"id": "t1", "patient": "q1", "note": "Something else", "sex": "F"}


@pytest.mark.parametrize("table", ["training", "calibration"])
@pytest.mark.parametrize(
    ("overlap", "expected"),
    [
        ({}, None),
        ({"id": "e7a"}, "the id of 1 test row (such as row 17)"),
        ({"patient": "P7"}, "the `patient` of 2 test rows"),
        ({"note": "  FEVER; day-e7a!"}, "the `note` text of 1 test row"),
    ],
)
def test_leakage(project, table, overlap, expected):
    for name in ("training", "calibration"):
        project.table([UNRELATED | overlap if name == table else UNRELATED], f"{name}.csv")
    rows = [row | {"note": f"Fever, day {row['id']}"} for row in encounters()]
    done = project.locked(SEEN + '[gates.leak]\ncheck = "leakage"\ntext = ["note"]', rows).pytest()
    assert done.code == bool(expected)
    assert "not checked" not in done.output
    if expected:
        assert expected in project.gates["sepsis::leak"]["message"]
        assert f"in the {table} set" in project.gates["sepsis::leak"]["message"]


def test_without_the_gate_leakage_is_said_to_be_unchecked(project):
    assert "Leakage from training: not checked" in project.locked().pytest().output


@pytest.mark.parametrize(("calibrated_at", "verdict"), [("f", "pass"), ("m", "fail")])
def test_external_validation_needs_a_site_that_was_never_seen(project, calibrated_at, verdict):
    project.table([UNRELATED], "training.csv")
    project.table([UNRELATED | {"sex": calibrated_at}], "calibration.csv")
    project.locked(SEEN + '[gates.external]\ncheck = "external-validation"\ncolumn = "sex"').pytest()
    assert project.verdicts == {"external": verdict}


def test_a_training_table_that_lost_its_leading_zeros_still_leaks(project):
    for name in ("training", "calibration"):
        project.table([UNRELATED | {"patient": "70"}], f"{name}.csv")
    rows = [row | {"patient": row["patient"][1:].zfill(5)} for row in encounters()]
    assert project.locked(SEEN + '[gates.leak]\ncheck = "leakage"', rows).pytest().code == 1
    assert project.gates["sepsis::leak"]["errors"] == 2
