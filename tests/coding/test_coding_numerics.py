import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from pytest_clingate.tiers.coding.arrays import largest, unit
from pytest_clingate.tiers.coding.calibration import OUTCOME, choose_threshold
from pytest_clingate.tiers.coding.fitting import Choices, fit_choice, fit_trees
from pytest_clingate.tiers.coding.lexicon import fit_translations, pair_keys, word_hashes
from pytest_clingate.tiers.coding.search import ExactSearch, GraphSearch
from pytest_clingate.tiers.coding.trees import Trees


@given(st.integers(0, 99), st.integers(1, 3000), st.integers(1, 9))
def test_largest_agrees_with_a_full_sort(seed, size, count):
    scores = np.random.default_rng(seed).integers(-3, 2 + seed, size) * (seed % 3 - 1.0)
    assert largest(scores, count).tolist() == sorted(range(size), key=lambda at: (-scores[at], at))[:count]


def test_trees_score_as_xgboost_does():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 9, (900, 6)).astype(np.float32) / 7  # many values lie exactly on a split
    right = [each == each.max() for each in (rows[:, 0] * rows[:, 1] + rng.random(900) / 9).reshape(-1, 3)]
    saved = fit_trees(rows, np.zeros(900), Choices.of(right, np.ones(300)))
    expected = xgboost.Booster(model_file=bytearray(saved)).predict(xgboost.DMatrix(rows), output_margin=True)
    assert expected.std() > 0.5
    assert Trees(saved).score(rows) == pytest.approx(expected, abs=1e-5)


def test_a_choice_from_lists_of_one_is_logistic_regression():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 3))
    label = rows[:, 0] + rng.normal(size=200) > 0
    expected = LogisticRegression(C=4, fit_intercept=False, tol=1e-8).fit(rows, label).coef_[0]
    fitted = fit_choice(rows, Choices.of(list(label[:, None]), np.ones(200)), np.zeros(3), 2.0)
    assert fitted == pytest.approx(expected, abs=1e-3)


def test_translations_pair_the_words_that_are_left_over():
    pairs = [
        (word_hashes([said, part]), word_hashes([part, named]))
        for part in ("iron", "zinc", "urea")
        for said, named in (("low", "decreased"), ("high", "increased"))
    ]
    chances = fit_translations(pairs).lookup(pair_keys(word_hashes(["low"]), word_hashes(["decreased", "iron", "new"])))
    assert chances[0, :, 0].round().tolist() == [1, 0, 0]


def outcomes(right, wrong=0, *, size=1, trial=0, probability=0.995):
    return np.array([(trial, at // size, probability, at < right) for at in range(right + wrong)], OUTCOME)


def test_the_threshold_rests_on_a_bound_and_not_on_the_estimate():
    # With no error the bound is (0.05 / 4) ** (1 / n), which first reaches 0.95 at n = 86.
    assert choose_threshold(outcomes(86), 0.95) == 0.9
    assert choose_threshold(outcomes(85), 0.95) is None
    assert choose_threshold(outcomes(96, 4), 0.95) is None
    assert choose_threshold(outcomes(96, 4), 0.8) == 0.6
    assert choose_threshold(outcomes(200, size=10), 0.95) is None


def test_the_threshold_rises_above_errors_in_any_trial():
    rows = [outcomes(200), outcomes(200, trial=1), outcomes(0, 30, trial=1, probability=0.96)]
    assert choose_threshold(np.concatenate(rows), 0.95) == 0.975


def test_the_graph_finds_the_nearest_and_survives_a_damaged_cache(tmp_path):
    pytest.importorskip("hnswlib", reason="the hnsw extra is not installed")
    vectors = unit(np.random.default_rng(0).normal(size=(600, 16)).astype(np.float32))
    expected = np.argsort(-(vectors[:20] @ vectors.T))[:, :5]
    assert np.array_equal(ExactSearch(vectors).nearest(vectors[:20], 5), expected)
    for damage in (False, True, False):
        assert np.array_equal(GraphSearch(vectors, tmp_path / "graph").nearest(vectors[:20], 5), expected)
        if damage:
            (tmp_path / "graph").write_bytes((tmp_path / "graph").read_bytes()[:5000])
