"""Lists of lists as flat arrays, and picking the best of an array."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np


@dataclass(frozen=True)
class Ragged:
    """List `i` is `values[starts[i]:starts[i + 1]]`."""

    values: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Ragged":
        return cls(np.fromiter(chain.from_iterable(lists), np.intp), np.cumsum([0, *map(len, lists)]))

    @classmethod
    def grouping(cls, values: np.ndarray, owners: np.ndarray, count: int) -> "Ragged":
        order = np.argsort(owners, kind="stable")
        return cls(values[order], np.searchsorted(owners[order], np.arange(count + 1)))

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.starts[row] : self.starts[row + 1]]

    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def inverted(self, count: int) -> "Ragged":
        """For each value below `count`, the lists that hold it."""
        return Ragged.grouping(self.owners(), self.values, count)

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The chosen lists end to end, where each begins in that array, and their sizes."""
        starts = self.starts[rows]
        sizes = self.starts[rows + 1] - starts
        begins = sizes.cumsum() - sizes
        return self.values[(starts - begins).repeat(sizes) + np.arange(sizes.sum())], begins, sizes


def largest(scores: np.ndarray, count: int) -> np.ndarray:
    """Positions of the largest scores, best first. Ties go to the earlier position."""
    if len(scores) <= 64 * count:
        return (-scores).argsort(kind="stable")[:count]
    # The count-th largest of the blocks' maxima is a floor that few scores reach, which spares a full partition.
    blocks = scores[: len(scores) // 32 * 32].reshape(32, -1).max(axis=0)
    floor = np.partition(blocks, -count)[-count]
    reached = np.flatnonzero(scores >= floor)
    return reached[(-scores[reached]).argsort(kind="stable")[:count]]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), 1e-12)


def chances(scores: np.ndarray, begins: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A softmax within each list of candidates, in which "none of these" also takes part, with a score of 0."""
    odds = np.exp(np.clip(scores, -40, 40))
    return odds / (np.add.reduceat(odds, begins) + 1).repeat(sizes)
