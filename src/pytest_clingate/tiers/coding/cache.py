"""Keeps a dictionary's vectors between runs. Only dictionary terms go in here, never a verbatim."""

import hashlib
import os
import sys
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import replacing
from pytest_clingate.progress import Progress
from pytest_clingate.tiers.coding.encoder import MAX_TOKENS, Encoder


def cache_folder() -> Path:
    if named := os.environ.get("CLINGATE_CACHE"):
        return Path(named)
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(base or Path.home() / ".cache", "clingate")


def entry(encoder_digest: str, terms: Sequence[str], suffix: str) -> Path:
    digest = hashlib.sha256("\n".join([encoder_digest, str(MAX_TOKENS), *terms]).encode()).hexdigest()
    return cache_folder() / f"{digest[:32]}{suffix}"


def term_vectors(encoder: Encoder, encoder_digest: str, terms: Sequence[str]) -> np.ndarray:
    """A damaged entry fails its checksum and is made again. A cache that cannot be written costs only time."""
    path = entry(encoder_digest, terms, ".npz")
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), path.open("rb") as stream:
        return np.load(stream)["vectors"]
    with Progress("Embedding the dictionary", len(terms)) as progress:
        vectors = encoder.encode(terms, progress.advance)
    with suppress(ClingateError), replacing(path) as scratch, scratch.open("wb") as out:
        np.savez(out, vectors=vectors)
    return vectors
