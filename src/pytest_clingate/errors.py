"""The one exception that users are meant to read."""

import importlib
from types import ModuleType


class ClingateError(Exception):
    """A fault that the user can mend. The message is printed as it is, so it never quotes a cell of their data."""

    line = 1  # the line of the plan that is at fault, where one is


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ClingateError(
            f"This needs {module}, which cannot be imported. Install pytest-clingate with its [{extra}] extra."
        ) from error
