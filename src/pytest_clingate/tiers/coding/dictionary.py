"""A coding dictionary, as the coder holds it."""

import hashlib
import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_clingate.tiers.coding.text import clean, key

NO_CONCEPT = -1
SKETCH = 32


class Entry(NamedTuple):
    preferred_code: str
    code: str
    term: str
    preferred_term: str
    group: str


class Dictionary:
    """Terms under preferred terms, which the code calls concepts and numbers in the order of their codes."""

    def __init__(self, entries: Iterable[Entry], version: str | None = None) -> None:
        self.version = version
        self.codes: list[str] = []
        self.names: list[str] = []
        self.groups: list[str] = []
        terms: dict[tuple[int, str], None] = {}
        lower_level = {}
        for entry in sorted(entries):
            if self.codes[-1:] != [entry.preferred_code]:
                terms[len(self.codes), clean(entry.preferred_term)] = None
                self.codes.append(entry.preferred_code)
                self.names.append(entry.preferred_term)
                self.groups.append(entry.group)
            terms[len(self.codes) - 1, clean(entry.term)] = None
            lower_level[entry.code.casefold()] = len(self.codes) - 1
        self._concepts = lower_level | {code.casefold(): concept for concept, code in enumerate(self.codes)}
        self.terms = [text for _, text in terms]  # cleaned; each concept's preferred term comes first
        self.concepts = np.array([concept for concept, _ in terms], np.intp)

    def concept(self, code: object) -> int:
        """The concept of a preferred or a lower-level code, or NO_CONCEPT."""
        return self._concepts.get(str(code).casefold(), NO_CONCEPT)

    @cached_property
    def digest(self) -> str:
        """Of all that can change a result. Row order, letter case and file type do not count."""
        content = ["\t".join(self.codes).casefold(), "\t".join(self.terms), clean("|".join(self.groups))]
        return hashlib.sha256("\n".join(content).encode() + self.concepts.astype("<i8").tobytes()).hexdigest()

    @cached_property
    def sketch(self) -> list[int]:
        """The smallest hashes of the terms. Two versions of a dictionary share most of them, and strangers few."""
        return sorted({zlib.crc32(term.encode()) for term in self.terms})[:SKETCH]

    def resembles(self, sketch: Iterable[int]) -> bool:
        return 2 * len(set(self.sketch).intersection(sketch)) >= len(self.sketch)

    @cached_property
    def exact(self) -> dict[str, list[int]]:
        """The concepts that each exact-match key names. More than one means that the dictionary is ambiguous there."""
        found: dict[str, list[int]] = {}
        for text, concept in zip(self.terms, self.concepts.tolist(), strict=True):
            concepts = found.setdefault(key(text), [])
            if concept not in concepts:
                concepts.append(concept)
        found.pop("", None)
        return found
