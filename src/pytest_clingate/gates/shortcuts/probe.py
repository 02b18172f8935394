"""Learners that try to tell each row's site from its inputs, without having seen any row of its cluster."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pytest_clingate.tables import Table

FOLDS = 5
_TOKENS = 200  # of each text column


def features(table: Table, columns: Sequence[str]) -> np.ndarray:
    """Numbers as they are, text as the presence of its commonest words and marks, and whether each cell is empty."""
    parts = []
    for column in columns:
        if table.is_numeric(column):
            values = table.numbers(column, missing=True)
            empty = np.isnan(values)
            parts += [np.where(empty, 0 if empty.all() else np.nanmedian(values), values), empty]
            continue
        cells = [(cell or "").strip() for cell in table.raw(column)]
        parts.append(np.array([not cell for cell in cells]))
        if any(cells):
            tokens = CountVectorizer(token_pattern=r"\w+|[^\w\s]", lowercase=False, binary=True, max_features=_TOKENS)
            parts.append(tokens.fit_transform(cells).toarray())
    return np.column_stack(parts).astype(np.float64)


def grouped_folds(site: np.ndarray, cluster: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Whole clusters are dealt out site by site, since folds with unlike mixes bias an AUROC down."""
    _, first_row, own = np.unique(cluster, return_index=True, return_inverse=True)
    dealt = np.lexsort((rng.random(len(first_row)), site[first_row]))
    return np.asarray((np.argsort(dealt) % FOLDS)[own])


def held_out_chances(inputs: np.ndarray, site: np.ndarray, fold: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """For each learner, the chance that it gives each row of being at each site. Sites are codes from 0."""
    found = {}
    for name, learner in _learners(seed).items():
        chances = found[name] = np.zeros((len(site), int(site.max()) + 1))
        for held in (fold == each for each in range(FOLDS)):
            with warnings.catch_warnings(action="ignore"):  # a fit that stops short of converging is still a probe
                learner.fit(inputs[~held], site[~held])
            chances[np.ix_(held, learner.classes_)] = learner.predict_proba(inputs[held])
    return found


def _learners(seed: int) -> dict[str, Any]:
    """One that finds many small offsets, and one that finds rounding, ranges and interactions."""
    return {
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
        "random forest": RandomForestClassifier(50, min_samples_leaf=5, random_state=seed),
    }
