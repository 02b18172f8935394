"""Fits the probabilities on the calibration split, and records how each row would have come out."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_clingate.progress import Progress
from pytest_clingate.tiers.coding import precedents
from pytest_clingate.tiers.coding.calibration import OUTCOME, PLAIN, WITH_HISTORY, Calibration
from pytest_clingate.tiers.coding.decision import AUTO, Policy, decide
from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT
from pytest_clingate.tiers.coding.fitting import Choices, fit_choice
from pytest_clingate.tiers.coding.layout import OUTCOMES
from pytest_clingate.tiers.coding.matches import EXACT, Matches
from pytest_clingate.tiers.coding.projecting import term_weights
from pytest_clingate.tiers.coding.real import Scored, Scorer
from pytest_clingate.tiers.coding.sources import Coded

PRIORS = {PLAIN: [1.0, 0.0, 0.0], WITH_HISTORY: [1.0, 0.0, *precedents.PRIOR, 0.0]}


class Case(NamedTuple):
    """A calibration row, tried with one history."""

    trial: int
    row: int
    matches: Matches
    scored: Scored


def calibrate(
    scorer: Scorer, training: Sequence[Coded], rows: Sequence[Coded], blank: Calibration, folder: Path
) -> Calibration:
    """`blank` with its weights and thresholds filled in."""
    cases = _cases(scorer, training, rows)
    choice = {use: _fit_choice(cases[use], rows, np.array(PRIORS[use])) for use in cases}
    scores = np.array([[case.scored.affirmed, 1.0] for case in cases[PLAIN]])
    labels = Choices.of([np.array([rows[case.row].concept != NO_CONCEPT]) for case in cases[PLAIN]], np.ones(len(rows)))
    fitted = replace(blank, choice=choice, affirmed=fit_choice(scores, labels, np.array([1.0, 0.0]), 0.3).tolist())
    dictionary, clusters = scorer.reader.index.dictionary, _clusters(training, rows)
    outcomes: dict[str, list[tuple[int, int, float, bool]]] = {use: [] for use in cases}
    for use, each in cases.items():
        for trial, row, matches, scored in each:
            text, gold = rows[row]
            proposal = decide(text, matches.find(text), scored.calibrated(fitted, use), dictionary, Policy(0.0))
            # The dictionary's own terms are right for free, and must not lend their precision to the model.
            counts = proposal.status == AUTO and proposal.reason != EXACT
            right = counts and dictionary.concept(proposal.codes[0]) == gold
            outcomes[use].append((trial, clusters[row], proposal.probability if counts else 0.0, right))
    plain, with_history = (np.array(outcomes[use], OUTCOME) for use in (PLAIN, WITH_HISTORY))
    np.savez_compressed(folder / OUTCOMES, plain=plain, with_history=with_history)
    return fitted.at(fitted.precision, folder)


def _cases(scorer: Scorer, training: Sequence[Coded], rows: Sequence[Coded]) -> dict[str, list[Case]]:
    """A user's history may or may not cover the terms that come next, so a threshold must hold in two trials.

    In the first the history is the training split. In the second it also has the other half of the calibration rows.
    """
    reader = scorer.reader
    distinct = list(dict.fromkeys(row.text for row in rows))
    queries = dict(zip(distinct, reader.queries(distinct), strict=True))
    texts = list({row.text for row in (*training, *rows)})
    vectors = dict(zip(texts, reader.encoder.encode(texts), strict=True))

    def attempt(progress: Progress, trial: int, chosen: Sequence[int], history: Sequence[Coded]) -> list[Case]:
        known = (
            precedents.Precedents(history, lambda wanted: np.array([vectors[t] for t in wanted])) if history else None
        )
        asked = list(dict.fromkeys(rows[row].text for row in chosen))
        scored = dict(
            zip(asked, scorer.score([queries[text] for text in asked], [()] * len(asked), known), strict=True)
        )
        matches = Matches(reader.index.dictionary, history)
        progress.advance(len(chosen))
        return [Case(trial, row, matches, scored[rows[row].text]) for row in chosen]

    every = list(range(len(rows)))
    halves = [[row for row in every if zlib.crc32(rows[row].text.encode()) >> 8 & 1 == half] for half in (0, 1)]
    with Progress("Calibrating", 3 * len(rows)) as progress:
        run = partial(attempt, progress)
        cases = {PLAIN: run(0, every, []), WITH_HISTORY: run(0, every, training)}
        for chosen, others in (halves, halves[::-1]):
            if chosen:
                cases[WITH_HISTORY] += run(1, chosen, [*training, *(rows[row] for row in others)])
    return cases


def _fit_choice(cases: Sequence[Case], rows: Sequence[Coded], prior: np.ndarray) -> list[float]:
    """On the rows that the weights will decide: those that are codable and match nothing."""
    open_ = [c for c in cases if rows[c.row].concept != NO_CONCEPT and not c.matches.find(rows[c.row].text)]
    if not open_:
        return prior.tolist()
    scores = np.concatenate([case.scored.scores for case in open_])
    right = [case.scored.concepts == rows[case.row].concept for case in open_]
    weights = term_weights(np.array([rows[case.row].concept for case in open_]))
    table = np.column_stack([scores, np.ones(len(scores))])
    spread = np.append([0.3, 0.5], np.ones(len(prior) - 2))
    # A split by term makes a precedent look worthless, or even evidence against its term. In use it is neither.
    lowest = np.array([0.0, -np.inf, *precedents.LOWEST[: len(prior) - 3], -np.inf])
    return fit_choice(table, Choices.of(right, weights / weights.mean()), prior, spread, lowest).tolist()


def _clusters(training: Sequence[Coded], rows: Sequence[Coded]) -> list[int]:
    """The unit that the split drew: a term that was held out of training whole, and otherwise the row."""
    by_row = {row.concept for row in training} | {NO_CONCEPT}
    numbers: dict[tuple[str, int], int] = {}
    units = [("row", at) if row.concept in by_row else ("term", row.concept) for at, row in enumerate(rows)]
    return [numbers.setdefault(unit, len(numbers)) for unit in units]
