"""The rules. Each returns what went wrong, or nothing."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bandwright.core.errors import PolicyFileError
from bandwright.core.notation import parse
from bandwright.core.parts import PARTS, Part, describe, walk
from bandwright.core.rounds import SCORES, Shape
from bandwright.core.state import carry_over, lasting
from bandwright.explorers.base import Explorer
from bandwright.explorers.bounds import Bound
from bandwright.learners.base import ACTION_FEATURES
from bandwright.policy.policy import Policy, load
from bandwright.reductions.base import REWARDS
from bandwright.simulation.run import simulate

Maker = Callable[..., Policy]
Rule = Callable[[Part, Maker], str | None]
Rows = list[dict[str, Any]]

ACTIONS = ["a", "b", "c"]
RULES: list[Rule] = []


def rule(function: Rule) -> Rule:
    RULES.append(function)
    return function


def bandit_rule(function: Rule) -> Rule:
    """A rule that needs `learn`, which a model that is told the labels does not take."""

    def applied(part: Part, make: Maker) -> str | None:
        return None if make().model.needs_labels else function(part, make)

    applied.__doc__ = function.__doc__
    return rule(applied)


def stream(rounds: int) -> tuple[Rows, list[str]]:
    """An easy task, with gaps, noise, and categories that keep appearing."""
    random = np.random.default_rng(0)
    labels = [ACTIONS[i] for i in random.integers(3, size=rounds)]
    rows = [
        {"hint": label, "noise": random.normal() if i % 7 else None, "visit": f"v{i // 20}"}
        for i, label in enumerate(labels)
    ]
    return rows, labels


def play(policy: Policy, rows: Rows, labels: list[str]) -> list[tuple[str, float]]:
    made = []
    for row, label in zip(rows, labels, strict=True):
        decision = policy.decide(row)
        policy.learn(decision, float(decision.action == label))
        made.append((decision.action, decision.probability))
    return made


def in_batch(policy: Policy, rows: Rows, labels: list[str]) -> list[tuple[str, float]]:
    run = simulate(policy, rows, labels)
    return list(zip(run.actions, run.probabilities, strict=True))


def trained(make: Maker, rounds: int = 300) -> Policy:
    policy = make(actions=ACTIONS, seed=1)
    simulate(policy, *stream(rounds))
    return policy


def arrays(policy: Policy) -> dict[str, Any]:
    found = lasting(policy._player.engine.machine).items()
    return {name: value.copy() for name, value in found if isinstance(value, np.ndarray)}


def is_registered(part: Part) -> bool:
    return all(PARTS.get(type(one).__name__) is type(one) for one in walk(part))


@rule
def reads_back(part: Part, make: Maker) -> str | None:
    """A registered part's text builds an equal part."""
    for text in (repr(part), describe(part, complete=True)) if is_registered(part) else ():
        if parse(text, PARTS) != part:
            return f"{text} does not."
    return None


@rule
def learns(part: Part, make: Maker) -> str | None:
    """It learns a task in which one column names the right action; or, with no context, "b"."""
    policy, (rows, labels) = make(actions=ACTIONS, seed=1), stream(3000)
    labels = labels if policy.model.contextual else ["b"] * len(labels)
    late = simulate(policy, rows, labels).rewards[-1000:].mean()
    return None if late > 0.6 else f"After 2,000 rounds it is right {late:.0%} of the time."


@bandit_rule
def batch_is_loop(part: Part, make: Maker) -> str | None:
    """A batch makes the same decisions as a loop of decide and learn, whatever the capacity."""
    rows, labels = stream(300)
    roomy = make(actions=ACTIONS, seed=1)
    roomy._player.engine.fit(Shape(256, 16, 16))
    same = play(make(actions=ACTIONS, seed=1), rows, labels) == in_batch(roomy, rows, labels)
    return None if same else "They differ."


@rule
def resumes(part: Part, make: Maker) -> str | None:
    """A copy or a saved file goes on exactly as the original."""
    policy, (rows, labels) = trained(make, 150), stream(300)
    twins = [policy.copy()]
    with tempfile.TemporaryDirectory() as folder:
        try:
            policy.save(Path(folder, "policy.bw"))
            twins.append(load(Path(folder, "policy.bw")))
        except PolicyFileError:
            if is_registered(part) and not policy._player.engine.foreign:
                raise
    first, *others = (in_batch(one, rows[150:], labels[150:]) for one in (policy, *twins))
    return None if all(first == other for other in others) else "Is some state kept in scratch?"


@rule
def reads_change_nothing(part: Part, make: Maker) -> str | None:
    """Asking for a distribution changes no state, and gives what the next decision uses."""
    policy, row = trained(make), {"hint": "b", "noise": 0.5, "never seen": 2.0}
    before, promised = arrays(policy), policy.distribution(row)
    for name, array in arrays(policy).items():
        if array.tobytes() != before[name].tobytes():
            return f"{name} changed."
    used = policy.decide(row).distribution
    same = np.allclose(list(promised.values()), list(used.values()), rtol=1e-4, atol=1e-9)
    return None if same else f"{promised} became {used}."


@rule
def frequencies_match(part: Part, make: Maker) -> str | None:
    """Over many draws, each action comes as often as its reported probability says."""
    policy, surplus, variance = trained(make, 30), np.zeros(3), np.zeros(3)
    for _ in range(2000):
        decision = policy.decide({"noise": 0.1})
        chances = np.array([decision.distribution[action] for action in ACTIONS])
        surplus += np.equal(ACTIONS, decision.action) - chances
        variance += chances * (1 - chances)
    return None if np.all(np.abs(surplus) <= 5 * np.sqrt(variance) + 2) else f"Off by {surplus}."


@bandit_rule
def actions_come_and_go(part: Part, make: Maker) -> str | None:
    """Only eligible actions get probability, as actions arrive, retire, and are learned late."""
    policy, random, waiting = make(actions=range(3), seed=1), np.random.default_rng(0), []
    described = ACTION_FEATURES in policy.model.gives
    for i, row in enumerate(stream(200)[0]):
        ids = (i // 10 + random.choice(20, random.integers(1, 12), replace=False)).tolist()
        features = {a: {"size": a % 5, "kind": f"k{a}"} for a in ids}
        decision = policy.decide(row, features if described and i % 3 else ids)
        chances = decision.distribution
        if set(chances) != set(ids) or not 0 < decision.probability == chances[decision.action]:
            return f"For {ids} it gave {decision} from {chances}."
        waiting.append(decision)
        if len(waiting) > 20:
            policy.learn(waiting.pop(random.integers(20)), float(random.integers(2)))
        if i % 10 == 9:
            policy.retire(min(policy.actions))
    return None


@bandit_rule
def forgets(part: Part, make: Maker) -> str | None:
    """An action that takes a retired one's slot inherits none of its estimate."""
    if REWARDS not in make().model.gives:
        return None
    policy = trained(make)
    policy.retire("a")
    heir, newcomer = policy.expected_rewards({"hint": "a"}, ["heir", "newcomer"]).values()
    return None if math.isclose(heir, newcomer, abs_tol=0.05) else f"{heir} is not {newcomer}."


@bandit_rule
def stays_finite(part: Part, make: Maker) -> str | None:
    """Extreme values and rewards leave the state free of NaN."""
    policy = make(actions=ACTIONS, seed=1)
    rewards = (*policy.model.reward_range, policy.model.reward_range[1] * 1e-200)
    for i, value in enumerate([1e30, 1e-30, -1e30, 1e-200, math.nan, 1.0, 3.0] * 20):
        policy.learn(policy.decide({"wild": value, f"f{i % 11}": value}), rewards[i % 3])
    bad = [name for name, array in arrays(policy).items() if np.isnan(array).any()]
    return f"There is NaN in {bad}." if bad else None


@rule
def grows(part: Part, make: Maker) -> str | None:
    """start() gives the same fields for every shape, and no array shrinks as the shape grows."""
    small, large = (part.start(Shape(size, size, size)) for size in (8, 16))
    wider = lasting(carry_over(small, large))
    for name, array in lasting(small).items():
        if isinstance(array, np.ndarray) and np.any(np.less(wider[name].shape, array.shape)):
            return f"{name} shrinks."
    return None


@rule
def respects_scores(part: Part, make: Maker) -> str | None:
    """An explorer gives equal scores equal mass, and a higher score no less."""
    if not isinstance(part, Explorer) or set(part.needs) - {SCORES}:
        return None
    low, top, middle, tied = chances = part.distribution([0.1, 0.9, 0.5, 0.9])
    return None if low <= middle <= top == tied else f"0.1, 0.9, 0.5 and 0.9 got {chances}."


@rule
def bound_falls(part: Part, make: Maker) -> str | None:
    """A bound lies in (0, 1], and never grows with the samples."""
    if not isinstance(part, Bound):
        return None
    gaps = [part.gap(samples, 5) for samples in (10**9, 10**4, 100, 1, 0)]
    return None if gaps == sorted(gaps) and 0 < gaps[0] <= gaps[-1] <= 1 else f"It gave {gaps}."
