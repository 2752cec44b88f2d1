"""Blackwell's approachability."""

import math
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandwright.core.arrays import Floats
from bandwright.core.errors import InputError
from bandwright.core.numbers import finite_array, real_array, whole_number
from bandwright.core.state import State
from bandwright.experts.loop import solve
from bandwright.experts.minimax import Tableau, minimax, new_tableau
from bandwright.experts.player import Mixer
from bandwright.experts.regions import Region, checked_region

SQUARES, SHORTFALL = range(2)
MOST_ACTIONS = 512
ROUNDING = 1e-7  # of the payoffs' size


@dataclass(frozen=True)
class Approach:
    """The `mean` payoff so far, and its `distance` from the target beside Blackwell's bound.

    If play has proved that an opponent can keep the mean from the target, it is not
    `approachable`, and there is no bound.
    """

    rounds: int
    mean: Floats
    distance: float
    bound: float | None
    approachable: bool


class ApproachState(NamedTuple):
    oracle: State
    query: Floats  # the mean payoff
    answer: Floats  # the target's nearest point to it
    numbers: Floats
    scratch_payoffs: Floats  # [reply, action, coordinate]
    scratch_tableau: Tableau
    scratch_direction: Floats

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        payoffs, squares = self.scratch_payoffs[int(row[0])], 0.0
        for coordinate in range(len(self.query)):
            payoff = 0.0
            for action in range(len(point)):
                payoff += point[action] * payoffs[action, coordinate]
            squares += (payoff - self.answer[coordinate]) ** 2
            self.query[coordinate] += (payoff - self.query[coordinate]) / round
        self.numbers[SQUARES] += squares
        return math.sqrt(squares)

    def aim(self, point: Floats) -> None:
        """Keep the next payoff on the target's side of the plane through the nearest point."""
        solve(self.oracle, self.query, self.answer)
        payoffs, direction, squares = self.scratch_payoffs, self.scratch_direction, 0.0
        for coordinate in range(len(direction)):
            direction[coordinate] = self.query[coordinate] - self.answer[coordinate]
            squares += direction[coordinate] ** 2
        for reply in range(len(payoffs)):
            for action in range(len(point)):
                beyond = 0.0
                for at in range(len(direction)):
                    beyond += direction[at] * (payoffs[reply, action, at] - self.answer[at])
                self.scratch_tableau.cells[reply, action] = beyond
        shortfall = minimax(self.scratch_tableau, point)
        self.numbers[SHORTFALL] = max(self.numbers[SHORTFALL], shortfall)


class Approachability(Mixer[Approach]):
    """Steer the mean of a repeated game's vector payoffs into a convex `target`.

    `payoffs[action, reply]` is a vector, and `update` takes the opponent's reply as its number.
    Each round it solves the zero-sum game along the direction from the target to the mean. If for
    every mix of replies some mix of actions pays within the target, then the mean expected payoff
    comes within R / sqrt(T) of it, where R is the furthest that a payoff lies from a nearest point.
    A round's loss is its payoff's distance from that round's nearest point.

    >>> pennies = [[[1.0], [-1.0]], [[-1.0], [1.0]]]
    >>> player = Approachability(pennies, experts.Box([0.0], [np.inf]))
    >>> player.run(lambda round, point: point.argmin(), rounds=100).report.distance < 0.02
    True

    Blackwell (1956).
    """

    _given = "replies"

    def __init__(self, payoffs: ArrayLike, target: Region, *, seed: int | None = None) -> None:
        size = len(checked_region(target).start)
        table = finite_array("payoffs", payoffs, None, None, size)
        actions, self._replies = (
            whole_number(f"The number of {name}", count, 1, MOST_ACTIONS)
            for name, count in zip(("actions", "replies"), table.shape, strict=False)
        )
        state = ApproachState(
            deepcopy(target.oracle),
            target.start.copy(),
            np.zeros(size),
            np.zeros(2),
            table.swapaxes(0, 1).copy(),
            new_tableau(actions, self._replies),
            np.zeros(size),
        )
        settings = {"payoffs": table.shape, "target": target}
        super().__init__(
            state,
            actions,
            settings,
            width=1,
            seed=seed,
            function=target.project,
            facts=(table, *target.facts),
        )

    def update(self, given: Any, /) -> float:
        """End a round with the number of the opponent's reply."""
        return super().update([whole_number("The reply", given, 0, self._replies - 1)])

    def _rows(self, given: ArrayLike) -> Floats:
        replies = real_array("replies", given, None)
        if not (sound := np.isin(replies, np.arange(self._replies))).all():
            raise InputError(
                f"replies, item {sound.argmin()} (counting from 0): {replies[sound.argmin()]:g} "
                f"is not a whole number from 0 to {self._replies - 1}."
            )
        return replies[:, None]

    def _report(self) -> Approach:
        state = self._seat.state
        size = max(np.ptp(state.scratch_payoffs, axis=(0, 1)).max(), abs(state.answer).max() * 1e-3)
        approachable = bool(state.numbers[SHORTFALL] <= ROUNDING * size**2)
        bound = math.sqrt(state.numbers[SQUARES]) / self.rounds if self.rounds else None
        distance = float(np.linalg.norm(state.query - state.answer))
        mean = state.query.copy()
        return Approach(self.rounds, mean, distance, bound if approachable else None, approachable)
