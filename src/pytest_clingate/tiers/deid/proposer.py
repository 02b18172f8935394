"""Tier 2: a small convolutional network that tags each token, and the spans that its tags propose."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_clingate.tiers.deid.lexicon import FIRST_ROW
from pytest_clingate.tiers.deid.spans import DIRECT, INDIRECT
from pytest_clingate.tiers.deid.tokens import MARK, Tokens

KINDS = DIRECT + INDIRECT  # tag 0 is outside any span; tag 1 + k begins kind k, and tag 1 + len(KINDS) + k continues it
STEPS = (1, 2, 4, 1, 2)  # how far apart each layer's three inputs lie
WINDOW = 2048  # tokens per call. Windows overlap by all that a token can see, so their size changes nothing.
LIKELY, POSSIBLE = 0.3, 0.03


@dataclass(frozen=True)
class Tags:
    """Probabilities per token."""

    kinds: np.ndarray  # a column for each of KINDS
    direct: np.ndarray  # of lying in any direct identifier
    begins: np.ndarray  # true if it more likely begins a span than continues one


def tag(session: Any, features: np.ndarray, real: np.ndarray) -> Tags:
    reach, parts = sum(STEPS), []
    for at in range(0, len(features), WINDOW):
        window = slice(max(at - reach, 0), at + WINDOW + reach)
        (tags,) = session.run(None, {"rows": features[window] + FIRST_ROW, "real": real[window].astype(np.float32)})
        parts.append(tags[at - window.start :][:WINDOW])
    tags = np.concatenate(parts) * real[:, None]
    begin, inside = tags[:, 1 : 1 + len(KINDS)], tags[:, 1 + len(KINDS) :]
    kinds = begin + inside
    return Tags(kinds, kinds[:, : len(DIRECT)].sum(axis=1), begin.sum(axis=1) > inside.sum(axis=1))


def runs(chosen: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """First and one-past-last token of each run of `chosen` tokens. A new run starts at each of `breaks`."""
    continues = chosen & np.roll(chosen, 1) & ~breaks
    return np.column_stack([np.flatnonzero(chosen & ~continues), np.flatnonzero(chosen & ~np.roll(continues, -1)) + 1])


def propose(tokens: Tokens, probability: np.ndarray, begins: np.ndarray) -> np.ndarray:
    """Runs of likely tokens, and each lone word that is only possibly an identifier: the gate is there to say no."""
    likely = probability > LIKELY
    word = tokens.kind != MARK
    found = runs(likely | (word & (probability > POSSIBLE)), begins | (likely != np.roll(likely, 1)))
    words = np.concatenate([[0], np.cumsum(word)])
    return found[words[found[:, 1]] > words[found[:, 0]]]
