"""The slots beyond the full covariance, where each weight has a variance of its own."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Singles, Slots
from bandwright.core.dispatch import kernel
from bandwright.core.lanes import WIDTH
from bandwright.core.rounds import Row, Shape
from bandwright.learners.weights import new_weights

SQUARES, PENALTY = range(2)


class Tail(NamedTuple):
    weights: Singles
    precisions: Singles  # less the prior's
    met: Slots  # by slot: 1 once it was learned from
    levels: Floats


def new_tail(shape: Shape, first: int) -> Tail:
    """Weights for the slots from `first` on."""
    wide = shape.features if shape.features > first else 0
    arrays = new_weights(wide, shape.actions), new_weights(wide, shape.actions)
    return Tail(*arrays, np.zeros(shape.features, np.uint32), np.array([0.0, 8.0]))


@kernel
def meet_tail(tail: Tail, row: Row, first: int) -> None:
    """Note the slots of a row that is about to be learned."""
    for i in range(len(row.slots)):
        if row.slots[i] >= first:
            tail.met[row.slots[i]] = 1
            tail.levels[SQUARES] += row.values[i] ** 2


@kernel
def predict_tail(tail: Tail, row: Row, head: int) -> tuple[float, float]:
    """The tail's part of a head's score, and its variance in units of the noise."""
    block, lane, mean, doubt = np.uint64(head // WIDTH), np.uint64(head % WIDTH), 0.0, 0.0
    for i in range(len(row.slots) if tail.levels[SQUARES] else 0):
        slot, value = row.slots[i], row.values[i]
        if tail.met[slot]:
            mean += value * tail.weights[block, slot, lane]
            doubt += value * value / (tail.levels[PENALTY] + tail.precisions[block, slot, lane])
    return mean, doubt


@kernel
def learn_tail(tail: Tail, row: Row, head: int, error: float, variance: float) -> None:
    """Learn an error whose whole variance, the tail's doubt included, is given."""
    weights, precisions = tail.weights[head // WIDTH], tail.precisions[head // WIDTH]
    for i in range(len(row.slots) if tail.levels[SQUARES] else 0):
        slot, value, lane = row.slots[i], np.float64(row.values[i]), head % WIDTH
        if tail.met[slot]:
            gain = value / (tail.levels[PENALTY] + precisions[slot, lane])
            weights[slot, lane] += gain * error / variance
            precisions[slot, lane] += value * value / (variance - value * gain)
