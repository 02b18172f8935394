"""Top-1 of the coder, its stand-in and three baselines, on the synthetic set and on each outside set.

For an outside set, `clingate train` runs with its default settings on that set's train and calib rows. The sets are
found through CLINGATE_OUTSIDE_DATA.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from baselines import BASELINES
from tabulate import tabulate

from pytest_clingate.cli import main as clingate
from pytest_clingate.tiers import coding
from pytest_clingate.tiers.coding.sources import read_dictionary
from pytest_clingate.tiers.coding.text import clean

SYNTHETIC = Path(__file__).parents[1] / "data" / "coding"
OUTSIDE = {  # name: folder, table, whether the training rows are the history
    "hpo-lay": ("hpo-lay", "verbatims.csv", False),
    "icd10cm": ("icd10cm", "verbatims.csv", False),
    "askapatient": ("askapatient", "verbatims.csv", False),
    "askapatient-fold-0": ("askapatient", "mentions_fold0.csv", True),
}


def read(path):
    return pl.read_csv(path, infer_schema=False)


def measure(rows, dictionary, models, history, baselines):
    """Top-1, top-3 and the auto-code rate are over codable rows. Precision is over every auto-code."""
    gold = rows["gold_code"].fill_null("").to_numpy()
    codable = gold != ""

    def hits(proposals, depth=1):
        return np.array([code in each.codes[:depth] for code, each in zip(gold, proposals, strict=True)])

    def run(**keywords):
        return coding.load(dictionary, history=history, **keywords).code(rows["verbatim"])

    figures = {"Codable rows": f"{codable.sum():,}"}
    if baselines:
        terms = read_dictionary(dictionary)
        past = read(history).rows_by_key("verbatim", named=True) if history else {}
        codes = [terms.codes[concept] for concept in terms.concepts] + [each[0]["gold_code"] for each in past.values()]
        texts = [clean(text) for text in rows["verbatim"].filter(codable)]
        for name, pick in BASELINES.items():
            picks = np.array(codes)[pick(terms, [clean(text) for text in past], texts)]
            figures[name] = f"{(picks == gold[codable]).mean():.3f}"
    real = run(models=models)
    auto = np.array([each.status == "auto" for each in real])
    shares = {
        "Stand-in": hits(run(stand_in=True)),
        "Real path, as shipped": hits(run() if models else real),
        "Real path, trained on the set": hits(real),
        "Its top-3": hits(real, 3),
        "Its auto-code rate": auto,
    }
    figures |= {name: f"{share[codable].mean():.3f}" for name, share in shares.items()}
    return figures | {"Its auto-codes that are right": f"{hits(real)[auto].sum():,} of {auto.sum():,}"}


def outside(name, scratch, args):
    folder, table, with_history = OUTSIDE[name]
    folder = Path(os.environ["CLINGATE_OUTSIDE_DATA"], "coding", folder)
    dictionary, models, rows = next(folder.glob("dictionary.csv*")), scratch / name, read(folder / table)
    if clingate(["train", str(folder / table), "--dictionary", str(dictionary), "--out", str(models)]):
        raise SystemExit(1)
    history = scratch / "history.csv" if with_history else None
    if history:
        rows.filter(split="train").write_csv(history)
    return measure(
        rows.filter(split="calib" if args.calibration else "test"), dictionary, models, history, args.baselines
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=["synthetic", *OUTSIDE], default=["synthetic", *OUTSIDE])
    parser.add_argument("--calibration", action="store_true", help="score calibration rows, as when choosing settings")
    parser.add_argument("--no-baselines", dest="baselines", action="store_false")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the trained models here")
    args = parser.parse_args()
    if set(args.sets) & OUTSIDE.keys() and not os.environ.get("CLINGATE_OUTSIDE_DATA"):
        parser.error("CLINGATE_OUTSIDE_DATA does not name a folder of outside data; try --sets synthetic")
    columns = []
    with TemporaryDirectory() as scratch:
        for name in args.sets:
            if name == "synthetic":
                rows = read(SYNTHETIC / ("calibration.csv" if args.calibration else "test.csv"))
                columns.append(measure(rows, SYNTHETIC / "dictionary.csv", None, None, args.baselines))
            else:
                columns.append(outside(name, args.keep or Path(scratch), args))
    table = [[label, *(column[label] for column in columns)] for label in columns[0]]
    print(tabulate(table, ["", *args.sets], "github", disable_numparse=True))
