"""Sorts ids. On a large table this would otherwise take longer than all of its gates."""

import os

import numpy as np
import polars as pl
from numpy.typing import NDArray

_WORD = 8
_WIDEST = 40  # a UUID fits
_BLOCK = 1 << 16


def text_order(texts: pl.Series) -> NDArray[np.intp]:
    """The order of `arg_sort`. Short ASCII text is sorted as big-endian integers, several times sooner."""
    lengths = texts.str.len_bytes().to_numpy()
    if lengths.max() > _WIDEST or (lengths != texts.str.len_chars().to_numpy()).any():
        return texts.arg_sort().to_numpy().astype(np.intp)
    shared = len(os.path.commonprefix([str(texts.min()), str(texts.max())]))  # noqa: RUF071 (text, not paths)
    count = max(-((shared - int(lengths.max())) // _WORD), 1)
    words = np.empty((count, len(texts)), dtype=np.uint64)
    for start in range(0, len(texts), _BLOCK):
        padded = texts.slice(start, _BLOCK).str.slice(shared).str.pad_end(count * _WORD, "\0")
        joined = padded.str.join("").cast(pl.Binary).item()
        words[:, start : start + _BLOCK] = np.frombuffer(joined, ">u8").reshape(-1, count).T
    order = np.argsort(words[0])
    # Only the rows that tie on their first word need the others.
    equal = np.diff(words[0, order]) == 0
    places = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
    order[places] = order[places][np.lexsort(words[::-1, order[places]])]
    return order
