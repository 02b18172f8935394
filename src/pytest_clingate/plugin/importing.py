"""On a small test set, importing the engine is most of a run. This takes the waste out of it."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder


class _OwnModules:
    """pytest rewrites the asserts of every module of a plugin, and so ignores the bytecode made at installation."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_clingate.") else None


@contextmanager
def quick_imports() -> Iterator[None]:
    """Modules live as long as the process, so the garbage collector need not look at them, now or later."""
    if "pytest_clingate.plugin.start" in sys.modules:
        yield
        return
    sys.meta_path.insert(0, _OwnModules)
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collecting:
            gc.enable()
