"""The fitting routines: arrays in, weights out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from pytest_clingate.errors import import_extra
from pytest_clingate.tiers.coding.arrays import chances
from pytest_clingate.tiers.coding.encoder import threads
from pytest_clingate.tiers.coding.features import Evidence
from pytest_clingate.tiers.coding.lexicon import PairTable

PAIR_SCALE = 0.4  # the prior's standard deviation for the weight of a pair of words
COMMON_PAIR = 20
ROUNDS = 200
BOOSTING = {
    "max_depth": 5,
    "eta": 0.05,
    "min_child_weight": 2,
    "colsample_bytree": 0.3,
    "reg_lambda": 10,
    "max_bin": 64,
    "base_score": 0,
}


@dataclass(frozen=True)
class Choices:
    """Lists of candidates, end to end. At most one in a list is right; if none is, "none of these" is."""

    right: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, right: Sequence[np.ndarray], weights: Sequence[float] | np.ndarray) -> "Choices":
        return cls(np.concatenate(right), np.array([len(each) for each in right]), np.asarray(weights, float))

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The negative log likelihood, with its first and second derivative by each score."""
        begins, weights = self.sizes.cumsum() - self.sizes, self.weights.repeat(self.sizes)
        scores = np.clip(scores.astype(float), -40, 40)
        share = chances(scores, begins, self.sizes)
        loss = self.weights @ np.log1p(np.add.reduceat(np.exp(scores), begins)) - (weights * scores)[self.right].sum()
        return float(loss), weights * (share - self.right), weights * np.maximum(share * (1 - share), 1e-6)

    def take(self, lists: np.ndarray) -> "Choices":
        return Choices(self.right[lists.repeat(self.sizes)], self.sizes[lists], self.weights[lists])


def fit_choice(
    rows: np.ndarray,
    choices: Choices,
    prior: np.ndarray,
    spread: np.ndarray | float,
    lowest: np.ndarray | float = -np.inf,
) -> np.ndarray:
    """A conditional logit (McFadden, 1974) under a normal prior. On lists of one it is logistic regression."""

    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        loss, slope, _ = choices.loss(rows @ (prior + spread * steps))
        return loss + steps @ steps / 2, spread * (slope @ rows) + steps

    bounds = Bounds((lowest - prior) / spread, np.inf)
    return prior + spread * minimize(objective, np.zeros(len(prior)), jac=True, method="L-BFGS-B", bounds=bounds).x


class LinearProblem:
    """The re-ranker's linear score: a weight for each feature, and one for each pair of left-over words."""

    def __init__(self, evidence: Sequence[Evidence], choices: Choices) -> None:
        self._choices = choices
        features = np.concatenate([each.features for each in evidence])
        self._mean, self._scale = features.mean(axis=0), 1 / np.maximum(features.std(axis=0), 0.05)
        self._dense = np.hstack([(features - self._mean) * self._scale, np.ones((len(features), 1), np.float32)])
        keys, counts = [], []
        for each in evidence:
            active = each.said_left[:, :, None] & each.named_left[:, None, :]
            keys.append(np.broadcast_to(each.pairs, active.shape)[active])
            counts.append(active.sum(axis=(1, 2)))
        self._keys, columns = np.unique(np.concatenate(keys), return_inverse=True)
        starts = np.append(0, np.concatenate(counts).cumsum())
        self._pairs = sparse.csr_array((np.full(len(columns), PAIR_SCALE, np.float32), columns, starts))

    def fit(self, lists: np.ndarray) -> tuple[np.ndarray, PairTable]:
        """Fitted on the chosen lists alone. A pair gets a weight if it was ever right, or often wrong."""
        choices, rows = self._choices.take(lists), lists.repeat(self._choices.sizes)
        dense, pairs = self._dense[rows], self._pairs[rows]
        kept = np.bincount(pairs.indices, minlength=len(self._keys)) >= COMMON_PAIR
        kept[pairs[choices.right].indices] = kept[0] = True
        pairs, width = pairs[:, kept], dense.shape[1]

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            single = weights.astype(np.float32)
            loss, slope, _ = choices.loss(dense @ single[:width] + pairs @ single[width:])
            slope = slope.astype(np.float32)
            return loss + weights @ weights / 2, np.append(slope @ dense, slope @ pairs) + weights

        start = np.zeros(width + pairs.shape[1])
        weights = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 120}).x
        linear = weights[: width - 1] * self._scale
        linear = np.append(linear, weights[width - 1] - linear @ self._mean).astype(np.float32)
        return linear, PairTable(self._keys[kept], (PAIR_SCALE * weights[width:, None]).astype(np.float32))


def fit_trees(rows: np.ndarray, start: np.ndarray, choices: Choices) -> bytes:
    """XGBoost on the same likelihood, from the scores in `start`, saved as JSON."""
    xgboost = import_extra("xgboost", "tiers")
    data = xgboost.DMatrix(rows, base_margin=start)
    booster = xgboost.train(
        BOOSTING | {"nthread": threads()}, data, ROUNDS, obj=lambda scores, _: choices.loss(scores)[1:]
    )
    return bytes(booster.save_raw("json"))
