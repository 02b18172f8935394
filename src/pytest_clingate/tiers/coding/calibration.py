"""What the calibration split settles: how scores become probabilities, and from which probability to auto-code."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text
from pytest_clingate.tiers.coding.layout import CALIBRATION, OUTCOMES

PLAIN, WITH_HISTORY = "plain", "with_history"
PRECISION = 0.95
ALPHA = 0.05
# The thresholds that are tried allow these multiples of the error rate asked for. They share ALPHA.
ALLOWANCES = (2.0, 1.0, 0.5, 0.2)
OUTCOME = np.dtype([("trial", "u1"), ("cluster", "<i4"), ("probability", "<f8"), ("right", "?")])


@dataclass(frozen=True, kw_only=True)
class Calibration:
    dictionary: str  # the digest of the one that it holds for
    sketch: list[int]
    search: str
    precision: float
    withheld: list[str]
    rows: dict[str, int]
    thresholds: dict[str, float | None] = field(default_factory=dict)  # None where none proved the precision
    choice: dict[str, list[float]] = field(default_factory=dict)  # weights of a concept's scores, then the intercept
    affirmed: list[float] = field(default_factory=list)  # slope and intercept

    def save(self, folder: Path) -> None:
        write_text(folder / CALIBRATION, json.dumps(asdict(self), indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Calibration":
        try:
            return cls(**json.loads((folder / CALIBRATION).read_bytes()))
        except (ValueError, TypeError) as error:
            raise ClingateError(
                f"{folder / CALIBRATION} is damaged. Restore it, or train into a new folder."
            ) from error

    def at(self, precision: float, folder: Path) -> "Calibration":
        """The same calibration, with its thresholds chosen for this precision."""
        check_precision(precision)
        with np.load(folder / OUTCOMES) as saved:
            thresholds = {use: choose_threshold(saved[use], precision) for use in (PLAIN, WITH_HISTORY)}
        return replace(self, precision=precision, thresholds=thresholds)


def check_precision(precision: float) -> None:
    if not 0.5 <= precision < 1:
        raise ClingateError("The precision must be at least 0.5 and below 1, such as 0.95.")


def choose_threshold(outcomes: np.ndarray, precision: float) -> float | None:
    """The lowest threshold at which the lower bound on precision reaches `precision`, in every trial.

    A threshold picked on the estimate misses its precision about half of the time.
    """
    trials = [outcomes[outcomes["trial"] == trial] for trial in np.unique(outcomes["trial"])]
    for allowance in ALLOWANCES:
        threshold = round(max(1 - allowance * (1 - precision), 0.5), 6)
        if trials and all(_lower_bound(rows[rows["probability"] >= threshold]) >= precision for rows in trials):
            return threshold
    return None


def _lower_bound(rows: np.ndarray) -> float:
    from pytest_clingate.stats.bound import Tally  # imports SciPy, which a stored threshold does not need

    if not rows["right"].any():
        return 0.0
    sizes = np.bincount(rows["cluster"])
    right = np.bincount(rows["cluster"][rows["right"]], minlength=len(sizes))
    return Tally.of(right, sizes).bound("lower", 0, ALPHA / len(ALLOWANCES))


def sigmoid(score: float) -> float:
    return float(1 / (1 + np.exp(-np.clip(score, -40, 40))))


def weigh(scores: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    return scores @ np.array(weights[:-1]) + weights[-1]
