"""Matches, cues, history and the stand-in: everything that needs no weights."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers import coding
from pytest_clingate.tiers.coding.cues import unexplained
from pytest_clingate.tiers.coding.retrieval import is_slip
from pytest_clingate.tiers.coding.text import clean


def outcome(coder, verbatim):
    (proposal,) = coder.code([verbatim])
    return proposal.codes[0], proposal.status, proposal.reason


@pytest.mark.parametrize(
    "verbatim",
    ["headache", "  HEAD   PAIN. ", "Héadache", "head-pain", "head\u00a0pain", "head–pain\0", "head\u200bache"],
)
def test_an_exact_match_ignores_case_spacing_accents_and_punctuation(small, verbatim):
    assert outcome(coding.load(small, stand_in=True), verbatim) == ("1", "auto", "exact match")


@pytest.mark.parametrize("verbatim", ["?headache", "headache (-)", "HIV-", "hiv", "no headache", "hedache"])
def test_the_stand_in_auto_codes_nothing_else(small, verbatim):
    assert outcome(coding.load(small, stand_in=True), verbatim)[1] == "review"


def test_a_term_under_two_preferred_terms_goes_to_review_with_both(small):
    (proposal,) = coding.load(small, stand_in=True).code(["cold"])
    assert (proposal.codes[:2], proposal.status) == (["6", "7"], "review")
    assert proposal.probability == pytest.approx(0.5, abs=0.01)


def test_history_settles_a_verbatim_only_when_everyone_agrees(small, save):
    history = "verbatim,gold_code\nsore head,11\nSore head,1\nsick,2\nsick,2\nsick,6\nnausea,1\nhead pain,\nodd,999\n"
    coder = coding.load(small, history=save("history.csv", history), stand_in=True)
    assert outcome(coder, "SORE HEAD") == ("1", "auto", "history match")
    assert outcome(coder, "sick") == ("2", "review", "conflicting matches")
    assert [each.status for each in coder.code(["nausea", "head pain", "odd"])] == ["review"] * 3
    assert "History rows with no current code: 2." in coder.notes[-1]


def test_a_history_for_another_dictionary_is_refused(small, save):
    with pytest.raises(ClingateError, match="no code in column 'gold_code' is in the dictionary"):
        coding.load(small, history=save("history.csv", "verbatim,gold_code\nsick,R11\n"), stand_in=True)


def test_the_stand_in_says_that_it_is_one(small):
    assert set(coding.status(dictionary=small, stand_in=True).values()) == {"stand-in"}
    assert "stand-in" in coding.load(small, stand_in=True).notes[0]


def test_the_stand_in_scores_named_siblings(small):
    batch = {"verbatim": ["calcium decresed", "zzz"], "candidates": [["4", "5", "2"], []]}
    first, second = coding.predict(batch, dictionary=small, stand_in=True)
    assert first["scores"][1] > first["scores"][0] > first["scores"][2]
    assert (second["codes"], second["scores"]) == ([], [])


@pytest.mark.parametrize(
    ("verbatim", "term", "kinds"),
    [
        ("denies headache", "headache", ["negated"]),
        ("didn’t have nausea", "nausea", ["negated"]),
        ("stroke ruled out", "stroke", ["negated"]),
        ("rash: no", "rash", ["negated"]),
        ("calcium normal", "blood calcium abnormal", ["negated"]),
        ("without migraine", "migraine without aura", ["negated"]),
        ("bad migraine without aura", "migraine without aura", []),
        ("h/o asthma", "asthma", ["historical", "two events"]),
        ("?stroke", "stroke", ["uncertain"]),
        ("rash and fever", "rash", ["two events"]),
        ("pins and needles again", "pins and needles", []),
        ("calcium higher than normal", "blood calcium increased", []),
        ("nodule noted on nose", "nasal nodule", []),
    ],
)
def test_cues(verbatim, term, kinds):
    assert unexplained(clean(verbatim), term) == kinds


@pytest.mark.parametrize(
    ("typed", "meant", "slip"),
    [
        ("lacttae", "lactate", True),
        ("diarhea", "diarrhea", True),
        ("afebrile", "febrile", False),
        ("macrocytic", "microcytic", False),
        ("adduction", "abduction", False),
        ("hypocalcemia", "hypercalcemia", False),
    ],
)
def test_an_opposite_is_never_taken_for_a_misspelling(typed, meant, slip):
    assert is_slip(typed, meant) is slip


@given(st.text())
def test_cleaning_forgets_case_and_spacing(text):
    assert clean(f" {text.upper()}\t") == clean(text.lower()) == clean(text)
