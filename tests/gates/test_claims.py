"""Each rule of a metric gate, passing and failing, and what its failure says."""

import pytest
from projects import encounters
from scipy.stats import beta

SENSITIVITY = '[gates.g]\nmetric = "sensitivity"\n'
NEWS2 = '[comparators.news2]\nscore = "news2"\nthreshold = 5\n'


def gate(project, gates, rows=None, **plan):
    done = project.locked(gates, rows, **plan).pytest()
    assert done.code == (project.result["verdict"] != "pass"), done.output
    return project.result["gates"][0]


def with_news2(rows, misses):
    return [row | {"news2": 7 if row["sepsis"] == "yes" and int(row["patient"][1:]) >= misses else 2} for row in rows]


def test_a_floor_is_decided_by_the_bound_not_the_estimate(project):
    found = gate(project, SENSITIVITY + "floor = 0.85", encounters(66, missed=6))
    assert (found["verdict"], found["n"], found["clusters"]) == ("fail", 66, 66)
    assert (found["estimate"], found["bound"]) == pytest.approx((60 / 66, 0.828441), abs=1e-6)
    assert found["message"].startswith(
        "sensitivity is 0.909 on 66 rows in 66 clusters. Its lower 95% bound, 0.828, is below the floor of 0.85. "
        "The evidence is too thin"
    )
    needed = found["details"]["clusters_needed"]
    assert f"about {needed - 66} more clusters" in found["message"]
    assert beta.ppf(0.05, needed * 60 / 66, needed * 6 / 66 + 1) == pytest.approx(0.85, abs=0.002)


@pytest.mark.parametrize(
    ("rule", "missed", "verdict", "phrase"),
    [
        ("floor = 0.9", 4, "pass", "meets the floor of 0.9"),
        ("floor = 0.9", 60, "fail", "shown to fall short"),
        ("floor = 0.9", 22, "fail", "the estimate itself misses"),
        ("floor = 0.99", 0, "unattainable", "at least 299 clusters, so about 99 more"),  # log(0.05) / log(0.99)
        ("floor = 1", 0, "unattainable", "No number of clusters"),
        ("ceiling = 0.8", 60, "pass", "meets the ceiling of 0.8"),
        ("ceiling = 0.8", 4, "fail", "is above the ceiling of 0.8"),
        ("within = [0.6, 0.8]", 60, "pass", "meets"),
        ("within = [0.6, 0.72]", 60, "fail", "above the ceiling of 0.72"),
        ("within = [0.68, 0.8]", 60, "fail", "below the floor of 0.68"),
        ("max_errors = 4", 4, "pass", "with 4 errors"),
        ("max_errors = 3", 4, "fail", "with 4 errors; `max_errors` is 3"),
        ("floor = 0.9\nmin_positives = 200", 4, "pass", "meets"),
        ("floor = 0.9\nmin_positives = 201", 4, "fail", "Add 1 more cluster with one"),
    ],
)
def test_rules(project, rule, missed, verdict, phrase):
    found = gate(project, SENSITIVITY + rule, encounters(missed=missed))
    assert found["verdict"] == verdict
    assert phrase in found["message"]


def test_copies_of_rows_in_their_clusters_prove_nothing_more(project):
    copies = [row | {"id": f"{row['id']}-{copy}"} for row in encounters(20, missed=2) for copy in range(10)]
    found = gate(project, SENSITIVITY + "floor = 0.8", copies)
    assert (found["verdict"], found["n"]) == ("fail", 200)
    assert found["bound"] == pytest.approx(beta.ppf(0.05, 18, 3))


@pytest.mark.parametrize(("method", "bound"), [("default", 0.781357), ("design-effect", 0.8284)])
def test_methods_on_22_clusters_of_three(project, method, bound):
    rows = [
        {
            "id": f"{patient}-{row}",
            "patient": patient,
            "sepsis": "yes",
            "sex": "F",
            "risk": int(row > 0 or patient >= 6),
        }
        for patient in range(22)
        for row in range(3)
    ]
    found = gate(project, f'{SENSITIVITY}floor = 0.8\nmethod = "{method}"', rows)
    assert found["bound"] == pytest.approx(bound, abs=5e-5)
    assert found["verdict"] == ("pass" if bound > 0.8 else "fail")
    assert found["details"]["design_effect_bound"] == pytest.approx(0.8284, abs=5e-5)


def test_the_design_effect_recipe_cannot_pass_where_a_flawless_system_would_not(project):
    rows = [
        {"id": f"{patient}-{row}", "patient": patient, "sepsis": "yes", "sex": "F", "risk": int(row + patient > 0)}
        for patient in range(22)
        for row in range(3)
    ]
    found = gate(project, f'{SENSITIVITY}floor = 0.9\nmethod = "design-effect"', rows)
    assert found["bound"] == pytest.approx(0.930, abs=1e-3)
    assert found["verdict"] == "unattainable"


@pytest.mark.parametrize("method", ["default", "bootstrap"])
@pytest.mark.parametrize(
    ("misses", "margin", "verdict"), [(30, "", "pass"), (4, "", "fail"), (4, "margin = 0.02", "pass"), (0, "", "fail")]
)
def test_beats(project, method, misses, margin, verdict):
    gates = f'{NEWS2}{SENSITIVITY}beats = "news2"\nmethod = "{method}"\n{margin}'
    found = gate(project, gates, with_news2(encounters(), misses))
    assert found["verdict"] == verdict
    assert found["estimate"] == pytest.approx((misses - 4) / 200)
    assert found["message"].startswith("the gain in sensitivity over news2")


def test_the_bootstrap_is_refused_on_few_clusters(project):
    rows = [row | {"patient": row["sex"]} for row in with_news2(encounters(), 30)]
    found = gate(project, f'{NEWS2}{SENSITIVITY}beats = "news2"\nmethod = "bootstrap"', rows)
    assert (found["verdict"], found["clusters"]) == ("unattainable", 2)


def test_net_benefit_against_both_defaults_over_a_range(project):
    gates = '[gates.g]\nmetric = "net-benefit"\nbeats = ["treat-all", "treat-none"]\nthresholds = [0.05, 0.5]'
    gate(project, gates)
    assert project.verdicts == {
        "g[vs-treat-all+at-0.05]": "fail",  # at 0.05 the system treats everyone too
        "g[vs-treat-all+at-0.5]": "pass",
        "g[vs-treat-none+at-0.05]": "pass",
        "g[vs-treat-none+at-0.5]": "pass",
    }
    assert project.gates["sepsis::g[vs-treat-none+at-0.5]"]["estimate"] == pytest.approx((196 - 4) / 400)


def test_ppv_at_a_prevalence_names_the_specificity_needed(project):
    rows = encounters(missed=10, false_alarms=10)
    found = gate(project, '[gates.g]\nmetric = "ppv"\nprevalence = 0.005\nfloor = 0.5', rows)
    assert found["estimate"] == pytest.approx(0.0872, abs=5e-5)
    assert "a PPV of 0.5 needs a specificity of 0.995" in found["message"]


def test_the_ece_gate_shows_its_noise_floor(project):
    found = gate(project, '[gates.g]\nmetric = "ece"\nceiling = 0.05')
    assert (found["verdict"], found["estimate"]) == ("fail", pytest.approx(0.08))
    assert "from noise alone" in found["message"]


def test_an_asymptotic_bound_is_refused_on_few_clusters(project):
    found = gate(project, '[gates.g]\nmetric = "oe-ratio"\nwithin = [0.1, 10]', encounters(10))
    assert (found["verdict"], found["estimate"], found["bound"]) == ("unattainable", pytest.approx(1), None)


def test_an_undefined_metric_says_which_count_was_empty(project):
    found = gate(project, '[gates.g]\nmetric = "ppv"\nfloor = 0.5', system='score = "risk"\nthreshold = 0.95')
    assert (found["verdict"], found["estimate"]) == ("error", None)
    assert "flagged" in found["message"]


def test_empty_and_positive_free_levels_fail(project):
    project.table([row | {"sex": "F" if row["sepsis"] == "yes" else "M"} for row in encounters()])
    project.plan(SENSITIVITY + 'floor = 0.8\nby = ["sex"]\nmin_positives = 1')
    project.edit("gates/sepsis.toml", '["F", "M"]', '["F", "M", "X"]')
    project.lock()
    assert project.pytest().code == 1
    assert project.verdicts == {"g": "pass", "g[sex-F]": "pass", "g[sex-M]": "fail", "g[sex-X]": "fail"}


@pytest.mark.parametrize("metric", ["specificity", "ppv", "npv", "accuracy", "alarm-rate"])
def test_min_positives_counts_events_whatever_the_denominator(project, metric):
    rows = [row | {"sepsis": "no"} if row["sex"] == "M" else row for row in encounters()]
    project.locked(f'[gates.g]\nmetric = "{metric}"\nfloor = 0\nby = ["sex"]\nmin_positives = 30', rows).pytest()
    assert project.verdicts == {"g": "pass", "g[sex-F]": "pass", "g[sex-M]": "fail"}
    assert [gate["positives"] for gate in project.gates.values()] == [100, 100, 0]


def test_a_declared_missing_level_takes_the_empty_cells(project):
    rows = encounters(missed=1)
    project.table([rows[0] | {"sex": ""}, *rows[1:]])
    project.plan(SENSITIVITY + 'floor = 0.8\nby = ["sex"]')
    project.edit("gates/sepsis.toml", '["F", "M"]', '["F", "M", "missing"]')
    project.lock()
    assert project.pytest().code == 1
    assert [project.gates["sepsis::g[sex-missing]"][key] for key in ("estimate", "n")] == [0, 1]


def test_crossed_subgroups_and_the_extremes_are_named(project):
    project.table([row | {"age": "old" if int(row["patient"][1:]) < 39 else "young"} for row in encounters()])
    project.plan(SENSITIVITY + 'floor = 0.8\nby = [["sex", "age"]]')
    project.edit("gates/sepsis.toml", "[subgroups]", '[subgroups]\nage = ["young", "old"]')
    project.lock()
    output = project.pytest().output
    assert [gate["n"] for gate in project.result["gates"]] == [200, 80, 20, 81, 19]
    assert "Smallest subgroup: sepsis::g[sex-M+age-old], with a positive in 19 clusters" in output
    assert "Widest interval: sepsis::g[sex-M+age-old]" in output


def test_where_keeps_only_its_rows_and_refuses_a_misspelt_value(project):
    rows = [row | {"unit": "ICU " if int(row["patient"][1:]) < 10 else "ward"} for row in encounters()]
    found = gate(project, SENSITIVITY + 'floor = 0.5\nwhere = { unit = ["icu"] }', rows)
    assert (found["verdict"], found["estimate"], found["n"]) == ("fail", 0.6, 10)
    project.edit("gates/sepsis.toml", '["icu"]', '["icu", "wrad"]')
    assert "no row has it" in project.clingate("lock", "--reason", "Add the ward").output


@pytest.mark.parametrize(("paired", "warned"), [("", True), ('[gates.s]\nmetric = "specificity"\nfloor = 0.5', False)])
def test_a_plan_that_a_trivial_system_passes_is_named(project, paired, warned):
    output = project.locked(f"{SENSITIVITY}floor = 0.8\n{paired}").pytest().output
    assert ("WARNING: a trivial system (flag all" in output) == warned


def test_a_small_alpha_does_not_read_as_certainty(project):
    project.locked(top="alpha = 0.00002").pytest()
    assert "lower 99.998% bound" in project.gates["sepsis::sensitivity"]["message"]


@pytest.mark.parametrize(("missed", "is_short"), [(0, False), (20, True)])
def test_an_unattainable_gate_says_whether_more_clusters_would_be_enough(project, missed, is_short):
    found = gate(project, SENSITIVITY + "floor = 0.99", encounters(missed=missed))
    assert (found["verdict"], "shown to fall short" in found["message"]) == ("unattainable", is_short)
