"""Offsets and masking, on the inputs where other tools' users met faults."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_clingate.tiers.deid import Span, redact
from pytest_clingate.tiers.deid.spans import mask, merge


def span(start, end, kind="ID", probability=0.9):
    return Span(start, end, kind, probability)


def test_overlapping_spans_are_masked_as_their_union_in_either_order():
    spans = [span(2, 6), span(4, 7)]
    assert merge(spans) == merge(spans[::-1]) == [span(2, 7)]
    assert mask("ab12345cd", spans) == mask("ab12345cd", spans[::-1]) == "ab[ID]cd"


def test_a_union_has_the_type_of_its_longest_span_and_the_highest_probability():
    assert merge([span(0, 2, "DATE", 0.99), span(1, 8, "NAME", 0.5), span(3, 4)]) == [span(0, 8, "NAME", 0.99)]


def test_touching_spans_stay_apart_and_reach_both_ends_of_the_text():
    assert mask("abcdef", [span(0, 3, "NAME"), span(3, 6)]) == "[NAME][ID]"


@pytest.mark.parametrize(("start", "end"), [(3, 11), (5, 13), (-1, 2), (4, 4)])
def test_a_span_outside_the_text_is_refused(start, end):
    with pytest.raises(ValueError, match="outside a text of 10 code points"):
        mask("\U0001f642 Ana Ruiz", [span(start, end)])


def test_offsets_count_code_points():
    done = redact("\U0001f642 Ana Ruiz")
    assert [each[:3] for each in done.spans] == [(2, 10, "NAME")]
    assert done.text == "\U0001f642 [NAME]"


@pytest.mark.parametrize("stand_in", [False, True])
def test_a_letter_that_grows_in_lower_case_shifts_nothing(stand_in):
    done = redact("İİİİ İİİİ; phone 617-555-0142.", stand_in=stand_in)
    assert done.spans[-1][:3] == (17, 29, "PHONE")


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(1, 5)), max_size=8))
def test_merging_covers_exactly_the_same_positions(pairs):
    merged = merge(span(start, start + size) for start, size in pairs)
    covered = [at for each in merged for at in range(each.start, each.end)]
    assert covered == sorted({at for start, size in pairs for at in range(start, start + size)})
