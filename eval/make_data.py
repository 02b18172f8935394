"""Regenerate the synthetic data of both assists, byte for byte."""

import argparse
import runpy
from pathlib import Path

HERE = Path(__file__).parent

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE / "data", metavar="DIR")
    out = parser.parse_args().out
    for assist in ("coding", "deid"):
        runpy.run_path(str(HERE / assist / "generate.py"))["write"](out / assist)
