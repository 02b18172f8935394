"""A GitHub workflow that runs the gates through this project's action."""

import json
import re
from importlib import metadata
from pathlib import Path

from pytest_clingate import __version__
from pytest_clingate.files import write_text
from pytest_clingate.repository import git

_WORKFLOW = """\
name: Clinical gates

on:
  pull_request:
  merge_group:
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  gates:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for one comment; a fork's token stays read-only
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the base must be in the clone
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # If a plan calls your code or loads a model file, install what it needs here.
{action}"""


def write_workflow(root: Path) -> Path | None:
    """Write the workflow and return its path, or None if the project has it already.

    GitHub reads workflows at the top of the repository alone, wherever the project lies.
    """
    folder = (git(root, "rev-parse", "--show-prefix") or "").strip("/")
    top = root.resolve().parents[folder.count("/")] if folder else root
    path = top / ".github" / "workflows" / ("-".join(["clingate", *re.findall(r"\w+", folder)]) + ".yml")
    if path.exists():
        return None
    action = _action()
    if folder:
        action += f"        with:\n          working-directory: {json.dumps(folder, ensure_ascii=False)}\n"
    write_text(path, _WORKFLOW.format(action=action))
    return path


def _action() -> str:
    """The very commit that is installed, if it came from GitHub. A name that may be someone else's is never guessed."""
    source = json.loads(metadata.distribution("pytest-clingate").read_text("direct_url.json") or "{}")
    home = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", source.get("url", ""))
    if home and "vcs_info" in source:
        return f"      - uses: {home[1]}@{source['vcs_info']['commit_id']}\n"
    return (
        "      # Replace <OWNER> with the owner of your copy of pytest-clingate, and pin a commit.\n"
        f"      - uses: <OWNER>/pytest-clingate@v{__version__}\n"
    )
