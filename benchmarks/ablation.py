"""Take each piece out of the default, and see what its mistakes become.

    python benchmarks/ablation.py FOLDER [--seeds N]

FOLDER holds the labelled tables under multiclass/ and text/. Figures are geometric means of
mistakes over those of the whole default.
"""

import argparse
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from mistakes import shuffled

import bandwright as bw

CLICKS = 0.05, 0.25  # how often a wrong and the right action pay
WHOLE = bw.OneWinner()


def variants() -> Iterator[tuple[str, bw.Learner]]:
    yield "the whole default", WHOLE
    yield "without OneWinner", WHOLE.learner
    yield "without terms", bw.OneWinner(bw.BayesianLogistic())
    for witness in WHOLE.witnesses:
        rest = [other for other in WHOLE.witnesses if other != witness]
        yield f"without {witness!r}", bw.OneWinner(witnesses=rest)


def mistakes(learner: bw.Learner, path: Path, clicks: bool, seed: int) -> float:
    contexts, labels = shuffled(path, seed)
    rewards = np.eye(labels.max() + 1)[labels]
    if clicks:
        rewards = np.random.default_rng(seed).random(rewards.shape) < np.interp(
            rewards, (0, 1), CLICKS
        )
    policy = bw.Policy(bw.Regression(learner), actions=range(labels.max() + 1), seed=seed)
    return float(np.mean(bw.simulate(policy, contexts, rewards=1.0 * rewards).actions != labels))


def suits_clicks(path: Path) -> bool:
    labels = pl.read_parquet(path, columns=["label"])["label"]
    return len(labels) >= 10_000 and labels.n_unique() <= 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    arguments, whole = parser.parse_args(), {}
    tables, texts = (
        sorted(arguments.folder.glob(f"{n}/*.parquet")) for n in ("multiclass", "text")
    )
    regimes = {"exact": tables, "clicks": list(filter(suits_clicks, tables)), "text": texts}
    for name, learner in variants():
        words = []
        for regime, paths in regimes.items():
            rate = statistics.geometric_mean(
                mistakes(learner, path, regime == "clicks", seed)
                for path in paths
                for seed in range(arguments.seeds)
            )
            words.append(f"{regime} {rate / whole.setdefault(regime, rate):.2f}")
        print(f"{name}: {', '.join(words)}", flush=True)


if __name__ == "__main__":
    main()
