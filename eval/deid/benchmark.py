"""Speed beside Presidio, and time against a note's length: python -m eval.deid.benchmark --presidio PYTHON"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from tabulate import tabulate

from pytest_clingate.tiers.deid import redact, redact_all

from . import corpora
from .peer import Presidio

ROUNDS, CHARACTERS = 3, 60_000
RUNS = ["7", "A", "a", " ", "\n", ".", "1 ", "1-", "1.", "A.", "Aa ", "a@", "a-", "Dr. ", "MRN ", "www.", "1/2/", "é"]


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def beside(peer: Presidio, texts: list[str]) -> Iterator[list[str]]:
    """The two take turns, so that a busy machine slows both. Each keeps its best round."""
    ours = {"batch": partial(redact_all, texts), "one at a time": lambda: [redact(text) for text in texts]}
    size = sum(map(len, texts))
    for manner, work in ours.items():
        rounds = []
        for _ in range(ROUNDS):
            reply = peer.run(texts, batched=manner == "batch")
            rounds.append([*timed(work), reply["wall"], reply["cpu"]])
        wall, cpu, peer_wall, peer_cpu = np.min(rounds, axis=0)
        yield [
            manner,
            f"{size / cpu:,.0f}",
            f"{size / peer_cpu:,.0f}",
            f"{peer_cpu / cpu:.1f}",
            f"{peer_wall / wall:.1f}",
        ]


def growth(unit: str) -> list[str]:
    text = unit * (1_000_000 // len(unit) + 1)
    small, large = (timed(partial(redact, text[:size]))[1] for size in (100_000, 1_000_000))
    return [f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presidio", metavar="PYTHON", help="the Python of an environment with presidio-analyzer")
    args = parser.parse_args()
    sets = {name: [note["text"] for note in notes] for name, notes in corpora.every_set().items()}
    print(f"Loading takes {timed(partial(redact, ''))[1]:.2f} s of CPU.\n")
    if args.presidio:
        rows = []
        with Presidio(args.presidio) as peer:
            for name in (name for name in ("own test split", *corpora.OUTSIDE[:4]) if name in sets):
                enough = np.searchsorted(np.cumsum([len(text) for text in sets[name]]), CHARACTERS)
                rows += [[name, *row] for row in beside(peer, sets[name][:enough])]
        headers = ["Set", "Calls", "Characters per CPU second", "Presidio's", "Ratio", "Ratio by the clock"]
        print(tabulate(rows, headers, "github", disable_numparse=True), end="\n\n")
    units = {"prose": "\n".join(sets["own test split"])} | {repr(unit): unit for unit in RUNS}
    rows = [[name, *growth(unit)] for name, unit in units.items()]
    print(tabulate(rows, ["One note of", "CPU s at 100 kB", "at 1 MB", "Ratio"], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
