"""The comparator of gates/coding.toml: put the plan's keywords into the dictionary's words, then count shared words."""

import csv
import re
from collections import Counter, defaultdict
from pathlib import Path


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def predict(batch, dictionary, **keywords):
    """The term with the greatest Jaccard overlap. Ties go to the earlier term."""
    with Path(dictionary).open(encoding="utf-8", newline="") as stream:
        terms = [(words(row["term"]), row["preferred_code"]) for row in csv.DictReader(stream)]
    having = defaultdict(list)
    for at, (term, _) in enumerate(terms):
        for word in term:
            having[word].append(at)
    meant = {keyword: word for word, each in keywords.items() for keyword in each}
    outputs = []
    for verbatim in batch["verbatim"]:
        said = {meant.get(word, word) for word in words(verbatim or "")}
        shared = Counter(at for word in said for at in having[word])
        best = min(
            shared, key=lambda at: (-shared[at] / (len(said) + len(terms[at][0]) - shared[at]), at), default=None
        )
        outputs.append({"codes": [] if best is None else [terms[best][1]], "probability": 0.0, "status": "review"})
    return outputs
