import shutil
import sys
from pathlib import Path

import pytest
import yaml
from projects import Project, encounters

JOBS = yaml.safe_load((Path(__file__).parents[2] / ".github/workflows/release.yml").read_text())["jobs"]
SCRIPTS = {step["id"]: step["run"] for job in JOBS.values() for step in job["steps"] if "id" in step and "run" in step}


@pytest.mark.skipif(sys.platform == "win32", reason="the workflow runs on Linux")
def test_a_look_on_one_tag_counts_on_the_next(project, tmp_path, monkeypatch, capsys):
    """Each job gets a fresh clone, as on a hosted runner."""
    project.locked(top="looks = 1").commit()
    temporary = tmp_path / "runner"
    for name, value in {"CI": "true", "GITHUB_REF_TYPE": "tag", "RUNNER_TEMP": str(temporary)}.items():
        monkeypatch.setenv(name, value)

    def job(name, *steps):
        project.git("clone", "-q", ".", tmp_path / name)
        clone = Project(tmp_path / name, capsys)
        script = "\n".join(SCRIPTS[step] for step in steps).replace(".venv/bin/python", f'"{sys.executable}"')
        return clone, clone.run("bash", "-ec", script)

    clone, done = job("v1", "gates", "verify")
    assert (done.code, "VERIFIED" in done.output) == (0, True), done.output
    assert (clone.path / "clingate-report/report.html").exists()
    (temporary / "ledgers").mkdir(parents=True)
    shutil.copy(clone.path / "gates/sepsis.ledger", temporary / "ledgers")
    assert job("keep", "keep")[1].code == job("keep-again", "keep")[1].code == 0

    project.table(encounters(missed=3))
    project.commit()
    _, done = job("v2", "gates")
    assert (done.code, "test set is spent" in done.output) == (1, True)
