"""Compare a policy whose partitions were learned apart with one that learned the rows in turn.

    python benchmarks/merging_quality.py [--rows 2100000] [--policies NAME ...] [--logs NAME ...]

The figure is the regret of the policy's favourite action, as a share of a random choice's. Exits 1
if merging ever adds more than 0.03.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import bandwright as bw

ACTIONS, NUMBERS, FILES, PROBES = 5, 8, 16, 3000
POLICIES = "linucb", "linear", "fastcb", "bagging", "banditron", "offset_tree_perceptron"
LOGS = {  # how many shops there are, and the column by which the files are sorted
    "shuffled": (16, None),
    "by shop": (16, "shop"),
    "by a number": (16, "x0"),
    "by action": (16, "action"),
    "3,000 shops": (3000, None),
    "50,000 shops": (50_000, None),
}


def draw(rows: int, shops: int, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """A uniform log of clicks, and each action's chance of one."""
    truth, random = np.random.default_rng(0), np.random.default_rng(seed)
    slopes, effects = truth.normal(0, 0.3, (NUMBERS, ACTIONS)), truth.normal(size=(shops, ACTIONS))
    x, shop = random.normal(size=(rows, NUMBERS)), random.integers(shops, size=rows)
    chances = 1 / (1 + np.exp(1.5 - x @ slopes - effects[shop]))
    taken = random.integers(ACTIONS, size=rows)
    frame = pl.DataFrame(x, [f"x{at}" for at in range(NUMBERS)]).with_columns(
        shop="s" + pl.Series(shop).cast(pl.String),
        action=taken,
        probability=1 / ACTIONS,
        reward=random.random(rows) < chances[np.arange(rows), taken],
    )
    return frame, chances


def regret(policy: bw.Policy, contexts: list[dict], chances: np.ndarray) -> float:
    picks = [max(found, key=found.get) for found in map(policy.distribution, contexts)]
    best = chances.max(axis=1).mean()
    return (best - chances[np.arange(len(picks)), picks].mean()) / (best - chances.mean())


def compared(rows: int, name: str, policies: list[str]) -> Iterator[tuple]:
    shops, order = LOGS[name]
    frame, (probes, chances) = draw(rows, shops, 1)[0], draw(PROBES, shops, 2)
    frame, context = frame.sort(order) if order else frame, frame.columns[: NUMBERS + 1]
    with tempfile.TemporaryDirectory() as folder:
        for at, part in enumerate(frame.iter_slices(-(-rows // FILES))):
            part.write_parquet(Path(folder, f"{at:02}.parquet"))
        logs = [bw.read_log(one, context=context) for one in (folder, frame)]
        for policy in policies:
            apart, in_turn = (
                regret(
                    bw.train(log, policy, holdout=0, seed=1), probes[context].to_dicts(), chances
                )
                for log in logs
            )
            yield name, policy, apart, in_turn


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_100_000)
    parser.add_argument("--policies", nargs="+", default=POLICIES)
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=LOGS)
    given = parser.parse_args()
    worst = 0.0
    for log in given.logs:
        for name, policy, apart, in_turn in compared(given.rows, log, given.policies):
            print(f"{name}, {policy}: {apart:.3f} apart, {in_turn:.3f} in turn", flush=True)
            worst = max(worst, apart - in_turn)
    return int(worst > 0.03)


if __name__ == "__main__":
    sys.exit(main())
