"""The reduction: one stage's choice of action is a contextual bandit problem for a learner."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import Floats, Integers
from bandwright.core.offers import one_menu
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.features.tables import NumberKeys, SparseTable, Table, as_table
from bandwright.learners.base import Learner
from bandwright.multistep.experience import Segments
from bandwright.multistep.world import Key
from bandwright.policy.logged import LogPlayer
from bandwright.policy.policy import Policy
from bandwright.reductions.regression import Regression

ANY = -1  # a rule's choice where it has no opinion
ROUNDING = 1e-12
Values = Callable[[NDArray[Any]], Floats]  # of each action, in each of some states


class Rule:
    """How to act in one stage. This one has no opinion."""

    @property
    def width(self) -> int:
        """How many items an observation has; 0 if that is not known."""
        return 0

    def choose(self, key: Key) -> int:
        """An action's position, or ANY."""
        return ANY

    def choices(self, states: NDArray[Any]) -> Integers:
        """The same for many states."""
        return np.full(len(states), ANY)

    def shares(self, key: Key, count: int) -> Floats:
        """How often it chooses each action."""
        chosen = self.choose(key)
        return np.full(count, 1.0 / count) if chosen == ANY else np.eye(1, count, chosen).ravel()


class TableRule(Rule):
    """What a learner chose for each of a few observations."""

    def __init__(self, ids: dict[Key, int], chosen: NDArray[Any]) -> None:
        self.ids, self.chosen = ids, chosen.astype(np.int16)

    @property
    def width(self) -> int:
        widths = set(map(len, self.ids))
        return widths.pop() if len(widths) == 1 else 0

    def choose(self, key: Key) -> int:
        state = self.ids.get(key, len(self.chosen))
        return int(self.chosen.item(state)) if state < len(self.chosen) else ANY

    def choices(self, states: NDArray[Any]) -> Integers:
        return np.append(self.chosen, ANY).take(states, mode="clip")


class ModelRule(Rule):
    """A greedy policy over estimated advantages."""

    def __init__(self, policy: Policy, width: int) -> None:
        self.policy, self._names = policy, [str(column) for column in range(width)]

    @property
    def width(self) -> int:
        return len(self._names)

    def choose(self, key: Key) -> int:
        return int(self.policy.decide(dict(zip(self._names, key, strict=True))).action)

    def choices(self, states: NDArray[Any]) -> Integers:
        return np.asarray(_scores(self.policy, as_table(states)).argmax(axis=1))

    def shares(self, key: Key, count: int) -> Floats:
        chances = self.policy.distribution(dict(zip(self._names, key, strict=True)))
        return np.array([chances[position] for position in range(count)])


def fit_table(
    learner: Learner, ids: dict[Key, int], count: int, seen: Segments, random: np.random.Generator
) -> tuple[Rule, Values]:
    """Regress the reward on the action and the state, as a category."""
    rows, order = _categories(seen.states, len(ids)), random.permutation(len(seen.states))
    policy = _taught(learner, count, rows, seen.positions, seen.weights, seen.rewards, order)
    values = _scores(policy, _categories(np.arange(len(ids)), len(ids)))
    tied = values + ROUNDING * abs(values) >= values.max(axis=1, keepdims=True)
    chosen = (tied * (1.0 + random.random(values.shape))).argmax(axis=1)
    return TableRule(ids, chosen), values.clip(seen.rewards.min(), seen.rewards.max()).__getitem__


def fit_model(learner: Learner, count: int, seen: Segments) -> tuple[Rule, Values]:
    """Regress the reward on the state alone, and then what is left on the state and action.

    So the learner's errors in what the actions share do not decide between them.
    """
    rows, order = as_table(seen.states), np.arange(len(seen.states))
    shared = _taught(learner, 1, rows, 0 * order, np.ones(len(order)), seen.rewards, order)
    advantages = seen.rewards - _scores(shared, rows)[:, 0]
    policy = _taught(learner, count, rows, seen.positions, seen.weights, advantages, order)
    low, high = seen.rewards.min(), seen.rewards.max()

    def values(states: NDArray[Any]) -> Floats:
        table = as_table(states)
        return np.clip(_scores(shared, table) + _scores(policy, table), low, high)

    return ModelRule(policy, seen.states.shape[1]), values


def _categories(states: Integers, kinds: int) -> Table:
    starts, columns = np.arange(len(states) + 1), states.astype(np.uint32)
    return SparseTable(NumberKeys(range(kinds)), starts, columns, np.ones(len(states)))


def _taught(
    learner: Learner,
    count: int,
    rows: Table,
    positions: Integers,
    weights: Floats,
    rewards: Floats,
    order: Integers,
) -> Policy:
    model, actions = Regression(learner, weighted=True), list(range(count))
    policy = Policy(model, EpsilonGreedy(0.0), actions=actions, seed=0)
    done = positions, 1.0 / weights, rewards
    LogPlayer(policy._player).learn(rows, one_menu(actions, len(rows)), done, order)
    return policy


def _scores(policy: Policy, rows: Table) -> Floats:
    return LogPlayer(policy._player).read(rows, one_menu(policy.actions, len(rows)))[1]
