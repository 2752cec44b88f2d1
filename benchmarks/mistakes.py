"""Plot mistakes against time, for every recipe and for other libraries, in one run.

    python benchmarks/mistakes.py FOLDER [--only NAME ...]

FOLDER holds Parquet tables with a column `label`. Exits 1 if a target is missed.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import altair as alt
import numpy as np
import peers
import polars as pl

import bandwright as bw
from bandwright.report.curves import PALETTE

MOST_ROUNDS = 20_000
BASELINE = "VW, best setting"
TIME_TARGETS = {"default": 1.5, "linucb": 0.25}
PEERS = {
    BASELINE: partial(peers.vw, peers.VW_BEST),
    "VW, no options": partial(peers.vw, peers.VW_STOCK),
    "gittins": peers.gittins,
    "MABWiser": peers.mabwiser,
    "contextualbandits": peers.contextualbandits,
}


def ours(recipe: str, contexts: pl.DataFrame, labels: np.ndarray) -> peers.Played:
    """The faster of two runs, so that neither compiling nor loading counts."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        policy = getattr(bw.recipes, recipe)(range(labels.max() + 1), seed=1)
        chosen = bw.simulate(policy, contexts, labels).actions
        times.append(time.perf_counter() - start)
    return chosen, min(times)


def shuffled(path: Path, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """A table's contexts, and its labels counted from 0."""
    table = pl.read_parquet(path).sample(fraction=1, shuffle=True, seed=seed).head(MOST_ROUNDS)
    return table.drop("label"), table["label"].rank("dense").cast(pl.Int64).to_numpy() - 1


def runs(folder: Path, names: list[str]) -> Iterator[dict[str, object]]:
    for path in sorted(folder.glob("*.parquet")):
        contexts, labels = shuffled(path, 1)
        rows = peers.encoded(contexts)
        for name in dict.fromkeys([BASELINE, *names]):
            played = PEERS[name](rows, labels) if name in PEERS else ours(name, contexts, labels)
            figures = {"mistakes": np.mean(played[0] != labels), "time": played[1] / len(labels)}
            yield {"table": path.stem, "name": name, **figures}


def summary(found: pl.DataFrame) -> pl.DataFrame:
    """Geometric means over the tables, of each figure over the baseline's."""
    figures = pl.col("mistakes", "time")
    baseline = figures.filter(pl.col("name") == BASELINE).first().over("table")
    ratios = found.with_columns(figures / baseline, micros=pl.col("time") * 1e6)
    means = pl.col("mistakes", "time", "micros").log().mean().exp()
    return ratios.group_by("name").agg(means).sort("mistakes")


def plot(means: pl.DataFrame) -> alt.LayerChart:
    whose = pl.col("name").is_in(list(PEERS)).replace_strict({True: "others", False: "bandwright"})
    times = alt.Scale(type="log", padding=70, nice=False)
    step = pl.col("mistakes").log().diff().abs() + pl.col("micros").log().diff().abs() / 10
    points = means.with_columns(whose=whose, crowded=step < 0.025)
    base = alt.Chart({"values": points.to_dicts()}).encode(
        alt.X("micros:Q", scale=times, title="Microseconds a round"),
        alt.Y("mistakes:Q", scale=alt.Scale(type="log", padding=15, nice=False))
        .axis(values=[0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4], format=".2~f")
        .title("Mistakes, over those of VW's best setting"),
        alt.Color("whose:N", scale=alt.Scale(range=PALETTE[:2]), title=None),
    )
    right, left = (
        base.mark_text(align=side, dx=dx).encode(text="name:N").transform_filter(shown)
        for side, dx, shown in (("left", 7, "!datum.crowded"), ("right", -7, "datum.crowded"))
    )
    return (base.mark_circle(size=60, opacity=1) + right + left).properties(width=620, height=460)


def main() -> int:
    contextual = (n for n in bw.recipes.__all__ if getattr(bw.recipes, n)().model.contextual)
    names = [*contextual, *PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, help="leaves the plot as it is")
    arguments, missed = parser.parse_args(), False
    if not any(arguments.folder.glob("*.parquet")):
        parser.error(f"{arguments.folder} holds no Parquet file")
    means = summary(pl.DataFrame(runs(arguments.folder, arguments.only or names)))
    for name, mistakes, ratio, micros in means.rows():
        line = f"{name}: {mistakes:.2f}x the mistakes in {ratio:.2f}x the time ({micros:.1f} µs)"
        if target := TIME_TARGETS.get(name):
            missed |= ratio > target
            line += f", target {target}x the time{' MISSED' * (ratio > target)}"
        print(line)
    if not arguments.only:
        plot(means).save(Path(__file__).parents[1] / "docs" / "mistakes.svg")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
