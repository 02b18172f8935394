"""The swap test: has a change harmed any of many metrics by more than an equally good system might?

If neither system is better, it makes no difference which of the two made a cluster's predictions. So the observed
harms are set against those under random swaps, through the largest standardised harm of each swap (Westfall and Young,
1993). That allows for the number of metrics and for their correlation.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SWAPS = 1999
LEVEL = 0.01
FEWEST_CLUSTERS = math.ceil(-math.log2(LEVEL))  # with fewer, that all of them got worse can be chance
RESOLUTION = 1e-6  # a smaller harm is rounding
_BLOCK = 128  # clusters whose swaps are unpacked at once, so that they stay in the processor's cache


class Contrast(NamedTuple):
    """One metric's harm under any swap.

    `differences` has a row, the new system's sums minus the old one's, for each of `clusters`, which rise. `harm` maps
    the total of the swapped rows, of shape (..., k), to how much worse the new side then is. Swapping all negates it.
    """

    clusters: np.ndarray
    differences: np.ndarray
    harm: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class SwapTest:
    """For each contrast, the adjusted p-value and the standard deviation of its harm over swaps.

    A standardised harm above `critical` has a p-value of at most `LEVEL`.
    """

    p_value: np.ndarray
    spread: np.ndarray
    critical: float

    def smallest_caught(self, index: int, step: float = 0.0) -> float:
        """About the least harm that would have been significant, where one more error costs `step`.

        Each further error also widens the spread, so this is the root of h = z sqrt(spread^2 + h step).
        """
        square = max(self.critical**2, FEWEST_CLUSTERS)
        half = square * step / 2
        return half + math.sqrt(half**2 + square * float(self.spread[index]) ** 2)


def swap_test(contrasts: Sequence[Contrast], *, seed: int, n_swaps: int = SWAPS) -> SwapTest:
    """One pattern of swaps serves every contrast. The data as observed count as one more swap, so p is exact."""
    harms = np.empty((n_swaps + 1, len(contrasts)))
    with np.errstate(all="ignore"):
        for index, moved in enumerate(_swapped_totals(contrasts, seed, n_swaps)):
            harms[:, index] = contrasts[index].harm(moved)
    harms[~np.isfinite(harms) | (np.abs(harms) < RESOLUTION)] = 0
    spread = np.sqrt(np.mean(harms**2, axis=0))  # the mean over all swaps is 0, by symmetry
    standardised = harms / np.where(spread > 0, spread, 1)
    largest = np.sort(standardised.max(axis=1))
    reached = len(largest) - np.searchsorted(largest, standardised[0] - 1e-5)  # ties count, in spite of rounding
    return SwapTest(reached / len(largest), spread, float(largest[-1 - int(LEVEL * len(largest))]))


def _swapped_totals(contrasts: Sequence[Contrast], seed: int, n_swaps: int) -> list[np.ndarray]:
    """For each contrast, the total of its swapped rows: first with none swapped, then under each swap."""
    subgroups: dict[bytes, list[int]] = {}
    for index, contrast in enumerate(contrasts):
        subgroups.setdefault(contrast.clusters.tobytes(), []).append(index)
    sums = [_Running([contrasts[index] for index in members], n_swaps) for members in subgroups.values()]

    bits = np.random.PCG64(seed)  # its raw stream is the same in every version of NumPy
    end = max((int(each.clusters[-1]) + 1 for each in sums if len(each.clusters)), default=0)
    stride = _BLOCK * 32
    for first in range(0, end, stride):
        words = bits.random_raw((min(stride, end - first), -(-n_swaps // 64)))
        for each in sums:
            each.add(first, words.view(np.uint8))

    totals: dict[int, np.ndarray] = {}
    for members, each in zip(subgroups.values(), sums, strict=True):
        totals.update(zip(members, each.totals(), strict=True))
    return [totals[index] for index in range(len(contrasts))]


class _Running:
    """The swapped totals of contrasts on the same clusters. Rows and columns that do not differ cost nothing."""

    def __init__(self, contrasts: Sequence[Contrast], n_swaps: int) -> None:
        differences = np.hstack([contrast.differences for contrast in contrasts], dtype=np.float32)
        rows, self._columns = differences.any(axis=1), differences.any(axis=0)
        self.clusters = contrasts[0].clusters[rows]
        self._differences = differences[rows][:, self._columns]
        self._widths = [contrast.differences.shape[1] for contrast in contrasts]
        self._sum = np.zeros((self._differences.shape[1], n_swaps))

    def add(self, first: int, packed: np.ndarray) -> None:
        """`packed` has a row of bits, one for each swap, for each cluster from `first` on."""
        start, stop = np.searchsorted(self.clusters, [first, first + len(packed)])
        part = np.zeros(self._sum.shape, np.float32)
        for at in range(start, stop, _BLOCK):
            rows = slice(at, min(at + _BLOCK, stop))
            swapped = np.unpackbits(packed[self.clusters[rows] - first], axis=1, count=part.shape[1])
            part += self._differences[rows].T @ swapped.astype(np.float32)
        self._sum += part

    def totals(self) -> list[np.ndarray]:
        whole = np.zeros((self._sum.shape[1] + 1, sum(self._widths)))
        whole[1:, self._columns] = self._sum.T
        return np.split(whole, np.cumsum(self._widths)[:-1], axis=1)
