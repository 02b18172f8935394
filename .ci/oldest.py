"""Print pip constraints that hold each declared dependency at its oldest version."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirements in [project["dependencies"], *project["optional-dependencies"].values()]:
    for requirement in requirements:
        if floor := re.match(r"([\w.-]+)>=([\d.]+)", requirement):
            print(f"{floor[1]}=={floor[2]}.*")
