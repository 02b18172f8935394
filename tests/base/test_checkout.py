"""Where the base's predictions come from."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from base_projects import GOOD, SYSTEMS, WORSE, Repository

OVERALL, PLAN = "sepsis::regression[sensitivity]", "sepsis::regression[plan]"
LOADS_WEIGHTS = """
from pathlib import Path

def status(models):
    return {"weights": "real"}

def predict(batch, models):
    missed = int(Path(models, "large", "weights").read_text())
    return [0.9 if bed >= missed else 0.1 for bed in batch["bed"]]
"""


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def move_to(project, monkeypatch, path):
    project.path = path
    monkeypatch.chdir(path)


def test_the_repository_is_untouched_and_the_checkout_removed(project, tmp_path, monkeypatch):
    repo = Repository(project, "call")
    repo.write(missed=WORSE)
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))

    def state():
        return {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}

    before = state()
    done = project.pytest("--clingate-base=main", "-x", "-p", "no:cacheprovider", f"--clingate-out={tmp_path / 'out'}")
    assert "regressed" in done.output
    assert state() == before
    assert not list((tmp_path / "temp").glob("clingate-*"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal for this")
def test_a_cancelled_run_removes_the_checkout(project, tmp_path, monkeypatch):
    repo = Repository(project, "call", commit=False)
    project.write("alert/weights.py", "import time\nopen('started', 'w')\ntime.sleep(600)")
    repo.start()
    repo.write()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([sys.executable, "-m", "pytest", "--clingate", "--clingate-base=main"]) as run:
        while not list(tmp_path.glob("clingate-base-*/*/started")):
            assert run.poll() is None
            time.sleep(0.05)
        run.terminate()
    assert run.returncode
    assert not list(tmp_path.glob("clingate-base-*"))


@pytest.mark.parametrize("install", ["path", "finder"])
def test_under_an_editable_install_the_bases_modules_are_imported(project, tmp_path, monkeypatch, install):
    repo = Repository(project, "call", commit=False)
    shutil.move(project.path / "alert", project.path / "src" / "alert")
    source = project.path / "src"
    finder = f"""
import sys
from importlib.machinery import PathFinder
class Finder:
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [{str(source)!r}]) if name == "alert" else None
sys.meta_path.append(Finder)
"""
    (tmp_path / "sitecustomize.py").write_text(finder)
    monkeypatch.setenv("PYTHONPATH", str(source if install == "path" else tmp_path))
    repo.start()
    project.write("src/alert/weights.py", f"MISSED = {WORSE}")
    assert "0.980 at main, 0.910 now" in repo.red()[OVERALL]
    assert repo.item("sensitivity")["details"]["base_system"]["modules"]["alert.weights"] == "src/alert/weights.py"


def test_a_base_that_reaches_into_the_working_tree_is_refused(project):
    repo = Repository(project, "call", commit=False)
    project.write("tuning/knobs.py", f"MISSED = {GOOD}")
    reach = f"import sys\nsys.path.append({str(project.path / 'tuning')!r})\nfrom knobs import MISSED"
    project.write("alert/weights.py", reach)
    repo.start()
    project.write("tuning/knobs.py", f"MISSED = {WORSE}")
    assert "It imported today's `knobs`, not its own." in repo.red()[OVERALL]


def test_a_system_inside_the_plugins_own_package_comes_from_the_base(project):
    system = SYSTEMS["call"].replace("alert.serve", "pytest_clingate.tiers.toy")
    repo = Repository(project, "call", system=system, commit=False)
    for module in ("__init__", "tiers/__init__"):
        project.write(f"pytest_clingate/{module}.py", "")
    project.write("pytest_clingate/tiers/toy.py", "from alert.serve import predict")
    repo.start()
    project.write("pytest_clingate/tiers/toy.py", f"def predict(b): return [float(x >= {WORSE}) for x in b['bed']]")
    assert "0.980 at main, 0.910 now" in repo.red()[OVERALL]


def test_a_system_that_is_only_installed_is_not_compared_with_itself(project, tmp_path, monkeypatch):
    repo = Repository(project, "call", commit=False)
    shutil.move(project.path / "alert", tmp_path / "site" / "alert")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    repo.start()
    assert "`alert.serve` is not among its files" in repo.red()[OVERALL]


def test_a_project_in_a_subfolder_also_when_it_moves(project, monkeypatch):
    project.commit()
    top = project.path
    (top / "ml models").mkdir()
    move_to(project, monkeypatch, top / "ml models")
    monkeypatch.setattr(project, "commit", lambda *_: [project.git("add", "-A", ":/"), project.git("commit", "-qm.")])
    repo = Repository(project, "call")
    repo.write(missed=WORSE)
    assert "regressed" in repo.red()[OVERALL]
    monkeypatch.chdir(top)
    move_to(project, monkeypatch, (top / "ml models").rename(top / "sepsis"))
    assert "regressed" in repo.red()[OVERALL]


@pytest.fixture
def outside_data(project, tmp_path, monkeypatch):
    """A repository of the given kind whose data lies elsewhere, and a function that rewrites it there."""
    monkeypatch.setenv("WARD_DATA", str(tmp_path))

    def make(kind):
        repo = Repository(project, kind, commit=False)
        repo.edit("../data.csv", "${WARD_DATA}/data.csv")

        def write(**changes):
            repo.write(**changes)
            (project.path / "data.csv").replace(tmp_path / "data.csv")

        write()
        repo.start()
        return repo, write

    return make


def test_data_outside_the_repository(outside_data):
    repo, write = outside_data("call")
    write(missed=WORSE)
    assert "regressed" in repo.red()[OVERALL]
    write(patients=range(WORSE, 200))
    repo.amend()
    write(missed=WORSE + 1)
    assert "No table holds both the rows locked at main" in repo.red()[PLAN]
    write(missed=GOOD)
    assert not repo.red()


def test_predictions_made_elsewhere_need_the_bases_table(outside_data, tmp_path):
    repo, write = outside_data("column")
    earlier = shutil.copy(tmp_path / "data.csv", tmp_path / "earlier.csv")
    write(missed=WORSE)
    assert "would be compared with itself" in repo.red()[OVERALL]
    assert "this change's own table" in repo.red("--clingate-base-predictions", tmp_path / "data.csv")[OVERALL]
    assert "The plans are: sepsis" in repo.red(f"--clingate-base-predictions=sepsys={earlier}")[PLAN]
    for given in (earlier, f"sepsis={earlier}", f"sepsis@main={earlier}"):
        assert "0.980 at main, 0.910 now" in repo.red(f"--clingate-base-predictions={given}")[OVERALL]
    assert "needs --clingate-base" in repo.project.pytest(f"--clingate-base-predictions={earlier}").output


def with_weights(project, top=""):
    repo = Repository(
        project, "call", system=SYSTEMS["call"] + '\nmodels = "../models"\nmode = "real"', top=top, commit=False
    )
    project.write("alert/serve.py", LOADS_WEIGHTS)
    project.write("models/large/weights", str(GOOD))
    return repo


def test_an_ignored_artifact_is_borrowed_only_if_the_bases_manifest_has_its_digest(project):
    repo = with_weights(project)
    project.write("models/.gitignore", "large/")
    project.write("models/manifest.json", json.dumps({"artifacts": {"large/weights": digest(str(GOOD))}}))
    repo.start()
    assert not repo.red()
    project.write("models/large/weights", str(WORSE))
    project.edit("models/manifest.json", digest(str(GOOD)), digest(str(WORSE)))
    assert "The system at main gave no predictions" in repo.red()[OVERALL]


def test_an_uncommitted_folder_counts_only_if_it_is_pinned(project):
    repo = with_weights(project)
    project.write("models/.gitignore", "*")
    repo.start()
    assert "models is not committed at main" in repo.red()[OVERALL]
    repo.amend('task = "binary"', 'task = "binary"\npins = ["../models/large/weights"]')
    assert not repo.red()
    project.git("branch", "-f", "main")
    project.write("models/large/weights", str(WORSE))
    repo.amend()
    assert "models is not committed at main" in repo.red()[OVERALL]


def test_a_large_file_pointer_is_filled_from_the_local_store(project):
    repo, oid = with_weights(project), digest(str(GOOD))
    project.write("models/large/weights", f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 1\n")
    repo.start()
    project.write("models/large/weights", str(WORSE))
    assert "gave no predictions" in repo.red()[OVERALL]
    project.write(f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}", str(GOOD))
    assert "regressed" in repo.red()[OVERALL]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_a_committed_link_leads_to_the_bases_file(project):
    repo = Repository(project, "table", commit=False)
    repo.edit("../scores.csv", "../latest.csv")
    Path("latest.csv").symlink_to("scores.csv")
    project.write(".gitattributes", "*.csv export-ignore")
    repo.start()
    repo.write(missed=WORSE)
    assert "regressed" in repo.red()[OVERALL]


def test_a_missing_base_fails_with_the_remedy(repo, tmp_path, monkeypatch):
    project, origin = repo.project, repo.project.path
    assert "`mian` is not a commit in this repository" in repo.red(base="mian")[PLAN]
    assert "empty name" in repo.red(base="")[PLAN]
    project.git("clone", "-q", "--depth=1", origin.as_uri(), os.fspath(tmp_path / "shallow"))
    project.git("clone", "-q", origin.as_uri(), os.fspath(tmp_path / "full"))
    move_to(project, monkeypatch, tmp_path / "shallow")
    assert "shallow clone. Fetch the full history: `fetch-depth: 0`" in repo.red(base="origin/main")[PLAN]
    move_to(project, monkeypatch, tmp_path / "full")
    assert "Use --clingate-base origin/main" in repo.red()[PLAN]


def test_outside_git_a_base_is_an_error(project):
    done = project.locked().pytest("--clingate-base", "main")
    assert done.code == 1
    assert "needs git" in done.output


def test_a_base_with_no_plan_is_a_first_adoption(project):
    project.commit()
    done = project.locked().pytest("--clingate-base", "main")
    assert done.code == 0
    assert "First adoption of sepsis" in done.output
    assert project.gates[PLAN]["details"]["state"] == "first-adoption"


def test_a_branch_behind_its_base_is_told_so(project):
    repo = Repository(project, "table")
    project.git("switch", "-q", "main")
    repo.amend("0.8", "0.81")
    project.commit()
    project.git("switch", "-q", "change")
    assert "merge or rebase first" in repo.red()[PLAN]
