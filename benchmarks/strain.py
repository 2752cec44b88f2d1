"""Strain the default: long runs, many actions, many features, and other units.

    python benchmarks/strain.py [--only calls|units]

Exits 1 if other units change the mistake rate.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import bandwright as bw

SEEDS = 20

Source = Callable[[], tuple[dict, int]]  # a context, and its right action


def clusters(columns: int, actions: int) -> Source:
    random = np.random.default_rng(1)
    centres, names = random.normal(size=(actions, columns)), [f"x{i}" for i in range(columns)]

    def draw() -> tuple[dict, int]:
        label = int(random.integers(actions))
        values = centres[label] + 1.5 * random.normal(size=columns)
        return dict(zip(names, values.tolist(), strict=True)), label

    return draw


def words(vocabulary: int, actions: int) -> Source:
    random = np.random.default_rng(1)

    def draw() -> tuple[dict, int]:
        label = int(random.integers(actions))
        drawn = [
            *random.integers(vocabulary, size=45),
            *(50 * label + random.integers(150, size=5)),
        ]
        return {"text": " ".join(f"w{word}" for word in drawn)}, label

    return draw


def calls() -> bool:
    for what, draw, actions, rounds in (
        ("20 features, 10 actions", clusters(20, 10), 10, 20_000),
        ("20 features, 10 actions", clusters(20, 10), 10, 200_000),
        ("20 features, 1,000 actions", clusters(20, 1000), 1000, 20_000),
        ("50 of 100,000 words, 10 actions", words(100_000, 10), 10, 20_000),
    ):
        bw.Policy(actions=[1]).decide()  # loads the compiled code
        policy, times = bw.Policy(actions=range(actions), seed=1), np.zeros(rounds)
        for i in range(rounds):
            (context, label), start = draw(), time.perf_counter()
            decision = policy.decide(context)
            policy.learn(decision, float(decision.action == label))
            times[i] = time.perf_counter() - start
        with tempfile.TemporaryDirectory() as folder:
            policy.save(path := Path(folder, "policy.bw"))
            size = path.stat().st_size
        print(
            f"{what}, {rounds:,} rounds: {times[rounds // 2 :].mean() * 1e6:.0f} µs a round in the "
            f"second half; slowest {times.max() * 1e3:.1f} ms, in round {times.argmax() + 1:,}; "
            f"99.9% within {np.quantile(times, 0.999) * 1e3:.1f} ms; saved {size / 1e6:.0f} MB"
        )
    return True


def units() -> bool:
    table, labels = load_digits(return_X_y=True)
    stretch = np.where(np.arange(table.shape[1]) == 21, 1000.0, 1.0)

    def rates(factor: float = 1, shift: float = 0, columns: object = 1.0) -> np.ndarray:
        found = []
        for seed in range(SEEDS):
            order = np.random.default_rng(seed).permutation(len(labels))
            rewards = shift + factor * np.eye(10)[labels[order]]
            policy = bw.Policy(actions=range(10), seed=seed)
            run = bw.simulate(policy, table[order] * columns, rewards=rewards)
            found.append(np.mean(run.actions != labels[order]))
        return np.array(found)

    plain, same = rates(), True
    error = plain.std(ddof=1) / np.sqrt(SEEDS)
    print(f"digits: {plain.mean():.2%} mistakes, standard error {error:.2%}")
    for what, changed in (
        ("rewards times 500", rates(factor=500)),
        ("rewards plus 1,000", rates(shift=1000)),
        ("a column times 1,000", rates(columns=stretch)),
    ):
        gap = abs(changed.mean() - plain.mean()) / error
        print(f"{what}: {changed.mean():.2%}, {gap:.2f} standard errors away, target at most 3")
        same &= gap <= 3
    return same


def main() -> int:
    sections = {section.__name__: section for section in (calls, units)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, nargs="+", default=list(sections))
    return int(not all([sections[name]() for name in parser.parse_args().only]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
