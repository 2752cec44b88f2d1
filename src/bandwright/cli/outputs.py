"""Check a file to be written before the work that fills it."""

import os
import tempfile
from collections.abc import Iterable

from bandwright.core.errors import InputError


def check_output(option: str, path: str, inputs: Iterable[str]) -> None:
    """Refuse a path that cannot be written, or that is one of the command's inputs."""
    exists = os.path.exists(path)
    if exists and any(os.path.exists(one) and os.path.samefile(one, path) for one in inputs):
        problem = "this is an input, and would be overwritten"
    elif not os.path.basename(path) or (exists and not os.path.isfile(path)):
        problem = "this is a folder or a device, not a file"
    elif exists and not os.access(path, os.W_OK):
        problem = "the file is read-only"
    else:
        try:
            tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
            if not exists:
                open(path, "ab").close()
                os.remove(os.path.realpath(path))
            return
        except OSError as error:
            problem = f"cannot write there ({error.strerror})"
    raise InputError(f"{option} {path!r}: {problem}. Choose another path.")


def check_report(report: str | None, output: str | None, inputs: Iterable[str]) -> None:
    """Refuse a --report that `check_output` would, or that is the command's --output."""
    if report is not None:
        check_output("--report", report, inputs)
        if output and os.path.realpath(output) == os.path.realpath(report):
            raise InputError("--report and --output are the same file. Choose another path.")
