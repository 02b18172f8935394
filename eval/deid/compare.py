"""Leaks and lost text of the stand-in, the proposer alone, the real path and Presidio: python -m eval.deid.compare"""

import argparse
from contextlib import ExitStack
from typing import Any

from tabulate import tabulate

from pytest_clingate.tiers.deid import predict
from pytest_clingate.tiers.deid.loading import load
from pytest_clingate.tiers.deid.pipeline import by_note
from pytest_clingate.tiers.deid.proposer import runs, tag
from pytest_clingate.tiers.deid.tokens import tokenize

from . import corpora
from .peer import Presidio


def proposer_alone(texts: list[str], models: str | None) -> list[list[dict[str, Any]]]:
    """Every run of tokens that is more likely an identifier than not, with no patterns and no gate."""
    _, pipeline = load(models, stand_in=False)
    tokens = tokenize(texts)
    tags = tag(pipeline.proposer, pipeline.lexicon.features(tokens), tokens.real)
    first, end = runs(tags.direct > 0.5, tags.begins).T
    found = by_note(tokens, tokens.start[first], tokens.end[end - 1], tags.kinds[first].argmax(1), tags.direct[first])
    return [[{"start": span.start, "end": span.end} for span in spans] for spans in found]


def cell(rates: dict[str, float]) -> str:
    digits = {"left-readable": 2, "fully-covered": 1, "text-lost": 2}
    return " / ".join(f"{100 * rates[name]:.{digits[name]}f}" if name in rates else "-" for name in digits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presidio", metavar="PYTHON", help="the Python of an environment with presidio-analyzer")
    parser.add_argument("--models", metavar="DIR")
    args = parser.parse_args()
    systems = {
        "Stand-in": lambda texts: predict({"text": texts}, stand_in=True),
        "Proposer alone": lambda texts: proposer_alone(texts, args.models),
        "Real path": lambda texts: predict({"text": texts}, args.models),
    }
    rows = []
    with ExitStack() as stack:
        if args.presidio:
            peer = stack.enter_context(Presidio(args.presidio))
            systems["Presidio"] = lambda texts: peer.run(texts)["spans"]
        for name, notes in corpora.every_set().items():
            texts = [note["text"] for note in notes]
            cells = [cell(corpora.rates(notes, system(texts))) for system in systems.values()]
            rows.append([name, f"{sum(len(note['spans']) for note in notes):,}", *cells])
    print("Left readable / fully covered / other text lost, in percent.\n")
    print(tabulate(rows, ["Set", "Identifiers", *systems], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
