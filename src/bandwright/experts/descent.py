"""Zinkevich's projected gradient descent."""

import math
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import SMALLEST_VALUE, Floats
from bandwright.core.errors import InputError
from bandwright.core.numbers import real_number
from bandwright.core.state import State
from bandwright.experts.loop import copy, solve, tally
from bandwright.experts.player import Player
from bandwright.experts.regions import Region, Simplex, checked_region
from bandwright.experts.seated import Regret

SQUARES, STEP, SPENT = range(3)  # SPENT sums each step times half its gradient's squared length


class DescentState(NamedTuple):
    oracle: State
    query: Floats
    answer: Floats
    totals: Floats
    numbers: Floats
    rate: float
    adapts: bool
    level: bool  # what all coordinates of a gradient have in common moves nothing

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        numbers, common, squares = self.numbers, 0.0, 0.0
        for i in range(len(row) if self.level else 0):
            common += (row[i] - row[0]) / len(row)
        common += row[0] if self.level else 0.0
        for value in row:
            squares += (value - common) ** 2
        numbers[SQUARES] += squares
        clock = 2.0 * numbers[SQUARES] if self.adapts else float(round)
        numbers[STEP] = self.rate / math.sqrt(clock) if clock else 0.0
        numbers[SPENT] += numbers[STEP] * squares / 2.0
        for i in range(len(row)):
            self.query[i] = point[i] - numbers[STEP] * (row[i] - common)
        return tally(row, point, self.totals)

    def aim(self, point: Floats) -> None:
        solve(self.oracle, self.query, self.answer)
        copy(self.answer, point)


class GradientDescent(Player[Regret]):
    """Minimise convex losses over a region: step against each gradient, and project back.

    With a `rate`, round t steps by rate / sqrt(t). By default the step is D / sqrt(2 G), where D
    is the diameter and G the sum of the gradients' squared lengths. The regret is then at most
    D sqrt(2 G), on any scale. Against an optimum that drifts a distance P in all, it is at most
    (D + P) sqrt(2 G). The report is of the linear losses gradient · point, whose regret is at
    least the true one.

    >>> descent = GradientDescent(experts.Box([0, 0], [1, 1]))
    >>> descent.run(lambda round, point: point - [0.25, 3.0], rounds=2000).points[-1].round(2)
    array([0.25, 1.  ])

    Zinkevich (2003); Streeter and McMahan (2010) for the default step.
    """

    _given = "gradients"

    def __init__(self, region: Region, *, rate: float | None = None) -> None:
        self.region = checked_region(region)
        if rate is None and math.isinf(region.diameter):
            raise InputError(f"{region!r} has no finite diameter to set the step by. Give rate=.")
        size = len(region.start)
        state = DescentState(
            deepcopy(region.oracle),
            region.start.copy(),
            np.zeros(size),
            np.zeros(size),
            np.zeros(3),
            region.diameter if rate is None else real_number("rate", rate, SMALLEST_VALUE),
            rate is None,
            isinstance(region, Simplex),
        )
        settings = {"region": region, "rate": rate}
        super().__init__(state, size, settings, function=region.project, facts=region.facts)

    def _report(self) -> Regret:
        state, diameter = self._seat.state, self.region.diameter
        if math.isinf(diameter):
            return self._regret(None, math.nan, None)
        best, step = self.region.cheapest(state.totals), state.numbers[STEP]
        bound = state.numbers[SPENT] + (diameter**2 / (2.0 * step) if step else 0.0)
        return self._regret(best, best @ state.totals, bound)
