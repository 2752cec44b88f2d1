"""Measure each algorithm for arms against its theorem, and the slopes of Exp3's and PSim's regret.

    python benchmarks/arms_regret.py [--rounds N] [--seeds N]

Exits 1 if a bound or a slope is missed.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from guarantees import claims, mean_regret, slope, uniform

import bandwright as bw

SEEDS = {"mortal": 0.2, "exp3, fixed gamma": 25}  # one is slow; the other's runs differ widely


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=20)
    arguments, missed = parser.parse_args(), False
    for name, (make, environment, bound) in claims(arguments.rounds, zooming_level=4).items():
        seeds = max(1, round(arguments.seeds * SEEDS.get(name, 1)))
        regret = mean_regret(make, environment, arguments.rounds, seeds)
        blind = mean_regret(uniform, environment, arguments.rounds, 1)
        missed |= regret > bound
        verdict = " MISSED" * bool(regret > bound)
        print(
            f"{name}: {regret:,.0f}, bound {bound:,.0f}{verdict}, uniform {blind:,.0f}", flush=True
        )
    for name, power in (("exp3", 1 / 2), ("psim", 1 / 3)):
        horizons = [1000, 10_000, 100_000, 1_000_000]
        found = slope(getattr(bw.recipes, name), power, horizons, arguments.seeds)
        missed |= (wrong := abs(found - (1 - power)) > 0.1)
        print(f"{name}: slope {found:.3f}, target {1 - power:.3f}{' MISSED' * wrong}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
