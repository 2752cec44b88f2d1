"""Full-information play and plans of several steps."""

import gymnasium as gym
import numpy as np
import polars as pl
from river import base, ensemble
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from bandwright import experts, multistep
from cases.harness import Race, bandwright, case, python

N = 30


class Column(base.Regressor):
    """The cheapest expert that River can be given: it repeats a forecast."""

    def __init__(self, place):
        self.place = place

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.place]


def forecasts(rounds, count=N):
    random = np.random.default_rng(1)
    outcomes = random.random(rounds)
    errors = random.normal(size=(rounds, count)) * np.linspace(0.2, 0.4, count)
    return outcomes[:, None] + errors, outcomes


def river_job(table, outcomes):
    rows, truths = [dict(enumerate(row)) for row in table.tolist()], outcomes.tolist()

    def job():
        model, guesses = ensemble.EWARegressor(map(Column, range(table.shape[1]))), []
        model.weights = [1 / table.shape[1]] * table.shape[1]
        for row, truth in zip(rows, truths, strict=True):
            guesses.append(model.predict_one(row))
            model.learn_one(row, truth)
        return guesses

    return job


def stepping_job(table, outcomes, **options):
    rows, truths = table.tolist(), outcomes.tolist()

    def job():
        combiner, guesses = experts.Combiner(table.shape[1], **options), []
        for row, truth in zip(rows, truths, strict=True):
            guesses.append(combiner.predict(row))
            combiner.update(row, truth)
        return guesses

    return job


@case("Hedge", "batch", size=1000, of="rounds", peer="River")
def hedge_run(size, folder):
    table, outcomes = forecasts(size)
    losses = (table - outcomes[:, None]) ** 2
    yield Race(lambda: experts.Hedge(N).run(losses), river_job(table, outcomes))


@case("Hedge", "one call", size=1000, of="rounds", peer="River")
def hedge_steps(size, folder):
    table, outcomes = forecasts(size)
    losses = list((table - outcomes[:, None]) ** 2)

    def ours():
        hedge = experts.Hedge(N)
        for row in losses:
            hedge.distribution()
            hedge.update(row)

    yield Race(ours, river_job(table, outcomes))


@case("Combiner", "batch", size=1000, of="rounds", peer="River")
def combiner_run(size, folder):
    data = forecasts(size)
    yield Race(lambda: experts.Combiner(N).run(*data), river_job(*data))


@case("Combiner", "one call", size=1000, of="rounds", peer="River")
def combiner_steps(size, folder):
    data = forecasts(size)
    yield Race(stepping_job(*data), river_job(*data))


@case("combine", "command line", size=10_000, of="rows", baseline="reading it with Polars")
def combine_command(size, folder):
    table, outcomes = forecasts(size, 8)
    pl.DataFrame(table).with_columns(y=outcomes).write_csv(path := folder / "forecasts.csv")
    yield Race(
        lambda: bandwright("combine", path, "--outcome", "y", "-o", folder / "out.csv"),
        lambda: python("-c", "import polars, sys; polars.read_csv(sys.argv[1])", path),
    )


def beside_numpy(name, make):
    @case(name, "batch", size=2000, of="rounds", baseline="a NumPy sum each round")
    def run(size, folder):
        rows = 0.5 + np.random.default_rng(1).random((size, N))
        yield Race(lambda: make().run(rows), lambda: [row.sum() for row in rows])


beside_numpy("FixedShare", lambda: experts.FixedShare(N))
beside_numpy("Portfolio", lambda: experts.Portfolio(N))
beside_numpy("GradientDescent", lambda: experts.GradientDescent(experts.Simplex(N)))
beside_numpy("RegretMatching", lambda: experts.RegretMatching(N))
beside_numpy("RegretMatching, internal", lambda: experts.RegretMatching(N, internal=True))
beside_numpy("SearchTree", lambda: experts.PerturbedLeader(experts.SearchTree(range(N))))


@case("ShortestPath", "batch", size=200, of="rounds", baseline="SciPy's Dijkstra each round")
def routes(size, folder):
    random = np.random.default_rng(1)
    ring = [(node, (node + 1) % 100) for node in range(100)]
    edges, costs = np.vstack([ring, random.integers(0, 100, (300, 2))]), random.random((size, 400))
    graph = csr_array((costs[0], edges.T))
    yield Race(
        lambda: experts.PerturbedLeader(experts.ShortestPath(edges, 0, 50), seed=1).run(costs),
        lambda: [dijkstra(graph, indices=0) for _ in costs],
    )


@case("Approachability", "batch", size=2000, of="rounds", baseline="a NumPy product each round")
def approach(size, folder):
    random = np.random.default_rng(1)
    losses, replies = random.random((8, 8)), random.integers(0, 8, size)
    regrets, orthant = losses[:, :, None] - losses.T[None], experts.Box(-np.inf, np.zeros(8))
    yield Race(
        lambda: experts.Approachability(regrets, orthant).run(replies),
        lambda: [regrets @ losses[reply] for reply in replies],
    )


def beside_stepping(algorithm, name):
    @case(algorithm.__name__, "batch", size=2000, of="transitions", baseline=f"{name}'s own steps")
    def run(size, folder):
        env = gym.make(name, max_episode_steps=25)

        def wander():
            env.reset(seed=1)
            for step in range(size):
                if any(env.step(step & 1)[2:4]):
                    env.reset()

        yield Race(lambda: algorithm(env, transitions=size, passes=2, seed=1), wander)


beside_stepping(multistep.psdp, "CartPole-v1")
beside_stepping(multistep.cpi, "FrozenLake-v1")
