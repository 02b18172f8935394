import json
import shutil
import subprocess
import sys

import pytest
from projects import encounters


def attempt(project, missed, *arguments):
    """Run the gates on other predictions for the same rows. Up to 10 misses pass."""
    project.table(encounters(missed=missed))
    return project.pytest(*arguments)


def entries(project, name="sepsis"):
    return [json.loads(line) for line in project.read(f"gates/{name}.ledger").splitlines()]


def looks(project):
    return [entry for entry in entries(project) if "verdict" not in entry]


def is_spent(project, done):
    judged = [gate for gate in project.result["gates"] if gate["estimate"] is not None]
    return done.code == 1 and "test set is spent" in done.output and not judged


@pytest.fixture
def release(project):
    return project.locked(top="looks = 2")


@pytest.fixture
def spent(release):
    assert [attempt(release, missed).code for missed in (40, 41)] == [1, 1]
    return release


def test_each_new_set_of_predictions_costs_a_look(release):
    assert attempt(release, 40).code == 1
    done = attempt(release, 4)
    assert done.code == 0
    assert "Look 2 at this test set, with 0 left" in done.output
    assert "1 look at this test set failed" in done.output
    assert release.gates["sepsis::sensitivity"]["alpha"] == 0.025
    assert [entry.get("verdict") for entry in entries(release)] == [None, "fail", None, "pass"]
    assert release.clingate("verify").code == 0
    assert is_spent(release, attempt(release, 3))
    before = release.read("gates/sepsis.ledger")
    assert attempt(release, 4).code == 0
    assert release.read("gates/sepsis.ledger") == before


@pytest.mark.parametrize(
    "variable", [("GITHUB_EVENT_NAME", "pull_request"), ("GITHUB_REF_TYPE", "branch"), ("CI_COMMIT_BRANCH", "main")]
)
def test_a_pull_request_or_a_branchs_job_takes_no_look(release, monkeypatch, variable):
    release.plan(name="development")
    release.lock()
    monkeypatch.setenv(*variable)
    assert release.pytest().code == 0
    assert not list(release.path.glob("gates/*.ledger"))
    assert "not run on a pull request" in release.clingate("verify").output


def test_a_killed_run_still_costs_its_look(release):
    release.write(
        "conftest.py", "import os\ndef pytest_runtest_logreport(report):\n    if report.when == 'call': os._exit(0)"
    )
    release.pytest_process()
    assert len(entries(release)) == len(looks(release)) == 1


def test_workers_share_one_look(release):
    assert release.pytest_process("-n", "2").code == 0
    assert [entry.get("verdict") for entry in entries(release)] == [None, "pass"]
    assert release.clingate("verify").code == 0


def test_two_runs_at_once_cannot_both_take_the_last_look(project, monkeypatch):
    project.locked(top="looks = 1").edit("gates/sepsis.toml", "../data.csv", "${TABLE}")
    runs = []
    for missed in (3, 4):
        project.table(encounters(missed=missed), f"{missed}.csv")
        monkeypatch.setenv("TABLE", f"../{missed}.csv")
        runs.append(subprocess.Popen([sys.executable, "-m", "pytest", "--clingate", f"--clingate-out=out{missed}"]))
    assert sorted(run.wait() for run in runs) == [0, 1]
    assert len(looks(project)) == 1


@pytest.mark.parametrize(
    ("old", "new"), [("looks = 2", "looks = 20"), ("floor = 0.8", "floor = 0.7"), ("looks = 2", "looks = 1")]
)
def test_an_amendment_hands_back_no_look(spent, old, new):
    spent.edit("gates/sepsis.toml", old, new)
    spent.lock("--reason", "Another try")
    assert is_spent(spent, attempt(spent, 4))


@pytest.mark.parametrize(("old", "new"), [("threshold = 0.5", "threshold = 0.05"), ("looks = 2", "looks = 1")])
def test_another_threshold_or_a_larger_alpha_is_another_look(spent, old, new):
    spent.edit("gates/sepsis.toml", old, new)
    spent.lock("--reason", "Another try")
    assert is_spent(spent, spent.pytest())


def test_a_sealed_set_cannot_be_unsealed(spent):
    spent.edit("gates/sepsis.toml", "looks = 2", "")
    spent.lock("--reason", "Another try")
    done = attempt(spent, 4)
    assert done.code == 1
    assert "was sealed" in done.output


def test_dropping_rows_does_not_make_a_new_test_set_but_new_rows_do(spent):
    spent.table(encounters()[60:])
    spent.lock("--reason", "Outliers")
    assert is_spent(spent, spent.pytest())
    spent.table([row | {"id": f"new-{row['id']}"} for row in encounters()])
    spent.lock("--reason", "A new year's patients")
    assert "Look 1 at this test set, with 1 left" in spent.pytest().output
    assert spent.clingate("verify").code == 0


def test_a_renamed_plan_inherits_its_looks(spent):
    for suffix in ("toml", "lock"):
        (spent.path / f"gates/sepsis.{suffix}").rename(spent.path / f"gates/fresh.{suffix}")
    (spent.path / "gates/sepsis.ledger").unlink()
    assert is_spent(spent, attempt(spent, 4))


@pytest.mark.parametrize("witness", ["the local copy", "history", "another branch"])
def test_a_deleted_ledger_is_restored(spent, witness):
    if witness != "the local copy":
        shutil.rmtree(spent.path / "gates/.looks")
        spent.commit()
    (spent.path / "gates/sepsis.ledger").unlink()
    if witness == "another branch":
        spent.git("checkout", "-q", "--orphan", "other")
    if witness != "the local copy":
        spent.commit()
    assert is_spent(spent, attempt(spent, 4))
    assert [entry.get("verdict") for entry in entries(spent) if entry["restored"]].count("fail") == 2


CHANGES = {
    "edited": lambda lines: [line.replace('"fail"', '"pass"') for line in lines],
    "without its start": lambda lines: lines[2:],
    "without its end": lambda lines: lines[:-1],
    "empty": lambda lines: [],
}


def test_an_edited_or_shortened_ledger_fails_verification(release):
    assert [attempt(release, missed).code for missed in (40, 4)] == [1, 0]
    for name in ("gates/sepsis.ledger", "clingate-report/locks/sepsis.ledger"):
        whole = release.read(name)
        for how, change in CHANGES.items():
            release.write(name, "".join(change(whole.splitlines(keepends=True))))
            done = release.clingate("verify")
            assert (done.code, "sepsis.ledger" in done.output) == (1, True), (name, how)
        (release.path / name).write_bytes(whole.encode())
    assert release.clingate("verify").code == 0


def test_an_edited_ledger_stops_the_run(spent):
    spent.edit("gates/sepsis.ledger", '"looks": 2', '"looks": 9')
    done = attempt(spent, 4)
    assert done.code == 1
    assert "chain of digests is broken" in done.output


def test_committing_the_ledger_does_not_make_the_result_stale(release):
    release.commit()
    assert release.pytest().code == 0
    assert release.result["clean"]
    release.commit("Record the look")
    assert release.clingate("verify").code == 0
