"""The child process: loads one system and answers its parent's requests.

This file is run by path and uses the standard library alone, so the system may be, or may import, another checkout of
pytest_clingate. Requests are pickled and replies are marshalled, which limits them to plain data.
"""

import importlib
import marshal
import os
import pickle
import queue
import runpy
import signal
import sys
import sysconfig
import threading
import traceback
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import IO, Any

GREETING = b"clingate worker\n"
_SCALARS = {float, int, str, bool, type(None)}


class WorkerError(Exception):
    """A fault that is described here, in words that hold no data."""


def send(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8))
    stream.write(message)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """The next message, or nothing if the other side has gone."""
    size = int.from_bytes(stream.read(8))
    message = stream.read(size)
    return message if len(message) == size else b""


def plain(value: Any) -> Any:
    """Built-in types alone. A float32 becomes its decimal spelling, so that 0.9 meets a threshold of 0.9."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, list | tuple):
        return list(value) if set(map(type, value)) <= _SCALARS else [plain(each) for each in value]
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    if isinstance(value, str):
        return str.__str__(value)
    if hasattr(value, "__array__"):
        array = importlib.import_module("numpy").asarray(value)
        if array.dtype.kind == "f" and array.dtype.itemsize < 8:
            array = array.astype("S16").astype(float)
        return array.tolist() if array.dtype.kind in "fiub" else plain(array.tolist())
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise WorkerError(f"returned a {type(value).__name__}. Return numbers, text, lists and dicts, or arrays of them.")


@cache
def script(path: str) -> dict[str, Any]:
    """The names that another standalone file of ours defines."""
    return runpy.run_path(path, run_name=f"clingate_script_{Path(path).stem}")


class System:
    """The user's system. It is imported on first use, so that a script can prepare the process before."""

    def __init__(
        self, call: str | None, model: str | None, positive: str | None, inputs: list[str], paths: list[str]
    ) -> None:
        self.call, self.model, self.positive, self.inputs, self.paths = call, model, positive, inputs, paths
        sys.path[:0] = paths

    def find(self, call: str) -> tuple[ModuleType, Any]:
        """The module and the callable that `package.module:name` stands for."""
        module_name, _, name = call.partition(":")
        try:
            found = module = importlib.import_module(module_name)
        except ModuleNotFoundError as error:
            advice = "Install it, or check the name; the project root is on the path."
            raise WorkerError(f"cannot be imported: there is no module `{error.name}`. {advice}") from error
        for part in name.split("."):
            found = getattr(found, part, None)  # type: ignore[assignment]
        if not callable(found):
            raise WorkerError(f"cannot be called: `{module_name}` has no function `{name}`.")
        return module, found

    @cached_property
    def loaded(self) -> tuple[ModuleType | None, Any]:
        if self.call:
            return self.find(self.call)
        return None, script(str(Path(__file__).with_name("model_files.py")))["load"](self.model, self.positive)

    def predict(self, batch: dict[str, list[Any]], keywords: dict[str, Any]) -> Any:
        # However an invented row was written, a system that takes columns by position gets the plan's order.
        made = self.loaded[1]({name: batch[name] for name in self.inputs if name in batch} | batch, **keywords)
        if hasattr(made, "columns"):  # a data frame: one record, or one score, for each row
            names = list(made.columns)
            columns = [plain(made[name]) for name in names]
            rows = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
            return columns[0] if len(names) == 1 else list(rows)
        if getattr(made, "shape", ())[1:] == (1,):
            return made[:, 0]
        return list(made) if hasattr(made, "__next__") else made

    def report(self, name: str, keywords: dict[str, Any]) -> Any:
        """What the module's `status` or `audit` says, if it has one."""
        function = getattr(self.loaded[0], name, None)
        return function(**keywords) if callable(function) else None

    def origins(self) -> dict[str, str]:
        package = getattr(self.loaded[0], "__name__", "").partition(".")[0]
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
        return {
            name: file
            for name, file in files.items()
            if isinstance(file, str) and name != "__main__"
            if name.partition(".")[0] == package or self._is_own(file)
        }

    def run(self, path: str, function: str, *arguments: Any) -> Any:
        return script(path)[function](self, *arguments)

    def describe(self, error: BaseException) -> str:
        """An exception's type and place. Its text is repeated only if we wrote it."""
        frames = list(traceback.walk_tb(error.__traceback__))
        raiser = str(frames[-1][0].f_globals.get("__name__"))
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if WorkerError.__name__ in kinds and frames[-1][0].f_code.co_filename == __file__:
            return str(error)
        if kinds & {"ClingateError", "ModelFileError"} and raiser.startswith(("pytest_clingate.", "clingate_script_")):
            return f"stopped: {error}"
        places = [(frame.f_code.co_filename, line) for frame, line in frames]
        if isinstance(error, SyntaxError) and self._is_own(str(error.filename)):  # it never ran, so it has no frame
            places.append((str(error.filename), error.lineno or 1))
        file, line = ([place for place in places[1:] if self._is_own(place[0])] or places)[-1]
        if file == __file__ and isinstance(error, TypeError):
            return "raised TypeError when called. It must accept the batch, and the plan's keywords by name."
        return (
            f"raised {type(error).__name__} at {Path(file).name}:{line}. The text may quote patient data, "
            "so it is not shown; --clingate-private DIR writes it to a local file."
        )

    def _is_own(self, file: str) -> bool:
        """Whether a file is the project's. An environment may lie inside the project, and is no part of it."""
        path = Path(file)
        installed = (sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib"))
        return any(map(path.is_relative_to, self.paths)) and not any(map(path.is_relative_to, installed))


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[bytes]") -> None:
    """Pass requests on. Once the parent has gone, end this process and all that it started."""
    while request := receive(requests):
        inbox.put(request)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _die_with_parent(lifeline: int) -> None:
    """Have Linux kill this process group when the pipe closes: `_listen` cannot run while compiled code hangs."""
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def main() -> None:
    # The pipes move to descriptors of their own. Whatever the system prints goes where its standard error goes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for lifeline in sys.argv[1:]:
        _die_with_parent(int(lifeline))
    del sys.argv[1:]
    replies.write(GREETING)
    system = System(*pickle.loads(receive(requests)))
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    while True:
        method, arguments = pickle.loads(inbox.get())
        try:
            reply = True, plain(getattr(system, method)(*arguments))
        except BaseException as error:  # also SystemExit, and pytest's skip and exit
            traceback.print_exception(error, file=sys.__stderr__)
            reply = False, system.describe(error)
        send(replies, marshal.dumps(reply))


if __name__ == "__main__":
    main()
