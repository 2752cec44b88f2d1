"""Weights that all actions share: one for each action feature times each context feature.

The first pairs to appear get a full covariance, and the rest a variance each. Context slots from
OWN up share COLUMNS - OWN columns. Slot 0 is a constant on both sides.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core import lanes
from bandwright.core.arrays import Floats, Integers, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import WIDTH
from bandwright.core.rounds import Row, Shape
from bandwright.learners.gaussians import (
    Gaussians,
    combine,
    condition,
    new_gaussians,
    relax,
    whole_lanes,
)
from bandwright.learners.ridge.link import linearise

PAIRS = 192
OWN, COLUMNS = 32, 64  # only slots below OWN, on both sides, can be in the full covariance
DEVIATION = 1.0  # of a typical prediction before any data, in units of the noise

# A typical example has a squared length of 1. A longer one than this counts for less, or else the
# wild values that a young scaler gives would outweigh thousands of later rows.
LONGEST = 2.0

UNIT, MAIN = range(2)
WEIGHT, VARIANCE, PLACED = range(3)


class Interactions(NamedTuple):
    belief: Gaussians
    pairs: Slots  # [place, 2]: an action feature's slot, and a column
    placed: Integers
    rest: Singles  # [action feature, WEIGHT, VARIANCE or PLACED, column]
    met: Slots  # by context slot: 1 once it was learned from
    constants: Floats  # fixed by the first example
    scratch_columns: Singles  # [the context, and its squares]
    scratch_roots: Singles  # [1, action feature, place]: the root times the context
    scratch_means: Floats
    scratch_slots: Slots
    scratch_values: Singles


def new_interactions(shape: Shape) -> Interactions:
    """No pair has appeared."""
    return Interactions(
        new_gaussians(1, PAIRS, 0.0),
        np.zeros((PAIRS, 2), np.uint32),
        np.zeros(1, np.int64),
        np.zeros((shape.action_features, 3, COLUMNS), np.float32),
        np.zeros(shape.features, np.uint32),
        np.zeros(2),
        np.zeros((2, COLUMNS), np.float32),
        np.zeros((1, OWN, PAIRS), np.float32),
        np.zeros(OWN),
        np.zeros(2 * shape.action_features, np.uint32),
        np.zeros(2 * shape.action_features, np.float32),
    )


@kernel
def _fold(shared: Interactions, row: Row) -> None:
    columns = shared.scratch_columns
    for column in range(COLUMNS):
        columns[0, column] = 0.0
    for i in range(len(row.slots)):
        slot = signed(row.slots[i])
        column = slot if slot < OWN else OWN + slot % (COLUMNS - OWN)
        value = row.values[i] if slot else shared.constants[MAIN]
        columns[0, column] += shared.constants[UNIT] * value * shared.met[slot]
    for column in range(COLUMNS):
        columns[1, column] = columns[0, column] ** 2


@kernel
def meet(shared: Interactions, row: Row) -> None:
    """Do the context's part of the work once, for any number of calls to `predict`."""
    _fold(shared, row)
    roots, width = shared.scratch_roots, whole_lanes(shared.placed[0])
    for slot in range(OWN):
        shared.scratch_means[slot] = 0.0
        for start in range(0, width, WIDTH):
            lanes.store(roots, slot * PAIRS + start, lanes.splat(0.0))
    for place in range(shared.placed[0]):
        slot, value = shared.pairs[place, 0], shared.scratch_columns[0, shared.pairs[place, 1]]
        shared.scratch_means[slot] += value * shared.belief.means[0, place]
        for start in range(0, width if value else 0, WIDTH):
            more = lanes.splat(value) * lanes.load(shared.belief.roots, place * PAIRS + start)
            lanes.store(roots, slot * PAIRS + start, lanes.load(roots, slot * PAIRS + start) + more)


@kernel
def predict(shared: Interactions, features: Row) -> tuple[float, float, float]:
    """An action's mean, and the variance from the full covariance and from the rest."""
    mean, length = 0.0, 0
    sums = squares = lanes.splat(0.0)
    for i in range(len(features.slots)):
        slot, value = features.slots[i], features.values[i]
        if slot < OWN:
            shared.scratch_slots[length], shared.scratch_values[length] = slot, value
            mean, length = mean + value * shared.scratch_means[slot], length + 1
        for start in range(0, COLUMNS if shared.placed[0] == PAIRS or slot >= OWN else 0, WIDTH):
            at, columns = slot * 3 * COLUMNS + start, shared.scratch_columns
            sums += lanes.splat(value) * lanes.load(shared.rest, at) * lanes.load(columns, start)
            spread = lanes.load(shared.rest, at + COLUMNS) * lanes.load(columns, COLUMNS + start)
            squares += lanes.splat(value * value) * spread
    own = Row(shared.scratch_slots[:length], shared.scratch_values[:length])
    doubt = combine(
        shared.scratch_roots, 0, own, whole_lanes(shared.placed[0]), shared.belief.scratch_image
    )
    return mean + lanes.total(sums), doubt, np.float64(lanes.total(squares))


@kernel
def learn(
    shared: Interactions,
    row: Row,
    features: Row,
    link: Floats,
    target: float,
    offset: float,
    weight: float,
) -> tuple[float, float]:
    """Learn a target, less an offset. Returns the prediction beforehand, and its variance."""
    if shared.placed[0] == 0:
        _set_units(shared.constants, row, features)
    for slot in row.slots:
        shared.met[slot] = 1
    _fold(shared, row)
    _admit(shared, features)
    meet(shared, row)
    mean, full, rest = predict(shared, features)
    error, firmness = linearise(link, target, offset + mean)
    weight *= firmness * min(1.0, LONGEST / _squared_length(shared, features))
    curve = 1.0 / (1.0 / weight + full + rest)
    condition(shared.belief, 0, whole_lanes(shared.placed[0]), full, error * curve, curve)
    for i in range(len(features.slots) if rest else 0):
        table = shared.rest[features.slots[i]]
        for column in range(COLUMNS):
            gain = table[VARIANCE, column] * features.values[i] * shared.scratch_columns[0, column]
            table[WEIGHT, column] += gain * error * curve
            table[VARIANCE, column] = (
                max(1e-9, table[VARIANCE, column] - gain * gain * curve)
                if gain
                else table[VARIANCE, column]
            )
    return mean, full + rest


@inline
def _squared_length(shared: Interactions, features: Row) -> float:
    context = action = 0.0
    for square in shared.scratch_columns[1]:
        context += square
    for value in features.values:
        action += value * value
    return context * action


@inline
def _set_units(constants: Floats, row: Row, features: Row) -> None:
    """Let an action feature's own effect weigh about as much as all its interactions."""
    constants[MAIN] = math.sqrt(max(1.0, (len(row.slots) - 1) / 2))
    size = constants[MAIN] ** 2 + len(row.slots) - 1
    constants[UNIT] = DEVIATION / math.sqrt(size * len(features.slots))


@inline
def _admit(shared: Interactions, features: Row) -> None:
    for slot in features.slots:
        table = shared.rest[slot]
        for column in range(COLUMNS):
            new = table[PLACED, column] == 0.0 and table[VARIANCE, column] == 0.0
            if new and shared.scratch_columns[0, column] != 0.0:
                place = shared.placed[0]
                if place < PAIRS and slot < OWN:
                    shared.pairs[place, 0], shared.pairs[place, 1] = slot, column
                    shared.belief.roots[0, place, place] = table[PLACED, column] = 1.0
                    shared.placed[0] += 1
                else:
                    table[VARIANCE, column] = 1.0


@kernel
def fade_interactions(shared: Interactions, keep: float) -> None:
    """Weight the past examples by `keep`."""
    relax(shared.belief, 0, shared.placed[0], keep)
    for slot in range(len(shared.rest)):
        table = shared.rest[slot]
        for column in range(COLUMNS):
            variance = table[VARIANCE, column]
            if variance > 0.0:
                table[VARIANCE, column] = variance / (keep + (1.0 - keep) * variance)
                table[WEIGHT, column] *= keep * table[VARIANCE, column] / variance
