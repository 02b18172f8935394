r"""Expand the phrases under grammar/ into text with labelled spans.

A file is a series of `[section]`s. In a word file, `[name TYPE]` labels whatever the section produces, entries are
separated by ` ; `, and `3*entry` is drawn three times as often. In a phrase file each line is one phrase. In both:

    <a|b|>       one of the alternatives
    {name}       an entry of that section or list. {Name}, {NAME}, {^name} and {~name} change its case to
                 sentence, upper, title and lower (without spaces); {=name} is the same value throughout a note
    {1..12}      a number, padded if written {01..12}
    {#4} {@2-3}  that many digits, or capital letters
    \n \t \s     a line end, a tab, a space; \< \> \| stand for themselves
"""

import functools
import random
import re
import string
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

FOLDER = Path(__file__).with_name("grammar")
ESCAPES = {"n": "\n", "t": "\t", "s": " "}

Piece = tuple[str, str | None]  # text, and its label if it has one
Node = str | tuple[str] | list[list["Node"]]  # literal, slot, alternatives


def sections(file: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in (FOLDER / file).read_text(encoding="utf-8").splitlines():
        if re.fullmatch(r"\[[\w :]+\]", line):
            lines = found[line[1:-1]] = []
        elif line and not line.startswith("//"):
            lines.append(line)
    return found


@functools.cache
def parse(source: str) -> list[Node]:
    def alternatives(parts: Iterator[str], nested: bool) -> list[list[Node]]:
        options: list[list[Node]] = [[]]
        for part in parts:
            if part == ">":
                break
            if part == "<":
                options[-1].append(alternatives(parts, True))
            elif part == "|" and nested:
                options.append([])
            elif part[0] == "\\":
                options[-1].append(ESCAPES.get(part[1], part[1]))
            else:
                options[-1].append((part[1:-1],) if part[0] == "{" else part)
        return options

    return alternatives(iter(re.findall(r"\\.|\{[^}]+\}|[<|>]|[^\\{<|>]+", source)), False)[0]


class Grammar:
    """The word files, with `lists` of plain strings as further sections."""

    def __init__(self, lists: Mapping[str, Sequence[str]]) -> None:
        self.lists = lists
        self.entries: dict[str, list[str]] = {}
        self.labels: dict[str, str] = {}
        for header, lines in (sections("identifiers.txt") | sections("clinical.txt")).items():
            name, _, self.labels[name] = header.partition(" ")
            weighted = re.findall(r"(?:(\d+)\*)?(.+?)(?: ; |$)", " ; ".join(lines))
            self.entries[name] = [entry for weight, entry in weighted for _ in range(int(weight or 1))]

    def expand(self, phrase: str, rng: random.Random, kept: dict[str, list[Piece]]) -> list[Piece]:
        """One wording of `phrase`. `kept` holds the note's {=name} values."""
        return self._nodes(parse(phrase), rng, kept)

    def _nodes(self, nodes: list[Node], rng: random.Random, kept: dict[str, list[Piece]]) -> list[Piece]:
        pieces: list[Piece] = []
        for node in nodes:
            if isinstance(node, str):
                pieces.append((node, None))
            elif isinstance(node, list):
                pieces += self._nodes(rng.choice(node), rng, kept)
            else:
                pieces += self._slot(node[0], rng, kept)
        return pieces

    def _slot(self, slot: str, rng: random.Random, kept: dict[str, list[Piece]]) -> list[Piece]:
        mark, name = slot[0], slot[1:]
        if mark == "=":
            return kept.setdefault(name, self._slot(name, rng, kept))
        if mark == "~":
            return [(re.sub("[^a-z]", "", text.lower()) or "x", label) for text, label in self._slot(name, rng, kept)]
        if mark == "^":
            return [(re.sub(r"(?<![\w'’])\w", _upper, text), label) for text, label in self._slot(name, rng, kept)]
        if mark in "#@":
            low, _, high = name.partition("-")
            alphabet = string.digits if mark == "#" else string.ascii_uppercase
            return [("".join(rng.choices(alphabet, k=rng.randint(int(low), int(high or low)))), None)]
        if mark.isdigit():
            low, high = slot.split("..")
            return [(str(rng.randint(int(low), int(high))).zfill(len(low) if mark == "0" else 0), None)]
        if slot.isupper():
            return [(text.upper(), label) for text, label in self._slot(slot.lower(), rng, kept)]
        if mark.isupper():
            (text, label), *rest = self._slot(slot.lower(), rng, kept)
            return [(text[:1].upper() + text[1:], label), *rest]
        if slot in self.lists:
            return [(rng.choice(self.lists[slot]), None)]
        pieces = self.expand(rng.choice(self.entries[slot]), rng, kept)
        return [("".join(text for text, _ in pieces), self.labels[slot])] if self.labels[slot] else pieces


def _upper(match: re.Match[str]) -> str:
    return match[0].upper()
