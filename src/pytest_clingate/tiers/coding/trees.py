"""Scores rows with a saved XGBoost model.

Importing XGBoost also imports scikit-learn and takes longer than loading the rest of the coder, so only training does.
"""

import json

import numpy as np


class Trees:
    def __init__(self, saved: bytes) -> None:
        trees = json.loads(saved)["learner"]["gradient_booster"]["model"]["trees"]
        sizes = np.array([len(tree["left_children"]) for tree in trees])
        self._roots = sizes.cumsum() - sizes
        left, right, self._feature, values = (
            np.concatenate([tree[key] for tree in trees])
            for key in ("left_children", "right_children", "split_indices", "split_conditions")
        )
        self._value = values.astype(np.float32)  # a split's threshold, or a leaf's score
        self._leaf = left < 0
        children = np.stack([left, right], axis=1) + self._roots.repeat(sizes)[:, None]
        self._children = np.where(self._leaf[:, None], np.arange(len(left))[:, None], children).ravel()
        self._depth, nodes = 0, self._roots
        while len(nodes := nodes[~self._leaf[nodes]]):
            self._depth, nodes = self._depth + 1, children[nodes].ravel()

    def score(self, rows: np.ndarray) -> np.ndarray:
        """The sum of the leaves that each row reaches. No value may be missing."""
        cells, offsets = rows.ravel(), np.arange(0, rows.size, rows.shape[1])[:, None]
        nodes = self._roots
        for _ in range(self._depth):
            right = cells.take(offsets + self._feature.take(nodes)) >= self._value.take(nodes)
            nodes = self._children.take(2 * nodes + right)
        return np.broadcast_to(self._value.take(nodes), (len(rows), len(self._roots))).sum(axis=1)
