"""Central statistical monitoring: finds participants whose data stand out from the rest of their study.

It compares rows, so it must be given whole studies. Nothing here is trained, so it says that it is a stand-in.
"""

import re
from collections import Counter

import numpy as np

from pytest_clingate import contract

CATEGORIES = ["LOW", "MODERATE", "HIGH"]
LOW, MODERATE, HIGH = range(3)
TIERS = {name: contract.Tier(real_path=False) for name in ("statistics", "isolation-forest", "notes")}
MEASURES = {"alt": "ALT", "ast": "AST", "creatinine": "creatinine"}
GROUPINGS = {"lab": "shift between labs", "quarter": "shift over time"}
OUTLIER_Z, SHIFT_Z, FOREST_SCORE = 4.0, 4.0, 0.6
SMALLEST_GROUP = 5


def spread(residuals):
    """The median absolute deviation, scaled to equal a normal standard deviation."""
    return max(1.4826 * np.median(np.abs(residuals)), 1e-9)


def shifts(change, group):
    """Each row's offset, if the median of its lab or quarter stands out from the other medians; otherwise 0."""
    _, place, sizes = np.unique(group, return_inverse=True, return_counts=True)
    medians = np.array([np.median(change[place == each]) for each in range(len(sizes))])
    offsets = medians - np.median(medians)
    error = 1.2533 * spread(change - medians[place]) * np.sqrt(1 / sizes + 1 / len(change))
    return np.where((np.abs(offsets) >= SHIFT_Z * error) & (sizes >= SMALLEST_GROUP), offsets, 0)[place]


def robust_z(table, rows, measure, reasons):
    """For one study's change from baseline. Shifts are reported and taken out first, so they hide no outlier."""
    change = np.log(table[measure][rows] / table[f"{measure}_baseline"][rows])
    for column, words in GROUPINGS.items():
        offset = shifts(change, table[column][rows])
        for row in rows[offset != 0]:
            reasons[row].append(f"{MEASURES[measure]} {words}")
        change = change - offset
    change = change - np.median(change)
    return change / spread(change)


def unusual(notes):
    """Whether most of each note's words are in no other note of the study."""
    words = [set(re.findall(r"[^\W\d]+", (note or "").lower())) for note in notes]
    used = Counter(word for own in words for word in own)
    return np.array([len(own) >= 3 and sum(used[word] == 1 for word in own) >= len(own) / 2 for own in words])


def isolated(z):
    """A second opinion on all measures at once. Rows are sorted, so that their order changes nothing."""
    from sklearn.ensemble import IsolationForest

    return -IsolationForest(random_state=0).fit(z[np.lexsort(z.T)]).score_samples(z) >= FOREST_SCORE


def predict(batch, models):
    contract.load(models, TIERS)
    table = {column: np.array(values) for column, values in batch.items()}
    reasons = [[] for _ in batch["study"]]
    z = np.zeros((len(reasons), len(MEASURES)))
    for study in np.unique(table["study"]):
        rows = np.flatnonzero(table["study"] == study)
        z[rows] = np.column_stack([robust_z(table, rows, measure, reasons) for measure in MEASURES])
        for row in rows[unusual(table["note"][rows])]:
            reasons[row].append("unusual note")
    return [conclude(*row) for row in zip(reasons, z, isolated(z), strict=True)]


def conclude(reasons, z, is_isolated):
    """The forest can raise an outlier's category, and flags nobody by itself."""
    named = zip(MEASURES.values(), z, strict=True)
    outliers = [f"{name} outlier, robust z {value:.1f}" for name, value in named if abs(value) >= OUTLIER_Z]
    level = HIGH if outliers and is_isolated else MODERATE if outliers or reasons else LOW
    second_opinion = ["the Isolation Forest agrees"] * (level == HIGH)
    return {"score": level, "category": CATEGORIES[level], "reasons": [*outliers, *second_opinion, *reasons]}


def status(models):
    return contract.load(models, TIERS).status()


def audit(models):
    return contract.load(models, TIERS).audit()
