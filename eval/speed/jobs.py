"""Our side of the resampling jobs, from arrays in memory: `python -m eval.speed.jobs JOB SHAPE ROWS` prints seconds."""

import statistics
import sys
import time

import numpy as np

from eval.speed import workloads
from pytest_clingate.metrics import Settings, binary_outcomes, measure
from pytest_clingate.metrics.swap import contrast
from pytest_clingate.stats.swap import swap_test


def main(job: str, shape: str, rows: int) -> None:
    frame = workloads.table(shape, rows)
    cluster, label, score = (
        frame["patient"].rank("dense").to_numpy(),
        frame["label"].to_numpy(),
        frame["score"].to_numpy(),
    )
    retrained = score * np.random.default_rng(0).lognormal(0, 0.1, rows)  # every row differs

    def outcomes(scores: np.ndarray):
        return binary_outcomes(cluster, label, scores, workloads.THRESHOLD)

    def seconds() -> float:
        start = time.perf_counter()
        if job == "bound":
            measure("auroc", outcomes(score), Settings()).lower(0.05)
        else:
            swap_test([contrast("auroc", outcomes(retrained), outcomes(score), Settings())], seed=0, n_swaps=2000)
        return time.perf_counter() - start

    print(statistics.median(seconds() for _ in range(3)))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
