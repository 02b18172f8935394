"""The pytest entry point. It loads in every pytest run, so it imports nothing more until `--clingate` is given."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("clingate", "clinical quality gates").addoption
    add("--clingate", action="store_true", help="Run every locked plan in gates/.")
    add(
        "--clingate-base",
        action="append",
        default=[],
        metavar="REF",
        help="Also hold the change to the plans at REF, and compare its predictions with REF's. May be repeated.",
    )
    add(
        "--clingate-base-predictions",
        action="append",
        default=[],
        metavar="[PLAN=]TABLE",
        help="The base's predictions, where they are made elsewhere.",
    )
    add("--clingate-out", metavar="DIR", help="Where output goes. Default: clingate-report/.")
    add("--clingate-report", action="store_true", help="Also write report.html.")
    add("--clingate-release", action="store_true", help="Run release plans even with a base, or in a branch's CI.")
    add(
        "--clingate-private",
        metavar="DIR",
        help="A local folder for detail that may hold patient data: the system's output, and the rows that changed.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.option.clingate and not config.option.help:
        from pytest_clingate.plugin.importing import quick_imports

        with quick_imports():
            from pytest_clingate.plugin.start import start
        start(config)
    elif not config.option.help:
        for name, value in vars(config.option).items():
            if name.startswith("clingate_") and value:
                raise pytest.UsageError(f"--{name.replace('_', '-')} does nothing without --clingate. Add it.")
