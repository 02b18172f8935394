"""Tier 4: gather every candidate span with its evidence, for the XGBoost trees that decide it."""

from dataclasses import dataclass

import numpy as np

from pytest_clingate.tiers.deid import patterns
from pytest_clingate.tiers.deid.lexicon import COLUMN, fold
from pytest_clingate.tiers.deid.proposer import Tags, propose, runs
from pytest_clingate.tiers.deid.spans import DIRECT
from pytest_clingate.tiers.deid.tokens import LETTER, Tokens

NAME = DIRECT.index("NAME")
RULE_KINDS = np.array([DIRECT.index(rule.type) for rule in patterns.RULES])
RULE_IS_FIRM = np.array([rule.firm for rule in patterns.RULES])
NOT_CARRIED = {b"dr", b"mr", b"mrs", b"ms", b"miss", b"mx", b"prof", b"rev", b"jr", b"sr", b"st", b"de", b"la", b"al"}
AFTER_EPONYM = {
    *(b"sign", b"test", b"disease", b"syndrome", b"score", b"scale", b"criteria", b"maneuver", b"manoeuvre", b"reflex"),
    *(b"procedure", b"palsy", b"fracture", b"catheter", b"lymphoma", b"classification", b"repair", b"cyst", b"index"),
}

# Feature: the only direction in which it may move the probability (0 for either).
FEATURES = {
    **{"mean": 1, "highest": 1, "patterned": 1, "carried": 1, "given": 1, "family": 1, "title_share": 1},
    **{"drug": -1, "disease": -1, "eponym": -1, "frequency": -1},
    **{"firm": 1, "note": 1, "kind": 0, "characters": 0},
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


def carried(tokens: Tokens, tags: Tags, keys: np.ndarray) -> np.ndarray:
    """Per token: the probability with which the same word is a name elsewhere in its note, where that is likelier."""
    word = np.unique(keys, return_inverse=True)[1]
    carries = np.array([len(key) > 1 and key not in NOT_CARRIED for key in keys.tolist()])
    own = tags.kinds[:, NAME] * (carries[tokens.word] & (tokens.kind == LETTER))
    mention = tokens.note * len(keys) + word[tokens.word]
    named = own > 0.5
    names, which = np.unique(mention[named], return_inverse=True)
    best = np.zeros(len(names) + 1, np.float32)
    np.maximum.at(best, which, own[named])
    at = np.searchsorted(names, mention)
    return np.where((np.append(names, -1)[at] == mention) & (best[at] > own), best[at], 0)


def eponyms(tokens: Tokens, keys: np.ndarray) -> np.ndarray:
    """Per token: whether a word such as "sign" or "disease" follows it, with or without a possessive."""
    head = np.array([key in AFTER_EPONYM for key in keys.tolist()])[tokens.word]
    return np.roll(head, -1) | (np.roll(head, -3) & np.roll((keys == b"'")[tokens.word], -1))


def gather(tokens: Tokens, features: np.ndarray, tags: Tags, note_probability: np.ndarray) -> Candidates:
    """Firm matches first, then the proposer's spans, carried names and other matches: on a tie, the first sets the type."""
    keys = fold(tokens.words)
    echo = carried(tokens, tags, keys)
    proposed = propose(tokens, tags, tags.direct)
    repeated = runs((echo > 0) & (tags.direct < 0.5), tokens.real)
    learned = np.concatenate([proposed, repeated])
    start, end, rule = np.array(list(patterns.matches(tokens.text)), int).reshape(-1, 3).T
    matched = np.column_stack([np.searchsorted(tokens.end, start, "right"), np.searchsorted(tokens.start, end)])
    patterned = np.zeros(len(features))
    patterned[members(matched)[0]] = 1

    inside, firsts = members(np.concatenate([learned, matched]))
    sizes = np.diff(firsts, append=len(inside))
    kind = np.add.reduceat(tags.kinds[inside, : len(DIRECT)], firsts).argmax(axis=1)
    kind[len(proposed) :] = NAME
    kind[len(learned) :] = RULE_KINDS[rule]
    firm = np.concatenate([np.zeros(len(learned), bool), RULE_IS_FIRM[rule]])
    start = np.concatenate([tokens.start[learned[:, 0]], start])
    end = np.concatenate([tokens.end[learned[:, 1] - 1], end])

    highest = {"highest": tags.direct, "carried": echo, "eponym": eponyms(tokens, keys)}
    highest |= {name: features[:, COLUMN[name]] for name in ("given", "family", "title_share")}
    means = {"mean": tags.direct, "patterned": patterned}
    means |= {name: features[:, COLUMN[name]] for name in ("drug", "disease", "frequency")}
    columns = {
        **{name: np.maximum.reduceat(values[inside], firsts) for name, values in highest.items()},
        **{name: np.add.reduceat(values[inside], firsts) / sizes for name, values in means.items()},
        "firm": firm,
        "note": note_probability[tokens.note[inside[firsts]]],
        "kind": kind,
        "characters": end - start,
    }
    order = np.argsort(~firm, kind="stable")
    table = np.column_stack([columns[name] for name in FEATURES]).astype(np.float32)
    return Candidates(start[order], end[order], kind[order], firm[order], table[order])
