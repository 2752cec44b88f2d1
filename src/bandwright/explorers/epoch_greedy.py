"""Epoch-Greedy."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.parts import register
from bandwright.core.rounds import Clock, Feedback, Outlook, Shape
from bandwright.core.state import State
from bandwright.explorers.base import Explorer
from bandwright.explorers.bounds import Bound, OccamBound, gap

SAMPLES, GREEDY_ROUNDS_LEFT = range(2)


class EpochGreedyState(NamedTuple):
    bound: State
    counts: Integers
    stochastic: bool

    def uniform_share(self, outlook: Outlook, clock: Clock) -> float:
        if self.stochastic:
            return gap(self.bound, self.counts[SAMPLES], clock.actions)
        return 0.0 if self.counts[GREEDY_ROUNDS_LEFT] else 1.0

    def advance(self, clock: Clock, explored: bool) -> None:
        if explored:
            epoch = 1.0 / gap(self.bound, self.counts[SAMPLES], clock.actions)
            self.counts[GREEDY_ROUNDS_LEFT] = math.floor(min(epoch, 1e15)) - 1
        elif not self.stochastic:
            self.counts[GREEDY_ROUNDS_LEFT] -= 1

    def observe(self, feedback: Feedback) -> None:
        self.counts[SAMPLES] += feedback.explored


@register
@dataclass(frozen=True)
class EpochGreedy(Explorer):
    """Explore as often as a bound says that the model may still be wrong. It needs no horizon.

    One round in every 1 / gap is uniform and the rest are greedy, where the gap is the bound's
    after the exploring rounds learned so far. If `stochastic`, each round is uniform with chance
    gap, so every action always has a chance. With OccamBound the exploring share falls as
    t^(-1/3), and with RealizableBound as t^(-1/2).

    >>> EpochGreedy(OccamBound()).distribution([1.0, 0.0])
    array([0.5, 0.5])

    Langford and Zhang (2007).
    """

    bound: Bound = OccamBound()
    stochastic: bool = False

    def __post_init__(self) -> None:
        self.check_part("bound", Bound)
        self.check_choice("stochastic", False, True)

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(), cls(stochastic=True)]

    def start(self, shape: Shape) -> EpochGreedyState:
        counts = np.zeros(2, np.int64)
        return EpochGreedyState(self.bound.start(shape), counts, bool(self.stochastic))
