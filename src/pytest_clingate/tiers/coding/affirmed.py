"""Tier 3: the evidence on whether a verbatim reports one event that really happened."""

import numpy as np

from pytest_clingate.tiers.coding.cues import CUES, unexplained
from pytest_clingate.tiers.coding.features import Evidence
from pytest_clingate.tiers.coding.index import Index
from pytest_clingate.tiers.coding.layout import FEATURES

_MISSED = [FEATURES.index(name) for name in ("said_missed", "said_worst", "said_words")]


def affirmed_row(evidence: Evidence, best: int, index: Index) -> np.ndarray:
    """A constant, the cues and words that the best concept leaves unexplained, and the verbatim's vector."""
    query, term = evidence.shortlist.query, evidence.shortlist.terms[best]
    kinds = unexplained(query.original, index.dictionary.terms[term])
    # Left-over words of the dictionary's own vocabulary are the mark of a second event.
    clinical = evidence.said_left[best, :-1] * query.idf * [word in index.words.ids for word in query.words]
    counts = [clinical.sum(), clinical.max(), *evidence.features[best, _MISSED]]
    return np.concatenate([[1.0], [kind in kinds for kind in CUES], counts, query.vector])


def prior(width: int) -> np.ndarray:
    """Weights before any data. Many training tables hold no uncodable verbatim, and the cues must count there too."""
    weights = np.zeros(width)
    weights[0], weights[1 : 1 + len(CUES)] = 4.0, -5.0
    return weights
