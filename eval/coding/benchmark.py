"""The coder's time at a full release's size, as a ratio to plain MiniLM cosine search; its memory; hnswlib's recall.

The 86,800 terms are real ones, joined from the outside dictionaries in CLINGATE_OUTSIDE_DATA. The first run embeds them
and builds the graph, which takes minutes. Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1 to compare single threads.
"""

import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from baselines import ENCODER_DIGEST, blocks, dictionary_vectors
from tabulate import tabulate

from pytest_clingate.tiers import coding
from pytest_clingate.tiers.coding import cache
from pytest_clingate.tiers.coding.encoder import Encoder
from pytest_clingate.tiers.coding.folder import default_encoder
from pytest_clingate.tiers.coding.search import SEARCHES, ExactSearch, GraphSearch
from pytest_clingate.tiers.coding.sources import read_dictionary
from pytest_clingate.tiers.coding.text import clean

TERMS, SINGLES, BATCH, BATCHES = 86_800, 300, 1000, 4
PLAIN = "Plain MiniLM cosine"


def release(path):
    """Write the dictionary, topped up with training verbatims as synonyms, and return other verbatims to code."""
    dictionaries, synonyms, verbatims = [], [], []
    for folder in sorted(Path(os.environ["CLINGATE_OUTSIDE_DATA"], "coding").iterdir()):
        terms = pl.read_csv(next(folder.glob("dictionary.csv*")), infer_schema=False)
        rows = pl.read_csv(folder / "verbatims.csv", infer_schema=False)
        named = rows.filter(split="train").join(terms, left_on="gold_code", right_on="code", maintain_order="left")
        dictionaries.append(terms)
        synonyms.append(named.with_columns(code="id", term="verbatim").select(terms.columns))
        verbatims += rows.filter(pl.col("split") != "train")["verbatim"].to_list()
    joined = pl.concat([*dictionaries, *synonyms])
    distinct = joined.filter(
        pl.struct("preferred_code", pl.col("term").map_elements(clean, pl.String)).is_first_distinct()
    )
    distinct.head(TERMS).write_csv(path)
    return np.random.default_rng(0).permutation(sorted(set(verbatims))).tolist()


def plain_search(encoder, vectors):
    def search(verbatims):
        scores = (each @ vectors.T for each in blocks(encoder.encode(verbatims)))
        return [row.argpartition(-3)[-3:] for block in scores for row in block]

    return search


def timings(systems, batches):
    """Median milliseconds a record, of CPU and by the clock. The systems take turns, and see each verbatim once."""
    spent = defaultdict(list)
    for batch in batches:
        for name, system in systems.items():
            before = np.array([time.process_time(), time.perf_counter()])
            system(batch)
            spent[name].append(([time.process_time(), time.perf_counter()] - before) * 1000 / len(batch))
    return {name: np.median(each, axis=0) for name, each in spent.items()}


def whole_command(scratch, search):
    """CPU seconds and peak megabytes of `clingate code` on one batch."""
    command = ["code", "in.csv", "--dictionary", "dictionary.csv", "--out", "out.csv", "--search", search]
    # A small process starts it, because a child's peak memory begins at that of its parent.
    report = subprocess.run(
        [sys.executable, __file__, *command], cwd=scratch, check=True, capture_output=True, text=True
    )
    return [float(figure) for figure in report.stdout.split()[-2:]]


def run_and_report(command):
    subprocess.run([sys.executable, "-m", "pytest_clingate", *command], check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def recall_at_10(dictionary, vectors, queries):
    graph = GraphSearch(vectors, cache.entry(ENCODER_DIGEST, dictionary.terms, ".hnsw"))
    pairs = zip(ExactSearch(vectors).nearest(queries, 10), graph.nearest(queries, 10), strict=True)
    return np.mean([np.isin(exact, found).mean() for exact, found in pairs])


def main(scratch):
    verbatims = release(path := scratch / "dictionary.csv")
    dictionary, encoder = read_dictionary(path), Encoder(default_encoder())
    vectors = dictionary_vectors(encoder, dictionary)
    systems = {PLAIN: plain_search(encoder, vectors)} | {each: coding.load(path, search=each).code for each in SEARCHES}
    single = timings(systems, [[verbatim] for verbatim in verbatims[:SINGLES]])
    batches = [verbatims[SINGLES + turn * BATCH :][:BATCH] for turn in range(BATCHES)]
    batched = timings(systems, batches)
    pl.DataFrame({"verbatim": batches[0]}).write_csv(scratch / "in.csv")
    rows = []
    for name in systems:
        cells = [
            f"{t[name][0]:.2f} ms ({t[name][0] / t[PLAIN][0]:.2f}x; clock {t[name][1] / t[PLAIN][1]:.2f}x)"
            for t in (single, batched)
        ]
        rows.append(
            [name, *cells, "" if name == PLAIN else "{:.1f} s, {:.0f} MB".format(*whole_command(scratch, name))]
        )
    print(f"{len(dictionary.terms):,} terms; CPU time.")
    print(tabulate(rows, ["", "One record", f"A record in {BATCH:,}", "Whole command on that batch"], "github"))
    print(f"hnswlib's recall@10: {recall_at_10(dictionary, vectors, encoder.encode(batches[0] + batches[1])):.4f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["code"]:
        run_and_report(sys.argv[1:])
    elif not os.environ.get("CLINGATE_OUTSIDE_DATA"):
        raise SystemExit("CLINGATE_OUTSIDE_DATA does not name a folder of outside data.")
    else:
        with TemporaryDirectory() as folder:
            main(Path(folder))
