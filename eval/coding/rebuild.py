"""Rebuild the shipped coder in models/coding from the synthetic training and calibration splits."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from pytest_clingate.tiers.coding import train

ROOT = Path(__file__).parents[2]
DATA = ROOT / "eval" / "data" / "coding"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "models" / "coding", metavar="DIR")
    out = parser.parse_args().out
    splits = [
        pl.read_csv(DATA / f"{split}.csv", infer_schema=False).with_columns(split=pl.lit(split))
        for split in ("train", "calibration")
    ]
    with TemporaryDirectory() as scratch:
        pl.concat(splits).write_csv(table := Path(scratch, "coded.csv"))
        print(f"Wrote {out}, with the thresholds {train(table, DATA / 'dictionary.csv', out).thresholds}.")
