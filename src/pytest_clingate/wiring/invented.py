"""Hypothesis strategies for invented input. No cell of a plan's data is drawn."""

from collections.abc import Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

TERMS = ("headache", "nausea", "dizziness", "rash", "fatigue", "cough", "fever", "vomiting", "back pain", "insomnia")
NEGATIONS = ("no {}", "denies {}", "patient denies {}", "no evidence of {}", "{} ruled out", "negative for {}")

_WORDS = ("the", "patient", "reports", "severe", "mild", "left", "no", "Dr.", "Smith", "12/03/2021", "5 mg", "555-0142")
# Characters that break offsets or tokenizers: a lower case of another length, beyond 16 bits, combining, invisible.
_AWKWARD = ("İ", "ß", "\U0001f642", "e\u0301", "\u00a0", "\u200b", "\u202e", "漢", "\x00", "\r\n", "\t", "(", "\\", "'")
_PROSE = ("", "Seen in clinic today.", "No fever or chills.", "Plan: rest and fluids.", "İyi. Feels well \U0001f642.")
_GIVEN = ("Maria", "James", "Aisha", "Wei", "Olga", "Carlos", "Priya", "Kwame")
_FAMILY = ("Okafor", "Lindqvist", "Nguyen", "Alvarez", "Kowalski", "Haddad", "Tanaka", "Whitfield")


def _digits(count: int) -> st.SearchStrategy[str]:
    return st.integers(2 * 10 ** (count - 1), 6 * 10 ** (count - 1)).map(str)


def _written(form: str, *parts: st.SearchStrategy[Any]) -> st.SearchStrategy[str]:
    return st.tuples(*parts).map(lambda drawn: form.format(*drawn))


_given, _family = st.sampled_from(_GIVEN), st.sampled_from(_FAMILY)

# Each kind: the sentences that may hold one, and the identifier.
IDENTIFIERS: dict[str, tuple[Sequence[str], st.SearchStrategy[str]]] = {
    "name": (("Mr. {} was examined.", "Discussed with Mrs. {} today."), _written("{} {}", _given, _family)),
    "date": (
        ("Admitted on {}.", "DOB: {}"),
        _written("{:02}/{:02}/{}", st.integers(1, 12), st.integers(1, 28), st.integers(1940, 2030)),
    ),
    "email": (
        ("Email: {}", "Write to {} with results."),
        _written("{}.{}@example.org", _given, _family).map(str.lower),
    ),
    "phone": (("Phone: {}", "Call {} with results."), _written("{}-555-01{}", _digits(3), _digits(2))),
    "record-number": (("MRN: {}", "Medical record number {}."), _digits(8)),
    "ssn": (("SSN: {}", "Social security number {}."), _written("{}-{}-{}", _digits(3), _digits(2), _digits(4))),
}


def text(terms: Sequence[str]) -> st.SearchStrategy[str]:
    """Built from pieces, because `st.text` also draws strings that it finds in the system's source."""
    any_character = st.integers(1, 0x10FFFF).filter(lambda point: not 0xD800 <= point <= 0xDFFF).map(chr)
    word = st.sampled_from([*terms, *_WORDS])
    pieces = st.one_of(word.map("{} ".format), word, st.sampled_from(_AWKWARD), any_character)
    return st.one_of(st.sampled_from(terms), st.lists(pieces, max_size=30).map("".join))


def cell(draw: Mapping[str, Any], terms: Sequence[str]) -> st.SearchStrategy[Any]:
    """One input, as `[properties.inputs]` describes it."""
    values: st.SearchStrategy[Any] = text(terms)
    if "values" in draw:
        values = st.sampled_from(draw["values"])
    elif "range" in draw:
        is_whole = all(isinstance(end, int) for end in draw["range"])
        values = st.integers(*draw["range"]) if is_whole else st.floats(*map(float, draw["range"]))
    return values | st.none() if draw.get("missing") else values


@st.composite
def retyped(draw: st.DrawFn, words: str) -> str:
    """The same words in another letter case and spacing."""
    gap, margin = st.sampled_from([" ", "  ", "\t", "   "]), st.sampled_from(["", " ", "  ", "\t"])
    case = draw(st.sampled_from([str.lower, str.upper, str.title, str.capitalize]))
    cased = case(words) if case(words).lower() == words.lower() else words  # the upper case of ß is another spelling
    return draw(margin) + draw(gap).join(cased.split()) + draw(margin)


@st.composite
def planted(draw: st.DrawFn, kinds: Sequence[str]) -> tuple[str, int, int]:
    """A note, and where the identifier in it starts and ends."""
    sentences, identifiers = IDENTIFIERS[draw(st.sampled_from(kinds))]
    before, _, after = draw(st.sampled_from(sentences)).partition("{}")
    gap, identifier = draw(st.sampled_from([" ", "\n"])), draw(identifiers)
    before = (draw(st.sampled_from(_PROSE)) + gap + before).lstrip()
    after = (after + gap + draw(st.sampled_from(_PROSE))).rstrip()
    return before + identifier + after, len(before), len(before) + len(identifier)
