"""Two seeded test sets of different shapes, and the plan that both are held to."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

THRESHOLD = 0.2
METRICS = {
    "sensitivity": "floor = 0.05",
    "specificity": "floor = 0.05",
    "auroc": "floor = 0.55",
    "brier": "ceiling = 0.4",
}
SUBGROUPS = {
    "visits": {"sex": ["F", "M"], "age": ["18-44", "45-64", "65-79", "80+"], "site": list("ABCDE")},
    "stays": {"unit": ["icu", "ward", "ed"], "hospital": [f"h{number}" for number in range(8)]},
}
FILES = {"visits": "data.parquet", "stays": "data.csv"}


def table(shape: str, rows: int) -> pl.DataFrame:
    """`visits`: clusters of 1 + Poisson(4) rows, 12% positive, numeric ids in order, distinct scores.

    `stays`: lognormal cluster sizes with a mean of about 20, 3% positive, text ids in no order, scores to 3 decimals.
    """
    rng, visits = np.random.default_rng(rows), shape == "visits"
    sizes = 1 + rng.poisson(4, rows) if visits else np.ceil(rng.lognormal(2.5, 1, rows)).astype(int)
    sizes = sizes[: np.searchsorted(np.cumsum(sizes), rows) + 1]
    cluster = np.repeat(np.arange(len(sizes)), sizes)[:rows]
    logit = rng.normal(0, 0.7, len(sizes))[cluster] + rng.normal(-2.55 if visits else -4.25, 1.15, rows)
    risk = 1 / (1 + np.exp(-logit))
    columns = {"id": np.arange(rows), "patient": cluster, "label": (rng.random(rows) < risk).astype(int), "score": risk}
    for column, levels in SUBGROUPS[shape].items():
        columns[column] = pl.Series(levels).gather(rng.integers(len(levels), size=len(sizes))[cluster])
    frame = pl.DataFrame(columns)
    if visits:
        return frame
    ids = pl.format("ENC-{}", pl.col("id") * 7919), pl.format("MRN{}", pl.col("patient"))
    return frame.with_columns(id=ids[0], patient=ids[1], score=pl.col("score").round(3))[rng.permutation(rows)]


def write_project(folder: Path, shape: str, rows: int) -> Path:
    """Write the data and an unlocked plan, and return the data's path."""
    (folder / "gates").mkdir(parents=True)
    path, frame = folder / FILES[shape], table(shape, rows)
    (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
    lines = [
        'format = 1\ntitle = "Benchmark"\ntask = "binary"',
        f'data = {{ path = "../{path.name}", id = "id", cluster = "patient", label = "label", positive = 1 }}',
        f'system = {{ score = "score", threshold = {THRESHOLD} }}',
        *(f"subgroups.{column} = {levels}" for column, levels in SUBGROUPS[shape].items()),
        *(
            f'gates.{name} = {{ metric = "{name}", {rule}, by = {list(SUBGROUPS[shape])} }}'
            for name, rule in METRICS.items()
        ),
    ]
    (folder / "gates/benchmark.toml").write_text("\n".join(lines) + "\n")
    return path


if __name__ == "__main__":
    write_project(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
