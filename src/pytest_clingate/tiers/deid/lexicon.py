"""What is known of a word before its context is read. Every feature is a small whole number; 0 means "not listed"."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pytest_clingate.tiers.deid.tokens import PARAGRAPH, Tokens

WIDTH = 20  # longer words are known by their first letters
GRAM_BUCKETS = 1 << 16
POWERS = np.cumprod(np.full(WIDTH, 0x9E3779B1, np.uint32), dtype=np.uint32)

# Feature: number of values. The proposer has one vector for each value.
LISTED = {
    "cue": 5120,  # the word itself, if training met it outside a name
    "cluster": 1024,  # Brown clusters of its lower-case and capitalised forms, and their coarser parents
    "title_cluster": 1024,
    "parent": 257,
    "title_parent": 257,
    "frequency": 16,
    "title_share": 16,  # how much commoner it is with a capital: tells a name from a word in lower-case text
    "upper_share": 8,
    "part_of_speech": 16,
    "given": 4,
    "family": 4,
    "place": 8,
    "drug": 4,
    "disease": 4,
}
SPELT = {"shape": 96, "ending": 512, "like_name": 12, "like_medicine": 12, "near_word": 2}
FEATURES = LISTED | SPELT | {"setting": 15}
COLUMN = {name: column for column, name in enumerate(FEATURES)}
FIRST_ROW = np.cumsum([0, *FEATURES.values()], dtype=np.int32)[:-1]


def fold(words: Sequence[str]) -> np.ndarray:
    """Lower-case ASCII keys without accents. Letters of other scripts become question marks."""
    return np.array([word[:WIDTH].lower() if word.isascii() else _ascii(word[:WIDTH]) for word in words], f"S{WIDTH}")


def _ascii(word: str) -> bytes:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")).encode("ascii", "replace")


def _letters(keys: np.ndarray) -> np.ndarray:
    return keys.view(np.uint8).reshape(-1, WIDTH).astype(np.uint32)


def grams(keys: np.ndarray) -> np.ndarray:
    """Buckets of each word's runs of two to four letters, its edges included. Runs past its end fall in bucket 0."""
    padded = np.zeros((len(keys), WIDTH + 4), np.uint32)
    padded[:, 0], padded[:, 1:-3] = 1, _letters(keys)
    two = padded[:, :-3] << 8 | padded[:, 1:-2]
    three = two << 8 | padded[:, 2:-1]
    return np.hstack([two, three, three << 8 | padded[:, 3:]]) * POWERS[0] >> 16


def deletions(keys: np.ndarray) -> np.ndarray:
    """Hashes of each word with one letter dropped, or none. A word and its misspelling have one in common."""
    letters = _letters(keys)
    before = np.cumsum(letters[:, :-1] * POWERS[:-1], axis=1, dtype=np.uint32)
    after = np.cumsum((letters[:, 1:] * POWERS[:-1])[:, ::-1], axis=1, dtype=np.uint32)[:, ::-1]
    return np.hstack([after[:, :1], before[:, :-1] + after[:, 1:]])


def shape(word: str) -> int:
    if word.isdecimal():
        if len(word) > 4:
            return min(len(word), 12)
        steps = [(0,), (0, 12, 31, 59, 89), (99, 119, 255), (1899, 2039)][len(word) - 1]
        return (13, 15, 21, 25)[len(word) - 1] + sum(int(word) > step for step in steps)
    case = 0 if word.islower() else 1 if word.isupper() else 2 if word.istitle() else 3 if word[0].isupper() else 4
    return 28 + case * 12 + min(len(word), 6) - 1 + 6 * (not word.isascii())


def _find(table: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    at = np.minimum(np.searchsorted(table, values), len(table) - 1)
    return at, table[at] == values


@dataclass(frozen=True)
class Lexicon:
    keys: np.ndarray  # sorted
    listed: np.ndarray  # a row for each feature in LISTED, a column for each key
    gram_weights: np.ndarray  # per bucket: log odds of a name, and of a medical word, against plain English
    near: np.ndarray  # sorted `deletions` of common and medical words

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        with np.load(path) as arrays:
            return cls(**arrays)

    def describe(self, words: Sequence[str]) -> np.ndarray:
        """The LISTED and SPELT features of each word."""
        keys = fold(words)
        at, known = _find(self.keys, keys)
        rows = np.zeros((len(words), len(FEATURES)), np.int32)
        rows[:, : len(LISTED)] = (self.listed[:, at] * known).T
        rows[:, COLUMN["shape"]] = [shape(word) for word in words]

        lengths = np.strings.str_len(keys)
        spelt = np.flatnonzero((lengths > 2) & np.strings.isalpha(keys))
        buckets = grams(keys[spelt])
        rows[spelt, COLUMN["ending"]] = 1 + buckets[np.arange(len(spelt)), WIDTH + lengths[spelt] - 1] % 511
        for name, weights in zip(("like_name", "like_medicine"), self.gram_weights, strict=True):
            rows[spelt, COLUMN[name]] = np.clip(weights[buckets].sum(axis=1) // 32 + 6, 1, 11)
        rare = spelt[(lengths[spelt] > 4) & (rows[spelt, COLUMN["frequency"]] < 5)]
        rows[rare, COLUMN["near_word"]] = _find(self.near, deletions(keys[rare]))[1].any(axis=1)
        return rows

    def features(self, tokens: Tokens) -> np.ndarray:
        """Every feature of each token."""
        rows = self.describe(tokens.words)[tokens.word]
        rows[:, COLUMN["setting"]] = tokens.gap + (PARAGRAPH + 1) * tokens.note_cases[tokens.note]
        return rows
