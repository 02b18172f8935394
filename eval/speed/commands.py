"""Every other command, as a whole process, on small and large input: `python -m eval.speed.commands`."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from eval.speed.processes import CLINGATE, PYTEST, ROOT, Cost, make_project, process

DRIFT = """
format = 1
title = "Drift"
task = "binary"
reference.path = "../data.parquet"
data = { path = "../batch.parquet", id = "id", cluster = "patient" }
system = { score = "score", threshold = 0.2 }
subgroups.site = ["A", "B", "C", "D", "E"]
gates.alarms = { metric = "alarm-rate-change", tolerance = 0.05, by = ["site"] }
gates.ks = { metric = "ks", tolerance = 0.1, by = ["site"] }
gates.psi = { metric = "psi", tolerance = 0.1, by = ["site"] }
"""
RETRAIN = (
    "import numpy, polars; frame = polars.read_parquet('data.parquet');"
    "noise = numpy.random.default_rng(0).normal(1, 0.02, len(frame));"
    "frame.with_columns(score=frame['score'] ** noise).write_parquet('data.parquet')"
)


def engine(folder: Path, rows: int) -> Iterator[tuple[str, Cost]]:
    data = make_project(folder, "visits", rows)
    yield "`clingate lock`", process([*CLINGATE, "lock"], folder)
    truths = ["sensitivity=0.06", "specificity=0.06", "auroc=0.6", "brier=0.1"]
    yield "`clingate power`, 48 items", process([*CLINGATE, "power", *(f"--true={each}" for each in truths)], folder)
    yield "`pytest --clingate --clingate-report`", process([*PYTEST, "--clingate", "--clingate-report"], folder)
    yield "`clingate verify`", process([*CLINGATE, "verify"], folder)

    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Base"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    shutil.copy(data, folder / "batch.parquet")
    process([sys.executable, "-c", RETRAIN], folder)
    yield "`pytest --clingate --clingate-base`", process([*PYTEST, "--clingate", "--clingate-base=HEAD"], folder)

    shutil.rmtree(folder / "gates")
    (folder / "gates").mkdir()
    (folder / "gates/drift.toml").write_text(DRIFT)
    process([*CLINGATE, "lock"], folder)
    yield "A drift plan, 18 signals", process([*PYTEST, "--clingate"], folder)


def assists(folder: Path, rows: int) -> Iterator[tuple[str, Cost]]:
    folder.mkdir()
    data = ROOT / "eval/data"
    header, *verbatims = (data / "coding/train.csv").read_text().splitlines()
    step = max(len(verbatims) // rows, 1)
    (folder / "verbatims.csv").write_text("\n".join([header, *verbatims[::step][:rows]]))
    notes = [json.loads(line)["text"] for line in (data / "deid/test.jsonl").read_text().splitlines()]
    lines = (json.dumps({"id": row, "text": notes[row % len(notes)]}) for row in range(rows))
    (folder / "notes.jsonl").write_text("\n".join(lines))

    coding = ["verbatims.csv", "--dictionary", data / "coding/dictionary.csv"]
    process([*CLINGATE, "code", *coding, "--out", "warm.csv"], folder)  # a dictionary is embedded once
    yield "`clingate code`", process([*CLINGATE, "code", *coding, "--out", "coded.csv"], folder)
    yield "`clingate train`", process([*CLINGATE, "train", *coding, "--out", "trained"], folder)
    yield "`clingate deid`", process([*CLINGATE, "deid", "notes.jsonl", "--out", "clean.jsonl"], folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for jobs, sizes in ((engine, (10_000, 1_000_000)), (assists, (200, 2_000))):
            costs = [dict(jobs(Path(scratch) / str(rows), rows)) for rows in sizes]
            rows = [(name, *(str(each[name]) for each in costs)) for name in costs[0]]
            print(tabulate(rows, ("Command", *(f"{size:,} rows" for size in sizes)), "github"), end="\n\n", flush=True)
        for title, selection in (("The wiring checks of both assists", ["-k", "RW"]), ("All shipped plans", [])):
            command = [*PYTEST, "--clingate", "gates", f"--clingate-out={scratch}/out", *selection]
            print(f"{title}: {process(command, ROOT)}")


if __name__ == "__main__":
    main()
