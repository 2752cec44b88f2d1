"""A small neural network."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core import lanes
from bandwright.core.arrays import Floats, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import WIDTH
from bandwright.core.parts import register
from bandwright.core.rounds import Outlook, Round, Row, Shape
from bandwright.core.streams import uniform
from bandwright.learners.base import ANY_TARGET, ESTIMATES, Learner
from bandwright.learners.gaussians import dot
from bandwright.learners.store import (
    EMPTY,
    Store,
    add,
    drop_head,
    new_store,
    scale_row,
    scale_stored,
)

REPLAY, FIRST, SECOND = 230, 231, 232  # the purposes of its random numbers
ENTRIES = 1024  # of a row
LARGEST_ERROR = 50.0  # in the rewards' scale
FLOOR = 1e-2  # added to each sum of squared gradients, so that a tiny error gives a tiny step
START = 0.5  # the deviation of a first-layer unit before any learning
SECOND_RATE, HEAD_RATE = 0.3, 2.0  # as multiples of the first layer's


class Layer(NamedTuple):
    weights: Singles  # [input, unit]; input 0 is the constant
    squares: Floats  # by input: its weights' squared gradients; 0 until the weights are drawn
    scratch_output: Singles
    scratch_blame: Singles  # by unit: the error's gradient before the ReLU
    scratch_slots: Slots  # the constant and the active units, as the next layer's row
    scratch_values: Singles


class NetworkState(NamedTuple):
    store: Store
    first: Layer
    second: Layer
    heads: Singles  # [head, unit]
    levels: Floats  # [head, (intercept, squared gradients)]
    replay: int
    rate: float

    def estimate(self, round: Round, outlook: Outlook) -> None:
        _forward(self, scale_row(self.store, round.raw))
        for position in range(len(round.offer.actions)):
            output = _output(self, signed(round.offer.actions[position]))
            outlook.scores[position] = round.reward_mean + round.reward_scale * output

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        if weight == 0.0:
            return
        store = self.store
        place, _ = add(store, round.raw, signed(round.offer.actions[position]), target, weight)
        added = store.added[0]
        for turn in range(self.replay + 1):
            if store.heads[place] != EMPTY:
                _step(self, place, round)
            luck = uniform(round.seed, REPLAY, added * self.replay + turn)
            place = int(luck * min(added, len(store.heads)))

    def forget(self, head: int) -> None:
        drop_head(self.store, head)
        self.levels[head, 0] = self.levels[head, 1] = 0.0
        for unit in range(self.heads.shape[1]):
            self.heads[head, unit] = 0.0


@kernel
def _activate(layer: Layer, row: Row) -> int:
    """Compute a layer's output, and return the length of the row that it passes on."""
    size, length = layer.weights.shape[1], 1
    for unit in range(0, size, 2 * WIDTH):
        low = high = lanes.splat(0.0)
        for i in range(len(row.slots)):
            at, value = signed(row.slots[i]) * size + unit, lanes.splat(row.values[i])
            low += lanes.load(layer.weights, at) * value
            high += lanes.load(layer.weights, at + WIDTH) * value
        lanes.store(layer.scratch_output, unit, lanes.maximum(low, lanes.splat(0.0)))
        lanes.store(layer.scratch_output, unit + WIDTH, lanes.maximum(high, lanes.splat(0.0)))
    layer.scratch_slots[0], layer.scratch_values[0] = 0, 1.0
    for unit in range(size):
        value = layer.scratch_output[unit]
        layer.scratch_slots[length], layer.scratch_values[length] = unit + 1, value
        length += value > 0.0
    return length


@inline
def _forward(net: NetworkState, length: int) -> int:
    """Run the trunk on the store's scaled row. Returns the length of the second layer's input."""
    store, first = net.store, net.first
    active = _activate(first, Row(store.scratch_slots[:length], store.scratch_values[:length]))
    _activate(net.second, Row(first.scratch_slots[:active], first.scratch_values[:active]))
    return active


@inline
def _dot(weights: Singles, index: int, vector: Singles) -> float:
    return dot(weights, index * len(vector), vector, len(vector))


@inline
def _add(weights: Singles, index: int, vector: Singles, amount: float) -> None:
    times = lanes.splat(amount)
    for i in range(0, len(vector), WIDTH):
        at = index * len(vector) + i
        lanes.store(weights, at, lanes.load(weights, at) + times * lanes.load(vector, i))


@inline
def _output(net: NetworkState, head: int) -> float:
    return net.levels[head, 0] + _dot(net.heads, head, net.second.scratch_output)  # type: ignore[no-any-return]


@kernel
def _draw(layer: Layer, slot: int, seed: int, purpose: int, deviation: float) -> None:
    """Give an input its random first weights, the first time that it is learned from."""
    if layer.squares[slot] == 0.0:
        size, layer.squares[slot] = layer.weights.shape[1], FLOOR
        for unit in range(size):
            luck = uniform(seed, purpose, slot * size + unit)
            layer.weights[slot, unit] = (2.0 * luck - 1.0) * math.sqrt(3.0) * deviation


@kernel
def _descend(layer: Layer, row: Row, rate: float) -> None:
    """An Adagrad step, with one step size for all the weights of an input."""
    blame = layer.scratch_blame
    square = _dot(blame, 0, blame) / len(blame)
    for i in range(len(row.slots)):
        slot, value = signed(row.slots[i]), np.float64(row.values[i])
        layer.squares[slot] += value * value * square
        _add(layer.weights, slot, blame, rate * value / math.sqrt(layer.squares[slot]))


@kernel
def _step(net: NetworkState, place: int, round: Round) -> None:
    store, first, second, size = net.store, net.first, net.second, net.heads.shape[1]
    length, head = scale_stored(store, place), store.heads[place]
    row = Row(store.scratch_slots[:length], store.scratch_values[:length])
    for slot in row.slots:
        _draw(first, signed(slot), round.seed, FIRST, START / math.sqrt(length))
    for unit in range(size + 1 if second.squares[0] == 0.0 else 0):
        _draw(second, unit, round.seed, SECOND, math.sqrt(2.0 / size))
    active = _forward(net, length)
    error = (store.targets[place] - round.reward_mean) / round.reward_scale - _output(net, head)
    error = store.weights[place] * max(-LARGEST_ERROR, min(LARGEST_ERROR, error))
    for unit in range(size):
        second.scratch_blame[unit] = (
            error * net.heads[head, unit] * (second.scratch_output[unit] > 0.0)
        )
        first.scratch_blame[unit] = 0.0
    for slot in first.scratch_slots[1:active]:
        first.scratch_blame[slot - 1] = _dot(second.weights, signed(slot), second.scratch_blame)
    hidden = second.scratch_output
    net.levels[head, 1] += error * error * (1.0 + _dot(hidden, 0, hidden))
    step = HEAD_RATE * net.rate * error / math.sqrt(net.levels[head, 1] + FLOOR)
    net.levels[head, 0] += step
    _add(net.heads, head, hidden, step)
    _descend(
        second,
        Row(first.scratch_slots[:active], first.scratch_values[:active]),
        SECOND_RATE * net.rate,
    )
    _descend(first, row, net.rate)


def _new_layer(inputs: int, size: int) -> Layer:
    vectors = lanes.aligned_zeros(size), lanes.aligned_zeros(size)
    row = np.zeros(size + 1, np.uint32), np.zeros(size + 1, np.float32)
    return Layer(lanes.aligned_zeros(inputs, size), np.zeros(inputs), *vectors, *row)


@register
@dataclass(frozen=True)
class Network(Learner):
    """Two layers of `units` ReLUs that all actions share, and a linear head for each action.

    An action's estimate is m + s (b + v'h), where h is the second layer's output, m the mean
    reward and s the rewards' scale. Each example gives one Adagrad step on squared loss, and so
    do `replay` more, drawn from the latest `capacity`. Those are kept raw, and scaled when they
    are replayed. A row's first 1,024 entries are read.

    >>> policy = Policy(Regression(Network()), InverseGap(), actions=["same", "differ"], seed=1)
    >>> rows = [{"a": i % 2, "b": i // 2 % 2} for i in range(1000)]
    >>> _ = simulate(policy, rows, ["same" if r["a"] == r["b"] else "differ" for r in rows])
    >>> [round(policy.expected_rewards(row)["differ"]) for row in rows[:4]]
    [0, 1, 1, 0]

    Riquelme, Tucker and Snoek (2018); Duchi, Hazan and Singer (2011).
    """

    units: int = 64
    replay: int = 8
    capacity: int = 8192
    rate: float = 0.06

    centres_itself = True
    gives = (ESTIMATES, ANY_TARGET)

    def __post_init__(self) -> None:
        self.check_choice("units", 16, 32, 64, 128, 256, 512)
        self.check_count("replay", 0, 1024)
        self.check_count("capacity", 1, 1 << 22)
        self.check_number("rate", 0.0, 1.0, strict=True)

    def start(self, shape: Shape) -> NetworkState:
        units = int(self.units)
        return NetworkState(
            new_store(shape, self.capacity, ENTRIES),
            _new_layer(shape.features, units),
            _new_layer(units + 1, units),
            lanes.aligned_zeros(shape.actions, units),
            np.zeros((shape.actions, 2)),
            self.replay,
            self.rate,
        )
