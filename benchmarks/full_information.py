"""The figures of docs/experts.md.

python benchmarks/full_information.py regret
python benchmarks/full_information.py data FOLDER    # with NYSE and Sioux Falls
python benchmarks/full_information.py speed
"""

import functools
import math
import sys
from pathlib import Path

import numpy as np
import polars as pl
from cases.experts import forecasts, river_job, stepping_job
from cases.harness import least

from bandwright import experts

N, T, SEEDS = 10, 10_000, 10


def hostile(seed):
    """Coins; a leader that is always wrong; a best expert that changes; an opponent that reacts."""
    seesaw, late = np.ones((2, T, N))
    seesaw[::2, 0] = seesaw[1::2, 1] = late[: T // 3, 0] = late[T // 3 :, 1] = 0.0
    seesaw[0, 0] = 0.5
    yield (np.random.default_rng(seed).integers(0, 2, (T, N)),)
    yield (seesaw,)
    yield (late,)
    past = [np.zeros(N)]

    def punish_the_last_favourites(round, point):
        past.append(point)
        return past.pop(0).argsort().argsort() >= N / 2

    yield punish_the_last_favourites, T


def regret():
    parallel, log = experts.ShortestPath([(0, 1)] * N, 0, 1), math.log(N)
    rate, length = math.sqrt(8 * log / T), 6 * log + 5 * math.log(math.e * T / 5)
    adaptive, root = math.sqrt(T * log) + 4 / 3 * log + 2, math.sqrt(N * T)
    players = {
        "Hedge": (lambda s: experts.Hedge(N), adaptive),
        "Hedge, fixed rate": (lambda s: experts.Hedge(N, rate=rate), math.sqrt(T * log / 2)),
        "WeightedMajority": (lambda s: experts.WeightedMajority(N, seed=s), adaptive),
        "FixedShare": (lambda s: experts.FixedShare(N), math.sqrt(T * length / 2)),
        "ExponentiatedGradient": (lambda s: experts.ExponentiatedGradient(N), adaptive),
        "GradientDescent": (lambda s: experts.GradientDescent(experts.Simplex(N)), root),
        "PerturbedLeader": (lambda s: experts.PerturbedLeader(parallel, seed=s), 8**0.5 * root),
        "RegretMatching": (lambda s: experts.RegretMatching(N), root),
        "RegretMatching, internal": (lambda s: experts.RegretMatching(N, internal=True), root),
    }
    for name, (make, bound) in players.items():
        runs = [[make(s).run(*one).report.regret for one in hostile(s)] for s in range(SEEDS)]
        print(f"{name}: mean regrets {np.mean(runs, axis=0).round().tolist()}, bound {bound:.0f}")

    random, horizons, regrets = np.random.default_rng(0), 1000 * 4 ** np.arange(4), []
    for horizon in horizons:
        gaps = (np.arange(N) > 0) / math.sqrt(horizon)
        runs = (experts.Hedge(N).run(random.random((horizon, N)) < 0.5 + gaps) for _ in range(100))
        regrets.append(np.mean([run.report.regret for run in runs]))
    print(f"Hedge's slope: {np.polyfit(np.log(horizons), np.log(regrets), 1)[0]:.3f}")

    shapley, gaps = np.roll(np.eye(3), 1, axis=1), []
    for seed in range(SEEDS):
        pair = (experts.RegretMatching(3, internal=True, seed=2 * seed + i) for i in (0, 1))
        gaps.append(experts.play_game(*pair, shapley, shapley.T, rounds=100_000).correlated_gap)
    print(f"Shapley's game: gap {np.mean(gaps):.4f}, at worst {max(gaps):.4f}")


def data(folder):
    relatives = pl.read_csv(Path(folder, "nyse_o_relatives.csv.gz"))
    for rate in (0.05, None):
        portfolio = experts.Portfolio(relatives.width, rate=rate)
        portfolio.run(relatives)
        print(f"NYSE, rate {rate}: wealth {portfolio.wealth:.5f}")

    links, random = pl.read_csv(Path(folder, "SiouxFalls_net.csv")), np.random.default_rng(0)
    free = links["a0"].to_numpy()
    rush = (np.arange(T) % 24 < 6)[:, None] * (random.random(len(free)) < 1 / 3)
    times, excess = free * (1 + random.exponential(0.5, (T, len(free))) + 3 * rush), []
    for seed in range(40):
        roads = experts.ShortestPath(links["A", "B"].rows(), *random.choice(24, 2, False) + 1)
        played = experts.PerturbedLeader(roads, seed=seed).run(times)
        ratios = played.losses.cumsum() / (times @ played.report.best).cumsum()
        excess.append(100 * (ratios[[99, 999, -1]] - 1))
    print("Sioux Falls, % over the best route after 100, 1,000 and 10,000 trips:")
    print(f"  mean {np.mean(excess, axis=0).round(2)}, at worst {np.max(excess, axis=0).round(2)}")


def speed():
    same = {"method": "hedge", "rate": 0.5}
    for count in (3, 10, 30, 300):
        rounds = 200_000 // count
        table, outcomes = forecasts(rounds, count)
        losses = (table - outcomes[:, None]) ** 2
        jobs = {
            "River": river_job(table, outcomes),
            "one call": stepping_job(table, outcomes, **same),
            "run": functools.partial(run_anew, experts.Combiner, same, table, outcomes),
            "Hedge.run": functools.partial(run_anew, experts.Hedge, {"rate": 0.5}, losses),
        }
        np.testing.assert_allclose(jobs["River"](), jobs["run"]().forecasts, atol=1e-9)
        jobs["Hedge.run"]()
        spent = {name: least(job).seconds / rounds * 1e6 for name, job in jobs.items()}
        words = (f"{name} {us:.2f} µs ({spent['River'] / us:.1f}x)" for name, us in spent.items())
        print(f"{count} experts: {', '.join(words)}")


def run_anew(kind, options, table, *more):
    return kind(table.shape[1], **options).run(table, *more)


if __name__ == "__main__":
    {"regret": regret, "data": data, "speed": speed}[sys.argv[1]](*sys.argv[2:])
