"""Time `evaluate`, `train` and a trained policy beside vw-estimators, VW and the default policy.

    python benchmarks/offline_speed.py [--only estimators|train|memory|decide ...] [--scale 1]

`--scale` multiplies every number of rows. Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from cases.harness import python as measured
from command_line import Result, report

import bandwright as bw

ACTIONS, FEATURES, BATCH = 10, 20, 250_000
VW = """
import sys, time, vowpalwabbit
start = time.perf_counter()
vowpalwabbit.Workspace(arg_list=["--quiet", *sys.argv[1:]]).finish()
print(time.perf_counter() - start)
"""


def draw(rows: int, seed: int, features: int = FEATURES) -> pl.DataFrame:
    """A uniform log in which the largest of some linear scores pays."""
    random = np.random.default_rng(seed)
    x, taken = random.normal(size=(rows, features)).round(3), random.integers(ACTIONS, size=rows)
    right = (x @ np.random.default_rng(0).normal(size=(features, ACTIONS))).argmax(axis=1)
    frame = pl.DataFrame(x, [f"x{at}" for at in range(features)])
    return frame.with_columns(action=taken, probability=1 / ACTIONS, reward=(taken == right) * 1.0)


def fastest(work, repeats: int) -> tuple[float, object]:
    times = []
    for _ in range(repeats):
        start, result = time.perf_counter(), work()
        times.append(time.perf_counter() - start)
    return min(times), result


def estimators(scale: float) -> Iterator[Result]:
    """Each side starts from its own form of the rows in memory: a Log, or lists of numbers."""
    from estimators.bandits import cressieread, gaussian, ips, snips

    frame = draw(rows := int(1e6 * scale), 1, features=1)
    chances = np.random.default_rng(2).dirichlet(np.ones(ACTIONS), rows)
    target = pl.DataFrame(chances, [str(action) for action in range(ACTIONS)])
    own = chances[np.arange(rows), frame["action"]].tolist()
    lists = frame["probability"].to_list(), frame["reward"].to_list(), own

    def theirs(*more) -> list:
        parts = ips.Estimator(), snips.Estimator(), gaussian.Interval(), *more
        for part in parts:
            for example in zip(*lists, strict=True):
                part.add_example(*example)
        return [part.get() for part in parts]

    reading, log = fastest(lambda: bw.read_log(frame), 3)
    seconds, result = fastest(lambda: bw.evaluate(log, target, estimator="ips"), 5)
    peer, expected = fastest(lambda: theirs(cressieread.Interval()), 1)
    lean = fastest(theirs, 2)[0]
    assert np.allclose([result.estimates[name].value for name in ("ips", "snips")], expected[:2])
    what = f"IPS and SNIPS with intervals, {rows:,} rows"
    yield f"{what} ({seconds:.3f} s against {peer:.2f})", peer / seconds, ">=", 20
    yield f"{what}, against only its Gaussian one ({lean:.2f} s)", lean / seconds, ">=", 20
    fixed = fastest(lambda: bw.evaluate(log, 3, estimator="ips"), 5)[0]
    yield f"{what}, the same for one fixed action ({fixed:.3f} s)", lean / fixed, ">=", None
    yield f"{what}, with read_log ({reading:.3f} s more)", peer / (seconds + reading), ">=", None


def write_vw(path: Path, rows: int) -> None:
    pairs = [pl.format(f"x{at}:{{}}", f"x{at}") for at in range(FEATURES)]
    label = pl.format("{}:{}:{} |f", pl.col("action") + 1, 0 - pl.col("reward"), "probability")
    with path.open("wb") as stream:
        for first in range(0, rows, BATCH):
            lines = draw(min(BATCH, rows - first), first).select(label, *pairs)
            lines.write_csv(stream, include_header=False, separator=" ", quote_style="never")


def train(scale: float) -> Iterator[Result]:
    """Ours is timed as a whole process. VW is spared the start of Python."""
    with tempfile.TemporaryDirectory() as folder:
        path, rows = Path(folder, "log.vw"), int(2e6 * scale)
        command = "-m", "bandwright", "train", path, "--policy", "linear", "-o", f"{folder}/p.bw"
        write_vw(path, 1000)
        measured(*command)  # compile
        write_vw(path, rows)
        seconds, megabytes, _ = min(measured(*command) for _ in range(2))
        flags = "-d", path, "--cb", ACTIONS, "--cb_type", "mtr", "-f", f"{folder}/p.vw"
        peer = float(measured("-c", VW, *flags)[2])
    what = (
        f"train with linear, {rows:,} rows ({seconds:.1f} s against {peer:.1f}; {megabytes:.0f} MB)"
    )
    yield what, peer / seconds, ">=", 2


def memory(scale: float) -> Iterator[Result]:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        path, context = Path(folder, "log.parquet"), ",".join(f"x{at}" for at in range(5))
        for rows in (int(2.5e6 * scale), int(1e7 * scale)):
            with pq.ParquetWriter(path, draw(1, 0, 5).to_arrow().schema) as writer:
                for first in range(0, rows, BATCH):
                    writer.write_table(draw(min(BATCH, rows - first), first, 5).to_arrow())
            found.append(
                measured("-m", "bandwright", "evaluate", path, "--context", context, "--policy", 3)
            )
    (few, least, _), (many, most, _) = found
    what = f"evaluate, {rows:,} rows against a quarter of them"
    yield f"{what}: peak memory ({most:.0f} MB against {least:.0f})", most / least, "<=", 1.25
    yield f"{what}: time ({many:.0f} s against {few:.0f})", many / few, "<=", 4.4


def decide(scale: float) -> Iterator[Result]:
    frame, names = draw(5000, 1), [f"x{at}" for at in range(FEATURES)]
    log, rows = bw.read_log(frame, context=names), frame[names].to_dicts()
    policies = bw.train(log, seed=1), bw.train(log, "default", seed=1)
    trained, usual = (
        1e6 * fastest(lambda policy=policy: [policy.decide(row) for row in rows], 5)[0] / len(rows)
        for policy in policies
    )
    yield f"decide ({trained:.1f} µs against the default's {usual:.1f})", trained / usual, "<=", 5


def main() -> int:
    sections = {one.__name__: one for one in (estimators, train, memory, decide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, nargs="+", default=sections)
    parser.add_argument("--scale", type=float, default=1.0)
    given = parser.parse_args()
    return report(result for name in given.only for result in sections[name](given.scale))


if __name__ == "__main__":
    sys.exit(main())
