"""Metrics of proposed codes against a gold code."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytest_clingate.metrics.outcomes import Outcomes, Risks
from pytest_clingate.metrics.statistic import Mean, Settings

NO_GOLD = "0 rows have a gold code"


class CodingOutcomes(Outcomes):
    """A row with no gold code is not codable, so any code is wrong for it."""

    task = "coding"
    per_row = ("codable", "right", "in_top_3", "probability", "has_set", "right_in_set")

    def __init__(
        self,
        cluster: np.ndarray,
        gold: Sequence[str | None],
        outputs: Sequence[Mapping[str, Any]],
        candidates: Sequence[Sequence[str]] | None = None,
    ) -> None:
        super().__init__(cluster, np.array([output["status"] == "auto" for output in outputs], bool))
        rows = list(zip(gold, outputs, strict=True))
        self.codable = np.array([bool(code) for code in gold], bool)
        self.right = self.codable & np.array([code in output["codes"][:1] for code, output in rows], bool)
        self.in_top_3 = self.codable & np.array([code in output["codes"][:3] for code, output in rows], bool)
        self.probability = np.array([output["probability"] for output in outputs], float)
        sets = [()] * len(rows) if candidates is None else candidates
        self.has_set = np.array([bool(members) for members in sets], bool)
        self.right_in_set = np.array([_wins(*row, members) for row, members in zip(rows, sets, strict=True)], bool)

    def risks(self, span_type: str | None = None) -> Risks:
        return Risks(self.cluster, self.right, self.probability)

    def share(self, hit: np.ndarray, among: np.ndarray, empty: str) -> Mean:
        return Mean(self.total(hit & among), self.total(among), empty)


def _wins(gold: str | None, output: Mapping[str, Any], members: Sequence[str]) -> bool:
    """Whether the gold code alone has the best score. A tie for best is not right."""
    if not members:
        return False
    best = max(output["scores"])
    return {code for code, score in zip(members, output["scores"], strict=True) if score == best} == {gold}


def top_1(outcomes: CodingOutcomes, settings: Settings) -> Mean:
    return outcomes.share(outcomes.right, outcomes.codable, NO_GOLD)


def top_3(outcomes: CodingOutcomes, settings: Settings) -> Mean:
    return outcomes.share(outcomes.in_top_3, outcomes.codable, NO_GOLD)


def auto_code_rate(outcomes: CodingOutcomes, settings: Settings) -> Mean:
    return outcomes.share(outcomes.acted, outcomes.codable, NO_GOLD)


def auto_code_error(outcomes: CodingOutcomes, settings: Settings) -> Mean:
    return outcomes.share(~outcomes.right, outcomes.acted, "0 rows are auto-coded")


def within_set_accuracy(outcomes: CodingOutcomes, settings: Settings) -> Mean:
    return outcomes.share(outcomes.right_in_set, outcomes.has_set, "0 rows have a set of candidates")
