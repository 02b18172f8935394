"""Projects that between them fill every section of the report."""

import json

import numpy as np

BINARY = """
[comparators.news2]
score = "news2"
threshold = 5

[statements]
intended_use = "Prompts a nurse to screen an adult on a general ward for sepsis. It does not diagnose."
population = "Adult inpatients on general wards, outside intensive care and obstetrics."
threshold_owner = "The deteriorating-patient committee."

[gates]
sensitivity = {metric = "sensitivity", floor = 0.8, by = ["sex"], min_positives = 30, requirement = "SR-12"}
specificity = {metric = "specificity", floor = 0.6, by = ["sex"], requirement = "SR-13"}
discrimination = {metric = "auroc", floor = 0.8, requirement = "SR-14"}
calibration = {metric = "calibration-slope", within = [0.8, 1.25], requirement = "SR-15"}
alarms = {metric = "ppv", floor = 0.1, prevalence = 0.05}
beats-news2 = {metric = "sensitivity", beats = "news2", margin = 0.02}
"""
HEAD = 'format = 1\ntitle = "{0}"\ntask = "{1}"\n{2}\n[data]\npath = "../{1}.csv"\nid = "id"\ncluster = "id"\n'


def visits(count=3000, noise=0.0, seed=1):
    """Calibrated risks, which `noise` spoils for women. The labels do not depend on it."""
    rng = np.random.default_rng(seed)
    logit, patient = rng.normal(-2.4, 2, count), rng.integers(count // 2, size=count)
    sick, news2 = rng.random(count) < 1 / (1 + np.exp(-logit)), (logit * 0.8 + rng.normal(5.5, 2, count)).round()
    risk = 1 / (1 + np.exp(-logit - noise * (patient % 2 == 0) * rng.normal(-1, 1, count)))
    return [
        {
            "id": f"e{row}",
            "patient": f"p{patient[row]}",
            "sepsis": "yes" if sick[row] else "no",
            "sex": "FM"[patient[row] % 2],
            "risk": round(risk[row], 9),
            "news2": news2[row],
        }
        for row in range(count)
    ]


def binary(project, top="", **more):
    return project.locked(BINARY, visits(**more), system='score = "risk"\nthreshold = 0.12', top=top)


def coding(project):
    """Of 200 rows, the 100 surest are auto-coded, and every tenth row is wrong."""
    rows = [
        {"id": row, "gold": "A", "code": "AB"[row % 10 == 0], "probability": row / 200, "status": status}
        for row, status in enumerate(["review"] * 100 + ["auto"] * 100)
    ]
    project.table([{"id": row["id"], "gold": row.pop("gold")} for row in rows], "coding.csv")
    project.table(rows, "codes.csv")
    rest = 'label = "gold"\n[system]\npredictions = "../codes.csv"\n[gates.top-1]\nmetric = "top-1"\nfloor = 0.8\n'
    project.write("gates/coder.toml", HEAD.format("Coder", "coding", "") + rest)


def spans(project):
    """Of 100 names, 5 are missed and 10 cut short. Every date is found."""
    name, date = {"start": 0, "end": 4, "type": "NAME"}, {"start": 8, "end": 11, "type": "DATE"}
    project.table(
        [{"id": row, "text": "Anna in May", "gold": json.dumps([name, date])} for row in range(100)], "spans.csv"
    )
    found = [[date]] * 5 + [[name | {"end": 2}, date]] * 10 + [[name, date]] * 85
    rows = [
        {"id": row, "spans": json.dumps([span | {"probability": 0.9} for span in own])} for row, own in enumerate(found)
    ]
    project.table(rows, "found.csv")
    rest = 'label = "gold"\n[system]\npredictions = "../found.csv"\n[gates.recall]\nmetric = "recall"\nfloor = 0.7\n'
    project.write(
        "gates/deid.toml", HEAD.format("Redactor", "spans", 'span_types = ["NAME", "DATE"]') + rest + 'by = ["type"]'
    )


def drift(project):
    """Eight weeks, of which the fourth is nearly empty and the last two have shifted."""
    rng = np.random.default_rng(2)
    project.table([{"id": row, "risk": risk} for row, risk in enumerate(rng.beta(2, 6, 2000))], "reference.csv")
    weeks = [week for week in range(8) for _ in range(8 if week == 3 else 500)]
    rows = [
        {
            "id": f"n{row}",
            "day": str(np.datetime64("2026-10-05") + np.timedelta64(week, "W")),
            "risk": rng.beta(2 + (week > 5) * 1.5, 6),
        }
        for row, week in enumerate(weeks)
    ]
    project.table(rows, "binary.csv")
    rest = """
date = "day"
[reference]
path = "../reference.csv"
[system]
score = "risk"
threshold = 0.4
[gates]
scores = {metric = "ks", tolerance = 0.1, by = ["week"]}
alarms = {metric = "alarm-rate-change", tolerance = 0.1}
"""
    project.write("gates/watch.toml", HEAD.format("Weekly watch", "binary", "") + rest)


def everything(project):
    """Four plans; a failed look and an amendment; and a change that regresses against `main`."""
    binary(project)
    project.plan(BINARY, system='score = "risk"\nthreshold = 0.12', top="looks = 3", name="release")
    for write in (coding, spans, drift):
        write(project)
    project.lock()
    project.edit("gates/sepsis.toml", "floor = 0.6", "floor = 0.62")
    project.lock("--reason", "The committee raised the floor.")
    project.commit()
    project.table(visits(noise=2))
    project.pytest("gates/release.toml")
    project.table(visits(noise=1))
    return project.pytest("--clingate-report", "--clingate-base=main", "--clingate-release")
