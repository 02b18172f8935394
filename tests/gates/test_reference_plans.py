"""Plans over real clinical predictions give R's answers. Each file's JSON names the R call behind each value."""

import json

import pytest

PROPORTIONS = ("sensitivity", "specificity", "ppv", "npv", "accuracy")
RISKS = {
    "brier": ("python", "brier"),
    "scaled-brier": ("python", "scaled_brier"),
    "log-loss": ("python", "log_loss"),
    "ece": ("python", "ece_10_equal_width"),
    "ici": ("calibration", "lowess", "ici"),
    "oe-ratio": ("calibration", "oe_ratio", "estimate"),
    "calibration-intercept": ("calibration", "intercept", "estimate"),
    "calibration-slope": ("calibration", "slope", "estimate"),
}


@pytest.mark.parametrize("name", ["asah", "asah_markers", "retinopathy"])
def test_a_plan_gives_the_reference_values(project, outside, name):
    answers = json.loads((outside / "binary" / f"{name}.json").read_text())
    subgroups, clustered = answers.get("subgroups", {}), "clusters" in answers
    risks = RISKS if "calibration" in answers["score"] else {}
    plan = f"""
        format = 1
        title = "{name}"
        task = "binary"
        data = {{ path = '{outside}/binary/{name}.csv', id = "id", cluster = "{"cluster" if clustered else "id"}", label = "label", positive = 1 }}
        system = {{ score = "score", threshold = {answers["threshold"]} }}
        comparators.old = {{ score = "comparator", threshold = {answers["threshold"]} }}
    """  # noqa: E501
    lines = [f"subgroups.{column} = {list(levels)}" for column, levels in subgroups.items()]
    by = f", by = {list(subgroups)}" if subgroups else ""
    lines += [f'gates.{metric} = {{ metric = "{metric}", floor = 0.5{by} }}' for metric in (*PROPORTIONS, "auroc")]
    lines += [f'gates.{metric} = {{ metric = "{metric}", ceiling = 0.5 }}' for metric in risks]
    lines += [f'gates.beats-{metric} = {{ metric = "{metric}", beats = "old" }}' for metric in answers["paired"]]
    project.write("gates/r.toml", plan + "\n".join(lines))
    project.lock()
    project.pytest()

    gates = project.gates
    scopes = {f"[{column}-{level}]": own for column in subgroups for level, own in subgroups[column].items()}
    for suffix, expected in {"": answers["score"], **scopes}.items():
        for metric in (*PROPORTIONS, "auroc"):
            if "estimate" not in expected[metric]:
                assert gates[f"r::{metric}{suffix}"]["verdict"] == "error"
                continue
            found = gates[f"r::{metric}{suffix}"]
            assert found["estimate"] == pytest.approx(expected[metric]["estimate"], abs=1e-6)
            if not clustered and metric != "auroc":
                exact = [expected[metric]["cp_lower"], expected[metric]["cp_upper"]]
                assert [found["bound"], found["interval"][1]] == pytest.approx(exact, abs=1e-6)
    for metric, keys in risks.items():
        expected = answers["score"]
        for key in keys:
            expected = expected[key]
        assert gates[f"r::{metric}"]["estimate"] == pytest.approx(expected, abs=1e-3 if metric == "ici" else 1e-6)
    for metric, paired in answers["paired"].items():
        assert gates[f"r::beats-{metric}"]["estimate"] == pytest.approx(paired["difference"], abs=1e-6)
