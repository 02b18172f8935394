"""Which charts a plan gets, from the aggregate figures in the result."""

import math
from collections.abc import Iterator
from itertools import pairwise

from pytest_clingate.gates.wording import count
from pytest_clingate.plan.model import certainty
from pytest_clingate.reports.html.charts import Axis, Chart, Point, Series, Style
from pytest_clingate.reports.html.words import percent, sentence
from pytest_clingate.reports.record import Record
from pytest_clingate.stats.screening import predictive_value

_CALIBRATED = {
    "binary": ("Stated risk", "Share with the condition", "cases"),
    "coding": ("Stated probability of being right", "Share right", "rows"),
    "spans": ("Stated probability of an identifier", "Share that overlap one", "spans"),
}
_WEEKS: dict[str, tuple[str, Style]] = {
    "pass": ("Clean", "dot"),
    "fail": ("Drift", "cross"),
    "unattainable": ("Too small to tell", "ring"),
}
_COMPARATOR_MARKS: tuple[Style, ...] = ("square", "ring", "cross")


def charts(plan: Record, gates: list[Record]) -> Iterator[Chart]:
    found = plan.get("description", {})
    has_classes = plan["task"] == "binary" and found.get("positives") and found["negatives"]
    if has_classes:
        yield from (_roc(found), _operating_curve(found))
    if plan["task"] == "coding" and "curve" in found:
        yield _error_against_coverage(found)
    if found.get("calibration", {}).get("groups"):
        yield _calibration(found["calibration"], *_CALIBRATED[plan["task"]])
    if has_classes:
        yield _risks_by_outcome(found)
        yield from [_decision_curve(found)] if found["scale"] != "marker" else []
        yield _predictive_values(found)
    weekly = [gate for gate in gates if gate["details"].get("weeks")]
    yield from map(_over_time, sorted(weekly, key=lambda gate: gate["verdict"] == "pass"))


def _share(label: str, top: float = 1) -> Axis:
    return Axis.over(label, 0, top, percent=True)


def _score_axis(found: Record, label: str) -> Axis:
    return Axis.over(label, *found["range"], percent=found["scale"] == "percent")


def _threshold(found: Record) -> float:
    return float(found["threshold"] / certainty(found["scale"]))


def _at_threshold(found: Record, axis: Axis) -> Series:
    at = _threshold(found)
    return Series(f"Threshold {found['threshold']:g}", "limit", [(at, axis.low), (at, axis.high)])


def _rates(found: Record, true: float, false: float) -> tuple[float, float]:
    """Sensitivity and specificity."""
    return true / found["positives"], 1 - false / found["negatives"]


def _curve(found: Record) -> list[list[float]]:
    """The operating curve, through the operating point."""
    rows = {threshold: counts for threshold, *counts in found["curve"]} | {_threshold(found): found["flagged"]}
    return [[threshold, *rows[threshold]] for threshold in sorted(rows)]


def _roc(found: Record) -> Chart:
    def point(true: float, false: float) -> Point:
        return false / found["negatives"], true / found["positives"]

    sensitivity, specificity = _rates(found, *found["flagged"])
    others = zip(found["comparators"].items(), _COMPARATOR_MARKS, strict=False)
    return Chart(
        "ROC curve",
        f"At the threshold in use, the system flags {percent(sensitivity)} of cases with the condition and "
        f"{percent(1 - specificity)} of those without. Nearer the top left is better.",
        _share("False alarms (1 − specificity)"),
        _share("Sensitivity"),
        [
            Series("Chance", "guide", [(0, 0), (1, 1)]),
            Series("System", "main", [(1, 1), *(point(*counts) for _, *counts in _curve(found)), (0, 0)]),
            *(Series(name, mark, [point(*counts)]) for (name, counts), mark in others),
            Series("Operating point", "diamond", [point(*found["flagged"])]),
        ],
    )


def _operating_curve(found: Record) -> Chart:
    rates = [(threshold, *_rates(found, true, false), true + false) for threshold, true, false in _curve(found)]
    rows, y = found["positives"] + found["negatives"], _share("Share")
    return Chart(
        "Operating curve",
        "What other thresholds would do. A lower one misses fewer cases and raises more alarms. "
        "The gates were judged at the threshold in use.",
        _score_axis(found, "Threshold"),
        y,
        [
            Series("Sensitivity", "main", [(at, sensitivity) for at, sensitivity, _, _ in rates]),
            Series("Specificity", "second", [(at, specificity) for at, _, specificity, _ in rates]),
            Series("Alarm rate", "guide", [(at, flagged / rows) for at, _, _, flagged in rates]),
            _at_threshold(found, y),
        ],
    )


def _calibration(found: Record, stated: str, observed: str, items: str) -> Chart:
    groups = [(risk, events / rows) for risk, events, rows in found["groups"]]
    top = max(value for point in [*groups, *found["curve"]] for value in point) or 1
    return Chart(
        "Calibration",
        f"Each dot is a group of {items} with similar stated probabilities. On the diagonal they can be taken at "
        "their word; below it they are too high.",
        _share(stated, top),
        _share(observed, top),
        [
            Series("Ideal", "guide", [(0, 0), (1, 1)]),
            Series("Smoothed", "main", found["curve"]),
            Series("Groups", "dot", groups),
        ],
    )


def _risks_by_outcome(found: Record) -> Chart:
    low, high = found["range"]
    bands = [band for band in found["bands"] if low < band[0] < high]
    edges = [[low, found["positives"], found["negatives"]], *bands, [high, 0, 0]]
    step = min(right[0] - left[0] for left, right in pairwise(edges))

    def outline(column: int) -> list[Point]:
        points: list[Point] = [(low, 0)]
        for left, right in pairwise(edges):
            height = (left[column] - right[column]) / edges[0][column] * step / (right[0] - left[0])
            points += [(left[0], height), (right[0], height)]
        return [*points, (high, 0)]

    sick, well = outline(1), outline(2)
    y, word = (
        _share("Share of the group", max(y for _, y in sick + well)),
        "Score" if found["scale"] == "marker" else "Risk",
    )
    return Chart(
        f"{word}s by outcome",
        f"How the system scored the {found['positives']:,} cases with the condition and the {found['negatives']:,} "
        "without. Where the two overlap, no threshold can part them.",
        _score_axis(found, word),
        y,
        [Series("Without", "area", well), Series("With the condition", "main", sick), _at_threshold(found, y)],
    )


def _decision_curve(found: Record) -> Chart:
    rows = found["positives"] + found["negatives"]
    curve = [row for row in _curve(found) if 0 <= row[0] < 1]

    def benefit(at: float, true: float, false: float) -> Point:
        return at, max((true - false * at / (1 - at)) / rows, -1)

    rate = found["positives"] / rows
    ticks = Axis.over("Net benefit", 0, rate)
    y = Axis(ticks.label, -ticks.high / 8, ticks.high, ticks.ticks)
    high = min(found["range"][1], 0.99)
    everyone = [benefit(high * step / 40, found["positives"], found["negatives"]) for step in range(41)]
    return Chart(
        "Decision curve",
        "True alarms per case, less a charge for false ones that grows with the threshold. The system is of use "
        "where it lies above both flagging everyone and flagging no one.",
        _score_axis(found, "Threshold"),
        y,
        [
            Series("System", "main", [benefit(*row) for row in curve]),
            Series("Flag all", "second", everyone),
            Series("Flag none", "guide", [(0, 0), (1, 0)]),
            _at_threshold(found, y),
        ],
    )


def per_thousand(found: Record) -> list[Record]:
    """What would happen to 1,000 people at several prevalences, if sensitivity and specificity held."""
    if not (found.get("measures") and found["positives"] and found["negatives"]):
        return []
    sensitivity, specificity = _rates(found, *found["flagged"])
    sources = dict.fromkeys((0.001, 0.01, 0.1), "")
    sources |= {scope["prevalence"]: "registered" for scope in found["scopes"].values() if "prevalence" in scope}
    own = found["positives"] / (found["positives"] + found["negatives"])
    sources[own] = "registered, and the test set" if sources.get(own) else "the test set"
    return [
        {
            "prevalence": rate,
            "source": sources[rate],
            "people": [1000 * rate * sensitivity, 1000 * rate * (1 - sensitivity)]
            + [1000 * (1 - rate) * share for share in (1 - specificity, specificity)],
            **_values_at(sensitivity, specificity, rate),
        }
        for rate in sorted(sources)
    ]


def _values_at(sensitivity: float, specificity: float, rate: float) -> dict[str, float | None]:
    both = predictive_value(sensitivity, specificity, rate), predictive_value(specificity, sensitivity, 1 - rate)
    return {name: None if math.isnan(value) else float(value) for name, value in zip(("ppv", "npv"), both, strict=True)}


def _predictive_values(found: Record) -> Chart:
    marked, rates = [row for row in per_thousand(found) if row["source"]], _rates(found, *found["flagged"])
    first = min(-3, math.floor(math.log10(marked[0]["prevalence"])))
    steps = [(power, _values_at(*rates, 10**power)) for power in (first * step / 60 for step in range(60, 0, -1))]

    def line(name: str) -> list[Point]:
        return [(power, value) for power, values in steps if (value := values[name]) is not None]

    def marks(source: str) -> list[Point]:
        rows = [row for row in marked if source in row["source"] and row["ppv"] is not None]
        return [(math.log10(row["prevalence"]), row["ppv"]) for row in rows]

    return Chart(
        "PPV and NPV across prevalence",
        "How far an alarm (PPV) and an all-clear (NPV) can be believed. The rarer the condition, the more of the "
        "alarms are false, though the system is the same.",
        Axis("Prevalence (log scale)", first, 0, [(power, f"{100 * 10**power:g}%") for power in range(first, 1)]),
        _share("Predictive value"),
        [
            Series("PPV", "main", line("ppv")),
            Series("NPV", "second", line("npv")),
            Series("Test set", "dot", marks("test set")),
            Series("Registered", "diamond", marks("registered")),
        ],
    )


def _error_against_coverage(found: Record) -> Chart:
    rows, (right, wrong) = found["positives"] + found["negatives"], found["flagged"]
    curve = [((true + false) / rows, false / (true + false)) for _, true, false in found["curve"] if true + false]
    point = [((right + wrong) / rows, wrong / (right + wrong))] if right + wrong else []
    return Chart(
        "Error against coverage",
        "The error if the most confident rows were coded without a person. The system's own rules auto-coded "
        f"{right + wrong:,} of all {count(rows, 'rows')}, {wrong:,} of them wrongly.",
        _share("Share of all rows auto-coded"),
        _share("Share of those wrong", max([0.01, *(error for _, error in curve + point)])),
        [Series("By confidence alone", "main", curve), Series("Operating point", "diamond", point)],
    )


def most_missed(types: list[Record]) -> float:
    """The largest share of any type's identifiers that was not wholly removed."""
    return max((1 - each["covered"] / each["gold"] for each in types), default=0)


def _over_time(gate: Record) -> Chart:
    weeks, tolerance = gate["details"]["weeks"], gate["rule"]["tolerance"]
    sizes = [abs(week["estimate"] or 0) for week in weeks]
    bars = [
        (place, end)
        for place, week in enumerate(weeks)
        for end in week["interval"] or ()
        if None not in week["interval"]
    ]
    clean = tolerance + gate["rule"]["margin"]
    top = max(*sizes, 1.2 * clean, *(min(end, 3 * clean) for _, end in bars)) or 1
    ticks = [(place, week["start"]) for place, week in enumerate(weeks)][:: math.ceil(len(weeks) / 4)]
    x = Axis("Week beginning", -0.5, len(weeks) - 0.5, [(float(place), text) for place, text in ticks])
    marks = [
        Series(*_WEEKS[verdict], [(at, sizes[at]) for at, week in enumerate(weeks) if week["verdict"] == verdict])
        for verdict in _WEEKS
    ]
    role = "Every week is judged." if gate["details"]["by_week"] else "The weeks inform; the whole batch decides."
    return Chart(
        sentence(gate["details"]["signal"]).replace("`", ""),
        f"The size of the shift in each week, with its bounds. Drift is a bar wholly above the tolerance. {role}",
        x,
        Axis.over("Shift from the reference", 0, top),
        [
            Series("", "bar", bars),
            Series(f"Tolerance {tolerance:g}", "limit", [(x.low, tolerance), (x.high, tolerance)]),
            *marks,
        ],
    )
