"""Regret matching: Blackwell's strategy for driving every regret to zero or below."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import kernel
from bandwright.core.numbers import whole_number
from bandwright.experts.loop import tally
from bandwright.experts.player import Mixer
from bandwright.experts.seated import MOST_DIMENSIONS, Regret
from bandwright.explorers.base import normalise

MOST_SWAPPED = 1024
TRICKLE = 1e-13  # of the largest regret flows everywhere, so that the balance is unique


class ExternalState(NamedTuple):
    regrets: Floats  # by action: for not always playing it
    totals: Floats
    squares: Floats  # one number: the sum of the squares of all rounds' regrets

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        loss, squares = tally(row, point, self.totals), 0.0
        for action in range(len(row)):
            self.regrets[action] += loss - row[action]
            squares += (loss - row[action]) ** 2
        self.squares[0] += squares
        return loss

    def aim(self, point: Floats) -> None:
        regretful = False
        for regret in self.regrets:
            regretful |= regret > 0.0
        for action in range(len(point)):
            point[action] = max(self.regrets[action], 0.0) if regretful else 1.0
        normalise(point)


class InternalState(NamedTuple):
    regrets: Floats  # [played, other]: for not playing the other in its place
    scratch_flows: Floats
    squares: Floats

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        loss = squares = 0.0
        for played in range(len(row)):
            loss += point[played] * row[played]
            for other in range(len(row)):
                regret = point[played] * (row[played] - row[other])
                self.regrets[played, other] += regret
                squares += regret**2
        self.squares[0] += squares
        return loss

    def aim(self, point: Floats) -> None:
        largest = 0.0
        for one in range(len(point)):
            for regret in self.regrets[one]:
                largest = max(largest, regret)
        for one in range(len(point)):
            for other in range(len(point)):
                regret = self.regrets[one, other]
                self.scratch_flows[one, other] = TRICKLE + (regret / largest if regret > 0 else 0.0)
        _balance(self.scratch_flows, point)


@kernel
def _balance(flows: Floats, out: Floats) -> None:
    """The stationary distribution of these rates, found without subtraction.

    Grassmann, Taksar and Heyman (1985).
    """
    for last in range(len(out) - 1, 0, -1):
        leaving = 0.0
        for other in range(last):
            leaving += flows[last, other]
        for one in range(last):
            flows[one, last] = through = flows[one, last] / leaving
            for other in range(last):
                flows[one, other] += through * flows[last, other]
    out[0] = 1.0
    for last in range(1, len(out)):
        out[last] = 0.0
        for one in range(last):
            out[last] += out[one] * flows[one, last]
    normalise(out)


class RegretMatching(Mixer[Regret]):
    """Play each action in proportion to the regret for not having played it. It has no rate.

    With N actions and losses that span s, the regret is at most s sqrt(N T). If `internal`, it
    instead regrets not having played one action wherever it played another. That regret is at
    most s sqrt(N T) for every pair, and the report's `best` is the pair (played, other) with the
    most. Such a round takes N³ / 3 steps.

    >>> matching = RegretMatching(n_actions=3)
    >>> matching.update([6.0, 0.0, 3.0])
    3.0
    >>> matching.distribution()
    array([0., 1., 0.])

    Hart and Mas-Colell (2000); Foster and Vohra (1999).
    """

    def __init__(self, n_actions: int, *, internal: bool = False, seed: int | None = None) -> None:
        count = whole_number(
            "n_actions", n_actions, 1, MOST_SWAPPED if internal else MOST_DIMENSIONS
        )
        shape = (count, count) if internal else (count,)
        kind = InternalState if internal else ExternalState
        state = kind(np.zeros(shape), np.zeros(shape), np.zeros(1))
        super().__init__(state, count, {"n_actions": count, "internal": internal}, seed=seed)

    def _report(self) -> Regret:
        state = self._seat.state
        bound = math.sqrt(state.squares[0])
        if isinstance(state, ExternalState):
            return self._regret(int(state.totals.argmin()), state.totals.min(), bound)
        pair = divmod(int(state.regrets.argmax()), self._width)
        return self._regret(pair, self._seat.loss[0] - state.regrets[pair], bound)
