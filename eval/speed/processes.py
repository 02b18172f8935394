"""Whole processes, timed. This module stays light: a child's peak memory starts from its parent's."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "CI")}
ROOT = HERE.parents[1]
CLINGATE = [sys.executable, "-m", "pytest_clingate"]
PYTEST = [sys.executable, "-m", "pytest", "-q"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + (f", {self.megabytes:,.0f} MB" if self.megabytes else "")


def process(command: list, folder: Path, *, check: bool = True) -> Cost:
    """The wall time and peak memory of a whole process."""
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if check and child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def gate_run(folder: Path) -> Cost:
    """A gate may fail, as in a real run, but every one must get its bound."""
    cost = process([*PYTEST, "--clingate"], folder, check=False)
    with (folder / "clingate-report/gates.csv").open() as flat:
        if not all(gate["bound"] for gate in csv.DictReader(flat)):
            raise SystemExit(f"Not every gate of {folder.name} was evaluated.")
    return cost


def make_project(folder: Path, shape: str, rows: int) -> Path:
    """Write a workload and its plan, and return the data's path."""
    process([sys.executable, HERE / "workloads.py", folder, shape, str(rows)], ROOT)
    return next(folder.glob("data.*"))
