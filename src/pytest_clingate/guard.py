"""Keeps unforeseen errors and warnings, whose text may quote a patient's data, out of every output."""

import os
import signal
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import private_file

T = TypeVar("T")

PRIVATE_VARIABLE = "CLINGATE_PRIVATE"


def guarded(work: Callable[[], T], private: Path | None = None) -> T:
    """Run `work`. What it raises is raised anew, so that no traceback holds a frame with data in it."""
    failure: BaseException
    try:
        with warnings.catch_warnings(action="ignore"):
            return work()
    except ClingateError as error:
        failure = ClingateError(str(error))
        failure.line = error.line
    except KeyboardInterrupt:
        failure = KeyboardInterrupt()
    except MemoryError:
        failure = ClingateError("This machine ran out of memory. Use a larger one, or fewer workers.")
    except BaseException as error:  # also a library's SystemExit, and a panic in compiled code
        failure = ClingateError(_without_its_text(error, private))
    del work
    raise failure


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """A CI host cancels a job with SIGTERM. Treated as Ctrl-C, it still lets scratch files be removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _without_its_text(error: BaseException, private: Path | None) -> str:
    if isinstance(error, OSError) and error.errno:
        return f"Cannot use {Path(str(error.filename or 'a file')).name}: {os.strerror(error.errno)}."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    folder = private or os.environ.get(PRIVATE_VARIABLE)
    if folder:
        with private_file(Path(folder) / "engine.log", "a") as log:
            traceback.print_exception(error, file=log)
    return (
        f"clingate met an unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}. "
        f"Its text may quote patient data, so it is not shown. Set {PRIVATE_VARIABLE} to a folder to get it there."
    )
