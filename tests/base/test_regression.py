"""What the author of a change sees."""

import csv
import stat
import sys

import pytest
from base_projects import GATES, GOOD, WORSE, Repository

from pytest_clingate.metrics import METRICS

OVERALL = "sepsis::regression[sensitivity]"


@pytest.mark.parametrize("kind", ["column", "table", "call"])
def test_a_loss_above_the_floor_is_a_failed_item(project, kind):
    repo = Repository(project, kind)
    repo.write(missed=WORSE)
    done = repo.run()
    assert done.code == 1
    assert project.verdicts["sensitivity"] == project.verdicts["regression[specificity]"] == "pass"
    assert "sensitivity regressed: 0.980 at main, 0.910 now (adjusted p = 0.00" in done.output
    assert "0 rows fixed, 14 broken" in done.output
    assert "| sepsis::regression\\[sensitivity\\] | FAIL | 0.980 | 0.910 |" in project.read(
        "clingate-report/summary.md"
    )
    assert project.clingate("verify").code == 1


def test_an_unchanged_system_passes_with_the_smallest_harm_that_would_count(repo):
    assert "would have been caught: about sensitivity 0.035, specificity 0.035." in repo.run().output
    assert "The smallest harm that would have been caught is about 0.035" in repo.item("sensitivity")["message"]
    assert repo.item("sensitivity+sex-F")["details"]["smallest_caught"] == pytest.approx(7 / 100)
    assert repo.project.clingate("verify").code == 0


@pytest.mark.parametrize("missed", [0, GOOD + 3])
def test_a_gain_or_a_loss_that_may_be_chance_passes(project, missed):
    repo = Repository(project, "table")
    repo.write(missed=missed)
    assert not repo.red()


def test_harm_to_one_subgroup_is_found_when_the_whole_is_level(project):
    repo = Repository(project, "column", commit=False)

    def miss(sex):
        rows = list(csv.DictReader(project.read("data.csv").splitlines()))
        sick = (row for row in rows if row["sepsis"] == "yes")
        for row in sick:
            row["risk"] = 0.1 if row["sex"] == sex and int(row["bed"]) < 24 else 0.9
        project.table(rows)

    miss("M")
    repo.start()
    miss("F")
    ((key, message),) = repo.red().items()
    assert key == "sepsis::regression[sensitivity+sex-F]"
    assert message.startswith("sensitivity for sex = F regressed: 1.000 at main, 0.880 now")


def test_the_tolerance_is_the_bases(project):
    repo = Repository(project, "table")
    repo.write(missed=WORSE)
    repo.amend("[gates.specificity]", "[regression]\ntolerance = 0.1\n[gates.specificity]")
    assert OVERALL in repo.red()
    repo.write(missed=GOOD)
    assert not repo.red()
    repo.write(missed=WORSE)
    assert not repo.red(base=project.git("rev-parse", "HEAD"))
    assert "within the tolerance" in repo.item("sensitivity")["message"]


def test_a_pinned_release_catches_a_slow_decline(project):
    repo = Repository(project, "table")
    project.git("tag", "v1")
    for missed in (9, 14):
        previous = project.git("rev-parse", "HEAD")
        repo.write(missed=missed)
        assert not repo.red(base=previous)
    assert list(repo.red("--clingate-base", "v1", base=previous)) == ["sepsis::regression[vs-v1+sensitivity]"]


def test_a_pinned_release_does_not_undo_an_accepted_amendment(project):
    repo = Repository(project, "table")
    project.git("tag", "v1")
    repo.amend('[gates.specificity]\nmetric = "specificity"', '[gates.npv]\nmetric = "npv"')
    project.commit()
    repo.write(missed=2)
    assert not repo.red("--clingate-base", "v1", base=project.git("rev-parse", "HEAD"))


def test_the_base_is_recomputed_after_it_improves(project):
    repo = Repository(project, "table")
    repo.write(missed=0)
    project.commit()
    project.git("branch", "-f", "main")
    repo.write(missed=10)
    assert "1.000 at main, 0.950 now" in repo.red()[OVERALL]


def test_every_binary_metric_is_compared_in_its_own_direction(project):
    names = [name for name, metric in METRICS.items() if "binary" in metric.tasks]
    gates = "".join(f'[gates.{name}]\nmetric = "{name}"\nfloor = 0.01\n' for name in names)
    gates += '[gates.few-alarms]\nmetric = "alarm-rate"\nceiling = 0.9\n'
    gates += '[gates.treat]\nmetric = "net-benefit"\nbeats = ["treat-all", "treat-none"]\nthresholds = [0.3]\n'
    repo = Repository(project, "column", gates)
    repo.write(missed=140)
    red = {key.partition("regression[")[2][:-1] for key in repo.red()}
    assert red >= {"sensitivity", "npv", "auroc", "brier", "log-loss", "ece", "oe-ratio", "alarm-rate", "treat+at-0.3"}
    assert not red & {"specificity", "ppv", "few-alarms"}
    assert "is not compared with main" in repo.item("calibration-slope")["message"]


@pytest.mark.parametrize("task", ["coding", "spans"])
def test_coding_and_spans_regress_too(project, task):
    name = '[{"start": 0, "end": 3, "type": "NAME", "probability": 0.9}]'

    def predict(wrong):
        made = {
            "coding": lambda row: {"code": "2" if row < wrong else "1", "probability": 0.9, "status": "auto"},
            "spans": lambda row: {"spans": "[]" if row < wrong else name},
        }[task]
        project.table([{"id": row} | made(row) for row in range(200)], "made.csv")

    project.table([{"id": row, "text": "Ana fell", "gold": "1" if task == "coding" else name} for row in range(200)])
    plan = f"""
        format = 1
        title = "Assist"
        task = "{task}"
        data = {{ path = "../data.csv", id = "id", cluster = "id", label = "gold" }}
        system = {{ predictions = "../made.csv" }}
        gates.right = {{ metric = "{"top-1" if task == "coding" else "recall"}", floor = 0.8 }}
        gates.ece = {{ metric = "ece", ceiling = 0.3 }}
    """
    project.write("gates/assist.toml", plan)
    predict(2)
    project.lock()
    project.commit()
    predict(14)
    assert project.pytest("--clingate-base", "main", "--clingate-private", "private").code == 1
    assert "0.990 at main, 0.930 now" in project.gates["assist::regression[right]"]["message"]
    assert project.read("private/changed-assist.csv").count("broken") == 12


def test_changed_rows_are_listed_privately_and_nowhere_else(project):
    repo = Repository(project, "table")
    repo.write(missed=WORSE)
    done = repo.run("--clingate-private", "private")
    rows = list(csv.DictReader(project.read("private/changed-sepsis.csv").splitlines()))
    assert {(row["id"], row["change"], row["output before"]) for row in rows} == {
        (f"ee{patient}b", "broken", "0.9") for patient in range(GOOD, WORSE)
    }
    public = [path.read_text(encoding="utf-8") for path in (project.path / "clingate-report").glob("[!.]*.*")]
    assert not any("ee10b" in text for text in [done.output, *public])
    assert project.git("status", "--porcelain") == ""
    assert (
        sys.platform == "win32" or stat.S_IMODE((project.path / "private/changed-sepsis.csv").stat().st_mode) == 0o600
    )


def test_workers_agree_and_the_base_runs_once(project, tmp_path):
    repo = Repository(project, "call", GATES, commit=False)
    counted = f"open({str(tmp_path / 'runs')!r}, 'a').write('x')\nMISSED = {GOOD}"
    project.write("alert/weights.py", counted)
    repo.start()
    repo.write(missed=WORSE)
    repo.run()
    serial = project.gates
    assert project.pytest_process("--clingate-base", "main", "-n", "2").code == 1
    assert project.gates == serial
    assert (tmp_path / "runs").read_text() == "xx"


@pytest.mark.parametrize(("missed", "code"), [(GOOD, 0), (WORSE, 1)])
def test_scores_rewritten_in_percent_are_compared_in_one_unit(project, missed, code):
    repo = Repository(project, "call")
    repo.write(missed=missed)
    project.edit("alert/serve.py", "0.9 if bed >= MISSED else 0.1", "90 if bed >= MISSED else 10")
    repo.amend("threshold = 0.5", 'threshold = 50\nscale = "percent"')
    assert repo.run().code == code
    assert repo.item("sensitivity")["details"]["broken"] == missed - GOOD
