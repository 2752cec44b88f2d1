"""Keep an explorer's distribution until the outlook has moved enough to change it."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.dispatch import kernel
from bandwright.core.rounds import Clock, Outlook, Shape
from bandwright.core.state import State
from bandwright.explorers import base

SCORE, SPREAD, CHANCE, PULL = range(4)
FURTHEST = 0.25  # in deviations: however unlikely an action is, it may move no further


class Memory(NamedTuple):
    """An outlook, its distribution, and how far a unit's move of each score may shift that."""

    rows: Floats  # [field, position]
    size: Integers  # of positions; 0 if there is nothing here


class LazyState(NamedTuple):
    """For an explorer that depends on nothing but scores and spreads, as `Thompson` does."""

    inner: State
    kept: Memory
    scratch_new: Memory  # a read may change nothing, so only a decision keeps this
    width: float
    slack: float

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        rows, shift = self.kept.rows, 0.0
        for position in range(len(out)):
            moved = abs(outlook.scores[position] - rows[SCORE, position])
            moved += self.width * abs(outlook.spreads[position] - rows[SPREAD, position])
            shift += moved * rows[PULL, position]
            out[position] = rows[CHANCE, position]
        self.scratch_new.size[0] = 0
        if len(out) != self.kept.size[0] or not shift <= self.slack:
            base.distribution(self.inner, outlook, clock, out)
            _remember(self.scratch_new, outlook, out, self.width, self.slack)

    def advance(self, clock: Clock, explored: bool) -> None:
        count = self.scratch_new.size[0]
        if count:
            self.kept.size[0] = count
            for field in range(PULL + 1):
                for position in range(count):
                    self.kept.rows[field, position] = self.scratch_new.rows[field, position]


@kernel
def _remember(
    memory: Memory, outlook: Outlook, chances: Floats, width: float, slack: float
) -> None:
    """A chance p moves by under sqrt(p (1 - p)) for each deviation of its lead over any rival."""
    least = second = math.inf
    for spread in outlook.spreads:
        least, second = min(least, spread), min(second, max(least, spread))
    for position, spread in enumerate(outlook.spreads):
        chance, rival = chances[position], second if spread == least else least
        deviation = max(width * math.sqrt(spread**2 + rival**2), 1e-150)
        pull = max(math.sqrt(abs(chance * (1.0 - chance))), slack / FURTHEST) / deviation
        rows = memory.rows
        rows[SCORE, position], rows[SPREAD, position] = outlook.scores[position], spread
        rows[CHANCE, position], rows[PULL, position] = chance, pull
    memory.size[0] = len(chances)


def lazily(inner: State, shape: Shape, width: float, slack: float) -> LazyState:
    """Wrap an explorer's state, whose beliefs are `width` spreads wide."""
    kept, new = (Memory(np.zeros((4, shape.actions)), np.zeros(1, np.int64)) for _ in range(2))
    return LazyState(inner, kept, new, width, slack)
