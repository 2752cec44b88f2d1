"""Every way that a command can fail, as one line and an exit status."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import typer

from bandwright.cli.terminal import remark
from bandwright.core.errors import BandwrightError

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141
DEBUG = "BANDWRIGHT_TRACEBACK"


def guarded(command: Callable[[], int | None]) -> int:
    """Run a command, and return its exit status."""
    with _watching_for_ctrl_c() as interrupted:
        try:
            status = command() or 0
            sys.stdout.flush()
        except BrokenPipeError:
            _discard_output()
            return PIPE_CLOSED
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get(DEBUG):
                raise
            status = INTERRUPTED if interrupted.is_set() else _explain(error)
        if interrupted.is_set():
            remark("Interrupted.")
        return status


def _explain(error: BaseException) -> int:
    status = FAILED
    if isinstance(error, BandwrightError):
        message = str(error)
    elif isinstance(error, typer.TyperException):
        message, status = f"{error.format_message()} See --help.", error.exit_code
    elif isinstance(error, MemoryError):
        message = "There is not enough memory. Use fewer rows, policies or shuffles at once."
    elif isinstance(error, OSError):
        message = f"{error.filename or 'Cannot read or write'}: {error.strerror or error}."
        _discard_output()
    else:
        message = f"A fault in bandwright: {error!r:.300}. Set {DEBUG}=1 to see where."
    remark(f"Error: {message}")
    return status


def _discard_output() -> None:
    """Keep Python from trying once more, at exit, to write what could not be written."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextlib.contextmanager
def _watching_for_ctrl_c() -> Iterator[threading.Event]:
    """Note Ctrl-C, which DuckDB turns into other errors and the compiler's callbacks swallow."""
    interrupted, usual_hook = threading.Event(), sys.unraisablehook

    def interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def swallowed(problem: Any) -> None:
        if isinstance(problem.exc_value, KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        else:
            usual_hook(problem)

    usual_handler = signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = swallowed
    try:
        yield interrupted
    finally:
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, usual_handler)
