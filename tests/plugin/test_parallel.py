"""With pytest-xdist, on this machine alone: the same result, the work shared, and any doubt red."""

import shutil

import pytest
from projects import SENSITIVITY, encounters

pytest.importorskip("xdist")

GATES = SENSITIVITY + '[gates.auroc]\nmetric = "auroc"\nfloor = 0.99\nby = ["sex"]'
CALL = 'call = "model:predict"\ninputs = ["x"]\nthreshold = 0.5\nbatch_size = 50'
MODEL = """
    import os, time
    def predict(batch):
        with open(os.environ["CALLS"], "a") as calls:
            print(os.getpid(), len(batch["x"]), file=calls)
        time.sleep(float(os.environ.get("DELAY", 0)))
        return batch["x"]
"""


@pytest.fixture
def calls(project, tmp_path, monkeypatch):
    """Locks a project, and reads back (process, rows) for each call of its system."""
    project.write("model.py", MODEL)
    project.write("pytest.ini", "[pytest]")
    project.locked(GATES, [row | {"x": row["risk"]} for row in encounters()], system=CALL)
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return lambda: [tuple(map(int, line.split())) for line in (tmp_path / "calls").read_text().splitlines()]


def timeless(result):
    return {key: value for key, value in result.items() if not key.endswith("_at")}


def hosts(project, tmp_path):
    """Two copies of the project, each with a temporary folder of its own, as on two hosts."""
    arguments = ["--dist=load"]
    for name in ("a", "b"):
        shutil.copytree(project.path, tmp_path / name)
        (tmp_path / f"{name}-temp").mkdir()
        arguments.append(f"--tx=popen//chdir={tmp_path / name}//env:TMPDIR={tmp_path / name}-temp")
    return arguments


def test_workers_give_the_serial_result_and_score_each_row_once(project, calls, tmp_path):
    assert project.pytest_process("-n2").code == 1
    parallel = project.result
    assert sum(rows for _, rows in calls()) == 400
    assert not list((tmp_path / "temp").glob("clingate*"))
    project.pytest()
    assert timeless(parallel) == timeless(project.result)


def test_a_slow_systems_rows_are_split(project, calls, monkeypatch):
    monkeypatch.setenv("DELAY", "1.2")
    project.pytest_process("-n2")
    assert sum(rows for _, rows in calls()) == 400
    assert len({process for process, _ in calls()}) == 2


def test_separate_hosts_give_the_serial_result(project, calls, tmp_path):
    assert project.pytest_process(*hosts(project, tmp_path)).code == 1
    parallel = project.result
    assert sum(rows for _, rows in calls()) == 800
    project.pytest()
    assert timeless(parallel) == timeless(project.result)


def test_a_host_with_another_model_makes_the_run_red(project, calls, tmp_path):
    project.edit("gates/sepsis.toml", "0.99", "0.5")
    project.lock("--reason", "So that only the hosts can fail it")
    arguments = hosts(project, tmp_path)
    (tmp_path / "b/model.py").write_text("def predict(batch): return [x * 0.99 for x in batch['x']]")
    done = project.pytest_process(*arguments)
    assert (done.code, project.result["verdict"]) == (1, "fail")
    assert "digests differ" in done.output


def test_a_worker_that_dies_makes_the_run_red(project, calls, tmp_path):
    conftest = "import os\ndef pytest_runtest_call(item):\n    item.name == 'auroc' and os._exit(0)"
    project.write("conftest.py", conftest)
    done = project.pytest_process("-n2")
    assert (done.code, project.result["verdict"], project.result["complete"]) == (1, "fail", False)
    assert "A worker died" in done.output
    assert not list((tmp_path / "temp").glob("clingate*"))
