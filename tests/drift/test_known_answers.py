import pytest
from projects import encounters

CALL = 'call = "model:predict"\ninputs = ["risk", "events"]\nthreshold = 0.5'
MODEL = """
    import json

    def predict(batch):
        return [explain(risk, json.loads(events or "[]"), len(batch["risk"])) for risk, events in zip(*batch.values())]

    def explain(risk, events, rows):
        if any(event["fatal"] for event in events):
            return {"score": 1, "category": "CRITICAL", "reasons": ["Death of Ana Ruiz", "poor health"]}
        return {"score": risk + 0, "category": "Ana Ruiz", "reasons": [f"one of {rows} rows"]}
"""
GATE = '[gates.known]\ncheck = "known-answers"\n{keys}\n[gates.known.cases]\n'
DEATH = "inputs = {events = [{fatal = true}]}"


def cases(keys="defaults = {risk = 0.2}", **named):
    return GATE.format(keys=keys) + "".join(f"{name} = {{{case}}}\n" for name, case in named.items())


def rows():
    """The first four patients' sepsis is missed."""
    made = [row | {"events": "", "planted": ""} for row in encounters(20)]
    for row, name in ((0, "mixed"), (10, "Sick"), (12, "sick"), (14, "mixed")):
        made[row]["planted"] = name
    return made


def messages(project):
    return {key.partition("[")[2][:-1]: gate["message"] for key, gate in project.gates.items()}


def test_each_invented_case_is_an_item(project):
    project.write("model.py", MODEL)
    gates = cases(
        death=f'{DEATH}, flagged = true, score = [1, 1], category = "critical", reason = "death", no_reason = "ALT"',
        broken='inputs = {risk = "high"}, flagged = true',
        well="inputs = {}, flagged = false",
        missed='inputs = {}, flagged = true, score = [0.5, 1], category = ["HIGH", "CRITICAL"], reason = "QTc"',
        excess=f'{DEATH}, flagged = false, category = "HIGH", no_reason = "death"',
    )
    done = project.locked(gates, rows(), system=CALL).pytest()
    assert list(project.verdicts.items()) == [
        ("known[death]", "pass"),
        ("known[broken]", "error"),
        ("known[well]", "pass"),
        ("known[missed]", "fail"),
        ("known[excess]", "fail"),
    ]
    assert (
        "it is not flagged, and must be; its score is below the range 0.5 to 1; its category is one that no case "
        'names, and must be HIGH or CRITICAL; no reason mentions "QTc"'
    ) in messages(project)["missed"]
    assert 'and must be HIGH; a reason mentions "death"' in messages(project)["excess"]
    assert "Ruiz" not in done.output + project.read("clingate-report/result.json")


def test_rows_of_the_table_are_scored_among_the_others(project):
    project.write("model.py", MODEL)
    gates = cases('column = "planted"', sick='flagged = true, reason = "one of 40 rows"', mixed="flagged = true")
    project.locked(gates, rows(), system=CALL).pytest()
    assert project.verdicts == {"known[sick]": "pass", "known[mixed]": "fail"}
    assert "on 1 of 2 rows, such as row 2" in messages(project)["mixed"]


def test_supplied_scores_can_have_known_answers_and_the_cases_rows_are_locked(project):
    assert project.locked(cases('column = "planted"', sick="flagged = true"), rows()).pytest().code == 0
    project.edit("data.csv", "Sick", "")
    assert "the content of column planted changed" in project.pytest().output


def test_a_bare_score_has_no_category_or_reasons(project):
    project.write("model.py", "def predict(batch):\n    return batch['risk']")
    project.locked(cases(a='inputs = {}, category = "LOW"', b='inputs = {}, no_reason = "ALT"'), rows(), system=CALL)
    project.pytest()
    assert set(project.verdicts.values()) == {"fail"}


def other_task(project, task, label, returns, gates):
    project.write("model.py", f"def predict(batch):\n    return [{returns} for text in batch['text']]")
    project.table([{"id": 1, "text": "Ana has a rash", "truth": label}])
    head = f'format = 1\ntitle = "T"\ntask = "{task}"\n[data]\npath = "../data.csv"\nid = "id"\ncluster = "id"\n'
    project.write(
        "gates/t.toml", f'{head}label = "truth"\n[system]\ncall = "model:predict"\ninputs = ["text"]\n{gates}'
    )
    project.lock()
    project.pytest()
    return messages(project)


def test_coding(project):
    gates = cases("defaults = {text = 'rash'}", a='inputs = {}, code = 991, status = "auto"')
    gates += 'b = {inputs = {}, code = "992", status = "review"}'
    found = other_task(project, "coding", "991", "{'codes': ['991', '992'], 'probability': 1, 'status': 'auto'}", gates)
    assert project.verdicts == {"known[a]": "pass", "known[b]": "fail"}
    assert "the code 992 comes in place 2, and must come first; its status is auto" in found["b"]


def test_spans(project):
    expected = {"a": 'removes = "Ana", keeps = "rash"', "b": 'removes = "Ana Ruiz"', "c": 'keeps = ["Ana", "Eva"]'}
    gates = cases("defaults = {text = 'Ana Ruiz, rash'}", **{k: f"inputs = {{}}, {v}" for k, v in expected.items()})
    found = other_task(project, "spans", "[]", "[{'start': 0, 'end': 3, 'type': 'NAME'}]", gates)
    assert project.verdicts == {"known[a]": "pass", "known[b]": "fail", "known[c]": "fail"}
    assert '"Ana" is redacted, and must be kept; "Eva" is not in its text' in found["c"]


@pytest.mark.parametrize(
    ("gates", "words"),
    [
        (cases(a="inputs = {}"), "expects nothing"),
        (cases(a="inputs = {rsk = 1}, flagged = true"), "Did you mean `risk`?"),
        (cases(a='inputs = {}, status = "auto"'), "does not apply to a binary plan"),
        (cases(a="flagged = true"), "needs `inputs`"),
        (cases('column = "planted"', absent="flagged = true"), "No row has `absent` in column `planted`"),
    ],
)
def test_a_faulty_plan_is_not_locked(project, gates, words):
    project.table(rows())
    project.plan(gates, system=CALL)
    assert words in project.clingate("lock").output
