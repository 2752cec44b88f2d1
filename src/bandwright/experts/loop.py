"""The round loop of full-information play. One step and a whole sequence both run this code."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import LARGEST_VALUE, Floats, Integers, Slots
from bandwright.core.dispatch import inline, kernel, operation
from bandwright.core.state import State
from bandwright.core.streams import DRAW, uniform
from bandwright.core.vectors import dot
from bandwright.policy.choice import draw_dense

CHECK, ABSORB, AIM, RECORD = 1, 2, 4, 8
ROUNDS, SEED, CHOICE, UNAIMED = range(4)
DONE = -1


class Seat(NamedTuple):
    """An algorithm's state, what it plays next, and its ledger."""

    state: State
    point: Floats
    loss: Floats  # one number: the total so far
    counts: Integers
    nobody: Slots
    lowest: float  # of the numbers that it may be given
    takes_gaps: bool
    draws: bool  # the point is a distribution


class Rounds(NamedTuple):
    """A row for each round: what is given, and room for what is played and lost."""

    given: Floats
    numbers: Floats  # the same, flat
    points: Floats
    losses: Floats
    choices: Integers


@operation
def absorb(state: State, row: Floats, point: Floats, round: int) -> float:
    """Learn a round, the first being 1, and return the point's loss; NaN if it was no round."""
    raise NotImplementedError


@operation
def aim(state: State, point: Floats) -> None:
    """Write what to play next."""


@operation
def solve(oracle: State, query: Floats, answer: Floats) -> None:
    """Project or optimise. By default the answer is there already, from the user's function."""


class Outside(NamedTuple):
    """Stands for an oracle that is written in Python."""

    unused: int = 0


@inline
def play(seat: Seat, rounds: Rounds, task: int, size: int, first: float) -> int:
    """Do a task for `size` rounds from the `first`. Returns DONE, or the place of a bad number."""
    start, width, faults = int(first), rounds.given.shape[1], 0
    numbers = rounds.numbers[start * width : (start + size * (task & CHECK)) * width]
    for place in range(len(numbers)):
        faults += _is_bad(seat, numbers[place])
    for place in range(len(numbers) if faults else 0):
        if _is_bad(seat, numbers[place]):
            return int(start * width + place)
    for at in range(start, start + size if task != CHECK else start):
        if task & ABSORB:
            rounds.losses[at] = enter(seat, rounds.given[at])
        if task & RECORD:
            copy(seat.point, rounds.points[at])
            rounds.choices[at] = seat.counts[CHOICE]
        if task & AIM:
            prepare(seat)
    return DONE


@inline
def _is_bad(seat: Seat, value: float) -> bool:
    gap = value != value
    return (value < seat.lowest) | (value > LARGEST_VALUE) | (gap & (not seat.takes_gaps))


@inline
def enter(seat: Seat, row: Floats) -> float:
    """Learn a round, and enter it in the ledger."""
    loss = absorb(seat.state, row, seat.point, seat.counts[ROUNDS] + 1)
    if loss == loss:
        seat.counts[ROUNDS] += 1
        seat.loss[0] += loss
    seat.counts[UNAIMED] = 1
    return loss


@inline
def prepare(seat: Seat) -> None:
    """Settle the next round's point, and any draw from it."""
    aim(seat.state, seat.point)
    if seat.draws:
        luck = uniform(seat.counts[SEED], DRAW, seat.counts[ROUNDS])
        seat.counts[CHOICE] = draw_dense(seat.point, seat.nobody, luck)[0]
    seat.counts[UNAIMED] = 0


@inline
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def tally(row: Floats, point: Floats, totals: Floats) -> float:
    """Add a row of costs to the totals, and return the point's cost."""
    for i in range(len(row)):
        totals[i] += row[i]
    return dot(row, point)


def new_rounds(given: Floats, dimensions: int) -> Rounds:
    """Room to play these rows."""
    count = len(given)
    room = np.empty((count, dimensions)), np.empty(count), np.empty(count, np.int64)
    return Rounds(given, given.reshape(-1), *room)
