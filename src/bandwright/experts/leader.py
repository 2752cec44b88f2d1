"""Follow the perturbed leader: online decisions from an offline optimiser."""

import math
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import LARGEST_VALUE, Floats, Integers
from bandwright.core.errors import InputError
from bandwright.core.numbers import real_number, whole_number
from bandwright.core.state import State
from bandwright.core.streams import uniform
from bandwright.experts.loop import Outside, copy, solve, tally
from bandwright.experts.player import Player
from bandwright.experts.seated import MOST_DIMENSIONS, Function, Regret
from bandwright.policy.policy import checked_seed

NOISE = 610  # the purpose of its random numbers
SURPRISE, SCALE, RISK = range(3)


class Optimiser:
    """A compiled optimiser of costs that are not negative."""

    oracle: State  # implements `solve`
    facts: tuple[object, ...]  # what tells it from others of its size
    dimensions: int
    diameter: float  # the most that two of its answers differ by, summed over the coordinates


class LeaderState(NamedTuple):
    oracle: State
    query: Floats
    answer: Floats
    totals: Floats
    numbers: Floats
    seed: Integers
    noise: float
    steady: bool

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        numbers, size = self.numbers, len(row)
        summed = squares = largest = 0.0
        for i in range(size):
            surprise = abs(row[i] - self.totals[i] / max(round - 1, 1))
            summed, squares = summed + surprise, squares + surprise**2
            largest = max(largest, surprise)
        numbers[RISK] += largest * (summed / numbers[SCALE] if summed < numbers[SCALE] else 1.0)
        numbers[SURPRISE] += math.sqrt(squares) * largest if round > 1 else 0.0
        numbers[SCALE] = self.noise * math.sqrt(numbers[SURPRISE])
        cost, drawn = tally(row, point, self.totals), 0 if self.steady else round * size
        for i in range(size):
            perturbation = numbers[SCALE] * uniform(self.seed[0], NOISE, drawn + i)
            self.query[i] = self.totals[i] * (1.0 + 1.0 / round) + perturbation
        return cost

    def aim(self, point: Floats) -> None:
        solve(self.oracle, self.query, self.answer)
        copy(self.answer, point)


class PerturbedLeader(Player[Regret]):
    """Add noise to the total costs so far, and play what an optimiser finds cheapest for them.

    A decision is a vector, such as the edges of a route, and costs its product with the round's
    costs. The `optimiser` is a `ShortestPath`, a `SearchTree`, or your own function from so many
    `dimensions` of costs to the cheapest decision. It is asked once a round, and is given no
    negative cost unless you were. Decisions are never listed.

    The noise follows the costs' departures from their mean, so it needs no horizon or scale;
    `noise` multiplies it. The expected regret grows as `diameter` * sqrt(T), where the diameter is
    the most that two decisions differ by, summed over the coordinates. Give that only to get the
    report's bound. If `steady`, the noise is drawn once, so the decision seldom changes; the
    bound then needs costs that do not react to the decisions. Otherwise they may react to all but
    the round's own.

    >>> def two_cheapest(costs):
    ...     return costs.argsort().argsort() < 2
    >>> leader = PerturbedLeader(two_cheapest, dimensions=4, seed=1)
    >>> leader.run([[3, 1, 4, 1]] * 10).points[-1]
    array([0., 1., 0., 1.])

    Hannan (1957); Kalai and Vempala (2005); Rakhlin and Sridharan (2013) for the mean.
    """

    _given = "costs"

    def __init__(
        self,
        optimiser: Optimiser | Function,
        *,
        dimensions: int | None = None,
        diameter: float | None = None,
        noise: float = 1.0,
        steady: bool = False,
        seed: int | None = None,
    ) -> None:
        settings: dict[str, object] = {"dimensions": dimensions, "noise": noise, "steady": steady}
        if isinstance(optimiser, Optimiser):
            if dimensions is not None or diameter is not None:
                raise InputError(f"{optimiser!r} knows its dimensions and diameter. Give neither.")
            oracle, size, diameter = optimiser.oracle, optimiser.dimensions, optimiser.diameter
            settings, function, lowest = {"optimiser": optimiser, **settings}, None, 0.0
        elif callable(optimiser):
            oracle, size = Outside(), whole_number("dimensions", dimensions, 1, MOST_DIMENSIONS)
            function, lowest = optimiser, -LARGEST_VALUE
        else:
            raise InputError(f"The optimiser must be a function of costs, not {optimiser!r:.80}.")
        self._diameter = None if diameter is None else real_number("diameter", diameter, 0.0)
        arrays = np.ones(size), np.zeros(size), np.zeros(size), np.zeros(3)
        seeds, noise = np.array([checked_seed(seed)]), real_number("noise", noise, 0.0)
        state = LeaderState(deepcopy(oracle), *arrays, seeds, noise, bool(steady))
        facts = getattr(optimiser, "facts", ())
        super().__init__(state, size, settings, lowest=lowest, function=function, facts=facts)

    def _report(self) -> Regret:
        state = self._seat.state
        query, point = state.query.copy(), self._point.copy()
        try:
            state.query[:] = state.totals
            self._aim()
            best = self._point.copy()
        finally:
            state.query[:], state.answer[:], self._point[:] = query, point, point
        spent = state.numbers[SCALE] + state.numbers[RISK]
        bound = None if self._diameter is None else self._diameter * spent
        return self._regret(best, best @ state.totals, bound)
