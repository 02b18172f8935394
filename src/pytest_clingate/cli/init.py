"""`clingate init`."""

import argparse
import os
import re
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text
from pytest_clingate.plan.load import PLANS_FOLDER, project_root
from pytest_clingate.scaffold.first_plan import Choices, first_plan
from pytest_clingate.scaffold.workflow import write_workflow
from pytest_clingate.tables import read_table

CHOICES = ("cluster", "label", "positive", "text", "score", "threshold")
READING = ("sheet", "separator", "decimal", "encoding", "header_row")
NEXT = """
Next:
{edit}  clingate lock        registers the plan before anything is scored
  pytest --clingate    runs its gates"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA", help="the test set; without it, a blank plan")
    parser.add_argument("--example", action="store_true", help="write a small project that runs, in this folder")
    add = parser.add_argument_group("the plan", 'What you leave out is written as "TODO".').add_argument
    add("--name", help="the plan's name; default: the table's")
    add("--task", choices=["binary", "coding", "spans"], help="default: binary")
    add("--id", action="append", metavar="COLUMN", help="identifies a row; repeat it if that takes several columns")
    add("--cluster", metavar="COLUMN", help="usually the patient; the id column if rows are independent")
    add("--label", metavar="COLUMN", help="holds the truth")
    add("--positive", metavar="LABEL", help="the label of an event")
    add("--text", metavar="COLUMN", help="in a spans plan, holds the notes")
    add("--score", metavar="COLUMN", help="holds the system's scores")
    add("--threshold", type=float, metavar="NUMBER", help="a row is flagged when score >= threshold")
    add = parser.add_argument_group("reading DATA", "Needed only where a message asks for one.").add_argument
    add("--sheet", type=lambda text: int(text) if text.isdecimal() else text, help="its name, or its number from 1")
    add("--separator", type=lambda text: text.replace("\\t", "\t"), metavar="CHARACTER")
    add("--decimal", choices=[".", ","], metavar="MARK", help='"." or ","')
    add("--encoding", metavar="NAME", help="such as windows-1250")
    add("--header-row", type=int, metavar="NUMBER")


def run(args: argparse.Namespace) -> int:
    root = Path.cwd() if args.example else project_root(Path.cwd())
    written = _example(args, root) if args.example else [_plan(args, root)]
    edit = "" if args.example else f'  replace each "TODO" in {_shown(written[0])}, and check its subgroups\n'
    for path in filter(None, [*written, write_workflow(root)]):
        print(f"Wrote {_shown(path)}")
    print(NEXT.format(edit=edit))
    if args.example:
        print("\nThen see a gate fail: set the slope of bmi to 0 in progression.json, and run the gates again.")
    return 0


def _example(args: argparse.Namespace, root: Path) -> list[Path]:
    if any(getattr(args, name) is not None for name in ("data", "name", "task", "id", *CHOICES, *READING)):
        raise ClingateError("--example brings its own data and plan, so it takes no table and no other option.")
    from pytest_clingate.scaffold.example import write_example  # scikit-learn is slow to import

    return write_example(root)


def _plan(args: argparse.Namespace, root: Path) -> Path:
    title = args.name or (Path(args.data.name.removesuffix(".gz")).stem if args.data else "plan")
    name = re.sub(r"[^\w-]+", "-", title.removesuffix(".toml")).strip("-") or "plan"
    path = root / PLANS_FOLDER / f"{name}.toml"
    for taken in (path, path.with_suffix(".lock")):
        if taken.exists():
            raise ClingateError(f"{_shown(taken)} exists already. Give the new plan another name with --name.")
    choices = Choices(
        title=title,
        task=args.task or "binary",
        path=args.data and _shown(args.data, path.parent),
        reading={key: getattr(args, key) for key in READING if getattr(args, key) is not None},
        id=args.id or [],
        **{key: getattr(args, key) for key in CHOICES},
    )
    table = args.data and read_table(args.data, choices.columns, options=choices.reading, rest=True)
    write_text(path, first_plan(choices, table))
    return path


def _shown(path: Path, start: Path = Path()) -> str:
    same_drive = path.absolute().drive == start.absolute().drive
    return (Path(os.path.relpath(path, start)) if same_drive else path.absolute()).as_posix()
