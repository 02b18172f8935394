"""Turn notes into training batches, blurred so that the proposer cannot lean on the generator's small vocabulary."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pytest_clingate.tiers.deid.lexicon import COLUMN, Lexicon
from pytest_clingate.tiers.deid.proposer import KINDS
from pytest_clingate.tiers.deid.spans import DIRECT, INDIRECT
from pytest_clingate.tiers.deid.tokens import GLUED, LETTER, NEW_LINE, PARAGRAPH, SPACED, WIDE, Tokens, tokenize

from .network import Batch

BATCH = 1536


def gold_tags(tokens: Tokens, notes: Sequence[dict[str, Any]]) -> np.ndarray:
    spans = [
        (origin + span["start"], origin + span["end"], first + kinds.index(span["type"]))
        for note, origin in zip(notes, tokens.note_starts.tolist(), strict=True)
        for key, first, kinds in (("spans", 1, DIRECT), ("indirect", 1 + len(DIRECT), INDIRECT))
        for span in note[key]
    ]
    start, end, begins = np.array(spans).T
    tags = np.zeros(len(tokens.start), np.int8)
    for a, b, tag in zip(
        np.searchsorted(tokens.end, start, "right"), np.searchsorted(tokens.start, end), begins, strict=True
    ):
        tags[a:b] = tag + len(KINDS)
        tags[a] = tag
    return tags


def reworded(tokens: Tokens, outside: np.ndarray, lexicon: Lexicon, rng: np.random.Generator) -> Tokens:
    """Swap some plain words for others of their Brown cluster, and give a few a capital that means nothing."""
    cluster, share, frequency = (lexicon.listed[COLUMN[name]] for name in ("cluster", "title_share", "frequency"))
    medical = lexicon.listed[COLUMN["disease"]] > 0
    known = (lexicon.listed[COLUMN["part_of_speech"]] > 0) | medical
    alike = defaultdict(list)
    for at in np.flatnonzero(known & (share < 9) & ((frequency > 3) | medical)):
        alike[cluster[at]] += [lexicon.keys[at].decode()] * max(1, int(frequency[at]) - 5 + 3 * medical[at])

    described = lexicon.describe(tokens.words)
    plain = ((described[:, COLUMN["title_share"]] < 9) & (described[:, COLUMN["frequency"]] < 14))[tokens.word]
    draw = rng.random(len(outside))
    index = {word: at for at, word in enumerate(tokens.words)}
    word = tokens.word.copy()
    for at in np.flatnonzero(outside & plain & (tokens.kind == LETTER) & (draw < 0.14)):
        old = tokens.words[word[at]]
        pool = alike[described[word[at], COLUMN["cluster"]]]
        if len(old) > 3 and pool:
            new = pool[rng.integers(len(pool))]
            capital = old.istitle() or (draw[at] < 0.015 and tokens.note_cases[tokens.note[at]] == 0)
            word[at] = index.setdefault(new.upper() if old.isupper() else new.title() if capital else new, len(index))
    return dataclasses.replace(tokens, words=list(index), word=word)


def abridged(tokens: Tokens, outside: np.ndarray, lexicon: Lexicon, rng: np.random.Generator) -> Tokens:
    """Write in haste: a slash for "and" or "or", and acronyms that the phrases do not hold."""
    upper, frequency, given = (lexicon.listed[COLUMN[name]] for name in ("upper_share", "frequency", "given"))
    acronyms = lexicon.keys[(upper > 5) & (frequency > 1) & (given == 0) & (np.strings.str_len(lexicon.keys) // 3 == 1)]
    words = [*tokens.words, "/", *(key.decode().upper() for key in acronyms)]
    word, gap, draw = tokens.word.copy(), tokens.gap.copy(), rng.random(len(outside))

    plain = outside & (tokens.kind == LETTER)
    joins = np.array([each.lower() in ("and", "or", ",") for each in tokens.words])[word]
    slashes = np.flatnonzero(joins & outside & np.roll(plain, 1) & np.roll(plain, -1) & (draw < 0.15))
    word[slashes], gap[slashes], gap[slashes + 1] = len(tokens.words), GLUED, GLUED

    long = np.array([len(each) > 5 and each.islower() for each in tokens.words])[tokens.word]
    swapped = plain & long & (tokens.note_cases[tokens.note] == 0) & (draw < 0.02)
    word[swapped] = rng.integers(len(tokens.words) + 1, len(words), swapped.sum())
    return dataclasses.replace(tokens, words=words, word=word, gap=gap)


def batches(notes: Sequence[dict[str, Any]], lexicon: Lexicon, rng: np.random.Generator) -> Iterator[Batch]:
    tokens = tokenize([note["text"] for note in notes])
    tags = gold_tags(tokens, notes)
    tokens = abridged(reworded(tokens, tags == 0, lexicon, rng), tags == 0, lexicon, rng)
    features = lexicon.features(tokens)
    while True:
        for start in rng.permutation(len(tags) // BATCH) * BATCH:
            part = slice(start, start + BATCH)
            rows = features[part].copy()
            # Real notes use other cue words, and hold names, towns and drugs that the lists lack.
            unlisted = [
                (["cue"], 0.2 * (tokens.kind[part] == LETTER)),
                (["cue"], 0.4 * (rows[:, COLUMN["title_share"]] > 10)),
                (["given", "family", "place"], 0.25 * (tags[part] > 0)),
                (["drug", "disease"], 0.05),
                (["ending"], 0.3),
                (["cluster", "title_cluster"], 0.15),
            ]
            for names, chance in unlisted:
                rows[np.ix_(rng.random(BATCH) < chance, [COLUMN[name] for name in names])] = 0
            # Notes are also wrapped at a fixed width, or typed with stray spaces, in the middle of any identifier.
            spaced, draw = tokens.gap[part] == SPACED, rng.random(BATCH)
            rows[spaced & (draw < rng.choice([0, 0, 0.08])), COLUMN["setting"]] += NEW_LINE - SPACED
            rows[spaced & (draw > 0.99), COLUMN["setting"]] += WIDE - SPACED
            opens = (tags[part] <= len(KINDS)) & (tokens.gap[part] == NEW_LINE)  # no span runs over an empty line
            rows[opens & (draw < 0.25), COLUMN["setting"]] += PARAGRAPH - NEW_LINE
            yield rows, tokens.real[part], tags[part]
