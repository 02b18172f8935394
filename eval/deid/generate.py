"""Synthetic notes with identifiers and look-alikes. The phrases are model-written; the labels come from their slots.

A template is a style and a series of phrases. Each phrase, name and town belongs to one split, so the wording and the
people of a test note appear in no training note.
"""

import functools
import json
import random
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import lists
from .grammar import Grammar, Piece, sections

COMMITTED = {"train": (100, 1), "calibration": (500, 1), "test": (600, 2)}  # templates, and notes from each
EVERY = slice(None)
PEOPLE = {"he", "she", "pt", "patient", "wife", "husband", "partner", "mum", "dad", "mother", "father", "son", "friend"}

# Style: (weight, sections to draw from, fewest and most phrases, what may join them)
STYLES = {
    "record": (5, ["fields", "fields", "prose"], (4, 12), ["\n", "\n", "\n\n", "\r\n", " "]),
    "narrative": (4, ["prose"], (1, 8), [" ", " ", "\n", "  "]),
    "jotting": (5, ["terse"], (1, 9), ["\n", ". ", ". ", " \n", "; ", ", "]),
    "remark": (3, ["terse", "terse", "prose", "message"], (1, 2), [". ", "\n"]),
    "question": (2, ["query"], (1, 1), [" "]),
    "message": (2, ["message", "message", "prose"], (1, 6), [" ", "\n"]),
    "case-report": (1, ["safety", "safety", "prose"], (2, 6), [" "]),
    "mixed": (2, ["fields", "prose", "terse", "message"], (3, 10), ["\n", " "]),
}


@dataclass(frozen=True)
class Template:
    style: str
    phrases: list[str]
    joint: str
    case: str
    typos: float


@functools.cache
def phrases(split: str, file: str) -> dict[str, list[str]]:
    """Of every eight phrases in a section, one is for testing and one for calibration."""
    return {
        name: [line for at, line in enumerate(lines) if {2: "test", 6: "calibration"}.get(at % 8, "train") == split]
        for name, lines in sections(file).items()
    }


def draw_template(split: str, part: slice, rng: random.Random) -> Template:
    (style,) = rng.choices(list(STYLES), [weight for weight, *_ in STYLES.values()])
    _, names, (fewest, most), joints = STYLES[style]
    density = rng.choice([0, 0.2, 0.4, 0.6, 0.8, 1])
    chosen = []
    for _ in range(rng.randint(fewest, most)):
        file = "phrases_identifying.txt" if rng.random() < density else "phrases_clean.txt"
        chosen.append(rng.choice(phrases(split, file)[rng.choice(names)][part]))
    (case,) = rng.choices(["mixed", "lower", "upper", "careless"], [68, 20, 4, 8])
    typos = rng.choice([0, 0.03, 0.08] if style == "jotting" else [0, 0, 0, 0.02])
    return Template(style, list(dict.fromkeys(chosen)), rng.choice(joints), case, typos)


def misspell(word: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    head, here, after, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    middle = rng.choice([after, after + here, here + here + after, rng.choice("aeioulnrst") + after])
    return head + middle + tail


def _typed(piece: Piece, template: Template, rng: random.Random) -> str:
    """The piece as this template's writer would type it."""
    text, label = piece
    if template.typos and not label:
        text = re.sub("[A-Za-z]{5,}", lambda m: misspell(m[0], rng) if rng.random() < template.typos else m[0], text)
    if template.case == "lower" or (
        template.case == "careless" and rng.random() < (0.15 if label == "LOCATION" else 0.4)
    ):
        return text.lower()
    return text.upper() if template.case == "upper" else text


def loosened(pieces: list[Piece], grammar: Grammar, rng: random.Random, kept: dict[str, list[Piece]]) -> list[Piece]:
    """Put an identifier or a look-alike where the phrase has none, or swap a name with a common noun.

    Without this a model learns the phrases by heart, and misses a plain name in any sentence that is new to it.
    """
    words = [(word, label) for text, label in pieces for word in ([text] if label else re.split("( )", text)) if word]
    at = rng.randrange(len(words))
    text, label = words[at]
    people = [place for place, (word, kind) in enumerate(words) if not kind and word.lower().strip(".,") in PEOPLE]
    intruder = grammar.expand(rng.choice(["{any_identifier}", "{look_alike}"]), rng, kept)
    if people and rng.random() < 0.3:
        at = rng.choice(people)
        words[at : at + 1] = grammar.expand("{anyone}" + words[at][0].lstrip(string.ascii_letters), rng, kept)
    elif label == "NAME":
        words[at : at + 1] = grammar.expand("{Nobody}" if at == 0 else "{nobody}", rng, kept)
    elif text == " ":
        words[at : at + 1] = [(" ", None), *intruder, (" ", None)]
    elif not label and text.isalpha() and all(w[0] == " " for w in words[max(at - 1, 0) : at] + words[at + 1 : at + 2]):
        words[at : at + 1] = intruder
    return words


def fill(template: Template, grammar: Grammar, rng: random.Random, loose: float) -> dict[str, Any]:
    """One note: its text, its Safe Harbor `spans`, and its `indirect` attributes."""
    note: dict[str, Any] = {"text": "", "spans": [], "indirect": []}
    kept: dict[str, list[Piece]] = {}
    for phrase in template.phrases:
        if note["text"]:
            closed = note["text"][-1] in ".?,:" and template.joint[0] in ".;,"
            note["text"] += template.joint[1:] if closed else template.joint
        pieces = grammar.expand(phrase, rng, kept)
        while rng.random() < loose:
            pieces = loosened(pieces, grammar, rng, kept)
        for piece in pieces:
            text, label = _typed(piece, template, rng), piece[1]
            if note["text"].endswith(".") and text.startswith("."):
                text = text[1:]
            start = len(note["text"])
            note["text"] += text
            if label:
                key, _, kind = label.rpartition(":")
                note[key or "spans"].append({"start": start, "end": start + len(text), "type": kind})
    return note


def notes(
    split: str, templates: int, each: int = 1, *, part: slice = EVERY, loose: float = 0
) -> Iterator[dict[str, Any]]:
    """Notes made from `part` of the split's phrases, each `loosened` with the given chance."""
    rng = random.Random(split)
    grammar = Grammar(lists.for_split(split))
    for number in range(templates):
        template = draw_template(split, part, rng)
        name = f"{split}-{number:04}"
        for copy in range(each):
            facts = {"id": f"{name}-{copy}", "template": name, "style": template.style, "case": template.case}
            yield facts | fill(template, grammar, rng, loose)


def write(folder: Path) -> None:
    """Write each split as JSON Lines. The training file is only a sample: the rebuild draws its own, far more."""
    folder.mkdir(parents=True, exist_ok=True)
    for split, (templates, each) in COMMITTED.items():
        rows = (json.dumps(note, ensure_ascii=False, separators=(",", ":")) for note in notes(split, templates, each))
        (folder / f"{split}.jsonl").write_bytes("".join(f"{row}\n" for row in rows).encode())
