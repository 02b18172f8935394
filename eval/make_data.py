"""Regenerate the synthetic data of both assists, byte for byte."""

import argparse
import importlib
from pathlib import Path

HERE = Path(__file__).parent

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE / "data", metavar="DIR")
    out = parser.parse_args().out
    for assist in ("coding", "deid"):
        importlib.import_module(f"{assist}.generate").write(out / assist)
