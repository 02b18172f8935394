"""The within-sibling check, through a plan."""

import pytest

ROLES = {"increased": "high", "decreased": "low", "abnormal": "odd"}
PLAN = """
    format = 1
    title = "Siblings"
    task = "coding"
    data = { path = "../data.csv", id = "id", cluster = "gold", label = "gold" }
    system = { call = "coder:predict", inputs = ["verbatim"] }
    subgroups.variant = ["exact", "colloquial"]
    seen.training.path = "../training.csv"
    comparators.rule = { inputs = ["verbatim"], keywords = { increased = ["increased"], decreased = ["decreased"] } }
    [siblings]
    dictionary = "../dictionary.csv"
    variant = "variant"
    colloquial = "colloquial"
    [siblings.families]
    lab = { increased = "Blood {} increased", decreased = "Blood {} decreased", abnormal = "Blood {} abnormal" }
    [gates]
    a = { metric = "within-set-accuracy", floor = 0.9 }
    b = { metric = "within-set-accuracy", beats = "rule" }
    control = { check = "negative-control", family = "lab" }
"""
CODER = f"""
    ROLES = {ROLES}
    def score(verbatim, role):
        return {{}}
    def predict(batch):
        return [
            {{{{"codes": [], "status": "review", "scores": [score(verbatim, code.split("-")[1]) for code in codes]}}}}
            for verbatim, codes in zip(batch["verbatim"], batch["candidates"])
        ]
""".replace(str(ROLES), "{roles}")


def run(project, score):
    terms = {f"{number}-{role}": f"Blood x{number} {role}" for number in range(60) for role in ROLES}
    project.table([{"preferred_code": code, "preferred_term": term} for code, term in terms.items()], "dictionary.csv")
    golds = [(number, list(ROLES)[(0, 0, 0, 0, 1, 2)[number % 6]]) for number in range(60)]
    rows = [
        {"id": f"{number}{variant}", "gold": f"{number}-{role}", "variant": variant, "verbatim": f"x{number} {word}"}
        for number, role in golds
        for variant, word in (("exact", role), ("colloquial", ROLES[role]))
    ]
    project.table(rows)
    project.table(rows * 3, "training.csv")
    project.write("coder.py", CODER.format(score, roles=ROLES))
    project.write("gates/siblings.toml", PLAN)
    project.lock()
    done = project.pytest()
    family = project.result["plans"][0].get("siblings", {}).get("lab")
    return done, family, family and {(test["null"], test["of"]): test["p"] for test in family["nulls"]}


def test_a_coder_that_reads_the_direction_passes_both_gates(project):
    done, family, p = run(project, "float(verbatim.split()[1] in (role, ROLES[role]))")
    assert (done.code, set(project.verdicts.values())) == (0, {"pass"})
    assert family["overall"] == {"n": 120, "clusters": 60, "accuracy": 1, "tie_rate": 0, "mean_margin": 1}
    assert p["N1", "accuracy"] == p["N3", "accuracy"] == pytest.approx(3.0**-60, rel=1e-9, abs=0)
    assert p["N2", "accuracy"] == pytest.approx((241 / 363) ** 40 * (61 / 363) ** 20, rel=1e-9, abs=0)
    assert p["N1", "margin"] == 1 / 10_000
    # The rule is right on exact verbatims, and elsewhere falls back on a role that is right in a sixth of the sets.
    assert project.gates["siblings::b"]["estimate"] == pytest.approx(1 - (50 + 10) / 120)


def test_word_overlap_alone_does_not_beat_n3(project):
    _, family, p = run(project, "float(role in verbatim)")
    assert (project.verdicts["a"], project.verdicts["b"]) == ("fail", "fail")
    assert [family["variants"][name]["tie_rate"] for name in ("exact", "colloquial")] == [0, 1]
    assert p["N1", "accuracy"] < 1e-6
    assert p["N3", "accuracy"] == pytest.approx(1)


def test_the_commonest_role_beats_n1_but_not_n2(project):
    _, _, p = run(project, "float(role == 'increased')")
    assert p["N1", "accuracy"] < 1e-6
    assert p["N2", "accuracy"] > 0.4


def test_a_coder_that_cannot_score_every_sibling_is_an_error(project):
    done, _, _ = run(project, "None")
    assert set(project.verdicts.values()) == {"error"}
    assert "one finite number for each of its `candidates`" in done.output


def test_the_negative_control_catches_a_test_that_rejects_too_often(project, monkeypatch):
    monkeypatch.setattr("pytest_clingate.gates.siblings._LEVEL", 0.3)
    run(project, "float(role in verbatim)")
    assert project.verdicts["control"] == "fail"
