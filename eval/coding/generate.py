"""An invented dictionary and verbatims for the coder. The same bytes on every platform and Python version."""

import csv
import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
SEED = 42
SPLITS = ("train", "calibration", "test", "train", "test", "calibration", "train", "test")
WORKED_EXAMPLE = ("Blood calcium decreased", "calcium down on bloods")  # quoted in the docs, so kept out of training
WORDS = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))


@dataclass
class Concept:
    family: str
    group: str
    terms: list[str]  # the preferred term first
    colloquial: list[str]
    code: str = ""


class Draws:
    """Draws made from `random()` alone, the one method whose sequence Python promises to keep."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random

    def below(self, limit: int) -> int:
        return int(self._random() * limit)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def shuffled(self, items: Sequence[Concept]) -> list[Concept]:
        return sorted(items, key=lambda _: self._random())


def entries(name: str) -> list[list[str]]:
    return [[form.strip() for form in entry.split("|")] for entry in re.split("[;\n]", WORDS[name].strip())]


def concepts() -> Iterator[Concept]:
    for names in entries("analytes"):
        for direction, forms in WORDS["lab"].items():
            terms = [f"Blood {names[0]} {direction}", f"Serum {names[0]} {direction}", f"{names[0]} {direction}"]
            yield Concept("lab", "Laboratory findings", terms, [f.format(name) for f in forms for name in names])
    for names in entries("sites"):
        for symptom, (synonym, *forms) in WORDS["site"].items():
            terms = [f"{symptom} {names[0]}", synonym.format(names[0])]
            yield Concept("site", "Local symptoms", terms, [f.format(name) for f in forms for name in names])
    for adjective, organ in entries("organs"):
        for lesion, synonym, *forms in entries("lesions"):
            terms = [f"{adjective} {lesion}", f"{adjective} {synonym}", f"{lesion} of {organ}"]
            yield Concept("other", "Organ lesions", terms, [form.format(organ) for form in forms])
    for preferred, synonym, *forms in entries("events"):
        yield Concept("other", "Common events", [preferred, synonym], forms)


def misspell(term: str, draws: Draws) -> str:
    """One slip of the fingers, inside one of the longer words."""
    words = term.lower().split()
    longest = max(map(len, words))
    at = draws.pick([i for i, word in enumerate(words) if len(word) >= min(5, longest)])
    word = words[at]
    i = 1 + draws.below(len(word) - 2)
    head, letter, tail = word[:i], word[i], word[i + 1 :]
    slips = [head + tail, head + letter * 2 + tail, head + tail[0] + letter + tail[1:]]
    slips.append(head + draws.pick("aeiou") + tail)
    words[at] = draws.pick([slip for slip in slips if slip != word])
    return " ".join(words)


def verbatims(concept: Concept, peers: list[Concept], draws: Draws) -> Iterator[tuple[str, str, str]]:
    """Variant, verbatim and gold code. A second event comes from the same split, so that no term crosses splits."""
    term = draws.pick(concept.terms)
    yield "exact", draws.pick([term, term.lower(), term.upper()]), concept.code
    colloquial = draws.pick(concept.colloquial)
    yield "colloquial", WORKED_EXAMPLE[1] if concept.terms[0] == WORKED_EXAMPLE[0] else colloquial, concept.code
    yield "misspelled", misspell(draws.pick(concept.terms), draws), concept.code
    yield "negated", draws.pick(WORDS["uncodable"]["negated"]).format(draws.pick(concept.terms).lower()), ""
    if draws.below(2):
        other = draws.pick([peer for peer in peers if peer is not concept])
        events = [draws.pick(each.terms).lower() for each in (concept, other)]
        yield "ambiguous", draws.pick(WORDS["uncodable"]["ambiguous"]).format(*events), ""


def split(everything: list[Concept], draws: Draws) -> dict[str, list[Concept]]:
    """Deal each group's preferred terms out in turn, so that every split holds every family."""
    splits: dict[str, list[Concept]] = {name: [] for name in SPLITS}
    for turn, concept in enumerate(sorted(draws.shuffled(everything), key=lambda each: each.group)):
        name = "test" if concept.terms[0] == WORKED_EXAMPLE[0] else SPLITS[turn % len(SPLITS)]
        splits[name].append(concept)
    return splits


def write_csv(path: Path, header: str, rows: Sequence[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header.split(), *rows])


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    draws = Draws(SEED)
    everything = list(concepts())
    dictionary: list[list[str]] = []
    for concept in everything:
        concept.terms = [term.capitalize() for term in concept.terms]
        concept.code = str(99_000_001 + len(dictionary))
        for term in concept.terms:
            code = str(99_000_001 + len(dictionary))
            dictionary.append([code, term, concept.code, concept.terms[0], concept.group])
    write_csv(folder / "dictionary.csv", "code term preferred_code preferred_term group", dictionary)
    for name, members in split(everything, draws).items():
        rows: list[list[str]] = []
        for concept in sorted(members, key=lambda each: each.code):
            for variant, verbatim, gold in verbatims(concept, members, draws):
                rows.append([f"{name}-{len(rows) + 1:04}", verbatim, gold, variant, concept.code, concept.family])
        write_csv(folder / f"{name}.csv", "id verbatim gold_code variant term_code family", rows)
