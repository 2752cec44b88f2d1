"""Measure the default's regret on simulated problems, beside VW and our own linear recipes.

    python benchmarks/regret.py [--only WORD ...] [--seeds N]

VW's setting is chosen for each problem on a draw of its own. Exits 1 if a target is missed.
"""

import argparse
import statistics
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import players
from problems import PROBLEMS

import bandwright as bw

TARGETS = {"VW": 0.75, "linucb": 1.15, "lints": 1.15, "Thompson": 1.5}


def ratios(name: str, seeds: int) -> tuple[float, dict[str, float]]:
    """The default's mean regret, and that over each rival's."""
    problems = [PROBLEMS[name](np.random.default_rng(seed)) for seed in range(seeds + 1)]

    def mean(play: Callable[..., float], **settings: object) -> float:
        runs = (play(problems[seed], seed=seed, **settings) for seed in range(1, seeds + 1))
        return statistics.fmean(runs)

    def ours(recipe: str) -> float:
        maker = partial(getattr(bw.recipes, recipe), half_life=problems[0].half_life)
        return mean(players.ours, recipe=maker)

    if name.startswith("noise"):
        rivals = {"Thompson": mean(players.thompson)}
    else:
        rivals = {"VW": mean(players.vw, setting=players.best_vw_setting(problems[0]))}
        rivals |= {recipe: ours(recipe) for recipe in ("linucb", "lints")}
    default = ours("default")
    return default, {rival: default / regret for rival, regret in rivals.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="problems whose names hold a word")
    parser.add_argument("--seeds", type=int, default=6)
    arguments, missed = parser.parse_args(), False
    for name in PROBLEMS:
        if any(word in name for word in arguments.only):
            default, found = ratios(name, arguments.seeds)
            words = [
                f"{ratio:.2f}x {rival}{' MISSED' * (ratio > TARGETS[rival])}"
                for rival, ratio in found.items()
            ]
            missed |= any(ratio > TARGETS[rival] for rival, ratio in found.items())
            print(f"{name}: regret {default:,.0f}, {', '.join(words)}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
