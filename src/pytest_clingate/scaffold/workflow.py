"""A GitHub workflow that runs the gates."""

from pathlib import Path

from pytest_clingate import __version__
from pytest_clingate.files import write_text

WORKFLOW = f"""\
name: Clinical gates

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gates:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Install your own project here too, if a plan calls its code.
      - run: python -m pip install pytest-clingate=={__version__}
      - run: python -m pytest --clingate
"""


def write_workflow(root: Path) -> Path | None:
    """Write the workflow and return its path, or None if the project has it already."""
    path = root / ".github" / "workflows" / "clingate.yml"
    if path.exists():
        return None
    write_text(path, WORKFLOW)
    return path
