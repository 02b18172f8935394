"""Cut a batch of notes into tokens: runs of letters, runs of digits, and single marks."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_clingate.tiers.deid.patterns import plain

SPACE, LINE_END, LETTER, DIGIT, MARK = range(5)
GLUED, SPACED, WIDE, NEW_LINE, PARAGRAPH = range(5)
PADDING = 4  # empty tokens around each note: as many as the proposer's longest step, so no note sees its neighbour
BORDER = "\n\n" + "\0" * PADDING + "\n\n"


def _kind(character: str) -> int:
    if character.isspace():
        return LINE_END if character in "\n\r\f\x85\u2028\u2029" else SPACE
    if character.isdecimal():
        return DIGIT
    # Accents and invisible joiners belong to their word.
    return LETTER if character.isalpha() or unicodedata.category(character) in ("Mn", "Mc", "Cf") else MARK


ASCII_KINDS = np.array([_kind(chr(point)) for point in range(128)], np.uint8)


@dataclass(frozen=True)
class Tokens:
    text: str  # the notes, joined
    note_starts: np.ndarray  # where each note begins in `text`
    note_cases: np.ndarray  # per note: 0 mixed, 1 lower case, 2 capitals
    words: list[str]  # the distinct tokens
    # One entry per token:
    word: np.ndarray  # index into `words`
    start: np.ndarray
    end: np.ndarray
    kind: np.ndarray
    gap: np.ndarray  # what lies between it and the token before
    note: np.ndarray
    real: np.ndarray  # false for padding


def tokenize(notes: Sequence[str]) -> Tokens:
    text = plain(BORDER.join(["", *notes, ""]))
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    kinds = ASCII_KINDS[points & 127]
    if not text.isascii():
        beyond = points > 127
        distinct, which = np.unique(points[beyond], return_inverse=True)
        kinds[beyond] = np.array([_kind(chr(point)) for point in distinct], np.uint8)[which]

    cut = (kinds[1:] != kinds[:-1]) | (kinds[1:] == MARK)
    start = np.flatnonzero(cut & (kinds[1:] >= LETTER)) + 1
    end = np.flatnonzero(cut & (kinds[:-1] >= LETTER)) + 1
    previous_end = np.concatenate([[0], end[:-1]])
    lines = np.cumsum((kinds == LINE_END) & ((points != ord("\r")) | (np.roll(points, -1) != ord("\n"))))
    breaks = lines[start] - lines[previous_end - 1]
    gap = np.where(breaks > 0, np.minimum(WIDE + breaks, PARAGRAPH), np.minimum(start - previous_end, WIDE))

    index: dict[str, int] = {}
    word = [index.setdefault(text[a:b], len(index)) for a, b in zip(start.tolist(), end.tolist(), strict=True)]

    lengths = np.array([len(note) for note in notes])
    note_ends = np.cumsum(lengths + len(BORDER))
    note_starts = note_ends - lengths
    note = np.maximum(np.searchsorted(note_starts, start, "right") - 1, 0)
    real = (start >= note_starts[note]) & (start < note_ends[note])
    cases = np.array([note.islower() + 2 * note.isupper() for note in notes])
    return Tokens(text, note_starts, cases, list(index), np.array(word), start, end, kinds[start], gap, note, real)
