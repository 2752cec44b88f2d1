"""How a case is declared and timed.

    @case("Hedge", "batch", size=10_000, of="rounds", peer="River")
    def hedge(size, folder):
        losses = numpy.random.default_rng(1).random((size, 30))
        yield Race(ours=lambda: ..., theirs=lambda: ...)

A case makes its own input, which nobody has tuned to, and yields two jobs that do the same work.
It is run at `size` and at ten times that. Code after the `yield` cleans up.
"""

import contextlib
import gc
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

REPEATS, ENOUGH_SECONDS = 3, 1.0

# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=True).stdout
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, output]))
"""

Interface = Literal["one call", "batch", "command line", "HTTP"]


class Spent(NamedTuple):
    """A job may return this to time itself. What any other job returns is ignored."""

    seconds: float
    megabytes: float = 0.0
    output: str = ""


class Race(NamedTuple):
    ours: Callable[[], object]
    theirs: Callable[[], object] | None  # None at a size that would take them minutes


class Case(NamedTuple):
    feature: str
    interface: Interface
    size: int
    of: str
    against: str
    is_peer: bool  # a peer must be beaten; a baseline only gives the scale
    needs: float  # how many times more work the job itself is at ten times the size
    prepare: Callable[[int, Path], contextlib.AbstractContextManager[Race]]


CASES: list[Case] = []


def case(
    feature: str,
    interface: Interface,
    *,
    size: int,
    of: str,
    peer: str = "",
    baseline: str = "",
    needs: float = 10,
):
    """Enrol a generator of one Race. Name the fastest `peer` or, if there is none, a `baseline`."""

    def enrol(function: Callable[[int, Path], Iterator[Race]]):
        prepare = contextlib.contextmanager(function)
        CASES.append(
            Case(feature, interface, size, of, peer or baseline, bool(peer), needs, prepare)
        )
        return function

    return enrol


def python(*arguments: object) -> Spent:
    """Run Python with these arguments in a process of its own."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Spent(*json.loads(done.stdout))


def bandwright(*arguments: object) -> Spent:
    """Run the command line, from the start of Python to its exit."""
    return python("-m", "bandwright", *arguments)


def measure(one: Case) -> list[tuple[Spent, Spent | None]]:
    """What each side spent at each size. A first, untimed run fills the compile cache."""
    found = []
    for size in (one.size, 10 * one.size):
        with tempfile.TemporaryDirectory() as folder, one.prepare(size, Path(folder)) as race:
            if not found:
                race.ours()
            found.append((least(race.ours), race.theirs and least(race.theirs)))
    return found


def least(job: Callable[[], object]) -> Spent:
    """The least time and the most memory of a few runs; a slow job runs once."""
    runs, start = [], time.perf_counter()
    while len(runs) < REPEATS and time.perf_counter() - start < ENOUGH_SECONDS:
        runs.append(_once(job))
    return Spent(min(run.seconds for run in runs), max(run.megabytes for run in runs))


def _once(job: Callable[[], object]) -> Spent:
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Linux: restart the peak from here
    before, start = _peak(), time.perf_counter()
    result = job()
    seconds = time.perf_counter() - start
    return result if isinstance(result, Spent) else Spent(seconds, _peak() - before)


def _peak() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e3
