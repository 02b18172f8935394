"""Write invented studies to data/participants.csv, with outliers, shifts and unusual notes planted in them.

Planted signals vary in size, and some are small enough to miss. The first three studies hold the named cases.
"""

import csv
import math
import random
from pathlib import Path

STUDIES, LABS, QUARTERS, PER_CELL = 75, "ABC", 4, 4
TYPICAL = {"alt": 25, "ast": 24, "creatinine": 80}
NOISE = 0.12  # the standard deviation of the log of a clean participant's change
OPENINGS = ["Visit completed.", "Seen as planned.", "Routine visit.", "Attended on time."]
ENDINGS = ["No complaints.", "Diary reviewed.", "Samples taken.", "Feels well.", "Drug dispensed.", "Mild headache."]
UNUSUAL = [
    "Values copied from another chart.",
    "Freezer failed overnight; tubes thawed.",
    "Consent form signed after dosing.",
    "Wrong kit given, blind broken.",
    "Spouse answered every question instead.",
    "Visit completed by phone, results estimated.",
    "Routine visit. Samples taken twice.",
]


def plant(row, kind, measure=None, size=0.0):
    row["planted"] = kind
    if measure:
        row[measure] *= math.exp(size * NOISE)


def study(rng, number):
    rows = []
    for lab, quarter in ((lab, quarter) for lab in LABS for quarter in range(1, QUARTERS + 1) for _ in range(PER_CELL)):
        row = {
            "participant": f"{number:02}-{len(rows) + 1:02}",
            "study": f"S{number:02}",
            "lab": lab,
            "quarter": quarter,
        }
        for measure, typical in TYPICAL.items():
            baseline = typical * rng.lognormvariate(0, 0.25)
            row |= {f"{measure}_baseline": baseline, measure: baseline * rng.lognormvariate(0, NOISE)}
        rows.append(row | {"note": f"{rng.choice(OPENINGS)} {rng.choice(ENDINGS)}", "planted": "none", "case": ""})

    if shift := [None, ("lab", "lab-shift"), ("quarter", "time-shift")][number % 3]:
        column, kind = shift
        level = rng.choice(LABS) if column == "lab" else QUARTERS
        measure, size = (
            ("ast", 5) if number < 3 else (rng.choice(list(TYPICAL)), rng.choice([-1, 1]) * rng.uniform(2, 5))
        )
        for row in (row for row in rows if row[column] == level):
            plant(row, kind, measure, size)
            row["case"] = f"ast-{kind}" if number < 3 else ""

    first, second, noted, quiet = rng.sample([row for row in rows if row["planted"] == "none"], 4)
    plant(first, "outlier", *(("alt", 12) if number == 0 else (rng.choice(list(TYPICAL)), rng.uniform(4, 12))))
    plant(second, "outlier", rng.choice(list(TYPICAL)), -rng.uniform(4, 12))
    plant(noted, "unusual-note")
    noted["note"] = UNUSUAL[number % len(UNUSUAL)]
    if number == 0:
        quiet |= {measure: quiet[f"{measure}_baseline"] for measure in TYPICAL}
        first["case"], noted["case"], quiet["case"] = "alt-spike", "copied-values", "unchanged"
    return rows


def finished(row):
    rounded = {key: round(value, 1) if isinstance(value, float) else value for key, value in row.items()}
    return rounded | {"signal": "no" if row["planted"] == "none" else "yes"}


if __name__ == "__main__":
    rng = random.Random(1)
    rows = [finished(row) for number in range(STUDIES) for row in study(rng, number)]
    with (Path(__file__).parent / "data" / "participants.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
