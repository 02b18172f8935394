"""The nulls against enumeration, and six scorers whose behaviour is known by construction."""

import itertools

import numpy as np
import pytest

from pytest_clingate.metrics import Settings, coding_outcomes, gain, measure
from pytest_clingate.stats.siblings import SetScores, accuracy_p, margin_p, shuffled_rejections

CLUSTERS, SHARES, ALPHA = 120, np.array([0.6, 0.25, 0.15]), 0.05
CLUSTER = np.repeat(np.arange(CLUSTERS), 3)
UNIFORM, TRAINING = np.ones((CLUSTERS, 3)), np.tile(SHARES, (CLUSTERS, 1))


def test_both_tails_agree_with_enumeration():
    rng = np.random.default_rng(1)
    cluster, sizes, gold = np.array([0, 0, 1, 2, 2, 2, 3]), [2, 3, 4, 3], np.array([1, 0, 3, 2])
    scores = [rng.integers(0, 4, sizes[each]).tolist() for each in cluster]
    weights = np.array([[1, 3, 0, 0], [2, 1, 1, 0], [1, 1, 1, 5], [1, 4, 1, 0]], dtype=float)

    def margins(golds):
        return np.array([row[golds[c]] - max(np.delete(row, golds[c])) for row, c in zip(scores, cluster, strict=True)])

    tails = np.zeros(2)
    for golds in itertools.product(*map(range, sizes)):
        chance = np.prod([row[member] / row.sum() for row, member in zip(weights, golds, strict=True)])
        drawn, seen = margins(golds), margins(gold)
        tails += chance * np.array([(drawn > 0).sum() >= (seen > 0).sum(), drawn.sum() >= seen.sum()])
    sets = SetScores(np.array([row + [-np.inf] * (4 - len(row)) for row in scores]), cluster, gold)
    assert accuracy_p(sets, weights) == pytest.approx(tails[0])
    assert margin_p(sets, weights, rng=rng) == pytest.approx(tails[1], abs=0.02)
    assert shuffled_rejections(sets, rng=rng, shuffles=50, level=1) == 50


def picks(rng, gold, accuracy):
    right = rng.random(len(CLUSTER)) < np.broadcast_to(accuracy, CLUSTERS)[CLUSTER]
    return np.eye(3)[(gold[CLUSTER] + np.where(right, 0, rng.integers(1, 3, len(CLUSTER)))) % 3]


def outcomes(gold, scores):
    outputs = [{"codes": [], "probability": 0.0, "status": "review", "scores": row} for row in scores.tolist()]
    return coding_outcomes(CLUSTER, list(map(str, gold[CLUSTER])), outputs, [["0", "1", "2"]] * len(CLUSTER))


def shares(scorer, trials, *, gates=True):
    """How often each null is rejected and each gate passed, against a rule that is 85% right."""
    rng, found = np.random.default_rng(0), []
    for _ in range(trials):
        gold = rng.choice(3, CLUSTERS, p=SHARES)
        scores = scorer(rng, gold)
        sets = SetScores(scores, CLUSTER, gold)
        trial = {"N1": accuracy_p(sets, UNIFORM) <= ALPHA, "N2": accuracy_p(sets, TRAINING) <= ALPHA}
        if gates:
            own, rule = outcomes(gold, scores), outcomes(gold, picks(rng, gold, 0.85))
            bound = measure("within-set-accuracy", own, Settings()).lower(ALPHA)
            beats = gain("within-set-accuracy", own, rule, Settings()).lower(ALPHA) > 0
            trial |= {"A": bound >= 0.9, "B": beats, "below 0.85": bound < 0.85}
        else:
            trial["N1 margin"] = margin_p(sets, UNIFORM, rng=rng, n_resamples=99) <= ALPHA
        found.append(trial)
    return {key: np.mean([trial[key] for trial in found]) for key in found[0]}


def with_accuracy(a, b):
    return lambda rng, gold: picks(rng, gold, rng.beta(a, b, CLUSTERS))


def test_a_fair_scorer_beats_chance_and_fails_gate_a():
    found = shares(with_accuracy(8, 2), 30)
    assert (found["N1"], found["N2"], found["A"]) == (1, 1, 0)


def test_the_commonest_role_beats_only_n1():
    found = shares(lambda rng, gold: np.eye(3)[np.zeros_like(CLUSTER)], 200)
    assert (found["N1"], found["A"], found["B"]) == (1, 0, 0)
    assert 0.01 <= found["N2"] <= 0.08


def test_noise_beats_no_null():
    assert max(shares(lambda rng, gold: rng.random((len(CLUSTER), 3)), 400, gates=False).values()) <= 0.072


def test_an_excellent_scorer_passes_both_gates():
    found = shares(with_accuracy(97, 3), 50)
    assert min(found["A"], found["B"]) >= 0.95


def test_the_bound_covers_a_strongly_clustered_scorer():
    assert shares(with_accuracy(3.4, 0.6), 200)["below 0.85"] >= 0.93


def test_a_scorer_as_accurate_as_the_rule_seldom_beats_it():
    assert shares(lambda rng, gold: picks(rng, gold, 0.85), 200)["B"] <= 0.05
