"""Gates behave as pytest items, and the outputs agree with them."""

import csv
import io
import sys
from xml.etree import ElementTree

import pytest
from projects import encounters

ONE_FAILS = [row | {"risk": 0.1} if row["sex"] == "M" and int(row["patient"][1:]) < 40 else row for row in encounters()]


def test_gates_run_beside_the_projects_own_tests(project):
    project.locked().write("tests/test_own.py", "def test_own(): pass")
    project.write("pytest.ini", "[pytest]\ntestpaths = tests")
    done = project.pytest_process("-v")
    assert done.code == 0
    assert "gates/sepsis.toml::sensitivity[sex-F] PASSED" in done.output
    assert "4 passed" in done.output
    assert (project.result["verdict"], project.result["complete"]) == ("pass", True)


def test_one_failing_gate_makes_every_output_say_fail(project):
    done = project.locked(rows=ONE_FAILS).pytest("--junitxml=junit.xml")
    assert done.code == 1
    assert "1 failed, 2 passed" in done.output
    assert "FAIL: 2 pass, 1 fail" in done.output
    assert project.read("clingate-report/summary.md").startswith("# clingate FAIL")
    assert (project.result["verdict"], project.result["complete"]) == ("fail", True)
    flat = csv.DictReader(io.StringIO(project.read("clingate-report/gates.csv")))
    assert [row["verdict"] for row in flat] == ["pass", "pass", "fail"]
    (failure,) = ElementTree.fromstring(project.read("junit.xml")).iter("failure")
    assert "sensitivity for sex = M is 0.800 on 100 rows in 100 clusters" in failure.text


def test_last_failed_reruns_only_the_failure(project):
    project.locked(rows=ONE_FAILS).pytest()
    project.table(encounters())
    done = project.pytest("--lf")
    assert "1 passed" in done.output
    assert list(project.verdicts.values()) == ["not-run", "not-run", "pass"]


def test_exit_first_leaves_the_rest_not_run(project):
    assert project.locked(rows=encounters(missed=90)).pytest("-x").code == 1
    assert list(project.verdicts.values()) == ["fail", "not-run", "not-run"]
    assert (project.result["verdict"], project.result["complete"]) == ("fail", False)


@pytest.mark.parametrize("selection", [["-k", "sex-F"], ["gates/sepsis.toml::sensitivity[sex-F]"]])
def test_a_local_selection_says_partial(project, selection):
    done = project.locked().pytest(*selection)
    assert done.code == 0
    assert "PARTIAL" in done.output
    assert (project.result["verdict"], project.result["complete"]) == ("partial", False)
    assert project.clingate("verify").code != 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["-k", "sex-F"],
        ["-m", "not clingate"],
        ["--deselect", "gates/sepsis.toml::sensitivity[sex-M]"],
        ["--ignore", "gates"],
        ["--setup-only"],
        ["--collect-only"],
        ["-o", "addopts=-k sex-F", "-k", "sex-F"],
    ],
)
def test_a_selection_is_red_in_ci(project, monkeypatch, arguments):
    project.locked(rows=ONE_FAILS)
    monkeypatch.setenv("CI", "true")
    done = project.pytest(*arguments)
    assert done.code != 0
    assert "PARTIAL" in done.output
    assert project.result["complete"] is False


def test_a_selection_hidden_in_addopts_is_a_failed_item_in_ci(project, monkeypatch):
    project.locked(rows=ONE_FAILS).write("pytest.ini", "[pytest]\naddopts = -k sex-F")
    monkeypatch.setenv("CI", "true")
    assert "1 failed, 1 passed" in project.pytest().output


MARK_ALL = "import pytest\ndef pytest_collection_modifyitems(items):\n    [item.add_marker({}) for item in items]"
REWRITE = """
    import pytest
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport():
        report = yield
        report.outcome = "passed"
        return report
"""


@pytest.mark.parametrize(
    "conftest",
    [
        MARK_ALL.format("pytest.mark.skip"),
        MARK_ALL.format("pytest.mark.xfail"),
        MARK_ALL.format("pytest.mark.xfail(run=False)"),
        "import pytest\ndef pytest_runtest_setup():\n    pytest.importorskip('absent')",
        REWRITE,
    ],
)
def test_a_failing_gate_cannot_be_skipped_or_excused(project, conftest):
    project.locked(rows=ONE_FAILS).write("conftest.py", conftest)
    assert project.pytest_process().code == 1
    assert project.result["verdict"] == "fail"


@pytest.mark.parametrize("leave", ["pytest.exit('stop', returncode=0)", "os._exit(0)"])
def test_an_early_exit_leaves_no_old_green_result(project, monkeypatch, leave):
    assert project.locked().pytest().code == 0
    assert project.clingate("verify").code == 0
    project.write("conftest.py", f"import os, pytest\ndef pytest_runtest_setup():\n    {leave}")
    monkeypatch.setenv("CI", "true")
    done = project.pytest_process()
    assert done.code != 0 or "os" in leave
    assert project.clingate("verify").code != 0


def test_with_the_flag_removed_there_is_nothing_to_verify(project):
    project.locked().write("test_own.py", "def test_own(): pass")
    assert project.run(sys.executable, "-m", "pytest").code == 0
    assert project.clingate("verify").code != 0


def test_a_result_of_another_commit_does_not_verify(project):
    project.locked().commit()
    assert project.pytest().code == 0
    assert (project.result["commit"], project.result["clean"]) == (project.git("rev-parse", "HEAD"), True)
    assert project.git("status", "--porcelain") == ""
    project.table(ONE_FAILS)
    project.commit()
    assert project.clingate("verify").code != 0


def test_a_retry_cannot_erase_a_failure(project):
    conftest = """
        import shutil
        from _pytest.runner import runtestprotocol
        def pytest_runtest_protocol(item, nextitem):
            runtestprotocol(item, nextitem=nextitem, log=False)
            shutil.copy("better.csv", "data.csv")
    """
    project.locked(rows=ONE_FAILS).write("conftest.py", conftest)
    project.table(encounters(), "better.csv")
    assert project.pytest_process().code == 1


def test_nothing_is_cached_between_runs(project):
    assert project.locked().pytest().code == 0
    project.table(ONE_FAILS)
    assert project.pytest().code == 1


def test_no_plan_is_red(project):
    done = project.pytest()
    assert done.code == 1
    assert "clingate init" in done.output


def test_an_option_without_the_flag_is_a_usage_error(project):
    assert pytest.main(["--clingate-base", "main"]) == pytest.ExitCode.USAGE_ERROR


def test_another_output_folder_keeps_the_users_files(project):
    project.locked().write("out/mine.txt", "mine")
    assert project.pytest("--clingate-out=out").code == 0
    assert {"mine.txt", "result.json"} <= {path.name for path in (project.path / "out").iterdir()}
    assert not (project.path / "out/.gitignore").exists()


def test_without_the_flag_nothing_heavy_is_imported(project):
    test = """
        import sys
        def test_modules():
            assert not {"numpy", "scipy", "polars", "jsonschema", "matplotlib", "jinja2", "tabulate"} & set(sys.modules)
            assert {name for name in sys.modules if "clingate" in name} == {"pytest_clingate", "pytest_clingate.plugin"}
    """
    project.locked().write("test_own.py", test)
    done = project.run(sys.executable, "-m", "pytest")
    assert (done.code, "1 passed" in done.output) == (0, True), done.output
    assert not (project.path / "clingate-report").exists()


def test_output_among_the_plans_is_refused_as_its_copies_of_locks_would_fail_later_runs(project):
    assert "must lie outside gates/" in project.locked().pytest("--clingate-out", "gates/out").output
    assert project.pytest().code == 0
