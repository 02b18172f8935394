"""Coding and span metrics by hand, including the faults that other tools have shipped."""

import importlib.util

import numpy as np
import pytest

from pytest_clingate.errors import ClingateError
from pytest_clingate.metrics import Settings, Undefined, coding_outcomes, estimate, measure, span_outcomes


def coded(codes, status="auto", probability=0.9, scores=()):
    return {"codes": list(codes), "status": status, "probability": probability, "scores": scores}


def fraction(name, outcomes, span_type=None):
    evidence = measure(name, outcomes, Settings(span_type=span_type))
    return evidence.details("lower", 0.05)["x"], evidence.n


def test_coding_denominators():
    gold = ["a", "a", "a", "a", None, None]
    outputs = [
        coded("abc"),
        coded("bca"),
        coded("bcda", "review"),
        coded("", "review"),
        coded("a"),
        coded("a", "review"),
    ]
    outcomes = coding_outcomes(np.arange(6), gold, outputs)
    found = [fraction(name, outcomes) for name in ("top-1", "top-3", "auto-code-rate", "auto-code-error")]
    assert found == [(1, 4), (2, 4), (2, 4), (2, 3)]
    assert measure("auto-code-error", outcomes).errors == 2
    assert estimate("brier", outcomes) == pytest.approx((0.01 + 5 * 0.81) / 6)
    assert outcomes.take(np.array([2, 0])).acted.tolist() == [False, True]
    with pytest.raises(Undefined, match="0 rows are auto-coded"):
        measure("auto-code-error", outcomes.take(np.array([2, 3])))


def test_a_tie_within_a_set_is_not_right():
    outputs = [coded("x", scores=scores) for scores in ([2, 1, 1], [2, 2, 1], [1, 2, 0], [])]
    outcomes = coding_outcomes(np.arange(4), ["a"] * 4, outputs, [["a", "b", "c"]] * 3 + [[]])
    assert fraction("within-set-accuracy", outcomes) == (1, 3)


def spans(*listed):
    return [dict(zip(("start", "end", "type", "probability"), span, strict=False)) for span in listed]


def note(text, gold, predicted):
    return span_outcomes(np.array([0]), [text], [spans(*gold)], [spans(*predicted)])


def test_one_prediction_over_two_gold_spans():
    outcomes = note("Ana Lee", [(0, 3, "N"), (4, 7, "N")], [(0, 7, "N")])
    found = [fraction(name, outcomes) for name in ("precision", "recall", "left-readable", "fully-covered")]
    assert found == [(0, 1), (0, 2), (0, 2), (2, 2)]


def test_offset_zero_counts_and_touching_is_not_overlapping():
    assert fraction("recall", note("AnaLee", [(0, 3, "N")], [(0, 3, "N")])) == (1, 1)
    assert fraction("left-readable", note("AnaLee", [(0, 3, "N")], [(3, 6, "N")])) == (1, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_predictions_in_either_order(order):
    outcomes = note("June", [(0, 4, "NAME")], [(0, 4, "DATE"), (0, 4, "NAME")][::order])
    assert (fraction("precision", outcomes), fraction("recall", outcomes)) == ((1, 2), (1, 1))
    assert (fraction("precision", outcomes, "DATE"), fraction("precision", outcomes, "NAME")) == ((0, 1), (1, 1))
    with pytest.raises(Undefined, match="0 gold spans of type DATE"):
        fraction("recall", outcomes, "DATE")


def test_offsets_are_code_points():
    text = "\U0001f642 Ana Ruiz"
    assert fraction("fully-covered", note(text, [(2, 10, "N")], [(2, 10, "N")])) == (1, 1)
    with pytest.raises(ClingateError, match="outside its text") as refusal:
        note(text, [(2, 10, "N")], [(3, 11, "N")])
    assert "Ana" not in str(refusal.value)


def test_only_letters_and_digits_are_lost_or_left():
    outcomes = note("ab, A-B cd9", [(4, 7, "N")], [(0, 5, "N"), (6, 7, "N"), (1, 3, "D"), (10, 11, "D")])
    assert fraction("fully-covered", outcomes) == (1, 1)
    assert (fraction("text-lost", outcomes), fraction("text-lost", outcomes, "D")) == ((3, 5), (2, 5))


def test_span_calibration_is_against_any_overlap():
    gold, predicted = [spans((0, 3, "N"))] * 3, [spans((0, 1, "N", 0.6)), [], spans((2, 4, "D", 0.9), (4, 5, "N", 0.3))]
    outcomes = span_outcomes(np.arange(3), ["Ana x"] * 3, gold, predicted)
    assert estimate("brier", outcomes) == pytest.approx((0.16 + 0.01 + 0.09) / 3)
    assert estimate("brier", outcomes.take(np.array([2, 1])), Settings(span_type="N")) == pytest.approx(0.09)
    with pytest.raises(Undefined, match="0 predicted spans"):
        measure("ece", outcomes.take(np.array([1])))


def test_agreement_with_an_independent_scorer(outside):
    spec = importlib.util.spec_from_file_location("scorer", outside.parent / "tools/score_spans.py")
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    rng = np.random.default_rng(0)

    def drawn():
        starts = rng.integers(9, size=rng.integers(4)).tolist()
        return spans(*((start, start + int(rng.integers(1, 4)), str(rng.choice(["A", "B"]))) for start in starts))

    gold = [{"id": row, "text": "".join(rng.choice(list("aé7 -"), 12)), "spans": drawn()} for row in range(300)]
    predicted = [{"id": row, "spans": drawn()} for row in range(300)]
    columns = [[row[key] for row in rows] for rows, key in ((gold, "text"), (gold, "spans"), (predicted, "spans"))]
    outcomes, expected = span_outcomes(np.arange(300), *columns), scorer.score(gold, predicted)
    names = ["precision", "recall", "left-readable", "fully-covered", "text-lost"]
    theirs = ["strict_p", "strict_r", "left_readable", "fully_covered", "over_chars"]
    assert [estimate(name, outcomes) for name in names] == pytest.approx([expected[name] for name in theirs])
