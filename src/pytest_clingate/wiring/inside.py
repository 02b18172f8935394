"""What the checks do inside the child. The worker runs this file by path, and passes each function the system."""

import importlib.util
import inspect
import os
import socket
import sys
from collections.abc import Callable, Collection, Iterator
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")

_seen: dict[str, list[Any]] = {"early": [], "connections": [], "opened": []}


class _BeforeImport:
    """An import hook that calls `act(name)` just before one of `names` runs, but not when it is only looked for."""

    def __init__(self, names: Collection[str], act: Callable[[str], None]) -> None:
        self._names, self._act = names, act
        self._loaders: dict[str, Any] = {}
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, others), None)
        if spec and spec.loader:
            self._loaders[name], spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        self._act(spec.name)
        spec.loader = self._loaders[spec.name]
        return self._loaders[spec.name].create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        self._loaders[module.__name__].exec_module(module)


def watch(system: Any, runtimes: list[str], switches: dict[str, str], files: dict[str, str]) -> None:
    """Note runtimes that load before the switches are set, connections, and the opening of `files`.

    The harm itself is prevented: the switches are set after all, and the connection is refused.
    """

    def loading(runtime: str) -> None:
        if unset := [name for name, value in switches.items() if os.environ.get(name) != value]:
            _seen["early"].append([runtime, unset])
            os.environ.update(switches)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _LOOK_UPS or (event in _SENDS and arguments[0].family in (socket.AF_INET, socket.AF_INET6)):
            _seen["connections"].append(event)
            raise ConnectionRefusedError("clingate allows a system no connection")
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            _seen["opened"] += filter(None, [files.get(os.path.realpath(arguments[0]))])

    for name in switches:
        os.environ.pop(name, None)
    _BeforeImport(runtimes, loading)
    sys.addaudithook(audit)


def seen(system: Any) -> dict[str, list[Any]]:
    return _seen


def uninstall(system: Any, runtime: str) -> None:
    sys.modules[runtime] = None  # type: ignore[assignment]


def uninstall_dependency(system: Any, runtime: str) -> None:
    """The runtime can still be found, and fails as it would without a package that it imports."""

    def fail(name: str) -> None:
        raise ModuleNotFoundError(f"No module named '{name}_dependency'", name=f"{name}_dependency")

    _BeforeImport([runtime], fail)


def install_stranger(system: Any, runtimes: list[str], folder: str, shadowing: bool) -> None:
    """Install an unrelated package under each import name: over the true one, or only where there is none."""
    for runtime in runtimes:
        if shadowing or not importlib.util.find_spec(runtime):
            Path(folder, runtime).mkdir(parents=True)
            Path(folder, runtime, "__init__.py").write_text('__version__ = "1.0"\n')
    sys.path.insert(0, folder)
    PathFinder.invalidate_caches()


def silence(system: Any, rules: str) -> None:
    """Make a function find nothing, under every name by which it was imported."""
    _ = system.loaded
    module, function = system.find(rules)

    @wraps(function)
    def silent(*arguments: Any, **keywords: Any) -> Any:
        found = function(*arguments, **keywords)
        if isinstance(found, Iterator):
            return iter(())
        return type(found)() if type(found) in (list, tuple, set, frozenset, dict) else None

    *path, name = rules.partition(":")[2].split(".")
    owner = module
    for part in path:
        owner = getattr(owner, part)
    is_plain = not isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod)
    setattr(owner, name, silent if is_plain else staticmethod(silent))
    for names in (getattr(each, "__dict__", {}) for each in list(sys.modules.values())):
        for alias in [alias for alias, value in list(names.items()) if value is function]:
            names[alias] = silent


def disturb(system: Any, tier: str, keywords: dict[str, Any]) -> bool:
    """Let the system rewrite a tier's files, if it has a way to."""
    own = getattr(system.loaded[0], "disturb", None)
    if own:
        own(tier, **keywords)
    return bool(own)
