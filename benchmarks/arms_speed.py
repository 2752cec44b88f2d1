"""Time the recipes for arms beside River's and MABWiser's, and give each side's regret.

    python benchmarks/arms_speed.py [--arms K] [--rounds N] [--seeds N]

All play the same table of coin tosses. A peer's time for a round of a simulation is that of its two
calls. Exits 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time

import numpy as np
from cases.arms import CONTESTS, coins, play_calls

import bandwright as bw

SIMULATION_TARGET, CALLS_TARGET = 50, 2
TIMED_CALLS, REPEATS = 10_000, 7
PEERS_CALLS = {"River": TIMED_CALLS, "MABWiser": 500}


def seconds(job, *arguments, **keywords) -> float:
    start = time.thread_time()
    job(*arguments, **keywords)
    return time.thread_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=200_000, help="of a timed simulation")
    parser.add_argument("--seeds", type=int, default=4, help="for regret; 0 leaves it out")
    parser.add_argument("--regret-rounds", type=int, default=10_000)
    arguments, missed = parser.parse_args(), False
    arms, (means, table) = list(range(arguments.arms)), coins(arguments.rounds, arguments.arms)
    rows, world = table[:TIMED_CALLS].tolist(), bw.environments.Bernoulli(means)
    for name, (ours, peers) in CONTESTS.items():
        bw.simulate(ours(arms, seed=0), rewards=table[:9])
        laps = [
            {
                "table": seconds(bw.simulate, ours(arms, seed=s), rewards=table) / len(table),
                "environment": seconds(bw.simulate, ours(arms, seed=s), world, rounds=len(table))
                / len(table),
                "calls": seconds(play_calls, ours(arms, seed=s), rows) / len(rows),
            }
            | {
                peer: seconds(play, arms, rows[: PEERS_CALLS[peer]], s) / PEERS_CALLS[peer]
                for peer, play in peers.items()
            }
            for s in range(REPEATS)
        ]
        took = {key: statistics.median(lap[key] for lap in laps) for key in laps[0]}
        print(
            f"{name}: " + ", ".join(f"{key} {value * 1e9:,.0f} ns" for key, value in took.items())
        )
        for peer in peers:
            ratios = [took[peer] / took[key] for key in ("table", "environment", "calls")]
            missed |= (miss := max(ratios[:2]) < SIMULATION_TARGET or ratios[2] < CALLS_TARGET)
            print("  {}: {:.0f}x, {:.0f}x, {:.1f}x{}".format(peer, *ratios, " MISSED" * miss))
        regrets: dict[str, list[float]] = {}
        for seed in range(arguments.seeds):
            tosses = coins(arguments.regret_rounds, len(arms), seed)[1].tolist()
            made = {peer: play(arms, tosses, seed) for peer, play in peers.items()}
            for who, actions in (
                {"ours": play_calls(ours(arms, seed=seed), tosses)} | made
            ).items():
                regrets.setdefault(who, []).append((means.max() - means[actions]).sum())
        for who, found in regrets.items():
            error = np.std(found) / max(len(found) - 1, 1) ** 0.5
            print(f"  regret of {who}: {np.mean(found):,.0f} ± {error:.0f}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
