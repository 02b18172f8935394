import csv
import os
import shutil
from pathlib import Path

import pytest

from pytest_clingate.contract.switches import SWITCHES
from pytest_clingate.tiers import coding, shipped_models
from pytest_clingate.tiers.coding.folder import default_encoder

DATA = Path(__file__).parents[2] / "eval" / "data" / "coding"
SMALL = """code,term,preferred_code,preferred_term,group
1,Headache,1,Headache,Nerves
11,Head pain,1,Headache,Nerves
2,Nausea,2,Nausea,Gut
3,Migraine without aura,3,Migraine without aura,Nerves
4,Blood calcium increased,4,Blood calcium increased,Labs
5,Blood calcium decreased,5,Blood calcium decreased,Labs
6,Common cold,6,Common cold,Infections
61,Cold,6,Common cold,Infections
7,Feeling cold,7,Feeling cold,General
71,Cold,7,Feeling cold,General
8,HIV+,8,HIV positive,Infections
"""


@pytest.fixture(autouse=True)
def keep_the_offline_switches_from_other_tests(monkeypatch):
    for name in SWITCHES:
        monkeypatch.setenv(name, os.environ.get(name, "1"))


@pytest.fixture(scope="session")
def data():
    return DATA


@pytest.fixture(scope="session")
def encoder():
    if not (default_encoder() / "model.onnx").exists():
        pytest.skip("the encoder is missing: run `clingate fetch`")
    return default_encoder()


@pytest.fixture(scope="session")
def real(encoder):
    return coding.load(DATA / "dictionary.csv")


@pytest.fixture
def models(encoder, tmp_path):
    """A copy of the shipped folder."""
    return shutil.copytree(shipped_models("coding"), tmp_path / "models")


@pytest.fixture
def save(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def small(save, tmp_path, monkeypatch):
    monkeypatch.setenv("CLINGATE_CACHE", str(tmp_path / "cache"))
    return save("dictionary.csv", SMALL)


@pytest.fixture(scope="session")
def rows():
    def read(path):
        with Path(path).open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    return read
