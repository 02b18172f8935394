"""The peers' jobs. This file runs in an environment of its own: `peers.py JOB DATA THRESHOLD [COLUMN...]`."""

import os
import sys
import time

os.environ.update(DO_NOT_TRACK="1", EVIDENTLY_DISABLE_TELEMETRY="1")


def evidently(path: str, threshold: float, columns: list[str]) -> None:
    """Four point estimates, overall and by level. Evidently has no Brier score, so log loss stands in for it."""
    import pandas as pd
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.metrics import TNR, TPR, LogLoss, RocAuc
    from evidently.metrics.group_by import GroupBy

    def metrics() -> list:
        return [TPR(probas_threshold=threshold), TNR(probas_threshold=threshold), RocAuc(), LogLoss()]

    wanted = ["label", "score", *columns]
    frame = pd.read_csv(path, usecols=wanted) if path.endswith(".csv") else pd.read_parquet(path, columns=wanted)
    task = BinaryClassification(target="label", prediction_probas="score", pos_label=1)
    data = Dataset.from_pandas(frame, DataDefinition(classification=[task], categorical_columns=["label", *columns]))
    report = Report([*metrics(), *(GroupBy(metric, column) for column in columns for metric in metrics())])
    print(len(report.run(data).dict()["metrics"]))


def rapidstats(path: str, threshold: float, columns: list[str]) -> None:
    """Prints the seconds for 2,000 resamples of rows, scaled up from fewer on a large table."""
    import polars as pl
    import rapidstats as rs

    frame = pl.read_csv(path) if path.endswith(".csv") else pl.read_parquet(path)
    resamples = 2000 if len(frame) <= 100_000 else 200
    start = time.perf_counter()
    rs.Bootstrap(iterations=resamples, seed=0).roc_auc(frame["label"].cast(bool), frame["score"])
    print((time.perf_counter() - start) * 2000 / resamples)


if __name__ == "__main__":
    job, data, cut, *by = sys.argv[1:]
    {"evidently": evidently, "rapidstats": rapidstats}[job](data, float(cut), by)
