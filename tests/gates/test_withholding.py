"""A gate that falls short is green only if its capability is really off."""

import pytest

from pytest_clingate.gates.withholding import holm_levels

PLAN = """
    format = 1
    title = "Coder"
    task = "coding"
    data = { path = "../data.csv", id = "id", cluster = "id", label = "gold" }
    system = { predictions = "../coded.csv" }
    [gates.lab]
    metric = "top-1"
    floor = 0.9
    where = { family = "lab" }
    withholds = "auto-code:lab"
    [gates.site]
    metric = "top-1"
    floor = 0.9
    where = { family = "site" }
    withholds = "auto-code:site"
"""


def run(project, *, wrong, auto, size=100, stray=None):
    """`wrong` rows of the lab family are miscoded, and none of the site family."""
    data = [
        {"id": f"{each}{row}", "family": each, "gold": f"{each}-{row}"}
        for each in ("lab", "site")
        for row in range(size)
    ]
    coded = [
        {"id": row["id"], "code": "x" if number < wrong else row["gold"], "probability": 0.9}
        | {"status": "auto" if row["family"] in auto else "review"}
        for number, row in enumerate(data)
    ]
    coded[-1]["code"] = stray or coded[-1]["code"]
    project.table(data)
    project.table(coded, "coded.csv")
    project.write("gates/coder.toml", PLAN)
    project.lock()
    return project.pytest()


def test_a_family_that_falls_short_is_withheld_when_it_goes_to_a_human(project):
    assert run(project, wrong=20, auto=["site"]).code == 0
    assert project.verdicts == {"lab": "withheld", "site": "pass"}


def test_it_fails_while_the_family_is_still_auto_coded(project):
    done = run(project, wrong=20, auto=["lab", "site"])
    assert (done.code, project.verdicts["lab"]) == (1, "fail")
    assert "auto-code:lab is still on" in done.output


def test_it_fails_while_other_rows_are_auto_coded_into_the_family(project):
    run(project, wrong=20, auto=["site"], stray="lab-3")
    assert project.verdicts == {"lab": "fail", "site": "pass"}


def test_capabilities_share_alpha(project):
    """30 right of 30 proves 0.9 at alpha 0.05 (p = 0.042), but not at 0.025."""
    run(project, wrong=0, auto=["lab", "site"], size=30)
    assert project.verdicts == {"lab": "unattainable", "site": "unattainable"}
    assert project.gates["coder::lab"]["alpha"] == 0.025


@pytest.mark.parametrize(
    ("p", "proven"),
    [  # p.adjust(p, "holm") <= 0.05
        ([0.01, 0.04, 0.03], [True, False, False]),
        ([0.01, 0.04, 0.02], [True, True, True]),
        ([0.02, 0.02, 0.02], [False, False, False]),
    ],
)
def test_holm(p, proven):
    values = dict(zip("abc", p, strict=True))
    levels = holm_levels(list(values), lambda name, alpha: values[name] <= alpha, 0.05)
    assert [values[name] <= levels[name] for name in values] == proven
