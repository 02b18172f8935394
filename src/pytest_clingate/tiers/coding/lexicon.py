"""What training learns about pairs of words. Words are held as hashes, so that no verbatim is written to a model."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NOTHING = np.zeros(1, np.uint64)  # stands in a pair for "no word"
_SHIFT, _LOW = np.uint64(32), np.uint64(2**32 - 1)


def word_hashes(words: Sequence[str]) -> np.ndarray:
    return np.array([zlib.crc32(word.encode()) for word in words], np.uint64)


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, None] << _SHIFT) | second


@dataclass(frozen=True)
class PairTable:
    """A row of values for each pair of a verbatim's word and a term's word; zeros for a pair that was never seen."""

    keys: np.ndarray  # sorted
    values: np.ndarray

    def lookup(self, keys: np.ndarray) -> np.ndarray:
        at = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return self.values[at] * (self.keys[at] == keys)[..., None]

    def partners(self, word: np.uint64) -> tuple[np.ndarray, np.ndarray]:
        """The term words paired with one verbatim word, and their values."""
        start, end = self.keys.searchsorted(np.array([word << _SHIFT, word << _SHIFT | _LOW]))
        return self.keys[start:end] & _LOW, self.values[start:end]


def fit_translations(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> PairTable:
    """P(term word | verbatim word) and the reverse, by IBM model 1 (Brown and others, 1993) with a bias to identity."""
    grids = [pair_keys(np.append(NOTHING, said), np.append(NOTHING, term)) for said, term in pairs]
    keys, pair = np.unique(np.concatenate([grid.ravel() for grid in grids]), return_inverse=True)
    height, width = np.array([grid.shape for grid in grids]).T
    owner = np.repeat(np.arange(len(grids)), height * width)
    row, column = np.divmod(np.arange(len(pair)) - (np.cumsum(height * width) - height * width)[owner], width[owner])
    first, second = keys >> _SHIFT, keys & _LOW
    bias = np.where(first == second, 20.0, 1.0)
    directions = []
    for given, produced, slot in ((first, second, column), (second, first, row)):
        source = np.unique(given, return_inverse=True)[1]
        token = np.unique(owner * 4096 + slot, return_inverse=True)[1]
        chance = np.full(len(keys), 0.1)
        for _ in range(6):
            share = (chance * bias)[pair]
            counts = np.bincount(pair, share / (np.bincount(token, share)[token] + 1e-12)) * (produced != 0)
            chance = counts / (np.bincount(source, counts)[source] + 0.5)
        directions.append(chance)
    values = np.stack(directions, axis=1).astype(np.float32)
    kept = values.max(axis=1) >= min(0.01, values.max())
    return PairTable(keys[kept], values[kept])
