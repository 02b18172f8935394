"""Write invented participants to data/: a labelled set, and four later weeks without labels.

The truth is what was planted. The system sees it through measurement error and under-graded events, so it can miss a
planted participant and flag a clean one.
"""

import argparse
import csv
import datetime
import json
import random
from pathlib import Path

PLANTED = ["death", "serious-event", "severe-event", "liver", "qtc", "vital-sign"]


def adverse_events(rng, planted):
    events = [{"severity": rng.choice(["mild", "mild", "moderate"])} for _ in range(rng.choice([0, 0, 0, 1, 1, 2]))]
    if planted == "death":  # some are recorded with nothing but the outcome
        events.append({"outcome": "fatal"} | rng.choice([{}, {"severity": "severe", "serious": True}]))
    elif planted == "serious-event":
        events.append({"severity": rng.choice(["moderate", "severe"]), "serious": True})
    elif planted == "severe-event":
        events.append({"severity": "severe" if rng.random() < 0.95 else "moderate"})
    return json.dumps(events) if events else ""


def participant(rng, planted):
    upper_limit, baseline = rng.choice([33, 40, 45]), rng.gauss(415, 18)
    times = rng.uniform(3, 8) if planted == "liver" else min(rng.lognormvariate(-0.3, 0.6), 2.9)
    qtc = rng.uniform(501, 560) if planted == "qtc" else min(baseline + rng.gauss(5, 15), 495)
    systolic, pulse = min(max(rng.gauss(130, 16), 95), 175), min(max(rng.gauss(74, 11), 45), 120)
    if planted == "vital-sign":
        systolic, pulse = rng.choice([(rng.uniform(180, 220), pulse), (systolic, rng.uniform(130, 165))])
    return {
        "site": rng.choice("ABC"),
        "events": adverse_events(rng, planted),
        "alt": round(times * upper_limit * rng.lognormvariate(0, 0.1)) if rng.random() < 0.98 else "",
        "alt_upper_limit": upper_limit,
        "qtc_baseline": round(baseline + rng.gauss(0, 10)),
        "qtc": round(qtc + rng.gauss(0, 10)),
        "systolic": round(systolic + rng.gauss(0, 6)),
        "pulse": round(pulse + rng.gauss(0, 4)),
    }


def draw(rng):
    return rng.choice(PLANTED) if rng.random() < 0.25 else "none"


def labelled(rng):
    for number in range(1, 1601):
        planted = draw(rng)
        truth = {"planted": planted, "at_risk": "no" if planted == "none" else "yes"}
        yield {"participant": f"P{number:04}", **participant(rng, planted), **truth}


def current(rng, drift):
    for number in range(1600):
        day = number * 28 // 1600
        row = participant(rng, draw(rng))
        if drift and row["site"] == "C" and day >= 21 and row["alt"]:
            row["alt"] = round(row["alt"] / 60, 2)  # microkatals in place of units, with the limit left as it was
        screened = datetime.date(2026, 3, 2) + datetime.timedelta(day)
        yield {"participant": f"P{number + 2001}", "screened": screened, **row}


def write(path, rows):
    rows = list(rows)
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drift", action="store_true", help="site C changes its unit of ALT in the last week")
    drift, data = parser.parse_args().drift, Path(__file__).parent / "data"
    write(data / "participants.csv", labelled(random.Random(1)))
    write(data / "current.csv", current(random.Random(2), drift))
