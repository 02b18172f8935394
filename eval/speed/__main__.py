"""The engine beside its peers: `python -m eval.speed --peers PYTHON`. `make benchmark` sets both environments up.

Each job alternates with its peer, after a warm-up, and the median is shown. Needs a POSIX system.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tabulate import tabulate

from eval.speed import workloads
from eval.speed.processes import CLINGATE, ENVIRONMENT, HERE, PYTEST, ROOT, Cost, gate_run, make_project, process


def self_timed(command: list) -> Cost:
    """A process that prints the seconds which its job took, without start-up and reading."""
    return Cost(float(subprocess.check_output(command, env=ENVIRONMENT, cwd=ROOT)))


def side_by_side(ours: Callable[[], Cost], theirs: Callable[[], Cost], repeats: int) -> tuple[Cost, Cost]:
    pairs = [(ours(), theirs()) for _ in range(repeats)]
    return tuple(sorted(costs)[len(costs) // 2] for costs in zip(*pairs, strict=True))


class Benchmark:
    def __init__(self, scratch: Path, peers: str, repeats: int) -> None:
        self.scratch, self.peers, self.repeats = scratch, peers, repeats

    def data(self, shape: str, rows: int) -> Path:
        folder = self.scratch / f"{shape}-{rows}"
        if not folder.exists():
            make_project(folder, shape, rows)
            process([*CLINGATE, "lock"], folder)
        return folder / workloads.FILES[shape]

    def gates(self, shape: str, rows: int) -> Callable[[], Cost]:
        return partial(gate_run, self.data(shape, rows).parent)

    def peer(self, job: str, shape: str, rows: int) -> list:
        arguments = self.data(shape, rows), str(workloads.THRESHOLD), *workloads.SUBGROUPS[shape]
        return [self.peers, "-P", HERE / "peers.py", job, *arguments]

    def whole_run(self, shape: str) -> Iterator[tuple]:
        for rows in (10_000, 1_000_000):
            ours = self.gates(shape, rows)
            theirs = partial(process, self.peer("evidently", shape, rows), self.scratch)
            if rows == 10_000:
                side_by_side(ours, theirs, 1)
            yield f"`pytest --clingate`, {rows:,} rows", "Evidently", *side_by_side(ours, theirs, self.repeats)

    def resampling(self, shape: str) -> Iterator[tuple]:
        for job, title, rows in (
            ("bound", "Clustered AUROC bound", 1_000_000),
            ("swap", "Swap test on AUROC", 100_000),
        ):
            ours = partial(self_timed, [sys.executable, "-m", "eval.speed.jobs", job, shape, str(rows)])
            theirs = partial(self_timed, self.peer("rapidstats", shape, rows))
            yield f"{title}, {rows:,} rows", "rapidstats", *side_by_side(ours, theirs, 1)

    def scaling(self, shape: str) -> Iterator[tuple]:
        small, large = self.gates(shape, 1_000_000), self.gates(shape, 10_000_000)
        yield "1,000,000 rows", "Ours at 10,000,000", *side_by_side(small, large, self.repeats)

    def idle(self) -> tuple:
        """Many quick pairs, since the difference is smaller than one run's noise."""
        folder = self.scratch / "idle"
        folder.mkdir()
        (folder / "test_one.py").write_text("def test_one():\n    assert True\n")
        ours, theirs = partial(process, PYTEST, folder), partial(process, [*PYTEST, "-p", "no:clingate"], folder)
        return "pytest without `--clingate`", "No plugin", *side_by_side(ours, theirs, 41)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, type=os.path.abspath, help="a Python with evidently and rapidstats")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", default=["whole_run", "resampling", "scaling"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(Path(scratch), args.peers, args.repeats)
        found = [
            (shape, *row) for job in args.jobs for shape in workloads.FILES for row in getattr(benchmark, job)(shape)
        ]
        found.append(("", *benchmark.idle()))
    rows = [
        (job, shape, str(ours), peer, str(theirs), f"{theirs.seconds / ours.seconds:.3g}")
        for shape, job, peer, ours, theirs in found
    ]
    print(tabulate(rows, ("Job", "Workload", "Ours", "Against", "Theirs", "Ratio"), "github", disable_numparse=True))


if __name__ == "__main__":
    main()
