"""Runs a system in a child process, where it can neither end the run nor print a patient's data into it."""

import marshal
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pytest_clingate.contract.switches import SWITCHES
from pytest_clingate.errors import ClingateError
from pytest_clingate.files import private_file
from pytest_clingate.systems import worker

_POLL = 0.1  # seconds between looks at a child that has not answered


class SystemStoppedError(ClingateError):
    """The system raised an exception, or its process ended."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """How to start a system: a `call`, or a `model` file. `timeout` is for each request, in seconds."""

    root: Path
    call: str | None = None
    model: Path | None = None
    inputs: tuple[str, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)
    import_paths: tuple[Path, ...] = ()
    timeout: float = 600.0
    positive: str | None = None
    private_log: Path | None = None

    @property
    def name(self) -> str:
        return self.model.name if self.model else str(self.call)


class Child:
    """One process for one system, as a context manager."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self._greeted = False

    def __enter__(self) -> Self:
        log = self.entry.private_log
        with ExitStack() as lasting, ExitStack() as starting:
            lifeline = []
            if sys.platform == "linux":
                theirs, ours = os.pipe()
                starting.callback(os.close, theirs)
                lasting.callback(os.close, ours)
                lifeline.append(theirs)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", worker.__file__, *map(str, lifeline)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=starting.enter_context(private_file(log, "a")) if log else subprocess.DEVNULL,
                cwd=self.entry.root,
                env={**os.environ, **SWITCHES, "PYTHONDONTWRITEBYTECODE": "1"},
                pass_fds=lifeline,
                start_new_session=True,
            )
            lasting.callback(self._kill)
            self._cleanup = lasting.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def predict(self, batch: Mapping[str, list[Any]], **keywords: Any) -> list[Any]:
        """The system's outputs as plain data. Here and below, `keywords` replace those of the entry."""
        outputs = self._ask("predict", dict(batch), {**self.entry.keywords, **keywords})
        if not isinstance(outputs, list):
            kind = type(outputs).__name__
            raise ClingateError(f"{self.entry.name} returned a {kind}. It must return a list: one output for each row.")
        return outputs

    def status(self, **keywords: Any) -> dict[str, Any] | None:
        return self._report("status", keywords)

    def audit(self, **keywords: Any) -> dict[str, Any] | None:
        return self._report("audit", keywords)

    def origins(self) -> dict[str, str]:
        """The file of each loaded module that is in the call's package, or under the root or the import paths."""
        return self._ask("origins")

    def run(self, script: Path, function: str, *arguments: Any) -> Any:
        """Call `function(system, *arguments)` of a standalone script, in the child."""
        return self._ask("run", str(script), function, *arguments)

    def _report(self, name: str, keywords: dict[str, Any]) -> dict[str, Any] | None:
        report = self._ask("report", name, {**self.entry.keywords, **keywords})
        if report is not None and not isinstance(report, dict):
            raise ClingateError(f"{name}() beside {self.entry.name} must return a dict.")
        return report

    def _ask(self, method: str, *arguments: Any) -> Any:
        replies: list[bytes] = []
        exchange = threading.Thread(target=self._exchange, args=(pickle.dumps((method, arguments)), replies))
        exchange.daemon = True
        deadline = time.monotonic() + self.entry.timeout
        try:
            exchange.start()
            while exchange.is_alive() and self.alive:
                if time.monotonic() > deadline:
                    raise ClingateError(
                        f"{self.entry.name} gave no answer in {self.entry.timeout:g} seconds and was stopped. "
                        "If it is slow and not hung, raise `timeout` or lower `batch_size`."
                    )
                exchange.join(_POLL)
        except BaseException:
            self.close()
            raise
        if not any(replies):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.close()
            raise SystemStoppedError(f"{self.entry.name} {_ending(self._process.returncode)}")
        succeeded, value = marshal.loads(replies[0])
        if not succeeded:
            raise SystemStoppedError(f"{self.entry.name} {value}")
        return value

    def _exchange(self, request: bytes, replies: list[bytes]) -> None:
        """In a thread of its own, because a pipe cannot time out on every platform."""
        entry, requests, answers = self.entry, self._process.stdin, self._process.stdout
        assert requests and answers
        with suppress(OSError, ValueError):
            if not self._greeted:
                paths = [str(path.absolute()) for path in (*entry.import_paths, entry.root)]
                model = entry.model and str(entry.model.absolute())
                worker.send(requests, pickle.dumps((entry.call, model, entry.positive, list(entry.inputs), paths)))
            worker.send(requests, request)
            # Python's start-up hooks may print before the worker takes the pipe over.
            self._greeted = self._greeted or any(line.endswith(worker.GREETING) for line in answers)
            replies.append(worker.receive(answers))

    def _kill(self) -> None:
        """End the child and everything that it started."""
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._process.pid)], capture_output=True)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        # Closing waits for a thread that is still reading, which a process that left the group can hold up.
        closing = threading.Thread(target=self._close_pipes, daemon=True)
        closing.start()
        closing.join(1)

    def _close_pipes(self) -> None:
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def _ending(code: int) -> str:
    if code >= 0:
        return f"ended its process with exit code {code}, without an answer."
    if -code == signal.SIGKILL:
        return "was killed, most likely because memory ran out. Lower `batch_size`, or use a larger machine."
    return f"crashed: {signal.strsignal(-code)}."
