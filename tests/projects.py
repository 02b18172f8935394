"""A user's project in a temporary folder, driven as a user would drive it."""

import csv
import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest

from pytest_clingate import cli

HEAD = """\
format = 1
title = "Sepsis alert"
task = "binary"
{top}
[data]
path = "../data.csv"
id = "id"
cluster = "patient"
label = "sepsis"
positive = "yes"

[subgroups]
sex = ["F", "M"]

[system]
{system}
"""
SCORE_COLUMN = 'score = "risk"\nthreshold = 0.5'
SENSITIVITY = '[gates.sensitivity]\nmetric = "sensitivity"\nfloor = 0.8\nby = ["sex"]\n'


def encounters(patients=200, missed=4, false_alarms=4):
    """Two rows a patient, one with sepsis and one without. The first patients hold the errors."""
    return [
        {
            "id": f"e{patient}{'ab'[sick]}",
            "patient": f"p{patient}",
            "sepsis": "yes" if sick else "no",
            "sex": "FM"[patient % 2],
            "risk": (0.1 if patient < missed else 0.9) if sick else (0.9 if patient < false_alarms else 0.1),
        }
        for patient in range(patients)
        for sick in (1, 0)
    ]


@dataclass
class Done:
    code: int
    output: str


class Project:
    def __init__(self, path, capsys):
        self.path = path
        self._capsys = capsys

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def table(self, rows, name="data.csv"):
        with self.write(name, "").open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def plan(self, gates=SENSITIVITY, *, system=SCORE_COLUMN, top="", name="sepsis"):
        self.write(f"gates/{name}.toml", HEAD.format(system=system, top=top) + "\n" + textwrap.dedent(gates))

    def locked(self, gates=SENSITIVITY, rows=None, **plan):
        """Write the sepsis data and a plan over them, and lock it."""
        self.table(rows or encounters())
        self.plan(gates, **plan)
        self.lock()
        return self

    def lock(self, *arguments):
        done = self.clingate("lock", *arguments)
        assert done.code == 0, done.output

    def _in_process(self, main, arguments):
        self._capsys.readouterr()
        code = main([str(each) for each in arguments])
        return Done(int(code), "".join(self._capsys.readouterr()))

    def clingate(self, *arguments):
        return self._in_process(cli.main, arguments)

    def pytest(self, *arguments):
        """In this process, which is quick. A project with a conftest.py needs `pytest_process`."""
        return self._in_process(pytest.main, ["--clingate", "--capture=sys", "-p", "no:hypothesispytest", *arguments])

    def pytest_process(self, *arguments):
        return self.run(sys.executable, "-m", "pytest", "--clingate", *arguments)

    def run(self, *command):
        done = subprocess.run(command, cwd=self.path, capture_output=True, encoding="utf-8", errors="replace")
        return Done(done.returncode, done.stdout + done.stderr)

    def git(self, *arguments):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.org", "-c", "commit.gpgsign=false"]
        done = self.run("git", *identity, *arguments)
        assert done.code == 0, done.output
        return done.output.strip()

    def commit(self, message="Change"):
        if not (self.path / ".git").exists():
            self.git("init", "-q", "-b", "main")
            self.write(".gitignore", "__pycache__/\n.hypothesis/\n")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    @property
    def result(self):
        return json.loads(self.read("clingate-report/result.json"))

    @property
    def gates(self):
        """The result's gates by id."""
        return {gate["id"]: gate for gate in self.result["gates"]}

    @property
    def verdicts(self):
        """Each item's verdict by its name, for a project with one plan."""
        return {key.partition("::")[2]: gate["verdict"] for key, gate in self.gates.items()}
