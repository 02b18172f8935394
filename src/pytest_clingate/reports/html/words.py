"""Plain words for a reader who is no statistician."""

import re
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup, escape

from pytest_clingate.reports import record

NOT_APPLICABLE = "not-applicable"

# A sign and a word for each verdict, so that none depends on colour.
VERDICTS = {
    "pass": ("✓", "Pass"),
    "fail": ("✗", "FAIL"),
    "unattainable": ("✗", "UNATTAINABLE"),
    "withheld": ("⊘", "Withheld"),
    "error": ("!", "ERROR"),
    "not-run": ("○", "NOT RUN"),
    NOT_APPLICABLE: ("–", "Not applicable"),
    "partial": ("○", "PARTIAL"),
}
SHORTFALLS: dict[str | None, str] = {
    "shown": "The system falls short.",
    "not shown": "The evidence is too thin to tell.",
    "unattainable": "There are too few data to prove it.",
    "withheld": "It is not.",
}
MODES = {
    "real": "The real system",
    "stand-in": "A STAND-IN, not the real system",
    "supplied": "Supplied predictions; no system was run",
    None: "No predictions were judged",
}
DATA = {True: "Synthetic (invented) data", False: "Real data", None: "Real or synthetic: not provided"}
EXACTNESS = {"exact": "exact", "simulated": "checked by simulation", "asymptotic": "approximate (asymptotic)"}
METHODS = {"default": "default cluster bound", "design-effect": "design-effect bound", "bootstrap": "cluster bootstrap"}
STATEMENTS = {
    "intended_use": "Intended use",
    "population": "Population",
    "threshold_owner": "Threshold owner",
    "flagged": "A flagged case",
    "cleared": "A cleared case",
    "evidence": "Level of evidence",
    "monitoring": "Monitoring",
    "limits": "Known limits",
}
METRICS = {
    "sensitivity": "Sensitivity: of the cases with the condition, the share flagged",
    "specificity": "Specificity: of the cases without the condition, the share cleared",
    "ppv": "PPV: of the flagged cases, the share with the condition",
    "npv": "NPV: of the cleared cases, the share without the condition",
    "accuracy": "Accuracy: the share of cases flagged or cleared rightly",
    "alarm-rate": "Alarm rate: the share of cases flagged",
    "auroc": "AUROC: how often a case with the condition scores above one without",
    "net-benefit": "Net benefit: true alarms per case, less a charge for false ones",
    "brier": "Brier score: the mean squared error of the stated probabilities",
    "scaled-brier": "Scaled Brier score: the share of a baseline's error that is removed",
    "log-loss": "Log loss: a penalty for confident, wrong probabilities",
    "ece": "ECE: the mean gap between stated probabilities and what happened",
    "ici": "ICI: the mean gap between stated probabilities and a smooth curve of what happened",
    "oe-ratio": "O:E ratio: observed events over expected ones; 1 is ideal",
    "calibration-intercept": "Calibration intercept: whether probabilities run high or low; 0 is ideal",
    "calibration-slope": "Calibration slope: whether probabilities are too extreme or too timid; 1 is ideal",
    "top-1": "Top-1: the share of codable rows whose first proposal is right",
    "top-3": "Top-3: the share of codable rows with the right code among three proposals",
    "auto-code-rate": "Auto-code rate: the share of codable rows coded without a person",
    "auto-code-error": "Auto-code error: of the rows coded without a person, the share wrong",
    "within-set-accuracy": "Within-set accuracy: how often the right term beats its closest relatives",
    "precision": "Precision: of the spans removed, the share that match an identifier exactly",
    "recall": "Recall: of the identifiers, the share matched exactly, type included",
    "left-readable": "Left readable: the share of identifiers not touched at all",
    "fully-covered": "Fully covered: the share of identifiers wholly removed",
    "text-lost": "Text lost: the share of other text that was removed",
    "ks": "KS distance: the largest gap between the batch's distribution and the reference's",
    "psi": "PSI: how far the batch's distribution has moved from the reference's",
    "alarm-rate-change": "Change in the share of cases flagged",
    "override-rate-change": "Change in the share of outputs that people overrode",
    "missing-rate-change": "Change in the share of missing values",
    "category-shift": "The largest change in one category's share",
    "site-predictability": "Site predictability: how well the inputs reveal the site (AUROC)",
    "masking": "Masking: the performance lost when some inputs are hidden",
}

PROPERTIES = {
    "property[in-range]": "Any input gives a valid output.",
    "property[valid-offsets]": "Any text gives spans that lie inside it.",
    "property[alone-or-batched]": "A row gives the same output alone and in a batch.",
    "property[any-order]": "The order of the rows changes nothing.",
    "property[case-and-spacing]": "Letter case and spacing change nothing.",
    "property[negation]": "A negated term is never auto-coded.",
    "property[planted-identifier]": "A planted identifier is removed.",
}

# The STRATOS measures, from discrimination to utility: key, name, and whether the review recommends it.
ADVISABLE = {
    "Discrimination": [("auroc", "AUROC", True)],
    "Calibration": [
        ("oe-ratio", "O:E ratio", False),
        ("calibration-intercept", "Calibration intercept", False),
        ("calibration-slope", "Calibration slope", False),
        ("eci", "ECI", False),
        ("ici", "ICI", False),
        ("ece", "ECE", False),
    ],
    "Overall": [
        ("log-likelihood", "Log-likelihood", False),
        ("log-loss", "Log loss", False),
        ("brier", "Brier", False),
        ("scaled-brier", "Scaled Brier", False),
        ("mcfadden", "McFadden R2", False),
        ("cox-snell", "Cox-Snell R2", False),
        ("nagelkerke", "Nagelkerke R2", False),
    ],
    "Classification (read in pairs)": [
        ("sensitivity", "Sensitivity", False),
        ("specificity", "Specificity", False),
        ("ppv", "PPV", False),
        ("npv", "NPV", False),
    ],
    "Clinical utility": [
        ("net-benefit", "Net benefit", True),
        ("standardized-net-benefit", "Standardized net benefit", True),
        ("expected-cost", "Expected cost", True),
    ],
}
INADVISABLE = {
    "Discrimination": [("auprc", "AUPRC (or average precision)", False), ("partial-auroc", "Partial AUROC", False)],
    "Overall": [("discrimination-slope", "Discrimination slope", False), ("mape", "MAPE", False)],
    "Classification": [
        ("accuracy", "Accuracy", False),
        ("balanced-accuracy", "Balanced accuracy", False),
        ("youden", "Youden index", False),
        ("odds-ratio", "Diagnostic odds ratio", False),
        ("kappa", "Kappa", False),
        ("f1", "F1", False),
        ("mcc", "MCC", False),
    ],
}
_RULES = {
    "floor": "at least {:g}",
    "ceiling": "at most {:g}",
    "max_errors": "no more errors than {}",
    "min_sites": "new sites at least {}",
    "min_positives": "a positive in at least {} clusters",
}


def standing(gate: Mapping[str, Any]) -> str:
    """The record's standing, spelt so that it can also be a CSS class."""
    return record.standing(gate).replace(record.NOT_APPLICABLE, NOT_APPLICABLE)


def criterion(rule: Mapping[str, Any]) -> str:
    """What must hold, such as "at least 0.85"."""
    parts = []
    if "within" in rule:
        parts.append("between {:g} and {:g}".format(*rule["within"]))
    if "beats" in rule:
        margin = rule.get("margin")
        parts.append(f"less than {margin:g} worse than {rule['beats']}" if margin else f"better than {rule['beats']}")
    if "tolerance" in rule:
        limit = rule["tolerance"] + rule.get("margin", 0)
        parts.append(f"no shift shown above {rule['tolerance']:g}, and one above {limit:g} ruled out")
    return ", and ".join(parts + [form.format(rule[key]) for key, form in _RULES.items() if key in rule])


def in_plain_numbers(plan: Mapping[str, Any]) -> str:
    """What the system did on the test set, as counts."""
    found = plan.get("description", {})
    if "misses" in found:
        gold, covered, readable = (found["misses"][0][key] for key in ("gold", "covered", "readable"))
        return (
            f"Of {gold:,} identifiers, it wholly removed {covered:,}, partly removed {gold - covered - readable:,} "
            f"and left {readable:,} readable."
        )
    if "flagged" not in found:
        return ""
    (true, false), positives, negatives = found["flagged"], found["positives"], found["negatives"]
    if plan["task"] == "coding":
        rows = positives + negatives
        return f"Of {rows:,} rows, it auto-coded {true + false:,}, {false:,} of them wrongly. A person codes the rest."
    return (
        f"Of {positives:,} cases with the condition, it flagged {true:,} and missed {positives - true:,}. "
        f"Of {negatives:,} without, it wrongly flagged {false:,}."
    )


def percent(share: float | None) -> str:
    """Never 0% or 100% for a share that is neither."""
    if share is None:
        return "–"
    digits = next((digits for digits in range(1, 6) if 0 < round(100 * share, digits) < 100), 0)
    return f"{100 * share:.{digits}f}%".replace(".0%", "%")


def time(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]} UTC"


def with_code(message: str) -> Markup:
    """Messages quote names in backticks, and may hold a list."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))).replace("\n", "<br>"))


def sentence(text: str) -> str:
    """A message that begins with a metric's name, as a sentence."""
    return text[:1].upper() + text[1:] if text.startswith("the ") else text
