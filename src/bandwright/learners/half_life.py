"""Forgetting, for a world that changes."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bandwright.core.arrays import Floats, Integers, signed
from bandwright.core.dispatch import inline
from bandwright.core.parts import register
from bandwright.core.rounds import Outlook, Round, Shape
from bandwright.core.state import State
from bandwright.learners.base import (
    FADES,
    SHARED,
    Learner,
    consult,
    fade,
    forget,
    new_opinion,
    regress,
)
from bandwright.learners.bayesian_ridge import BayesianRidge

STEPS = 4  # times that each head is faded in one half-life
SLACK = 0.25  # in deviations: a lasting error smaller than this is no surprise
ALARM = 20.0  # the sum of errors beyond the slack at which the world has changed
SHOCK = 0.005  # the weight that the past then keeps
SETTLED = 200  # rounds over which errors are measured, and after a shock before the next

ROUNDS, TURN, DUE, HEADS, CALM = range(5)
VARIANCE, ABOVE, BELOW = range(3)


class HalfLifeState(NamedTuple):
    learner: State
    counts: Integers
    faded: Floats  # by head + 1: `age` when it was last faded; negative if it never learned
    age: Floats  # in half-lives
    errors: Floats
    scratch: Floats
    rounds: float

    def estimate(self, round: Round, outlook: Outlook) -> None:
        consult(self.learner, round, self.scratch)
        for position in range(len(outlook.scores)):
            outlook.scores[position] = self.scratch[0, position]
            outlook.spreads[position] = self.scratch[1, position]

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        counts = self.counts
        if not fresh:
            consult(self.learner, round, self.scratch)
        regress(self.learner, round, position, target, weight, True)
        head = signed(round.offer.actions[position])
        counts[ROUNDS] += 1
        counts[HEADS] = max(counts[HEADS], head + 1)
        self.age[0] += 1.0 / self.rounds
        if self.faded[head + 1] < 0.0:
            self.faded[head + 1] = self.age[0]
        if _is_shock(self.errors, counts, target - self.scratch[0, position]):
            self.age[0] -= math.log2(SHOCK)
            counts[TURN], counts[DUE] = 0, 0
        if counts[ROUNDS] >= counts[DUE]:  # one head a call, and SHARED last, so none takes long
            turn = counts[TURN] = (counts[TURN] + 1) % (counts[HEADS] + 1)
            if self.faded[turn] >= 0.0:
                fade(
                    self.learner, turn + SHARED, max(1e-9, 0.5 ** (self.age[0] - self.faded[turn]))
                )
                self.faded[turn] = self.age[0]
            if turn == 0:
                counts[DUE] = counts[ROUNDS] + int(self.rounds / STEPS) - counts[HEADS]

    def forget(self, head: int) -> None:
        forget(self.learner, head)
        self.faded[head + 1] = -1.0


@inline
def _is_shock(errors: Floats, counts: Integers, error: float) -> bool:
    """Page's cumulative sum test, in both directions. One wild error counts as three deviations."""
    counts[CALM] += 1
    if counts[ROUNDS] > 1:  # a guess made before any target says nothing
        errors[VARIANCE] += (error**2 - errors[VARIANCE]) / min(counts[ROUNDS] - 1, 5 * SETTLED)
    if counts[CALM] < SETTLED or errors[VARIANCE] == 0.0:
        return False
    size = max(-3.0, min(3.0, error / math.sqrt(errors[VARIANCE])))
    errors[ABOVE] = max(0.0, errors[ABOVE] + size - SLACK)
    errors[BELOW] = max(0.0, errors[BELOW] - size - SLACK)
    if max(errors[ABOVE], errors[BELOW]) < ALARM:
        return False
    errors[ABOVE] = errors[BELOW] = counts[CALM] = 0
    return True


@register
@dataclass(frozen=True)
class HalfLife(Learner):
    """Let an example's weight halve every so many `rounds`, and drop at once after a clear break.

    A break is a run of rewards that are all higher, or all lower, than predicted: errors beyond a
    quarter of a deviation that add up to 20 deviations. The past then keeps 0.5% of its weight.

    >>> Regression(HalfLife(BayesianRidge(), rounds=1000))
    Regression(HalfLife(BayesianRidge(), rounds=1000.0))

    Russac, Vernade and Cappé (2019); Page (1954).
    """

    learner: Learner = BayesianRidge()
    rounds: float = 10_000.0

    centres_itself = True

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, FADES)
        self.check_number("rounds", 1.0, 1e15)

    @property
    def gives(self) -> Collection[str]:
        return set(self.learner.gives) - {FADES}

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(rounds=100)]

    def start(self, shape: Shape) -> HalfLifeState:
        counts, faded = np.zeros(5, np.int64), np.full(shape.actions + 1, -1.0)
        faded[0] = 0.0
        inner, room = self.learner.start(shape), new_opinion(shape)
        return HalfLifeState(inner, counts, faded, np.zeros(1), np.zeros(3), room, self.rounds)
