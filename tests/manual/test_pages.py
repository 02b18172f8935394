"""The manual's examples, run as they are written."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(page, *kinds):
    found = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(kind, text) for kind, text in found if kind in kinds]


def sepsis_table(missed=0):
    """A calibrated model on 1,000 patients. A worse one also misses the first few cases."""
    rng = np.random.default_rng(0)
    risks = rng.beta(0.15, 0.3, 2000).clip(0.001, 0.999)
    events = rng.random(2000) < risks
    risks[np.flatnonzero(events)[:missed]] = 0.2
    return [
        {"encounter": f"{row:04}", "patient": f"A{row // 2}", "sex": "FM"[row // 2 % 2]}
        | {"sepsis": "yes" if event else "no", "risk": round(risk, 3), "news2": rng.integers(3, 8) + 2 * event}
        for row, (event, risk) in enumerate(zip(events, risks, strict=True))
    ]


def test_the_readme_shows_a_real_failure(project):
    assert project.clingate("init", "--example").code == 0
    project.write("gates/diabetes.toml", blocks("README.md", "toml")[0][1])
    project.lock()
    done = project.pytest()
    shown = blocks("README.md", "text")[0][1].splitlines()
    assert done.code == 1
    assert shown[0] in done.output
    assert " ".join(shown[1:]) in done.output


def test_the_reference_plan_passes(project):
    project.table(sepsis_table(), "data/test.csv")
    project.write("gates/sepsis.toml", blocks("docs/plans.md", "toml")[0][1])
    project.lock()
    assert project.pytest().code == 0


@pytest.mark.skipif(os.name != "posix" or not shutil.which("ssh-keygen"), reason="needs a POSIX shell and ssh-keygen")
def test_getting_started(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Tester")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tester@example.org")
    project.table(sepsis_table(), "data/test.csv")
    project.table(sepsis_table(missed=40), "../retrained.csv")
    for kind, text in blocks("docs/getting-started.md", "console", "toml"):
        if kind == "toml":
            assert "TODO" in project.read("gates/sepsis.toml")
            project.write("gates/sepsis.toml", text)
            continue
        for command in text.splitlines():
            done = project.run("sh", "-c", command)
            assert done.code == command.endswith("# fails"), f"{command}\n{done.output}"
            if done.code:
                red = [name for name, verdict in project.verdicts.items() if verdict != "pass"]
                assert red
                assert all(name.startswith("regression") for name in red)
    assert "Approved by Quinn Ames" in done.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere_and_toml_parses(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for _, block in blocks(page, "toml"):
        assert tomllib.loads(block)
