import os
from pathlib import Path

import pytest
from hypothesis import settings
from projects import Project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside():
    """The folder of outside validation data."""
    folder = os.environ.get("CLINGATE_OUTSIDE_DATA")
    if not folder:
        pytest.skip("CLINGATE_OUTSIDE_DATA does not name a folder of outside data")
    return Path(folder).resolve()


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    """An empty project as the working folder, outside any CI."""
    for name in list(os.environ):
        if name in ("CI", "PYTEST_ADDOPTS", "CLINGATE_PRIVATE") or name.startswith(("GITHUB_", "CI_", "PYTEST_XDIST")):
            monkeypatch.delenv(name)
    path = tmp_path / "project"
    path.mkdir()
    monkeypatch.chdir(path)
    return Project(path, capsys)
