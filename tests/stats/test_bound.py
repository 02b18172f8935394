"""The default bound against known answers, SciPy's beta distribution, and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

from pytest_clingate.stats import bound as bound_module
from pytest_clingate.stats import exponentials
from pytest_clingate.stats.bound import Tally

clusters = st.lists(
    st.integers(1, 9).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))), min_size=1, max_size=40
)
alphas = st.sampled_from([0.1, 0.05, 0.001])


def lower(x, n, worst=0, alpha=0.05):
    return Tally.of(x, n).bound("lower", worst, alpha)


@pytest.mark.parametrize(
    ("x", "n", "worst", "expected"),
    [
        ([1] * 60 + [0] * 6, [1] * 66, 0, 0.828441),
        ([3] * 29, [3] * 29, 0, 0.901855),
        ([7] * 59, [7] * 59, 0, 0.950492),
        ([2] * 6 + [3] * 16, [3] * 22, 0, 0.781357),
        ([2] * 20 + [3] * 28, [3] * 48, 0, 0.793961),
        ([1, 2, 2, 5, 9], [1, 2, 3, 5, 10], 0, 0.363444),
        ([1, 1, 2 / 3, 1, 0.9], [1] * 5, 0, 0.495934),
        ([1] * 9 + [-1] * 2 + [0] * 39, [1] * 50, -1, 0.012995),
        ([0] * 59, [1] * 59, -1, -0.049508),
    ],
)
def test_known_answers(x, n, worst, expected):
    assert lower(x, n, worst) == pytest.approx(expected, abs=1e-6)


def test_the_paired_bound_reaches_zero_at_mcnemars_exact_p():
    p = stats.binomtest(9, 11, alternative="greater").pvalue
    assert p == pytest.approx(0.032715, abs=1e-6)
    assert lower([1] * 9 + [-1] * 2 + [0] * 39, [1] * 50, -1, alpha=p) == pytest.approx(0, abs=1e-9)


@given(st.integers(1, 10**7).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))), alphas)
def test_without_clusters_it_is_clopper_pearson(counts, alpha):
    x, n = counts
    held = np.array([x, n - x], float)
    tally = Tally(np.array([1.0, 0.0])[held > 0], np.ones(2)[held > 0], held[held > 0])
    expected = stats.binomtest(x, n).proportion_ci(1 - 2 * alpha)
    assert tally.bound("lower", 0, alpha) == pytest.approx(expected.low, abs=1e-9)
    assert tally.bound("upper", 1, alpha) == pytest.approx(expected.high, abs=1e-9)


@given(clusters, alphas, st.data())
def test_fixing_an_error_never_lowers_it(pairs, alpha, data):
    x, n = np.array(pairs).T
    fixed = x.copy()
    at = data.draw(st.integers(0, len(x) - 1))
    fixed[at] = min(x[at] + 1, n[at])
    assert lower(fixed, n, alpha=alpha) >= lower(x, n, alpha=alpha) - 1e-9


def test_fixing_errors_one_by_one_raises_it_across_every_change_of_method():
    rng = np.random.default_rng(0)
    n = 1 + rng.poisson(1, 400)
    x, bounds = np.zeros_like(n), []
    for cluster in rng.permutation(np.repeat(np.arange(400), n)):
        x[cluster] += 1
        bounds.append(lower(x, n))
    assert (np.diff(bounds) > 0).all()


@given(clusters, alphas)
def test_the_bounds_hold_the_estimate_and_mirror_each_other(pairs, alpha):
    x, n = np.array(pairs).T
    upper = Tally.of(x, n).bound("upper", 1, alpha)
    assert 0 <= lower(x, n, alpha=alpha) <= x.sum() / n.sum() <= upper <= 1
    assert upper == pytest.approx(1 - lower(n - x, n, alpha=alpha), abs=1e-7)


def test_copying_rows_within_their_clusters_proves_nothing_more():
    x, n = np.array([1] * 18 + [0] * 2), np.ones(20, int)
    assert lower(10 * x, 10 * n) == pytest.approx(lower(x, n)) == pytest.approx(0.717, abs=1e-3)


def test_empty_clusters_are_dropped():
    assert lower([1, 2, 2, 5, 9, 0, 0], [1, 2, 3, 5, 10, 0, 0]) == pytest.approx(0.363444, abs=1e-6)


@pytest.mark.parametrize("size", [4, 40, 300])
def test_it_is_the_quantile_that_defines_it(size):
    rng = np.random.default_rng(size)
    n = np.ceil(rng.lognormal(1, 1, size))
    x = n * rng.beta(5, 1, size)
    weights, unseen = rng.exponential(size=(20_000, size)), rng.exponential(size=20_000) * (n @ n) / n.sum()
    below = np.mean(weights @ x / (weights @ n + unseen) <= lower(x, n))
    assert below == pytest.approx(0.05, abs=0.005)


def test_where_it_is_approximate_the_true_tail_is_within_three_percent_of_alpha():
    rng = np.random.default_rng(1)
    for _ in range(60):
        n = np.ceil(rng.lognormal(rng.choice([0, 1.5]), rng.choice([0.1, 1, 2]), rng.choice([150, 400, 700]))).astype(
            int
        )
        x, alpha = rng.binomial(n, rng.choice([0.5, 0.9, 0.99])), rng.choice([0.05, 0.001])
        bound = lower(x, n, alpha=alpha)
        weights = np.append(x - bound * n, -bound * (n @ n) / n.sum())
        assert ndtr(exponentials.exact(weights, np.ones(len(weights)))) == pytest.approx(alpha, rel=0.03)


@pytest.mark.parametrize(("right", "wrong"), [(10**6, 3), (5000, 200), (3000, 2000), (10**6, 10**5)])
@pytest.mark.parametrize("alpha", [0.05, 1e-4])
def test_the_saddlepoint_agrees_with_the_beta_distribution(right, wrong, alpha):
    bound = stats.beta.ppf(alpha, right, wrong)
    found = exponentials.approximate(np.array([1 - bound, -bound]), np.array([right, wrong], float))
    assert ndtr(found) == pytest.approx(alpha, rel=0.005)


@pytest.mark.parametrize("size", [20_000, 200_000])
@pytest.mark.parametrize("alpha", [0.05, 1e-4])
def test_for_many_clusters_moments_agree_with_the_saddlepoint(monkeypatch, size, alpha):
    rng = np.random.default_rng(size)
    n = 1 + rng.poisson(4, size)
    tally = Tally.of(n * rng.beta(0.3, 2, size), n)
    estimate = tally.x.sum() / n.sum()

    def widths():
        return [tally.bound(side, worst, alpha) - estimate for side, worst in (("lower", 0), ("upper", 1))]

    by_moments = widths()
    monkeypatch.setattr(bound_module, "SMALL_KURTOSIS", 0)
    assert by_moments != widths()
    assert by_moments == pytest.approx(widths(), rel=1e-3)


def test_scale_stands_for_copies_of_the_clusters():
    x, n = [1, 2, 2, 5, 9], [1, 2, 3, 5, 10]
    for scale in (3, 2000):
        assert Tally.of(x, n).bound("lower", 0, 0.05, scale) == pytest.approx(lower(x * scale, n * scale))
