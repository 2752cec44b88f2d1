"""Time `bandwright simulate` beside Vowpal Wabbit, from a VW text file to the result.

    python benchmarks/command_line.py [--only start|16|54|70|784 ...] [--rows N] [--wide-rows N]

Each side runs in its own process. Ours is timed whole, with default options. VW is the faster of
its text and warm cache input, and is spared the start of Python. Exits 1 if a target is missed.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cases.harness import python as measured
from shapes import SHAPES, VW_FLAGS, VW_INPUTS, write_vw

BATCH = 50_000
START_REPEATS = 5

VW = """
import sys, time, vowpalwabbit
start = time.perf_counter()
workspace = vowpalwabbit.Workspace(arg_list=["--quiet", *sys.argv[1:]])
mistakes = workspace.get_sum_loss() / workspace.get_weighted_examples()
workspace.finish()
print(time.perf_counter() - start, mistakes)
"""

Result = tuple[str, float, str, float | None]  # what, figure, ">=" or "<=", target


class Run(NamedTuple):
    seconds: float
    mistakes: float
    megabytes: float


def simulate(path: Path, *options: str) -> tuple[float, float, str]:
    return measured("-m", "bandwright", "simulate", path, *options)


def ours(path: Path, recipe: str, *options: str) -> Run:
    seconds, megabytes, output = simulate(path, "--policy", recipe, "--json", *options)
    policy = json.loads(output)["policies"][0]
    return Run(seconds, policy["mistake_rate"], megabytes)


def vw(path: Path, flags: str) -> Run:
    _, megabytes, output = measured("-c", VW, "-d", path, *flags.split())
    return Run(*map(float, output.split()), megabytes)


def grow(path: Path, shape: str, rows: range) -> int:
    """Append rows to the file, and return the number of actions."""
    for first in rows[::BATCH]:
        data = SHAPES[shape](min(BATCH, rows.stop - first), first)
        write_vw(data, path, append=True)
    return data.actions


def race(shape: str, rows: int, ratios: dict[str, list[float]]) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        tiny, path = Path(folder, "tiny.vw"), Path(folder, "data.vw")
        actions = grow(tiny, shape, range(1000))
        simulate(tiny, *(f"--policy={recipe}" for recipe in VW_FLAGS))  # compile
        grow(path, shape, range(rows // 2))
        half = ours(path, "linear", "--memory=0").megabytes  # or it might be loaded whole
        grow(path, shape, range(rows // 2, rows))
        vw(path, f"--oaa {actions} --testonly -c")  # write the cache
        for recipe, flags in VW_FLAGS.items():
            run, what = ours(path, recipe), f"{recipe}, {shape}, {rows:,} rows"
            text, cached = (vw(path, f"--cbify {actions} {flags} {c}") for c in VW_INPUTS)
            ratios[recipe].append(min(text.seconds, cached.seconds) / run.seconds)
            times = f"{run.seconds:.1f} s against {text.seconds:.1f}, cached {cached.seconds:.1f}"
            yield f"{what}: speed ({times})", ratios[recipe][-1], ">=", None
            fewest = min(text.mistakes, cached.mistakes)
            rates = f"{run.mistakes:.4f} against {fewest:.4f}"
            yield f"{what}: mistakes ({rates})", run.mistakes / fewest, "<=", 1.05
            if recipe == "linear":
                peaks = f"{run.megabytes:.0f} MB against {half:.0f} for half, streamed"
                yield f"{what}: peak memory ({peaks})", run.megabytes / half, "<=", 1.1


def start() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        table, text = Path(folder, "tiny.csv"), Path(folder, "tiny.vw")
        table.write_text("size,colour,label\n" + "1,red,small\n9,blue,large\n" * 50)
        text.write_text("1 | size:1 red\n2 | size:9 blue\n" * 50)
        rounds = [
            (measured("-c", "import numba, polars")[0], simulate(table)[0], simulate(text)[0])
            for _ in range(START_REPEATS + 1)
        ]
    floor, *times = map(statistics.median, zip(*rounds[1:], strict=True))
    for path, seconds in zip((table, text), times, strict=True):
        what = f"warm run on {path.name} ({seconds:.2f} s against {floor:.2f} for the imports)"
        yield what, seconds / floor, "<=", 3


def results(only: list[str], rows: int, wide_rows: int | None) -> Iterator[Result]:
    if "start" in only:
        yield from start()
    ratios: dict[str, list[float]] = {recipe: [] for recipe in VW_FLAGS}
    for shape in SHAPES:
        if (width := shape.split()[0]) in only:
            yield from race(shape, wide_rows if wide_rows and width == "784" else rows, ratios)
    for recipe, found in ratios.items():
        if len(found) == len(SHAPES):
            yield f"{recipe}: speed, geometric mean", statistics.geometric_mean(found), ">=", 2


def main() -> int:
    sections = ["start", *(shape.split()[0] for shape in SHAPES)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, nargs="+", default=sections)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--wide-rows", type=int, help="fewer rows for 784 features (4 kB a row)")
    return report(results(**vars(parser.parse_args())))


def report(found: Iterator[Result]) -> int:
    """Print each figure beside its target, and return 1 if any is missed."""
    missed = False
    for what, figure, sign, target in found:
        met = target is None or (figure >= target if sign == ">=" else figure <= target)
        missed |= not met
        aim = "" if target is None else f", target {sign} {target}{'' if met else ' MISSED'}"
        print(f"{what}: {figure:.2f}x{aim}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
