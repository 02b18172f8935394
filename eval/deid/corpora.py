"""The sets that the de-identifier is scored on, and its rates by the engine's own span metrics."""

import json
import os
import random
import tomllib
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytest_clingate.metrics import Settings, measure, span_outcomes

HERE = Path(__file__).parent
OUTSIDE = ("asq_phi", "outis", "aci_bench", "primock57", "presidio_synth", "deidgate")

Notes = list[dict[str, Any]]


def read(path: Path) -> Notes:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def lower_case(notes: Notes) -> Notes:
    """Letter by letter, because a few letters grow when lower-cased and would shift the offsets."""
    return [note | {"text": "".join(letter.lower()[0] for letter in note["text"])} for note in notes]


def unread(notes: Notes) -> Notes:
    """The half of an outside corpus whose errors were never looked at during development."""
    return [note for note in notes if zlib.crc32(note["text"].encode()) % 2]


def unseen_names() -> Notes:
    """First names that are in no name list and no training note, without a title, in terse phrases new to the model."""
    from . import lists

    source = tomllib.loads((HERE / "unseen_names.toml").read_text(encoding="utf-8"))
    seen = {name for kind in ("first", "last") for names in lists.people(kind).values() for name in names}
    seen |= {value for name in ("given", "family", "city") for value in lists.for_split("train")[name]}
    rng, notes = random.Random(0), []
    for name in (name for name in source["names"].split() if name not in seen):
        for phrase in rng.sample(source["phrases"], 5):
            start = phrase.index("{}")
            notes.append(
                {"text": phrase.format(name), "spans": [{"start": start, "end": start + len(name), "type": "NAME"}]}
            )
    return notes


def outside(folder: Path) -> dict[str, Notes]:
    return {name: read(folder / "deid" / name / "data.jsonl") for name in OUTSIDE}


def every_set() -> dict[str, Notes]:
    sets = {"own test split": read(HERE.parent / "data" / "deid" / "test.jsonl"), "unseen names": unseen_names()}
    sets["unseen names, lower case"] = lower_case(sets["unseen names"])
    if folder := os.environ.get("CLINGATE_OUTSIDE_DATA"):
        found = outside(Path(folder))
        sets |= found | {"asq_phi, lower case": lower_case(found["asq_phi"])}
        sets |= {f"{name}, unread half": unread(found[name]) for name in OUTSIDE[:4]}
        sets["asq_phi, unread half, lower case"] = lower_case(unread(found["asq_phi"]))
    return sets


def rates(notes: Notes, predicted: Sequence[list[dict[str, Any]]]) -> dict[str, float]:
    """Left readable and fully covered, where the notes hold identifiers, and other text lost."""
    gold = [note["spans"] for note in notes]
    outcomes = span_outcomes(np.arange(len(notes)), [note["text"] for note in notes], gold, predicted)
    names = ("left-readable", "fully-covered", "text-lost") if any(gold) else ("text-lost",)
    return {name: measure(name, outcomes, Settings()).estimate for name in names}
