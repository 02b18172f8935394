"""A column's name may be spelt in another case in different parts of a plan."""

from projects import SENSITIVITY, encounters


def test_one_column_under_two_spellings(project):
    project.table(encounters())
    project.plan(SENSITIVITY + '[gates.men]\nmetric = "sensitivity"\nfloor = 0.8\nwhere = { Sex = "m" }')
    project.edit("gates/sepsis.toml", 'cluster = "patient"', 'cluster = "ID"')
    project.lock()
    assert project.pytest().code == 0
    assert [project.gates["sepsis::men"][key] for key in ("n", "clusters")] == [100, 100]
