"""Arms and environments."""

from functools import partial

import numpy as np

import bandwright as bw
from cases.harness import Race, bandwright, case, python

ARMS = list(range(10))
GAMMA, EPSILON, PLAYS = 0.05, 0.1, 20


def coins(rounds, arms=10, seed=0):
    """The arms' chances, and every arm's toss in every round."""
    means = np.random.default_rng(0).permutation(np.linspace(0.1, 0.6, arms))
    return means, 1.0 * (np.random.default_rng([1, seed]).random((rounds, arms)) < means)


def play_calls(policy, rows):
    actions = []
    for row in rows:
        decision = policy.decide()
        policy.learn(decision, row[decision.action])
        actions.append(decision.action)
    return actions


def river(make):
    def play(arms, rows, seed=0):
        from river import bandit, proba

        policy, actions = make(bandit, proba, len(arms), seed), []
        for row in rows:
            arm = policy.pull(arms)
            policy.update(arm, row[arm])
            actions.append(arm)
        return actions

    return play


def mabwiser(name, **settings):
    def play(arms, rows, seed=0):
        from mabwiser.mab import MAB, LearningPolicy

        policy, actions = (
            MAB(arms, getattr(LearningPolicy, name)(**settings), seed=seed),
            list(arms),
        )
        policy.fit(arms, [rows[arm][arm] for arm in arms])
        for row in rows[len(arms) :]:
            arm = policy.predict()
            policy.partial_fit([arm], [row[arm]])
            actions.append(arm)
        return actions

    return play


def steady_epsilon(actions, seed):
    return bw.Policy(bw.Averages(None), bw.EpsilonGreedy(EPSILON), actions=actions, seed=seed)


CONTESTS = {
    "steady epsilon": (
        steady_epsilon,
        {
            "River": river(lambda b, p, k, seed: b.EpsilonGreedy(EPSILON, seed=seed)),
            "MABWiser": mabwiser("EpsilonGreedy", epsilon=EPSILON),
        },
    ),
    "epsilon_greedy": (  # River's decay is exponential; this one explores as much in 10,000 rounds
        partial(bw.recipes.epsilon_greedy, plays=PLAYS),
        {"River": river(lambda b, p, k, seed: b.EpsilonGreedy(1, 1 / (5 * PLAYS * k), seed=seed))},
    ),
    "ucb1": (
        bw.recipes.ucb1,
        {"River": river(lambda b, p, k, seed: b.UCB(1, seed=seed)), "MABWiser": mabwiser("UCB1")},
    ),
    "beta_thompson": (
        bw.recipes.beta_thompson,
        {
            "River": river(lambda b, p, k, seed: b.ThompsonSampling(p.Beta(), seed=seed)),
            "MABWiser": mabwiser("ThompsonSampling"),
        },
    ),
    "gaussian_thompson": (
        bw.recipes.gaussian_thompson,
        {"River": river(lambda b, p, k, seed: b.ThompsonSampling(p.Gaussian(), 10, seed=seed))},
    ),
    "exp3": (
        partial(bw.recipes.exp3, gamma=GAMMA),
        {"River": river(lambda b, p, k, seed: b.Exp3(GAMMA, seed=seed))},
    ),
}


def _enrol(name):
    ours, theirs = CONTESTS[name][0], CONTESTS[name][1]["River"]

    @case(name, "batch", size=4000, of="rounds", peer="River")
    def batch(size, folder):
        rows = (table := coins(size)[1]).tolist()
        yield Race(
            lambda: bw.simulate(ours(ARMS, seed=1), rewards=table), lambda: theirs(ARMS, rows)
        )

    @case(name, "one call", size=1000, of="rounds", peer="River")
    def calls(size, folder):
        rows = coins(size)[1].tolist()
        yield Race(lambda: play_calls(ours(ARMS, seed=1), rows), lambda: theirs(ARMS, rows))


for _name in ("epsilon_greedy", "ucb1", "beta_thompson", "exp3"):
    _enrol(_name)


def _enrol_world(recipe, world, size):
    @case(f"{recipe} in {world.__name__}", "batch", size=size, of="rounds", baseline="uniform play")
    def visit(size, folder):
        def play(make):
            return lambda: bw.simulate(make(seed=1), world(), rounds=size)

        blind = partial(bw.Policy, bw.Averages(None), bw.EpsilonGreedy(1))
        yield Race(play(getattr(bw.recipes, recipe)), play(blind))


for _entry in [
    ("gaussian_thompson", bw.environments.Gaussian, 20_000),
    ("psim", bw.environments.Adversarial, 20_000),
    ("exp4", bw.environments.Advice, 2000),
    ("zooming", bw.environments.Continuum, 2000),
    ("sliding_window_ucb", bw.environments.Restless, 20_000),
    ("mortal", bw.environments.Mortal, 1000),
    ("kl_ucb", bw.environments.SponsoredSearch, 5000),
]:
    _enrol_world(*_entry)


@case("simulate an environment", "command line", size=20_000, of="rounds", baseline="the import")
def command(size, folder):
    yield Race(
        lambda: bandwright("simulate", "bernoulli", "--policy", "ucb1", "--rounds", size),
        lambda: python("-c", "import bandwright"),
    )
