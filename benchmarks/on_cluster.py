"""Check `--cluster` with a real `dask scheduler` and `dask worker` processes on the loopback.

    python benchmarks/on_cluster.py [--only equal|speed|memory ...] [--work NAME] [--rows N]

`equal` compares one machine with two workers, of which one may be killed half way. `speed` compares
two one-thread workers with one. `memory` evaluates 100,000,000 rows, which take 1.5 GB of disk,
with each worker limited to 2 GB. Exits 1 if a target is missed.
"""

import argparse
import contextlib
import functools
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
from command_line import Result, report
from distributed import Client
from offline_speed import draw

import bandwright as bw

FEATURES, FILE_ROWS = 5, 500_000
CONTEXT = [f"x{at}" for at in range(FEATURES)]
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextlib.contextmanager
def cluster(workers: int) -> Iterator[Client]:
    """Each worker has one thread, and a nanny that ends it at 2 GB."""
    with tempfile.TemporaryDirectory() as folder:
        file, one = Path(folder, "scheduler.json"), ("--nthreads", "1", "--memory-limit", "2GB")
        started = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *words, "--scheduler-file", file, *LOOPBACK],
                stderr=subprocess.DEVNULL,
            )
            for words in [("scheduler", "--port", "0"), *[("worker", *one)] * workers]
        ]
        try:
            with Client(scheduler_file=file, timeout=60) as client:
                client.wait_for_workers(workers, 60)
                yield client
        finally:
            for process in reversed(started):
                process.terminate()
                process.wait()


@contextlib.contextmanager
def written(rows: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for at in range(-(-rows // FILE_ROWS)):
            frame = draw(min(FILE_ROWS, rows - at * FILE_ROWS), 2 + at, FEATURES)
            frame.write_parquet(Path(folder, f"{at:04}.parquet"))
        yield folder


@functools.cache
def judged() -> bw.Policy:
    return bw.train(bw.read_log(draw(20_000, 1, FEATURES), context=CONTEXT), "linucb", seed=1)


def evaluate(folder: str, client: Client | None) -> np.ndarray:
    log = bw.read_log(folder, context=CONTEXT, client=client)
    result = bw.evaluate(log, judged(), client=client)
    return np.hstack([np.hstack(one) for one in result.estimates.values()])


def train(folder: str, client: Client | None) -> np.ndarray:
    log = bw.read_log(folder, context=CONTEXT, client=client)
    policy = bw.train(log, "linucb", seed=1, client=client)
    rows = draw(200, 0, FEATURES)[CONTEXT].to_dicts()
    return np.array([list(policy.expected_rewards(row).values()) for row in rows])


def timed(work: Callable[..., np.ndarray], *arguments: object) -> tuple[float, np.ndarray]:
    start, found = time.perf_counter(), work(*arguments)
    return time.perf_counter() - start, found


def pids(client: Client) -> list[int]:
    return list(client.run(lambda: psutil.Process().pid).values())


def agreement(what: str, found: np.ndarray, expected: np.ndarray) -> Result:
    gap = np.abs(found - expected).max()
    return f"{what}: the largest difference ({gap:g}) over a billionth", gap / 1e-9, "<=", 1


def equal(rows: int | None, works: list[Callable]) -> Iterator[Result]:
    with written(rows or 4_000_000) as folder, cluster(2) as client:
        for work in works:
            expected, (seconds, found) = work(folder, None), timed(work, folder, client)
            yield agreement(work.__name__, found, expected)
            victim = psutil.Process(pids(client)[0])
            (killer := threading.Timer(seconds / 2, victim.kill)).start()
            found = work(folder, client)
            assert killer.finished.is_set(), "the work was done before the kill"
            yield agreement(f"{work.__name__} with a worker killed", found, expected)
            client.wait_for_workers(2, 60)


def speed(rows: int | None, works: list[Callable]) -> Iterator[Result]:
    """Each cluster first does a small log, so that it has imported and loaded its code."""
    seconds = {}
    with written(rows := rows or 20_000_000) as folder, written(FILE_ROWS + 100_000) as small:
        for workers in 1, 2:
            with cluster(workers) as client:
                for work in works:
                    work(small, client)
                    seconds[work, workers] = timed(work, folder, client)[0]
    for work in works:
        one, two = seconds[work, 1], seconds[work, 2]
        what = f"{work.__name__}, {rows:,} rows: {two:.1f} s on two workers against {one:.1f}"
        yield what, one / two, ">=", 1.7


def memory(rows: int | None, _: list[Callable]) -> Iterator[Result]:
    with written(rows := rows or 100_000_000) as folder, cluster(2) as client:
        before, (seconds, found) = pids(client), timed(evaluate, folder, client)
        assert pids(client) == before, "a worker was restarted"
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
    what = f"evaluate, {rows:,} rows ({seconds:.0f} s, value {found[0]:.4f}): peak over 2 GB"
    yield what, max(peaks.values()) / 2, "<=", 1


def main() -> int:
    sections = {one.__name__: one for one in (equal, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, nargs="+", default=sections)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--work", choices=["evaluate", "train"], nargs="+")
    given = parser.parse_args()
    works = [one for one in (evaluate, train) if not given.work or one.__name__ in given.work]
    return report(result for name in given.only for result in sections[name](given.rows, works))


if __name__ == "__main__":
    sys.exit(main())
