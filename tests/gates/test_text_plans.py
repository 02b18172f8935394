"""Coding and spans plans, on tables as other tools write them."""

import json

import pytest

PLAN = """
format = 1
title = "Text"
task = "{task}"
{top}
data = {{ path = "../data.csv", id = "id", cluster = "id", label = "gold" }}
system = {{ {system} }}
gates.main = {{ {gate}, floor = 0.5 }}
"""
SUPPLIED = 'predictions = "../data.csv"'


def span(kind):
    return json.dumps([{"start": 0, "end": 3, "type": kind}])


def test_na_is_no_code_and_so_is_never_a_right_one(project):
    answers = [("1", "1"), ("1", "2"), ("NA", "NA"), ("NA", "NA")] * 10
    rest = {"probability": 0.5, "status": "review"}
    project.table([{"id": row, "gold": gold, "code": code, **rest} for row, (gold, code) in enumerate(answers)])
    project.write("gates/text.toml", PLAN.format(task="coding", top="", system=SUPPLIED, gate='metric = "top-1"'))
    project.lock()
    assert project.pytest().code == 1
    assert [project.gates["text::main"][key] for key in ("estimate", "n")] == [0.5, 20]


@pytest.mark.parametrize(("top", "by"), [("", ""), ('span_types = ["Name"]', ', by = ["type"]')])
def test_letter_case_does_not_count_in_a_spans_type(project, top, by):
    project.table(
        [{"id": row, "text": "Ana is well", "gold": span("NAME"), "spans": span("name")} for row in range(20)]
    )
    project.write("gates/text.toml", PLAN.format(task="spans", top=top, system=SUPPLIED, gate='metric = "recall"' + by))
    project.lock()
    assert project.pytest().code == 0
    assert {gate["estimate"] for gate in project.gates.values()} == {1}


def test_a_keyword_rule_for_spans_reads_the_notes_alone(project):
    system = 'keywords = { NAME = ["Ana"] }, inputs = ["title", "text"]'
    project.write("gates/text.toml", PLAN.format(task="spans", top="", system=system, gate='metric = "recall"'))
    assert '`system.inputs` must be ["text"]' in project.clingate("lock").output
