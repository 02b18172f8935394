"""The coder's own plans, against a coder that confuses increased with decreased."""

import shutil
from pathlib import Path

import pytest

from pytest_clingate.tiers import coding

ROOT = Path(__file__).parents[2]
CONFUSED = """
from pytest_clingate.tiers import coding
from pytest_clingate.tiers.coding import audit, status

def predict(batch, **keywords):
    verbatims = [text.lower().replace("increased", "decreased") for text in batch["verbatim"]]
    return coding.predict(batch | {"verbatim": verbatims}, **keywords)
"""


@pytest.fixture
def confused(project, encoder):
    """Locks a shipped plan over the confused coder."""

    def lock(name):
        for folder in ("eval/coding", "eval/data/coding", "models/coding"):
            shutil.copytree(ROOT / folder, project.path / folder)
        project.write("confused.py", CONFUSED)
        project.write(f"gates/{name}.toml", (ROOT / f"gates/{name}.toml").read_text(encoding="utf-8"))
        project.edit(f"gates/{name}.toml", "pytest_clingate.tiers.coding:predict", "confused:predict")
        project.lock()
        return project

    return lock


def test_the_coding_plan_is_red(confused):
    project = confused("coding")
    assert project.pytest("-k", "not RW and not propert").code == 1
    assert {project.verdicts[name] for name in ("top-1-exact", "auto-code-error")} == {"fail"}


def test_the_sibling_plan_is_red_until_the_family_is_withheld(confused):
    project = confused("siblings")
    assert project.pytest().code == 1
    assert (project.verdicts["lab-gate-a"], project.verdicts["site-gate-a"]) == ("fail", "pass")
    coding.set_policy(project.path / "models/coding", withhold=["lab"])
    assert project.pytest().code == 0
    assert (project.verdicts["lab-gate-a"], project.verdicts["site-gate-a"]) == ("withheld", "pass")
