"""Whatever stops a run, it ends red, says why, and leaves nothing behind."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from projects import encounters

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
CALL = 'call = "model:predict"\ninputs = ["x"]\nthreshold = 0.5'
HANG = "pathlib.Path(__file__).with_name('pid').write_text(f'{os.getpid()}\\n'); time.sleep(300)"


@pytest.fixture
def broken(project, tmp_path, monkeypatch):
    """Gets a green result, and then gives the system another body."""

    def write(body):
        project.write("model.py", f"import os, pathlib, signal, time\ndef predict(batch):\n    {body}")

    def after_a_green_run(body, system=CALL):
        write("return batch['x']")
        assert project.locked(rows=[row | {"x": row["risk"]} for row in encounters()], system=system).pytest().code == 0
        write(body)

    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    yield after_a_green_run
    assert project.clingate("verify").code != 0
    assert not list((tmp_path / "temp").iterdir())
    assert not list(project.path.rglob("*.part"))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def hanging_run(project):
    run = subprocess.Popen(
        [sys.executable, "-m", "pytest", "--clingate"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    eventually(lambda: (project.path / "pid").exists() and project.read("pid").endswith("\n"))
    return run


def system_is_gone(project):
    state = project.run("ps", "-o", "stat=", "-p", project.read("pid").strip()).output.strip()
    return not state or state.startswith("Z")


@posix_only
def test_a_system_that_hangs(project, broken):
    broken(HANG, CALL + "\ntimeout = 5")
    done = project.pytest()
    assert (done.code, "timeout" in done.output) == (1, True)
    assert system_is_gone(project)


@posix_only
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "Segmentation fault"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "memory"),
        ("bytearray(2**60)", "MemoryError"),
    ],
)
def test_a_system_that_crashes_or_runs_out_of_memory(project, broken, body, expected):
    broken(body)
    done = project.pytest()
    assert (done.code, project.result["verdict"]) == (1, "fail")
    assert expected in done.output


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_run_that_is_stopped(project, broken, name):
    broken(HANG)
    run = hanging_run(project)
    run.send_signal(getattr(signal, name))
    output, _ = run.communicate(timeout=60)
    assert run.returncode != 0
    assert name == "SIGKILL" or "interrupted" in output
    eventually(lambda: system_is_gone(project))


@posix_only
def test_two_runs_at_once(project, broken):
    broken(HANG)
    first = hanging_run(project)
    second = project.pytest()
    first.send_signal(signal.SIGINT)
    first.communicate(timeout=60)
    assert second.code != 0
    assert "Another run is writing" in second.output


@pytest.fixture
def fill_disk(monkeypatch):
    def half_written(path, data):
        with path.open("wb") as stream:
            stream.write(data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "full")

    return lambda: monkeypatch.setattr(Path, "write_bytes", half_written)


def test_a_full_disk_during_a_run(project, broken, fill_disk):
    broken("return batch['x']")
    fill_disk()
    done = project.pytest()
    assert done.code == 1
    assert os.strerror(errno.ENOSPC) in done.output
    assert not (project.path / "clingate-report/result.json").exists()


def test_a_full_disk_leaves_the_old_lock_whole(project, fill_disk):
    before = project.locked().read("gates/sepsis.lock")
    project.edit("gates/sepsis.toml", "0.8", "0.7")
    fill_disk()
    assert project.clingate("lock", "--reason", "Lower").code == 1
    assert project.read("gates/sepsis.lock") == before
    assert len(list((project.path / "gates").iterdir())) == 2
