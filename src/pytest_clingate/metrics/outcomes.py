"""What a system did on each row, in the form that metrics read."""

import copy
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np


class Risks(NamedTuple):
    """One entry for each probability that the system stated: its cluster, whether the event happened, and the score."""

    cluster: np.ndarray
    label: np.ndarray
    score: np.ndarray


class Outcomes(ABC):
    """Rows of one task, in clusters.

    `cluster` numbers each row's cluster from 0 to `clusters - 1`, and every per-cluster array has that order. After
    `take`, `present` gives the numbers that these clusters have in the whole data, and `rows` those of the rows.
    `acted` says of each row whether it was flagged, auto-coded or redacted.
    """

    task: ClassVar[str]
    per_row: ClassVar[tuple[str, ...]]  # the attributes that hold one entry for each row

    def __init__(self, cluster: np.ndarray, acted: np.ndarray) -> None:
        self.cluster, codes = _renumber(np.asarray(cluster))
        if len(self.cluster) != len(acted):
            raise ValueError("every row needs one cluster")
        self.present = np.arange(len(codes))
        self.acted = acted
        self.rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.cluster)

    @property
    def clusters(self) -> int:
        return len(self.present)

    def take(self, rows: np.ndarray) -> Self:
        """The outcomes of these rows alone."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        part = copy.copy(self)
        for name in ("acted", *self.per_row):
            setattr(part, name, getattr(self, name)[rows])
        part.cluster, kept = _renumber(self.cluster[rows])
        part.present = self.present[kept]
        part.rows = rows if self.rows is None else self.rows[rows]
        return part

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each cluster's sum of a whole number or truth value that every row has."""
        return np.bincount(self.cluster, values, self.clusters).astype(np.int64)

    @abstractmethod
    def risks(self, span_type: str | None = None) -> Risks:
        """What calibration is judged on."""


def _renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes from 0 with no gaps, in the same order, and the old code of each new one. Dense codes need no sorting."""
    if len(codes) and codes.dtype.kind in "iu" and codes.min() >= 0 and (top := int(codes.max())) < 50 * len(codes):
        codes = codes.astype(np.intp, copy=False)
        seen = np.zeros(top + 1, bool)
        seen[codes] = True
        old = np.flatnonzero(seen)
        if len(old) == top + 1:
            return codes, old
        new = np.empty(top + 1, np.intp)
        new[old] = np.arange(len(old))
        return new[codes], old
    old, new = np.unique(codes, return_inverse=True)
    return new, old
