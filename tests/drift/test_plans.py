import datetime
import json

import numpy as np
import pytest

from pytest_clingate.gates.drift.verdict import rate_margin, recomputed

HEAD = """\
format = 1
title = "Sepsis alert in use"
task = "binary"

[data]
path = "../batch.csv"
id = "id"
cluster = "patient"
{data}
[reference]
path = "../reference.csv"
{reference}
[subgroups]
site = ["A", "B"]

[system]
threshold = 0.8
{system}

"""
DATE = 'date = "seen"'
ALARMS = '[gates.alarms]\nmetric = "alarm-rate-change"\ntolerance = 0.01\n'
SCORE = '[gates.ks]\nmetric = "ks"\ntolerance = 0.05\n[gates.psi]\nmetric = "psi"\ntolerance = 0.1\n'
CALL = 'call = "model:predict"\ninputs = ["lactate"]'
MONDAY = datetime.date(2026, 10, 5)


def gate(metric, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in ({"metric": metric, "tolerance": 0.02} | keys).items()]
    return "\n".join(["[gates.watched]", *lines, ""])


def rows(size=2400, seed=1, days=21, **changes):
    """Two rows a patient, at two sites, over three weeks. A change is a function of the row."""
    rng = np.random.default_rng(seed)
    made = [
        {
            "id": f"{seed}-{row}",
            "patient": f"p{row // 2}",
            "site": "AB"[row // 2 % 2],
            "seen": MONDAY + datetime.timedelta(row * days // size),
            "risk": round(rng.random(), 4),
            "lactate": round(rng.lognormal(), 2),
            "ward": ["ED", "ICU", "general"][rng.integers(3)],
            "decision": "overridden" if rng.random() < 0.3 else "followed",
        }
        for row in range(size)
    ]
    return [row | {column: change(row) for column, change in changes.items()} for row in made]


def write(project, gates, data="", reference="", system='score = "risk"'):
    project.table(rows(seed=0), "reference.csv")
    project.write("gates/use.toml", HEAD.format(data=data, reference=reference, system=system) + gates)


def run(project, gates, batch, **plan):
    """The plan is locked before the batch exists."""
    write(project, gates, **plan)
    project.lock()
    project.table(batch, "batch.csv")
    done = project.pytest()
    for item in project.result["gates"]:
        assert item["verdict"] == "error" or recomputed(item) == item["verdict"]
    return done


def test_an_unchanged_batch_passes_and_the_next_needs_no_new_lock(project):
    done = run(project, ALARMS + SCORE, rows())
    assert (done.code, project.verdicts) == (0, {"alarms": "pass", "ks": "pass", "psi": "pass"}), done.output
    assert project.gates["use::ks"]["alpha"] == pytest.approx(0.05 / 3)
    first = project.result["plans"][0]["batch"]
    assert (first["rows"], first["clusters"]) == (2400, 1200)

    project.table(rows(seed=2, risk=lambda row: row["risk"] ** 0.4), "batch.csv")
    done = project.pytest()
    assert (done.code, set(project.verdicts.values())) == (1, {"fail"})
    assert "This is drift" in done.output
    assert project.gates["use::alarms"]["estimate"] == pytest.approx(0.8 - 0.8**2.5, abs=0.03)
    assert project.result["plans"][0]["batch"]["digest"] != first["digest"]


def test_a_model_that_falls_silent_fails(project):
    run(project, ALARMS, rows(risk=lambda row: row["risk"] / 2))
    assert project.verdicts == {"alarms": "fail"}
    assert project.gates["use::alarms"]["estimate"] < -0.15


def test_a_shift_within_the_tolerance_passes(project):
    run(project, ALARMS.replace("0.01", "0.1"), rows(risk=lambda row: row["risk"] ** 0.7))
    assert project.verdicts == {"alarms": "pass"}
    assert project.gates["use::alarms"]["bound"] > 0


@pytest.mark.parametrize("batch", [rows(1), rows(12), rows(patient=lambda row: row["patient"][-1] < "5")])
def test_a_batch_too_small_to_tell_is_not_clean(project, batch):
    done = run(project, ALARMS + SCORE, batch)
    assert (done.code, set(project.verdicts.values())) == (1, {"unattainable"})
    assert "The batch is too small to tell" in done.output


def test_the_default_margin_of_a_rate_follows_the_references_rate(project):
    # Cohen's h = 2 asin(sqrt(p2)) - 2 asin(sqrt(p1)) is 0.2 from 10% to 16.8%, and from 0 to 1%.
    assert [rate_margin(rate) for rate in (0, 0.1, 0.9)] == [0.01, 0.068, 0.068]
    gates = gate("missing-rate-change", column="ward", tolerance=0.01)
    run(project, gates + gates.replace("watched", "loose") + "margin = 0.1", rows(100))
    assert project.verdicts == {"watched": "unattainable", "loose": "pass"}


def test_each_site_is_compared_with_its_own_reference(project):
    batch = rows(lactate=lambda row: row["lactate"] * (9 if row["site"] == "B" else 1))
    run(project, gate("ks", column="lactate", by=["site"]), batch)
    assert project.verdicts == {"watched": "fail", "watched[site-A]": "pass", "watched[site-B]": "fail"}


def test_a_site_that_sent_nothing_is_not_clean(project):
    run(project, ALARMS + 'by = ["site"]', rows(site=lambda row: "A"))
    assert project.verdicts == {"alarms": "pass", "alarms[site-A]": "pass", "alarms[site-B]": "unattainable"}


def test_a_bad_week_at_one_site_is_named(project):
    def risk(row):
        return row["risk"] ** 0.3 if row["site"] == "B" and row["seen"].day >= 19 else row["risk"]

    run(project, ALARMS + 'by = ["week", ["site", "week"]]', rows(risk=risk), data=DATE)
    assert project.verdicts["alarms[site-A+weekly]"] == "pass"
    item = project.gates["use::alarms[site-B+weekly]"]
    weeks = [(week["week"], week["start"], week["n"], week["verdict"]) for week in item["details"]["weeks"]]
    assert weeks == [
        ("2026-W41", "2026-10-05", 400, "pass"),
        ("2026-W42", "2026-10-12", 400, "pass"),
        ("2026-W43", "2026-10-19", 400, "fail"),
    ]
    assert "for site = B in 2026-W43" in item["message"]
    assert item["alpha"] == pytest.approx(0.05 / 4 / 3)


def test_a_week_without_rows_is_not_clean(project):
    done = run(project, ALARMS + 'by = ["week"]', [row for row in rows() if not 12 <= row["seen"].day < 19], data=DATE)
    assert project.verdicts == {"alarms": "pass", "alarms[weekly]": "unattainable"}
    assert "Weeks too small to tell, of 3: 2026-W42." in done.output


@pytest.mark.parametrize(
    ("days", "later", "weeks"),
    [
        (22, 0, ["2026-W41", "2026-W42", "2026-W43 to 2026-W44"]),
        (16, 6, ["2026-W41 to 2026-W42", "2026-W43 to 2026-W44"]),
        (7, 5, ["2026-W41 to 2026-W42"]),
    ],
)
def test_a_stub_of_a_week_joins_its_neighbour(project, days, later, weeks):
    batch = rows(days=days, seen=lambda row: row["seen"] + datetime.timedelta(later))
    assert run(project, ALARMS + 'by = ["week"]', batch, data=DATE).code == 0
    found = project.gates["use::alarms[weekly]"]["details"]["weeks"]
    assert ([week["week"] for week in found], sum(week["n"] for week in found)) == (weeks, 2400)


def test_weeks_are_shown_without_deciding_unless_asked_for(project):
    assert run(project, ALARMS, rows(900, days=140), data=DATE).code == 0
    assert len(project.gates["use::alarms"]["details"]["weeks"]) == 20


def test_a_stray_date_is_located_and_not_printed(project):
    batch = rows()
    batch[7]["seen"] = "1948-03-02"
    done = run(project, ALARMS + 'by = ["week"]', batch, data=DATE)
    assert "batch.csv, row 9, column `seen`" in done.output
    assert "1948" not in done.output


@pytest.mark.parametrize("gap", ["", "NA"])
def test_an_input_that_goes_missing(project, gap):
    gates = gate("missing-rate-change", column="lactate") + SCORE.replace("tolerance", 'column = "lactate"\ntolerance')
    run(project, gates, rows(lactate=lambda row: gap))
    assert project.verdicts == {"watched": "fail", "ks": "unattainable", "psi": "unattainable"}
    assert project.gates["use::watched"]["estimate"] == 1


def test_only_declared_categories_are_named(project):
    shift = gate("category-shift", column="ward", categories=["ED", "ICU"])
    assert run(project, shift, rows(ward=lambda row: f" {row['ward'].lower()}")).code == 0
    project.table(rows(ward=lambda row: "ICU" if row["risk"] < 0.3 else row["ward"]), "batch.csv")
    assert "(`ICU`, from 0.3" in project.pytest().output

    project.table(rows(ward=lambda row: "Ana Ruiz" if row["risk"] < 0.3 else row["ward"]), "batch.csv")
    done = project.pytest()
    assert project.verdicts == {"watched": "fail"}
    assert "a category that the plan does not list" in done.output
    written = [path.read_text("utf-8") for path in project.path.glob("clingate-report/**/*.*")]
    assert "ruiz" not in "".join([done.output, *written]).lower()


def test_a_column_of_values_that_never_repeat_has_not_drifted(project):
    assert run(project, gate("category-shift", column="lactate", tolerance=0), rows()).code == 0


OVERRIDES = gate("override-rate-change", column="decision", overridden="overridden", followed="followed")


@pytest.mark.parametrize(("decision", "words"), [("followed", "override less"), ("Overridden", "override more")])
def test_the_override_rate_can_be_too_low_or_too_high(project, decision, words):
    done = run(project, OVERRIDES, rows(decision=lambda row: decision))
    assert project.verdicts == {"watched": "fail"}
    assert words in done.output


def test_overrides_are_counted_among_alarms_with_a_decision(project):
    batch = rows(
        decision=lambda row: "followed" if row["risk"] < 0.8 else "" if row["risk"] > 0.97 else row["decision"]
    )
    assert run(project, OVERRIDES, batch).code == 0
    assert project.gates["use::watched"]["n"] == sum(0.8 <= row["risk"] <= 0.97 for row in batch)


def test_the_references_scores_are_locked(project):
    run(project, ALARMS, rows())
    project.table(rows(seed=0, risk=lambda row: row["risk"] / 2), "reference.csv")
    done = project.pytest()
    assert done.code == 1
    assert "the content of the reference's scores changed" in done.output


def test_each_table_may_have_predictions_of_its_own(project):
    project.table(rows(seed=0), "then.csv")
    project.table(rows(risk=lambda row: 0.9), "now.csv")
    system = 'score = "risk"\npredictions = "../now.csv"'
    run(project, ALARMS, rows(), reference='predictions = "../then.csv"', system=system)
    assert project.gates["use::alarms"]["details"]["current"] == 1
    assert project.result["plans"][0]["system"]["mode"] == "supplied"


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_a_call_scores_both_tables(project, workers):
    project.write("model.py", "def predict(batch):\n    return [min(value / 3, 1) for value in batch['lactate']]")
    write(project, ALARMS + SCORE, system=CALL)
    project.lock()
    project.table(rows(lactate=lambda row: row["lactate"] * 3), "batch.csv")
    (project.pytest_process if workers else project.pytest)(*workers)
    assert set(project.verdicts.values()) == {"fail"}


def test_drift_in_an_input_is_reported_even_if_it_breaks_the_system(project):
    project.write("model.py", "def predict(batch):\n    return [min(value / 3, 1) for value in batch['lactate']]")
    run(project, ALARMS + gate("missing-rate-change", column="lactate"), rows(lactate=lambda row: ""), system=CALL)
    assert project.verdicts == {"alarms": "error", "watched": "fail"}


def test_known_answers_need_their_column_in_the_reference_alone(project):
    known = '[gates.known]\ncheck = "known-answers"\ncolumn = "ward"\ncases.ICU = {score = [0, 1]}\n'
    write(project, ALARMS + known)
    project.lock()
    project.table([{key: row[key] for key in ("id", "patient", "site", "risk")} for row in rows()], "batch.csv")
    assert (project.pytest().code, project.verdicts) == (0, {"alarms": "pass", "known[ICU]": "pass"})
    assert project.clingate("verify").code == 0


def test_a_missing_batch_is_an_error(project):
    write(project, ALARMS)
    project.lock()
    done = project.pytest()
    assert (done.code, project.verdicts) == (1, {"alarms": "error"})
    assert "batch.csv" in done.output


def test_the_reference_cannot_be_its_own_batch(project):
    write(project, ALARMS)
    project.edit("gates/use.toml", "batch.csv", "reference.csv")
    project.lock()
    assert "are the same table" in project.pytest().output


@pytest.mark.parametrize(
    ("gates", "words"),
    [
        ('[gates.a]\nmetric = "ks"', "`gates.a.tolerance` is required"),
        (gate("sensitivity"), "cannot be `sensitivity`"),
        (gate("ks", tolerance=5), "Write 5% as 0.05"),
        (gate("ks", by=["week"]), "Name the batch's column of dates"),
        (gate("ks", by=["sites"]), "Did you mean `site`?"),
        (gate("ks", bins="equal-width"), "applies only to psi"),
        (gate("ks", column="ward"), "is not a number"),
        (gate("missing-rate-change"), "`gates.watched.column` is required"),
        (OVERRIDES.replace('= "followed"', '= "accepted"'), "not among those declared"),
    ],
)
def test_a_faulty_plan_is_not_locked(project, gates, words):
    write(project, gates)
    done = project.clingate("lock")
    assert done.code != 0
    assert words in done.output
