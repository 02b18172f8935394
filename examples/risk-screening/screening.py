"""Participant risk screening: rules over adverse events, labs and vital signs give a category, with reasons.

The limits are illustrative. Nothing here is trained, so the system says that it is a stand-in.
"""

import json

from pytest_clingate import contract

CATEGORIES = ["LOW", "MODERATE", "HIGH", "CRITICAL"]
LOW, MODERATE, HIGH, CRITICAL = range(4)
TIERS = {"rules": contract.Tier(real_path=False)}
SEVERITIES = {"mild": LOW, "moderate": MODERATE, "severe": HIGH}


def adverse_events(row):
    for event in json.loads(row["events"] or "[]"):
        if str(event.get("outcome")).strip().lower() == "fatal":
            yield CRITICAL, "death"
        if event.get("serious"):
            yield HIGH, "serious adverse event"
        severity = str(event.get("severity")).strip().lower()
        if severity in SEVERITIES:
            yield SEVERITIES[severity], f"{severity} adverse event"
        else:
            yield MODERATE, "adverse event not graded"


def liver(row):
    if row["alt"] is None or row["alt_upper_limit"] is None:
        yield MODERATE, "ALT not measured"
    elif (times := row["alt"] / row["alt_upper_limit"]) >= 2:
        yield HIGH if times >= 3 else MODERATE, f"ALT {times:.1f} times the upper limit"


def heart(row):
    qtc, baseline = row["qtc"], row["qtc_baseline"]
    if qtc is None:
        yield MODERATE, "QTc not measured"
        return
    if qtc > 480:
        yield HIGH if qtc > 500 else MODERATE, f"QTc {qtc} ms"
    if baseline is not None and qtc - baseline > 60:
        yield HIGH, f"QTc up {qtc - baseline} ms from baseline"


def vital_signs(row):
    for column, name, low, high in (("systolic", "systolic pressure", 90, 180), ("pulse", "pulse", 40, 130)):
        if row[column] is None:
            yield MODERATE, f"{name} not measured"
        elif not low <= row[column] < high:
            yield HIGH, f"{name} {row[column]}"


def screen(row):
    """The worst finding decides, and high findings in two domains make a participant critical."""
    domains = [list(rules(row)) for rules in (adverse_events, liver, heart, vital_signs)]
    findings = [finding for domain in domains for finding in domain]
    if sum(any(level >= HIGH for level, _ in domain) for domain in domains) >= 2:
        findings.append((CRITICAL, "high findings in several domains"))
    level = max((level for level, _ in findings), default=LOW)
    reasons = [reason for level, reason in sorted(findings, reverse=True) if level > LOW]
    return {"score": level, "category": CATEGORIES[level], "reasons": reasons}


def predict(batch, models):
    contract.load(models, TIERS)
    return [screen(dict(zip(batch, row, strict=True))) for row in zip(*batch.values(), strict=True)]


def status(models):
    return contract.load(models, TIERS).status()


def audit(models):
    return contract.load(models, TIERS).audit()
