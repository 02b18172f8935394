"""A faulty plan is refused with its file, its line and what to write instead."""

import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator
from projects import encounters

GATE = '[gates.g]\nmetric = "sensitivity"\n'


def refusal(project, gates, **plan):
    project.table(encounters())
    project.plan(gates, **plan)
    done = project.clingate("lock")
    assert done.code == 1
    assert "Traceback" not in done.output
    assert not (project.path / "gates/sepsis.lock").exists()
    return done.output


def line_of(project, text):
    return project.read("gates/sepsis.toml").splitlines().index(text) + 1


def test_the_schema_is_a_json_schema():
    Draft202012Validator.check_schema(json.loads(files("pytest_clingate.plan").joinpath("schema.json").read_text()))


def test_a_misspelt_key_gets_its_line_and_the_nearest_name(project):
    output = refusal(project, GATE + "flor = 0.8\n")
    line = line_of(project, "flor = 0.8")
    assert f"gates/sepsis.toml:{line}: `gates.g.flor` is not a known key. Did you mean `floor`?" in output


@pytest.mark.parametrize(
    ("gates", "expected"),
    [
        ('[gates.g]\nmetric = "sensitivty"\nfloor = 0.8', "Did you mean `sensitivity`?"),
        ('[gates.g]\nmetric = "top-1"\nfloor = 0.8', "not a metric of a binary plan"),
        (GATE + "floor = nan", "must be a finite number"),
        (GATE + "floor = -inf", "must be a finite number"),
        (GATE + "floor = 85", "Write 85% as 0.85"),
        (GATE + 'floor = "0.8"', "must be a number"),
        (GATE, "needs exactly one of"),
        (GATE + "floor = 0.8\nceiling = 0.9", "needs exactly one of"),
        (GATE + "within = [0.9, 0.8]", "low below high"),
        (GATE + 'floor = 0.8\nby = ["sx"]', "Did you mean `sex`?"),
        (GATE + "floor = 0.8\nmargin = 0.1", "applies only to `beats`"),
        (GATE + "floor = 0.8\nprevalence = 0.1", "applies only to ppv and npv"),
        (GATE + 'floor = 0.8\nmethod = "bootstrap"', "applies only to `beats`"),
        (GATE + 'floor = 0.8\nmethod = "design_effect"', "Did you mean `design-effect`?"),
        (GATE + 'beats = "treat-all"\nmargin = 2', "Write 2 points as 0.02"),
        (GATE + "floor = 0.8\n[regression]\ntolerance = 2", "must be below 1"),
        (GATE + "floor = 0.8\nlooks = 3", "Move it above the first [table]"),
        (GATE + 'beats = "news2"', "not under [comparators]"),
        (GATE + "floor = 0.8\nadvisory = true", "`gates.g.advisory` is not a known key"),
        ('[gates.g]\nmetric = "auroc"\nmax_errors = 0', "applies only to a proportion"),
        ('[gates."a b"]\nmetric = "auroc"\nfloor = 0.5', "not a valid name"),
        ('[gates.regression]\nmetric = "auroc"\nfloor = 0.5', "is taken"),
        ('[gates.g]\ncheck = "leakage"', "[seen.training]"),
        ('[gates.g]\ncheck = "leakege"', "Did you mean `leakage`?"),
        ("[gates]", "needs at least 1"),
        ("", "`gates` is required"),
        ("[gates.g\n", "not valid TOML"),
    ],
)
def test_faulty_gates(project, gates, expected):
    assert expected in refusal(project, gates)


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ('score = "risk"', "`system.threshold` is required"),
        ("threshold = 0.5", "`system.score` is required"),
        ('score = "Sepsis"\nthreshold = 0.5', "`system.score` includes the label"),
        ('call = "m:f"\ninputs = ["risk"]\nthreshold = 0.5\nbatch_size = 100.0', "with no decimal point"),
        ('call = "../m.py:f"\ninputs = ["risk"]\nthreshold = 0.5', "as package.module:function"),
        ('call = "m:f"\nthreshold = 0.5', "`system.inputs` is required"),
        ('call = "m.f"\nthreshold = 0.5\ninputs = ["sex"]', "package.module:function"),
        ('call = "m:f"\nthreshold = 0.5\ninputs = ["Sepsis"]', "must not see the truth"),
        ('score = "sepsis"\nthreshold = 0.5', "must not see the truth"),
        ('call = "m:f"\nmodel = "m.onnx"\nthreshold = 0.5\ninputs = ["sex"]', "one source"),
        ('call = "m:f"\nmodels = "m"\nthreshold = 0.5\ninputs = ["sex"]', "`system.mode` is required"),
        ('score = "risk"\nthreshold = 0.5\nmode = "real"', "cannot be shown by supplied predictions"),
    ],
)
def test_faulty_systems(project, system, expected):
    assert expected in refusal(project, GATE + "floor = 0.8", system=system)


def test_a_marker_cannot_be_held_to_calibration(project):
    output = refusal(project, '[gates.g]\nmetric = "ece"\nceiling = 0.1', system='score = "risk"\nthreshold = 30')
    assert 'scale = "percent"' in output


@pytest.mark.parametrize("line", ['positive = "yes"\n', 'cluster = "patient"\n'])
def test_the_positive_label_and_the_cluster_are_never_guessed(project, line):
    project.locked().edit("gates/sepsis.toml", line, "")
    done = project.pytest()
    assert done.code == 1
    assert f"`data.{line.split()[0]}` is required" in done.output
    assert set(project.verdicts.values()) == {"error", "not-run"}


def test_plans_past_the_limits_are_refused(project):
    assert "1,000 gates" in refusal(project, "".join(f"[gates.g{number}]\n" for number in range(1001)))
    assert "1,000,000 bytes" in refusal(project, "#" * 1_000_001)


def test_an_unset_variable_is_named(project, monkeypatch):
    project.locked().edit("gates/sepsis.toml", "../data.csv", "${SEPSIS_DATA}/data.csv")
    assert "${SEPSIS_DATA}, which is not set" in project.pytest().output
    monkeypatch.setenv("SEPSIS_DATA", str(project.path))
    assert project.pytest().code == 0


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("../data.csv", "data.csv", 'relative to the plan, not to the project. Write "../data.csv"'),
        ("../data.csv", "~nobody-at-all/data.csv", "Cannot read"),
        ('["F", "M"]', "[1, true]", "`subgroups.sex` repeats a level"),
        ('["F", "M"]', '["F"]', "Correct it, or add it to the plan"),
        ('positive = "yes"', 'positive = "yes"\nnegative = ["no", "YES"]', "`data.negative` repeats"),
    ],
)
def test_faulty_data_keys(project, old, new, expected):
    project.table(encounters())
    project.plan()
    project.edit("gates/sepsis.toml", old, new)
    done = project.clingate("lock")
    assert (done.code, expected in done.output) == (1, True), done.output
