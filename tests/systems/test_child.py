"""The child process: what crosses the pipe, what never does, and that nothing outlives it."""

import math
import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading

import pytest

from pytest_clingate.errors import ClingateError
from pytest_clingate.systems.child import Child, Entry

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and modes")
NAME = "Ana Ruiz"


@pytest.fixture
def start(tmp_path):
    def child(body, **entry):
        source = "import os, sys, time\ndef predict(batch, **keywords):\n" + textwrap.indent(body, "    ")
        (tmp_path / "system.py").write_text(source)
        return Child(Entry(call="system:predict", root=tmp_path, **entry))

    return child


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        ("np.float32([0.9, 0.1])", [0.9, 0.1]),
        ("np.float32([[0.9], [0.7]])", [0.9, 0.7]),
        ("[np.float32(0.9), np.float64(0.5), np.int64(1), np.bool_(0)]", [0.9, 0.5, 1, False]),
        ("({'codes': np.array(['007']), 'status': np.str_('auto')},)", [{"codes": ["007"], "status": "auto"}]),
        ("(x * keywords['by'] for x in batch['x'])", [2, 4]),
        ("__import__('polars').Series([0.5, 1.0])", [0.5, 1.0]),
        ("__import__('polars').DataFrame({'a': [1], 'b': ['x']})", [{"a": 1, "b": "x"}]),
        ("[float('inf'), None, '\\ud800']", [math.inf, None, "\ud800"]),
    ],
)
def test_outputs_arrive_as_plain_data(start, made, expected):
    with start(f"import numpy as np\nreturn {made}", keywords={"by": 2}) as child:
        assert repr(child.predict({"x": [1, 2]})) == repr(expected)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise KeyError(batch['x'][0])", "raised KeyError at system.py:3"),
        ("import json\njson.loads(batch['x'][0])", "raised JSONDecodeError at system.py:4"),
        ("from pytest_clingate.errors import ClingateError\nraise ClingateError(batch['x'])", "raised ClingateError"),
        ("sys.exit(batch['x'][0])", "raised SystemExit"),
        ("import pytest\npytest.skip(batch['x'][0])", "raised Skipped"),
        ("os._exit(0)", "exit code 0, without an answer"),
        ("return object()", "returned a object"),
        ("return {'x': batch['x']}", "must return a list"),
        pytest.param("os.kill(os.getpid(), 9)", "memory ran out", marks=posix),
        pytest.param("os.kill(os.getpid(), 15)", "crashed: Terminated", marks=posix),
    ],
)
def test_a_failure_names_its_kind_and_never_the_data(start, body, words):
    with start(body) as child, pytest.raises(ClingateError, match=words) as raised:
        child.predict({"x": [NAME]})
    assert NAME not in str(raised.value)


@pytest.mark.parametrize(("call", "words"), [("absent:predict", "no module `absent`"), ("os:nope", "no function")])
def test_a_wrong_call_says_what_is_missing(tmp_path, call, words):
    with Child(Entry(call=call, root=tmp_path)) as child, pytest.raises(ClingateError, match=words):
        child.predict({})


NOISY = "name = batch['x'][0]\nprint(name)\nos.write(1, name.encode())\nos.write(2, name.encode())\n"


def test_what_the_system_prints_is_dropped_and_it_reads_no_input(start, capfd, tmp_path):
    with start(NOISY + "return [sys.stdin.read(), os.environ['HF_HUB_OFFLINE']]") as child:
        assert child.predict({"x": [NAME]}) == ["", "1"]
        assert child.status() is None
    assert capfd.readouterr() == ("", "")
    assert [path.name for path in tmp_path.iterdir()] == ["system.py"]


@posix
def test_the_private_log_holds_everything_and_is_the_owners_alone(start, tmp_path):
    log = tmp_path / "private" / "system.log"
    with start(NOISY + "raise KeyError(name)", private_log=log) as child, pytest.raises(ClingateError):
        child.predict({"x": [NAME]})
    assert (log.read_text().count(NAME), log.stat().st_mode & 0o777) == (4, 0o600)


def test_a_start_up_hook_that_prints_does_not_break_the_pipe(start, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('hello', end='')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with start("return [1]") as child:
        assert child.predict({}) == [1]


def test_another_checkout_of_this_package_comes_first(tmp_path):
    package = tmp_path / "base" / "pytest_clingate"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("def predict(batch): return ['base']")
    with Child(Entry(call="pytest_clingate:predict", root=tmp_path, import_paths=(package.parent,))) as child:
        assert child.predict({}) == ["base"]
        assert child.origins() == {"pytest_clingate": str(package / "__init__.py")}


@pytest.fixture
def family():
    """The start of a system that shares a connection to this test with a process of its own, and a way to accept it.

    The connection closes only when both processes have gone.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)

        def accept():
            connection = listener.accept()[0]
            connection.settimeout(20)
            assert connection.recv(1) == b"!"
            return connection

        address = listener.getsockname()
        body = f"import socket\nline = socket.create_connection({address})\nif not os.fork():\n    time.sleep(60)\n"
        yield body + "line.send(b'!')\n", accept


@posix
@pytest.mark.parametrize(("ending", "words"), [("time.sleep(60)", "no answer in 2 seconds"), ("os._exit(3)", "code 3")])
def test_a_hang_or_crash_leaves_no_process(start, family, ending, words):
    body, accept = family
    with start(body + ending, timeout=2) as child:
        with pytest.raises(ClingateError, match=words):
            child.predict({})
        with accept() as connection:
            assert connection.recv(1) == b""


@posix
def test_ctrl_c_leaves_no_process(start, family):
    body, accept = family
    connections = []

    def interrupt():
        connections.append(accept())
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), start(body + "time.sleep(60)") as child:
            threading.Thread(target=interrupt).start()
            child.predict({})
    finally:
        signal.signal(signal.SIGINT, previous)
    with connections[0] as connection:
        assert connection.recv(1) == b""


@posix
@pytest.mark.parametrize("hang", ["time.sleep(60)", "__import__('re').match('(a*)*b', 'a' * 31)"])
def test_the_child_dies_with_a_parent_that_is_killed(start, family, tmp_path, hang):
    if "re" in hang and sys.platform != "linux":
        pytest.skip("only Linux can end a child that holds the interpreter's lock")
    body, accept = family
    start(body + hang)
    script = (
        "import pathlib; from pytest_clingate.systems.child import Child, Entry\n"
        "with Child(Entry(call='system:predict', root=pathlib.Path.cwd())) as child: child.predict({})"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent, accept() as connection:
        parent.kill()
        assert connection.recv(1) == b""
