"""Play a simulated problem with bandwright, Vowpal Wabbit or plain Thompson sampling."""

import functools
import tempfile
from collections import deque
from pathlib import Path

import numpy as np
import vowpalwabbit
from problems import PRICES, Problem

import bandwright as bw

VW_EXPLORERS = (
    "--squarecb --gamma_scale 100",
    "--squarecb --gamma_scale 1000",
    "--squarecb --gamma_scale 10",
    "--epsilon 0",
    "--epsilon 0.05",
    "--regcbopt --mellowness 0.001 --cb_min_cost {low} --cb_max_cost {high}",
    "--regcbopt --mellowness 0.03 --cb_min_cost {low} --cb_max_cost {high}",
    "--bag 4 --greedify",
)
VW_CATS = [f"--bandwidth {w} --epsilon {e}" for w in (0.05, 0.1) for e in (0.05, 0.2)]
VW_RATES = 0.5, 0.005, 0.03, 0.1, 2, 8
VW_LOWS = -0.5, -1, 0  # the cost of the best reward; that of the worst is 1 more
VW_BINS = 10

Setting = tuple[str, float]  # flags, and the lowest cost


def regret(problem: Problem, choose, learn) -> float:
    """`choose(round)` gives an (action, token) for each slot; `learn` takes a token and reward."""
    waiting, total = deque(), 0.0
    for t in range(len(problem.contexts)):
        outcomes = []
        for slot, (action, token) in enumerate(choose(t)):
            column = round(action * (len(PRICES) - 1)) if problem.continuous else action
            total += problem.attention[slot] * problem.means[t, column]
            seen = problem.seen is None or problem.seen[t, slot]
            outcomes.append((token, float(problem.rewards[t, column] * seen)))
        waiting.append(outcomes)
        for outcome in waiting.popleft() if len(waiting) > problem.delay else ():
            learn(*outcome)
    return problem.best - total


def plain_regret(problem: Problem, actions: np.ndarray) -> float:
    return problem.best - problem.means[np.arange(len(actions)), actions].sum()


def named(prefix: str, rows: np.ndarray) -> list[dict[str, float]]:
    return [{f"{prefix}{i}": value for i, value in enumerate(row)} for row in rows.tolist()]


def ours(problem: Problem, recipe, seed: int) -> float:
    actions = bw.Interval(0, 1) if problem.continuous else range(problem.means.shape[1])
    policy = recipe(None if problem.offers is not None else actions, seed=seed)
    if problem.is_plain:
        run = bw.simulate(policy, problem.contexts, rewards=problem.rewards)
        return plain_regret(problem, run.actions)
    contexts = named("x", problem.contexts)
    features = [] if problem.features is None else named("z", problem.features)

    def choose(t):
        if features and (t == 0 or problem.offers[t, 0] != problem.offers[t - 1, 0]):
            if gone := set(policy.actions) - set(problem.offers[t].tolist()):
                policy.retire(*gone)
            policy.add_actions({a: features[a] for a in problem.offers[t].tolist()})
        if problem.seen is None:
            return [((decision := policy.decide(contexts[t])).action, decision)]
        return [(d.action, d) for d in policy.decide_slate(contexts[t], len(problem.attention))]

    return regret(problem, choose, policy.learn)


def thompson(problem: Problem, seed: int) -> float:
    """Beta-Bernoulli Thompson sampling, which ignores the context."""
    random, counts = np.random.default_rng(seed), np.ones((2, problem.means.shape[1]))

    def learn(action, reward):
        counts[int(reward == 0), action] += 1

    return regret(problem, lambda _: [(int(random.beta(*counts).argmax()),) * 2], learn)


def best_vw_setting(problem: Problem) -> Setting:
    """Change one choice at a time, for as long as any change lowers the regret."""
    explorers = [f"--cb_explore_adf --cb_type mtr {flags}" for flags in VW_EXPLORERS]
    if problem.continuous:
        explorers += [f"--cats 16 --min_value 0 --max_value 1 {flags}" for flags in VW_CATS]
    extras = ["", *[" --sgd --power_t 0"] * bool(problem.half_life)]
    if problem.features is None:
        extras.append(" -q ff" if problem.is_plain else " --cubic ffa")
    axes = VW_LOWS, VW_RATES, extras, explorers

    def setting(low, rate, extra, explorer) -> Setting:
        return f"{explorer.format(low=low, high=low + 1)} -l {rate}{extra}", low

    score = functools.cache(lambda choices: vw(problem, setting(*choices), 0))
    best, before = tuple(axis[0] for axis in axes), None
    while best != before:
        before = best
        for i, axis in enumerate(axes):
            best = min(((*best[:i], choice, *best[i + 1 :]) for choice in axis), key=score)
    return setting(*best)


def vw_lines(rows: np.ndarray) -> list[str]:
    return [" ".join(f"x{i}:{value:.4f}" for i, value in enumerate(row)) for row in rows.tolist()]


def vw(problem: Problem, setting: Setting, seed: int) -> float:
    """VW is given costs in a range of 1, scaled with hindsight."""
    least, most = np.quantile(problem.rewards, [0.001, 0.999])
    lines, (flags, low) = vw_lines(problem.contexts), setting
    flags = f"--quiet -b 20 --random_seed {seed} {flags}"

    def cost(reward):
        return low + np.clip((most - reward) / (most - least), 0, 1)

    if not problem.is_plain:
        return vw_by_calls(problem, flags, lines, cost, seed)
    with tempfile.TemporaryDirectory() as folder:
        data, chosen = Path(folder, "data.vw"), Path(folder, "chosen")
        with data.open("w") as out:
            for costs, line in zip((cost(problem.rewards) - low).tolist(), lines, strict=True):
                print(*(f"{a}:{c:.5f}" for a, c in enumerate(costs, 1)), "|f", line, file=out)
        task = f"-d {data} -p {chosen} --cbify {problem.means.shape[1]} --cbify_cs"
        vowpalwabbit.Workspace(f"{flags} {task} --loss0 {low} --loss1 {low + 1}").finish()
        return plain_regret(problem, np.loadtxt(chosen, dtype=int) - 1)


def vw_by_calls(problem: Problem, flags: str, lines: list[str], cost, seed: int) -> float:
    random, count = np.random.default_rng(seed), problem.means.shape[1]
    if "--cats" in flags:
        workspace = vowpalwabbit.Workspace(flags)

        def point(t):
            action, density = workspace.predict(f"ca |f {lines[t]}")
            return [(min(max(action, 0), 1), f"ca {action}:{{}}:{density} |f {lines[t]}")]

        return regret(problem, point, lambda text, r: workspace.learn(text.format(cost(r))))
    workspace = vowpalwabbit.Workspace(f"{flags} -q fa")
    count = VW_BINS if problem.continuous else count
    described = [f"|a id{a}" for a in range(count)]
    if problem.features is not None:
        described = [f"|i id{a} |a {line}" for a, line in enumerate(vw_lines(problem.features))]

    def choose(t):
        left = list(range(count)) if problem.offers is None else problem.offers[t].tolist()
        for slot in range(len(problem.attention)):
            example = [f"shared |f {lines[t]} slot{slot}", *(described[a] for a in left)]
            chances = np.cumsum(given := workspace.predict(example))
            place = int(np.searchsorted(chances, random.random() * chances[-1], side="right"))
            action = left.pop(place)
            point = (action + 0.5) / count if problem.continuous else action
            yield point, (example, place + 1, given[place])

    def learn(token, reward):
        example, place, chance = token
        example[place] = f"0:{cost(reward)}:{chance} {example[place]}"
        workspace.learn(example)

    return regret(problem, choose, learn)
