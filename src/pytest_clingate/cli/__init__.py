"""The `clingate` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from pytest_clingate import __version__
from pytest_clingate.errors import ClingateError
from pytest_clingate.guard import guarded, termination_as_interrupt

COMMANDS = {
    "init": "write a first plan from a table's columns, or an example project",
    "lock": "register plans before anything is scored",
    "power": "show what each gate can prove with the data at hand",
    "verify": "check that a result is complete, passing and unaltered",
    "sign": "add one person's signature to a result",
    "fetch": "download the coder's pinned encoder",
    "code": "propose dictionary terms for adverse-event verbatims",
    "train": "fit the coder to your own coded verbatims",
    "deid": "remove identifiers from free text",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="clingate", description="Quality gates for clinical machine learning.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:  # only the chosen command pays for its imports
            module = importlib.import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    try:
        with termination_as_interrupt():
            return int(guarded(lambda: args.run(args)))
    except ClingateError as error:
        print(f"clingate: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("clingate: interrupted.", file=sys.stderr)
        return 130
