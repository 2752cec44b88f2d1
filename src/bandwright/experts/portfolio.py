"""Exponentiated gradient on the logarithm of wealth."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import SMALLEST_VALUE, Floats
from bandwright.core.numbers import whole_number
from bandwright.core.vectors import dot
from bandwright.experts.loop import copy
from bandwright.experts.player import Mixer
from bandwright.experts.seated import MOST_DIMENSIONS, Regret
from bandwright.experts.weights import (
    ALL,
    COMPLEXITY,
    GAPS,
    Weights,
    learn,
    new_weights,
    regret_bound,
)


class PortfolioState(NamedTuple):
    weights: Weights
    holding: Floats  # by asset: the loss of holding it alone
    scratch_gradient: Floats

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        growth = dot(row, point)
        for asset in range(len(row)):
            self.scratch_gradient[asset] = 1.0 - row[asset] / growth
            self.holding[asset] -= math.log(row[asset])
        numbers = self.weights.numbers  # a tuned rate stays below sqrt(8 ln N / t)
        if numbers[COMPLEXITY]:
            numbers[GAPS] = max(numbers[GAPS], math.sqrt(round * numbers[COMPLEXITY] / 8.0))
        learn(self.weights, self.weights.scratch_everyone, self.scratch_gradient, round)
        return -math.log(growth)

    def aim(self, point: Floats) -> None:
        copy(self.weights.chances[ALL], point)


class Portfolio(Mixer[Regret]):
    """Share wealth among assets by exponentiated gradient, rebalancing each round at no cost.

    It learns price relatives x, each price over the one before, and loses -ln(point · x). The
    report's `best` is the best single asset. Its `bound` also holds against every portfolio that
    is rebalanced to fixed shares, and grows as sqrt(T ln N) while relatives stay in a fixed range.
    The default rate is sqrt(8 ln N / t) in round t, or less if prices swing wildly. Hedge's own
    would magnify small daily moves, chase the leading asset, and lose what rebalancing earns.

    >>> portfolio = Portfolio(n_assets=2, rate=0.05)
    >>> _ = portfolio.run([[1.0, 2.0], [1.0, 0.5]] * 10)  # neither asset gains
    >>> round(portfolio.wealth, 1)
    3.1

    Helmbold, Schapire, Singer and Warmuth (1998).
    """

    _given = "price relatives"

    def __init__(self, n_assets: int, *, rate: float | None = None) -> None:
        count = whole_number("n_assets", n_assets, 1, MOST_DIMENSIONS)
        state = PortfolioState(new_weights(count, rate), np.zeros(count), np.zeros(count))
        super().__init__(state, count, {"n_assets": count, "rate": rate}, lowest=SMALLEST_VALUE)

    @property
    def wealth(self) -> float:
        """What one unit has grown to."""
        return float(np.exp(-self._seat.loss[0]))

    def _report(self) -> Regret:
        weights, holding, _ = self._seat.state
        bound = regret_bound(weights, self.rounds)
        return self._regret(int(holding.argmin()), holding.min(), bound)
