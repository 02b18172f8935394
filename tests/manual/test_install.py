"""Installed as a stranger would install it: outside the checkout, in a new environment, with no extras at first."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def check(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_a_wheel_and_a_git_url(project, tmp_path):
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    install = [sys.executable, "-m", "pip", "--python", scripts / "python", "install", "--quiet", "--no-compile"]

    def clingate(*arguments):
        return project.run(scripts / "clingate", *arguments)

    check(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {f"pytest_clingate/models/{assist}/manifest.json" for assist in ("coding", "deid")} <= set(names)
    assert not [name for name in names if "/encoder/" in name]
    check(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    check(*install, wheel)

    assert clingate("init", "--example").code == 0
    assert clingate("lock").code == 0
    assert project.run(scripts / "pytest", "--clingate", "--clingate-report").code == 0
    assert clingate("verify").code == 0

    project.write("notes.jsonl", '{"id": "1", "text": "Seen by Dr. Ana Ruiz on 3 March 2021."}')
    project.write("verbatims.csv", "id,verbatim\n1,headache\n")
    project.write("table.xlsx", "PK\x03\x04")
    project.write("table.xpt", "HEADER RECORD*******LIBRARY HEADER RECORD")
    dictionary = ROOT / "eval/data/coding/dictionary.csv"
    for extra, arguments in [
        ("tiers", ["deid", "notes.jsonl", "--out", "clean.jsonl"]),
        ("tiers", ["code", "verbatims.csv", "--dictionary", dictionary, "--out", "coded.csv"]),
        ("tiers", ["fetch"]),
        ("excel", ["init", "table.xlsx"]),
        ("sas", ["init", "table.xpt"]),
    ]:
        done = clingate(*arguments)
        assert (done.code, f"[{extra}]" in done.output, "Traceback" in done.output) == (1, True, False), done.output

    check(*install, "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert project.run(scripts / "pytest", "--clingate").code == 0
    check(*install, "pytest-clingate[tiers,excel,sas] @ " + wheel.as_uri())
    assert clingate("deid", "notes.jsonl", "--out", "clean.jsonl").code == 0
    assert "Ruiz" not in project.read("clean.jsonl")
