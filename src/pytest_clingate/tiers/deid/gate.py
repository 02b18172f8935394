"""Tier 4: gather every candidate span with its evidence, for the XGBoost trees that decide it."""

from dataclasses import dataclass

import numpy as np

from pytest_clingate.tiers.deid import patterns
from pytest_clingate.tiers.deid.lexicon import COLUMN, fold
from pytest_clingate.tiers.deid.proposer import LIKELY, POSSIBLE, Tags, propose, runs
from pytest_clingate.tiers.deid.spans import DIRECT
from pytest_clingate.tiers.deid.tokens import DIGIT, LETTER, MARK, WIDE, Tokens

NAME, PLACE = DIRECT.index("NAME"), DIRECT.index("LOCATION")
SURE = 0.95  # above this a token needs no help from its neighbour or its other mentions
SETTLED = 0.8  # above this a value's other mentions go whatever the trees say, unless they read as an eponym
RULE_KINDS = np.array([DIRECT.index(rule.type) for rule in patterns.RULES])
RULE_IS_FIRM = np.array([rule.firm for rule in patterns.RULES])
NOT_CARRIED = {b"dr", b"mr", b"mrs", b"ms", b"miss", b"mx", b"prof", b"rev", b"jr", b"sr", b"st", b"de", b"la", b"al"}
AFTER_EPONYM = {
    *(b"sign", b"test", b"disease", b"syndrome", b"score", b"scale", b"criteria", b"maneuver", b"manoeuvre", b"reflex"),
    *(b"procedure", b"palsy", b"fracture", b"catheter", b"lymphoma", b"classification", b"repair", b"cyst", b"index"),
}

# Feature: the only direction in which it may move the probability (0 for either).
FEATURES = {
    **{"mean": 1, "highest": 1, "patterned": 1, "carried": 1, "beside": 1, "given": 1, "family": 1, "title_share": 1},
    **{"drug": -1, "disease": -1, "eponym": -1, "frequency": -1, "near_word": -1, "uncapitalised": -1},
    **{"firm": 1, "kind": 0, "characters": 0},
}


@dataclass(frozen=True)
class Candidates:
    start: np.ndarray  # in the joined text
    end: np.ndarray
    kind: np.ndarray  # index into DIRECT
    firm: np.ndarray
    features: np.ndarray


def members(bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens of all the runs, one run after another, and where each run begins among them."""
    sizes = bounds[:, 1] - bounds[:, 0]
    firsts = np.cumsum(sizes) - sizes
    return np.repeat(bounds[:, 0] - firsts, sizes) + np.arange(sizes.sum()), firsts


def carried(tokens: Tokens, features: np.ndarray, tags: Tags, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per token: how surely the same word or number is an identifier elsewhere in its note, and at which token.

    Names carry whatever their words. Of a place, only a proper noun does; of a number, only five digits or more.
    """
    word = np.unique(keys, return_inverse=True)[1]
    carries = np.array([len(key) > 1 and key not in NOT_CARRIED for key in keys.tolist()])[tokens.word]
    long_number = (tokens.kind == DIGIT) & (tokens.end - tokens.start > 4)
    letters = carries & (tokens.kind == LETTER)
    own = np.where(long_number, tags.direct, letters * (tags.kinds[:, NAME] + proper(features) * tags.kinds[:, PLACE]))
    own = np.where(own > LIKELY, np.maximum(own, beside(tokens, tags)), own)  # a doubtful part of a sure name carries
    mention = tokens.note * len(keys) + word[tokens.word]
    sources = np.flatnonzero(own > 0.5)
    sources = np.append(sources[np.lexsort((-own[sources], mention[sources]))], 0)  # token 0 is padding: no source
    source = sources[np.searchsorted(mention[sources[:-1]], mention)]
    return own[source] * ((mention[source] == mention) & (own[source] > own)), source


def proper(features: np.ndarray) -> np.ndarray:
    """Per token: whether it is no everyday lower-case word."""
    return (features[:, COLUMN["title_share"]] > 10) | (features[:, COLUMN["frequency"]] < 3)


def beside(tokens: Tokens, tags: Tags) -> np.ndarray:
    """Per token: how surely a neighbour on its line is an identifier."""
    joined = tokens.gap < WIDE
    return np.maximum(np.roll(tags.direct, 1) * joined, np.roll(tags.direct * joined, -1))


def eponyms(tokens: Tokens, keys: np.ndarray) -> np.ndarray:
    """Per token: whether a word such as "sign" or "disease" follows it, with or without a possessive."""
    head = np.array([key in AFTER_EPONYM for key in keys.tolist()])[tokens.word]
    return np.roll(head, -1) | (np.roll(head, -3) & np.roll((keys == b"'")[tokens.word], -1))


def proposals(tokens: Tokens, tags: Tags, capital: np.ndarray) -> np.ndarray:
    """Half a name is a leak too, so a doubtful capitalised word straight after a name is taken as the rest of it."""
    doubtful = (tags.direct > POSSIBLE) & (tags.direct < SURE)
    rest = doubtful & capital & (tokens.gap < WIDE) & (np.roll(tags.kinds[:, NAME], 1) > 0.5)
    return propose(tokens, np.where(rest, 1, tags.direct), tags.begins & ~rest)


def gather(tokens: Tokens, features: np.ndarray, tags: Tags) -> Candidates:
    """Proposed spans, carried values and matches. The firm ones come first, so that on a tie they set the type."""
    keys = fold(tokens.words)
    echo, source = carried(tokens, features, tags, keys)
    eponym = eponyms(tokens, keys)
    capital = np.array([word.istitle() for word in tokens.words])[tokens.word]
    proposed = proposals(tokens, tags, capital)
    # An everyday word, such as "will" in a note on Will, is a candidate only if the proposer doubts it too.
    repeated = runs((echo > 0) & (tags.direct < SURE) & (capital | proper(features)), tokens.real)
    learned = np.concatenate([proposed, repeated])
    start, end, rule = np.array(list(patterns.matches(tokens.text)), int).reshape(-1, 3).T
    matched = np.column_stack([np.searchsorted(tokens.end, start, "right"), np.searchsorted(tokens.start, end)])
    patterned = np.zeros(len(features))
    patterned[members(matched)[0]] = 1

    inside, firsts = members(np.concatenate([learned, matched]))
    sizes = np.diff(firsts, append=len(inside))
    kind = np.add.reduceat(tags.kinds[inside, : len(DIRECT)], firsts).argmax(axis=1)
    again = repeated[:, 0]
    kind[len(proposed) : len(learned)] = tags.kinds[source[again], : len(DIRECT)].argmax(axis=1)
    kind[len(learned) :] = RULE_KINDS[rule]
    settled = (echo > SETTLED) & ~eponym
    firm = np.concatenate([np.zeros(len(proposed), bool), settled[again], RULE_IS_FIRM[rule]])
    start = np.concatenate([tokens.start[learned[:, 0]], start])
    end = np.concatenate([tokens.end[learned[:, 1] - 1], end])

    highest = {"highest": tags.direct, "carried": echo, "beside": beside(tokens, tags), "eponym": eponym}
    highest |= {name: features[:, COLUMN[name]] for name in ("given", "family", "title_share")}
    small = np.array([word.islower() for word in tokens.words])[tokens.word] | (tokens.kind == MARK)
    means = {
        "mean": tags.direct,
        "patterned": patterned,
        "uncapitalised": small * (tokens.note_cases[tokens.note] == 0),
    }
    means |= {name: features[:, COLUMN[name]] for name in ("drug", "disease", "frequency", "near_word")}
    columns = {
        **{name: np.maximum.reduceat(values[inside], firsts) for name, values in highest.items()},
        **{name: np.add.reduceat(values[inside], firsts, dtype=float) / sizes for name, values in means.items()},
        "firm": firm,
        "kind": kind,
        "characters": end - start,
    }
    order = np.argsort(~firm, kind="stable")
    table = np.column_stack([columns[name] for name in FEATURES]).astype(np.float32)
    return Candidates(start[order], end[order], kind[order], firm[order], table[order])
