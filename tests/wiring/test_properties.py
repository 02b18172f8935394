"""Each property holds for a sound system, and fails for one that is broken in its way."""

import json

import pytest
from projects import SENSITIVITY, encounters
from small_models import lock_sepsis, logistic_onnx

DRAWS = """
[properties]
examples = 20
{more}
[properties.inputs]
lactate = {{ range = [0.0, 30.0], missing = true }}
age = {{ range = [18, 110] }}
"""
SOUND_SCORES = "min((x or 0) / 10, 1)"
CODER = """
def code(text):
    words = {words}
    sure = "headache" in words and {affirmed}
    return {{"codes": ["1"], "probability": 0.99 if sure else 0.1, "status": "auto" if sure else "review"}}

def predict(batch):
    return [code(text) for text in batch["text"]]
"""
SOUND_CODER = {
    "words": "(text or '').lower().split()",
    "affirmed": "not {'no', 'denies', 'ruled', 'negative'} & set(words)",
}
REDACTOR = r"""
import re
FIND = re.compile(r"{pattern}")

def predict(batch):
    spans = lambda text: [{{"start": m.start(), "end": m.end(), "type": "ID"}} for m in FIND.finditer({text})]
    return [spans(text) for text in batch["text"]]
"""
SOUND_REDACTOR = {"pattern": r"\S+@\S+|\d[\d/-]+|Mrs?\. \w+ \w+", "text": "text"}
TEXT_PLAN = """
format = 1
title = "Text"
task = "{task}"
data = {{ path = "../data.csv", id = "id", cluster = "id", label = "gold" }}
system = {{ call = "system:predict", inputs = ["text"] }}
gates.main = {{ metric = "{metric}", floor = 0.1 }}
{tables}
"""


def lock_scores(project, score=SOUND_SCORES, more=""):
    project.write("system.py", f'def predict(b):\n    return [{score} for i, x in enumerate(b["lactate"])]\n')
    lock_sepsis(project, 'call = "system:predict"', DRAWS.format(more=more))


def lock_text(project, task, tables="[properties]", **changes):
    if task == "coding":
        source, metric, row = CODER.format(**SOUND_CODER | changes), "top-1", {"text": "headache", "gold": "1"}
    else:
        gold = json.dumps([{"start": 0, "end": 4, "type": "ID"}])
        source, metric, row = REDACTOR.format(**SOUND_REDACTOR | changes), "recall", {"text": "1234 x", "gold": gold}
    project.write("system.py", source)
    project.table([{"id": number, **row} for number in range(20)])
    project.write("gates/text.toml", TEXT_PLAN.format(task=task, metric=metric, tables=tables))
    project.lock()


def failure(project, name):
    assert project.pytest("-k", name).code == 1
    [gate] = [gate for key, gate in project.gates.items() if key.endswith(f"::property[{name}]")]
    assert gate["verdict"] == "fail", gate["message"]
    return gate["message"]


@pytest.mark.parametrize(("task", "count"), [("binary", 3), ("coding", 5), ("spans", 4)])
def test_a_sound_system_has_every_property(project, task, count):
    lock_scores(project) if task == "binary" else lock_text(project, task)
    done = project.pytest()
    assert done.code == 0, done.output
    examples = [gate["n"] for key, gate in project.gates.items() if "property[" in key]
    assert examples == [20 if task == "binary" else 50] * count
    assert not (project.path / ".hypothesis").exists()


@pytest.mark.parametrize(
    ("name", "score", "words"),
    [
        ("in-range", "(x or 0) / 10", "outside the range 0 to 1"),
        ("in-range", "min(x / 10, 1)", "raised TypeError at system.py:2"),
        ("alone-or-batched", "1 / len(b['age'])", "differs between a batch and a call of its own"),
        ("any-order", "1 / (1 + i)", "changes with the order"),
    ],
)
def test_broken_scores_fail(project, name, score, words):
    lock_scores(project, score)
    assert words in failure(project, name)


@pytest.mark.parametrize(
    ("task", "name", "changes", "words"),
    [
        ("coding", "in-range", {"words": "text.lower().split()"}, '[{"text": null}]'),
        ("coding", "case-and-spacing", {"words": "(text or '').split()"}, "Letter case or spacing"),
        ("coding", "case-and-spacing", {"words": "(text or '').lower().split(' ')"}, "Letter case or spacing"),
        ("coding", "negation", {"affirmed": "True"}, "no headache"),
        ("spans", "valid-offsets", {"pattern": r"\S+", "text": "text.lower()"}, "outside its text"),
        ("spans", "planted-identifier", {"pattern": r"\S+@\S+|\d[\d/-]+|Mrs?\. \w+"}, "not wholly covered"),
    ],
)
def test_broken_text_systems_fail(project, task, name, changes, words):
    lock_text(project, task, "[properties]\nexamples = 200", **changes)
    assert words in failure(project, name)


def test_the_same_lock_gives_the_same_counterexample_alone_or_among_others(project):
    lock_scores(project, "2 if x and 17.3 < x < 25 else 1 / (1 + i)")
    alone = failure(project, "any-order")
    project.pytest()
    assert project.gates["sepsis::property[any-order]"]["message"] == alone


def test_a_property_may_be_declared_not_applicable(project):
    lock_scores(project, "1 / (1 + i)", 'not_applicable = { any-order = "It ranks." }')
    project.pytest("-k", "any-order")
    assert project.gates["sepsis::property[any-order]"]["message"] == "Declared not applicable: It ranks."


OWN = """
import pytest
from hypothesis import assume, given, settings, strategies as st

def rises(predict, x):
    low, high = predict({"lactate": [x, x + 1], "age": [50, 50]})
    return low <= high

@given(x=st.floats(0, 20))
def holds(predict, x):
    assert rises(predict, x)

@given(x=st.floats(0, 20))
def breaks(predict, x):
    assert not rises(predict, x), "Ana Ruiz"

@settings(max_examples=3)
@given(x=st.floats(0, 20))
def few(predict, x):
    assert rises(predict, x)

@given(x=st.floats(0, 20))
def filtered(predict, x):
    assume(x < 0)

@given(x=st.floats(0, 20))
def idle(predict, x):
    pass

@given(x=st.floats(0, 20))
def skips(predict, x):
    pytest.skip()
"""


def test_own_properties_pass_only_on_enough_examples_that_held(project):
    names = ["holds", "breaks", "few", "filtered", "idle", "skips", "rises"]
    project.write("own.py", OWN)
    lock_scores(project, more="".join(f'custom.{name} = "own:{name}"\n' for name in names))
    done = project.pytest()
    gates = {name: project.gates[f"sepsis::property[{name}]"] for name in names}
    assert [gate["verdict"] for gate in gates.values()] == ["pass"] + ["fail"] * 6
    assert "own:breaks raised AssertionError at own.py:" in gates["breaks"]["message"]
    assert [gates[name]["n"] for name in ("holds", "few", "filtered", "idle")] == [20, 3, 0, 0]
    assert "Ana Ruiz" not in done.output


@pytest.mark.parametrize(
    ("task", "text", "holds", "breaks"),
    [
        ("coding", "denies headache", 'status = "review"', 'status = "auto"'),
        ("coding", "headache", "code = 1", 'code = "2"'),
        ("spans", "MRN 123, on aspirin", 'removes = ["123"]', 'removes = ["MRN 123"]'),
        ("spans", "MRN 123, on aspirin", 'keeps = ["aspirin"]', 'keeps = ["MRN 1"]'),
    ],
)
def test_probes_of_text_systems(project, task, text, holds, breaks):
    probes = ", ".join(f'{{ input = {{ text = "{text}" }}, {expected} }}' for expected in (holds, breaks))
    lock_text(project, task, f"wiring.probes = [{probes}]")
    assert project.pytest("-k", "RW04").code == 1
    assert "Probe 2 " in project.gates["text::RW04"]["message"]


@pytest.mark.parametrize("highest", [90, 50])
def test_inputs_that_are_not_described_are_drawn_within_the_datas_span_and_levels(project, highest):
    source = f"""
        def predict(batch):
            assert set(batch["sex"]) <= {{"F", "M"}} and all(0.1 <= risk <= 0.9 for risk in batch["risk"])
            assert all(age in (18, 94) or 20 <= age <= {highest} for age in batch["age"])
            return batch["risk"]
    """
    project.write("system.py", source)
    rows = [row | {"age": (18, 94)[number % 2]} for number, row in enumerate(encounters())]
    system = 'call = "system:predict"\ninputs = ["risk", "age", "sex"]\nthreshold = 0.5'
    project.locked(SENSITIVITY + "[properties]", rows, system=system)
    if highest == 90:
        assert project.pytest().code == 0
    else:
        assert "say what to draw for risk, age, sex" in failure(project, "in-range")


def test_a_model_that_takes_columns_by_position_gets_invented_rows_in_the_plans_order(project):
    logistic_onnx(project.path / "model.onnx")
    probe = "[wiring]\nprobes = [{ input = { age = 80, lactate = 1.0 }, flagged = false }]\n"
    lock_sepsis(project, 'model = "../model.onnx"', probe + "[properties]")
    assert project.pytest("-k", "property or RW04").code == 0
