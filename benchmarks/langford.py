"""Rerun Langford's experiment: three assemblies of existing parts against the Banditron.

    python benchmarks/langford.py DATA_FOLDER [--seeds 5] [--plot docs/langford.svg]

DATA_FOLDER holds text/dblp_titles.parquet. Exits 1 if a mean misses its target.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import altair as alt
import polars as pl

import bandwright as bw
from bandwright.files import open_labelled
from bandwright.report.curves import BASELINE_COLOUR, PALETTE
from bandwright.simulation.compare import BASELINE
from bandwright.simulation.datasets import BuiltIn

ROUNDS = 1_000_000
VARIANTS = "agnostic", "realizable", "stochastic"
POLICIES = "Banditron", *VARIANTS, BASELINE
GAMMA = {"SynSep": 0.014, "SynNonSep": 0.006, "DBLP titles": 0.05}  # the last is Reuters4's
TARGETS = {
    ("SynSep", "Banditron"): (0, 0.03),
    ("SynSep", "agnostic"): (0, 0.03),
    ("SynSep", "realizable"): (0, 0.01),
    ("SynSep", "stochastic"): (0, 0.03),
    ("SynNonSep", "Banditron"): (0.10, 0.14),
    ("SynNonSep", "agnostic"): (0, 0.14),
    ("SynNonSep", "stochastic"): (0, 0.14),
}
PLOTTED_EVERY = 4


def runs(titles: Path, seeds: int) -> Iterator[pl.DataFrame]:
    """Each run's mistake rates so far. A seed makes new synthetic data, or shuffles the titles."""
    real = open_labelled(titles)
    for data, gamma in GAMMA.items():
        for seed in range(seeds):
            file = real if data == "DBLP titles" else BuiltIn(data.lower(), ROUNDS, seed)
            policies = {"Banditron": bw.recipes.banditron(file.labels, gamma=gamma)}
            for variant in VARIANTS:
                policies[variant] = bw.recipes.offset_tree_perceptron(file.labels, variant=variant)
            result = bw.compare_file(
                policies,
                file,
                shuffles=1,
                seed=seed,
                baseline=True,
                in_order=file is not real,
                memory=float("inf"),
            )
            mistakes = 1 - pl.col("mean_reward")
            yield result.curves.select("policy", "round", data=pl.lit(data), mistakes=mistakes)


def summary(curves: pl.DataFrame) -> pl.DataFrame:
    """The mean, least and most over the seeds, at each round."""
    rate = pl.col("mistakes")
    grouped = curves.group_by("data", "policy", "round")
    return grouped.agg(mean=rate.mean(), least=rate.min(), most=rate.max()).sort("round")


def print_figures(curves: pl.DataFrame) -> bool:
    """Print each final rate beside its target, and say whether all were met."""
    all_met = True
    for data in GAMMA:
        for policy in POLICIES:
            *_, rounds, mean, least, most = curves.filter(data=data, policy=policy).row(-1)
            line = f"{data}, {rounds:,} rounds, {policy}: {mean:.3%} ({least:.3%} to {most:.3%})"
            if target := TARGETS.get((data, policy)):
                all_met &= (met := target[0] <= mean <= target[1])
                line += f", target {target[0]:.0%} to {target[1]:.0%}{'' if met else ' MISSED'}"
            print(line)
    return all_met


def plot(curves: pl.DataFrame) -> alt.HConcatChart:
    place = pl.col("round").rank("dense", descending=True).over("data")
    shown = curves.filter(pl.col("round") >= 100, place % PLOTTED_EVERY == 1)
    colours = alt.Scale(domain=POLICIES, range=[*PALETTE[:4], BASELINE_COLOUR])
    panels = []
    for data in GAMMA:
        rows = shown.filter(data=data)
        rates = alt.Scale(type="log", domain=[max(rows["least"].min(), 1e-3), 1], nice=False)
        axis = alt.Axis(
            format="~%", title="Mistakes so far", values=[0.001, 0.01, 0.1, 0.2, 0.5, 1]
        )
        ticks = alt.Axis(format="~s", values=[10**power for power in range(2, 7)])
        base = alt.Chart({"values": rows.to_dicts()}, title=data, width=240, height=260).encode(
            alt.X("round:Q", scale=alt.Scale(type="log", nice=False), axis=ticks, title="Round"),
            alt.Color("policy:N", scale=colours, title=None).legend(orient="bottom"),
        )
        band = base.mark_area(opacity=0.15, clip=True).encode(
            alt.Y("least:Q", scale=rates, axis=axis), y2="most:Q"
        )
        line = base.mark_line(clip=True).encode(alt.Y("mean:Q", scale=rates, axis=axis))
        panels.append(band + line)
    return alt.hconcat(*panels).configure_legend(symbolOpacity=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, choices=range(1, 101), metavar="N", default=5)
    parser.add_argument("--plot", default=Path(__file__).parents[1] / "docs" / "langford.svg")
    arguments = parser.parse_args()
    try:
        found = pl.concat(runs(arguments.folder / "text" / "dblp_titles.parquet", arguments.seeds))
    except bw.BandwrightError as error:
        sys.exit(str(error))
    print(f"Mistake rates: the mean of {arguments.seeds} seeds (the least to the most)")
    met = print_figures(curves := summary(found))
    plot(curves).save(arguments.plot)
    print(f"Wrote {arguments.plot}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
