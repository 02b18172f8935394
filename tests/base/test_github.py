"""What is written for GitHub: pages and annotations within its limits, and workflows that it accepts."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from base_projects import WORSE, Repository

from pytest_clingate.reports import github, recompute
from pytest_clingate.scaffold import workflow

ROOT = Path(__file__).parents[2]


@pytest.fixture
def record(project):
    repo = Repository(project, "table")
    repo.write(missed=WORSE)
    repo.edit("0.8", "0.7")
    project.lock("--reason", "100% <b>safe</b>\n::error::ask @ana")
    repo.run()
    return project.result


def with_failures(record, count):
    failed = next(gate for gate in record["gates"] if gate["verdict"] == "fail")
    more = [failed | {"id": f"a::b[c,{number}]", "message": f"{number} {'é' * 300}"} for number in range(count)]
    return record | {"gates": more}


@pytest.mark.parametrize("limit", [github.COMMENT_BYTES, github.SUMMARY_BYTES])
def test_a_long_page_keeps_its_verdict_and_amendments_and_fits(record, limit):
    page = github.page(with_failures(record, 3000), limit, failed=True)
    assert limit - 1000 < len(page.encode()) <= limit
    assert page.startswith("# clingate FAIL: 3000 fail\n\n## Amendments")
    assert "Cut short" in page.splitlines()[-1]
    assert "<b>" not in page
    assert "@ana" not in page


def test_a_pass_that_was_not_verified_is_shown_as_a_failure(record):
    assert github.page(record | {"verdict": "pass"}, 9999, failed=True).startswith("# clingate FAIL")


def test_annotations_are_escaped_and_at_most_ten(record):
    *errors, warning = github.annotations(with_failures(record, 25), "ml")
    assert len(errors) == 10
    assert errors[0].startswith("::error file=ml/gates/sepsis.toml,line=")
    assert ",title=a%3A%3Ab[c%2C0]::0 é" in errors[0]
    assert errors[-1].endswith("::16 more failures are in the job summary.")
    assert "100%25 <b>safe</b>%0A::error::ask" in warning


def test_verify_decides_the_regression_items_again(record):
    def faults():
        return recompute.base_faults(record["bases"], {gate["id"]: gate for gate in record["gates"]})

    assert not list(faults())
    failed = [gate for gate in record["gates"] if gate["verdict"] == "fail"]
    failed[0]["verdict"] = "pass"
    record["gates"] = [gate for gate in record["gates"] if gate["id"] != "sepsis::regression[plan]"]
    missing, altered = faults()
    assert "sepsis::regression[plan]" in missing
    assert altered.startswith(f"{failed[0]['id']} is recorded as green")


def installed_from(monkeypatch, source):
    found = SimpleNamespace(read_text=lambda name: json.dumps(source))
    monkeypatch.setattr(workflow.metadata, "distribution", lambda name: found)


def test_the_workflow_lies_at_the_top_and_pins_the_installed_commit(project, monkeypatch):
    installed_from(monkeypatch, {"url": "https://github.com/ward/gate.git", "vcs_info": {"commit_id": "ab" * 20}})
    project.commit()
    folder = project.write("ml/sepsis alert/data.csv", "").parent
    path = workflow.write_workflow(folder)
    assert path == project.path / ".github/workflows/clingate-ml-sepsis-alert.yml"
    step = yaml.safe_load(path.read_text())["jobs"]["gates"]["steps"][-1]
    assert step == {"uses": f"ward/gate@{'ab' * 20}", "with": {"working-directory": "ml/sepsis alert"}}
    assert workflow.write_workflow(folder) is None


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_accepts_every_workflow(project):
    paths = [*(ROOT / ".github/workflows").glob("*.yml"), workflow.write_workflow(project.path)]
    done = subprocess.run(["actionlint", *paths], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(paths) > 2) == (0, "", True)


def test_no_workflow_hands_a_fork_any_power():
    for path in (ROOT / ".github/workflows").glob("*.yml"):
        text = path.read_text(encoding="utf-8")
        assert yaml.safe_load(text)["permissions"] == {"contents": "read"}
        assert "pull_request_target" not in text
        if "pull_request:" in text:
            assert text.count("actions/checkout") == text.count("persist-credentials: false")
