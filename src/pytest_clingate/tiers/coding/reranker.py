"""Tier 4: a linear score over the evidence and the pairs of left-over words, corrected by XGBoost trees."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pytest_clingate.tiers.coding.features import Evidence
from pytest_clingate.tiers.coding.layout import FEATURES
from pytest_clingate.tiers.coding.lexicon import PairTable
from pytest_clingate.tiers.coding.trees import Trees

HEAD_START = 0.7  # the share of the linear score from which the trees start


@dataclass(frozen=True)
class Weights:
    """What training learns, apart from the trees."""

    projections: np.ndarray
    translations: PairTable
    linear: np.ndarray  # one for each feature, then the intercept
    pairs: PairTable

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            projections=self.projections.astype(np.float16),
            translation_keys=self.translations.keys,
            translations=self.translations.values,
            linear=self.linear,
            pair_keys=self.pairs.keys,
            pairs=self.pairs.values,
        )

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with np.load(path) as saved:
            return cls(
                saved["projections"].astype(np.float32),
                PairTable(saved["translation_keys"], saved["translations"]),
                saved["linear"],
                PairTable(saved["pair_keys"], saved["pairs"]),
            )


def tree_rows(evidence: Evidence, linear: np.ndarray, pairs: PairTable) -> np.ndarray:
    """A column for each of TREE_FEATURES."""
    by_pairs = np.vecdot(evidence.said_left @ pairs.lookup(evidence.pairs)[..., 0], evidence.named_left)
    scores = np.array([evidence.features @ linear[:-1] + linear[-1] + by_pairs, by_pairs]).T
    return np.concatenate([evidence.features, scores, scores - scores.max(axis=0)], axis=1, dtype=np.float32)


def rerank(evidence: Evidence, weights: Weights, trees: Trees) -> np.ndarray:
    """For each concept, the score with the trees' correction and the correction alone. Calibration weighs the two."""
    rows = tree_rows(evidence, weights.linear, weights.pairs)
    correction = trees.score(rows)
    return np.array([HEAD_START * rows[:, len(FEATURES)] + correction, correction]).T
