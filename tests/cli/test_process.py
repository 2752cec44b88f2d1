"""What only shows at the edge of the process: signals, pipes, terminals and the compile cache."""

import os
import signal
import subprocess
import sys

import numba
import pytest

from bandwright.cli import simulate
from bandwright.cli.terminal import COMPILING, announcing_compilation, printable

ARGUMENTS = "simulate", "data.csv", "--policy", "linear", "--no-baseline"
COMMAND = sys.executable, "-m", "bandwright", *ARGUMENTS

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and terminals")


def test_compiling_is_announced_once(capsys):
    with announcing_compilation():
        assert [numba.njit(lambda x: x + 1)(1), numba.njit(lambda x: x + 2)(1)] == [2, 3]
    assert capsys.readouterr().err == COMPILING + "\n"


def test_a_warm_run_is_silent_and_imports_nothing_heavy():
    script = "import sys; from bandwright.cli import main; main(); print(*sys.modules)"
    for _ in ("perhaps cold", "warm"):
        done = subprocess.run([sys.executable, "-c", script, *ARGUMENTS], capture_output=True)
    assert b"mistakes" in done.stdout
    assert done.stderr == b""
    assert not {b"sklearn", b"scipy.stats", b"altair", b"pandas"} & set(done.stdout.split())


@posix
def test_a_closed_pipe_is_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(COMMAND, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode != 0
    assert done.stderr.replace(COMPILING, "").strip() == ""


@posix
def test_a_terminal_sees_progress():
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(COMMAND, stdout=subprocess.PIPE, stderr=theirs, env=environment) as child:
        os.close(theirs)
        seen = b""
        with pytest.raises((OSError, EOFError)):  # noqa: PT012
            while chunk := os.read(ours, 4096):
                seen += chunk
            raise EOFError
        assert b"\x1b" not in child.stdout.read()
    os.close(ours)
    assert b"Playing" in seen


@pytest.mark.parametrize("disguised", [False, True])
def test_ctrl_c_is_one_line_even_if_a_library_disguises_it(run, monkeypatch, disguised):
    def interrupted(*_, **__):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if disguised:
                raise RuntimeError("Query interrupted") from None
            raise

    monkeypatch.setattr(simulate, "compare_file", interrupted)
    assert run(*ARGUMENTS) == (130, "", ["Interrupted."])


def test_an_unforeseen_fault_is_one_line(run, monkeypatch):
    monkeypatch.setattr(simulate, "compare_file", lambda *_, **__: 1 / 0)
    status, _, (line,) = run(*ARGUMENTS)
    assert status == 1
    assert "ZeroDivisionError" in line


def test_text_is_fitted_to_the_stream():
    assert printable("1 µs é\n", "ascii") == "1 us \\xe9\\n"
    assert printable("1 µs é\u202e", "utf-8") == "1 µs é\\u202e"
