import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_clingate.stats.drift import Sample, category_shift, ks, rate_change
from pytest_clingate.stats.drift_psi import psi


def independent(*columns):
    starts = np.cumsum([0, *map(len, columns)])
    return [
        Sample(np.asarray(each), start + np.arange(len(each))) for each, start in zip(columns, starts, strict=False)
    ]


@pytest.mark.parametrize(("name", "column", "level"), [("asah", "sex", "male"), ("retinopathy", "onset", "juvenile")])
def test_ks_and_psi_agree_with_r_and_feature_engine(outside, name, column, level):
    # ks.test(baseline, current), and DropHighPSIFeatures(bins=10, strategy=...)
    expected = json.loads((outside / "binary" / f"{name}.json").read_bytes())["drift"]
    rows = list(csv.DictReader((outside / "binary" / f"{name}.csv").read_text().splitlines()))
    old, new = independent(
        *([float(row["score"]) for row in rows if (row[column] == level) == side] for side in (1, 0))
    )
    assert ks(old, new).estimate == pytest.approx(expected["ks_d"], abs=1e-12)
    assert psi(old, new).estimate == pytest.approx(expected["psi_equal_frequency"], abs=1e-12)
    assert psi(old, new, "equal-width").estimate == pytest.approx(expected["psi_equal_width"], abs=1e-12)


TIED = st.lists(st.integers(-3, 6).map(float), min_size=1, max_size=40)


@given(TIED, TIED)
@pytest.mark.filterwarnings("ignore")
def test_ks_equals_scipy_on_ties_and_every_bound_brackets_its_estimate(first, second):
    old, new = independent(first, second)
    assert ks(old, new).estimate == pytest.approx(stats.ks_2samp(first, second, method="asymp").statistic)
    for shift in (ks(old, new), psi(old, new), psi(old, new, "equal-width")):
        assert 0 <= shift.lower(0.05) <= shift.estimate <= shift.upper(0.05) < np.inf


def test_psi_by_hand():
    old, new = independent([0.0] * 85 + [1.0] * 15, [0.0] * 50 + [1.0] * 50)
    assert psi(old, new).estimate == pytest.approx(0.35 * np.log(0.85 / 0.5) + 0.35 * np.log(0.5 / 0.15))


@pytest.mark.parametrize("usual", [0.0, 1.0])
def test_a_score_that_is_nearly_always_one_value_can_still_drift(usual):
    old, new = independent([usual] * 970 + [1 - usual] * 30, [usual] * 500 + [1 - usual] * 500)
    assert psi(old, new).lower(0.001) > 0.5
    assert ks(old, new).lower(0.001) > 0.35


@pytest.mark.parametrize("offset", [-100, 100])
def test_a_batch_outside_the_references_range(offset):
    old, new = independent(np.linspace(0, 1, 1000), np.linspace(0, 1, 100) + offset)
    assert ks(old, new).estimate == 1
    assert ks(old, new).lower(0.001) > 0.85
    assert psi(old, new).lower(0.001) > 1


def test_a_rate_joins_two_clopper_pearson_bounds():
    old, new = independent(np.arange(1000) < 100, np.arange(400) < 80)
    below, above = 0.2 - stats.beta.ppf(0.025, 80, 321), stats.beta.ppf(0.975, 101, 900) - 0.1
    assert rate_change(old, new).lower(0.05) == pytest.approx(0.1 - np.hypot(below, above))
    assert rate_change(new, old).lower(0.05) == pytest.approx(0.1 - np.hypot(below, above))
    assert rate_change(new, old).estimate == pytest.approx(-0.1)


@pytest.mark.parametrize("compare", [ks, psi, lambda old, new: category_shift(old, new, 4)])
def test_copies_of_a_patients_row_add_no_evidence(compare):
    old, new = independent(np.arange(2000) % 4, np.repeat([0, 1, 2, 3], [6, 4, 1, 1]))
    copied = Sample(np.repeat(new.values, 50), np.repeat(new.cluster, 50))
    assert compare(old, copied).lower(0.05) == 0
    assert compare(*independent(old.values, copied.values)).lower(0.05) > 0.15


def test_patients_who_swap_sides_between_the_tables_widen_the_bound():
    first = np.arange(200) < 80
    old, swapped, others = (
        Sample(values, np.arange(200) + at) for values, at in ((first, 0), (~first, 0), (~first, 200))
    )
    assert rate_change(old, swapped).lower(0.05) < rate_change(old, others).lower(0.05) - 0.03
