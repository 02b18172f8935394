"""Each example runs as its README says, in a copy of its folder, and its plan catches a broken system."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def copy(project, name):
    shutil.copytree(EXAMPLES / name, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("clingate-report"))
    return re.findall(r"```sh\n(.*?)```", project.read("README.md"), re.DOTALL)


def follow(project, block):
    for program, *arguments in map(shlex.split, block.splitlines()):
        done = project.run(sys.executable, *{"python": [], "pytest": ["-m", "pytest"]}[program], *arguments)
    return done


def red(project):
    return {name for name, verdict in project.verdicts.items() if verdict not in ("pass", "not-run")}


@pytest.mark.parametrize(("name", "plan"), [("risk-screening", "screening"), ("central-monitoring", "monitoring")])
def test_an_example_passes_and_its_readme_has_the_figures(project, name, plan):
    blocks = copy(project, name)
    shutil.rmtree(project.path / "data")
    (project.path / "data").mkdir()
    done = follow(project, blocks[0])
    assert done.code == 0, done.output
    for path in (EXAMPLES / name / "data").iterdir():
        assert (project.path / "data" / path.name).read_bytes() == path.read_bytes()
    assert project.clingate("verify").code == 0

    assert {each["system"]["mode"] for each in project.result["plans"]} == {"stand-in"}
    assert not {"RW12", "RW13"} & tomllib.loads(project.read(f"gates/{plan}.toml"))["wiring"]["not_applicable"].keys()
    assert [project.verdicts[check] for check in ("RW12", "RW13")] == ["pass", "pass"]
    caught, cleared = (project.gates[f"{plan}::{gate}"] for gate in ("sensitivity", "specificity"))
    assert f"{caught['estimate']:.3f} | at least {caught['bound']:.3f}" in project.read("README.md")
    assert f"{1 - cleared['estimate']:.3f} | at most {1 - cleared['bound']:.3f}" in project.read("README.md")


def test_a_change_of_unit_at_one_site_is_caught_as_the_readme_says(project):
    assert follow(project, copy(project, "risk-screening")[1]).code == 1
    assert red(project) == {"alt[site-C]", "alt[weekly]"}


def test_a_death_that_is_not_critical_fails(project):
    copy(project, "risk-screening")
    project.edit("screening.py", 'yield CRITICAL, "death"', 'yield HIGH, "death"')
    project.pytest("-k", "death")
    assert red(project) == {"known[mild-death]", "planted[death]"}


def test_a_monitor_that_is_blind_to_time_fails(project):
    copy(project, "central-monitoring")
    project.edit("monitoring.py", ', "quarter": "shift over time"', "")
    project.pytest("-k", "shift")
    assert red(project) == {"time-shifts", "known[ast-time-shift]"}


def test_the_plan_in_the_drift_page_can_be_locked(project):
    project.write("gates/use.toml", re.search(r"```toml\n(.*?)```", (ROOT / "docs/drift.md").read_text(), re.DOTALL)[1])
    row = {"encounter": 1, "patient": 1, "site": "north", "risk": 0.5, "lactate": 2, "decision": "accepted"}
    project.table([row], "data/reference.csv")
    project.lock()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_scheduled_workflow_is_valid():
    done = subprocess.run(["actionlint", EXAMPLES / "drift-workflow.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
