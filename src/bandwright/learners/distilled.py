"""A network that was fitted to a log, under an online learner of what it still gets wrong."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import Outlook, Round, Shape
from bandwright.core.state import State
from bandwright.learners.base import (
    ACTION_FEATURES,
    ANY_TARGET,
    ESTIMATES,
    Learner,
    estimate,
    forget,
    regress,
)
from bandwright.learners.chances import sigmoid
from bandwright.learners.linear import Linear

ORIGIN, SPAN, LOGISTIC = range(3)  # a reward is origin + span * output, perhaps through a sigmoid
AGREEMENT, SQUARES, NOISE = range(3)  # fading sums of c e, c² and (c e)², for correction and error
MEMORY, DOUBT = 2000.0, 2.0


class Frozen(NamedTuple):
    """An input is a raw value clipped to two ends, less what a zero would give.

    A layer's last row holds its biases. Indices are clamped, since they come from a file.
    """

    spans: Slots  # by feature slot: its first input, and the one after its last
    ends: Floats  # by input
    first: Singles
    second: Singles
    shared: Singles  # the output weights that all actions have, and a bias
    own: Singles  # by action slot
    action_ends: Floats  # by action feature slot
    by_feature: Singles
    link: Floats


class DistilledState(NamedTuple):
    network: Frozen
    learner: State
    trust: Floats
    scratch_first: Singles
    scratch_second: Singles
    scratch_numbers: Floats  # by position: the network's estimate, the correction, and spare room
    scratch_leaders: Slots

    def estimate(self, round: Round, outlook: Outlook) -> None:
        _consult(self, round)
        agreement = self.trust[AGREEMENT] - DOUBT * math.sqrt(self.trust[NOISE])
        share = min(agreement / self.trust[SQUARES], 1.0) if agreement > 0.0 else 0.0
        for position in range(len(outlook.scores)):
            frozen, correction = (
                self.scratch_numbers[0, position],
                self.scratch_numbers[1, position],
            )
            outlook.scores[position] = frozen + share * correction

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        if not fresh:
            _consult(self, round)
        error, correction = (
            target - self.scratch_numbers[0, position],
            self.scratch_numbers[1, position],
        )
        keep, product = 1.0 - 1.0 / MEMORY, weight * correction * error
        self.trust[AGREEMENT] = keep * self.trust[AGREEMENT] + product
        self.trust[SQUARES] = keep * self.trust[SQUARES] + weight * correction**2
        self.trust[NOISE] = keep * keep * self.trust[NOISE] + product**2
        regress(self.learner, round, position, error, weight, True)

    def forget(self, head: int) -> None:
        self.network.own[head, :] = 0.0
        forget(self.learner, head)


@inline
def _ramp(value: float, ends: Floats) -> float:
    return min(max(value, ends[0]), ends[1]) - min(max(0.0, ends[0]), ends[1])


@inline
def _add(sums: Singles, row: Singles, amount: float) -> None:
    single = np.float32(amount)
    if single != 0.0:
        for i in range(len(sums)):
            sums[i] += single * row[i]


@inline
def _output(hidden: Singles, weights: Singles) -> float:
    even, odd = np.float64(weights[len(hidden)]), 0.0
    for i in range(0, len(hidden), 2):
        even, odd = even + hidden[i] * weights[i], odd + hidden[i + 1] * weights[i + 1]
    return even + odd


@kernel
def _hidden(network: Frozen, round: Round, first: Singles, second: Singles) -> None:
    first[:], second[:] = 0.0, 0.0
    _add(first, network.first[len(network.ends)], 1.0)
    for i in range(len(round.raw.slots)):
        span = network.spans[round.raw.slots[i]]
        for at in range(signed(span[0]), min(signed(span[1]), len(network.ends))):
            _add(first, network.first[at], _ramp(round.raw.values[i], network.ends[at]))
    _add(second, network.second[len(first)], 1.0)
    for unit in range(len(first)):
        _add(second, network.second[unit], max(first[unit], 0.0))
    for unit in range(len(second)):
        second[unit] = max(second[unit], 0.0)


@kernel
def _consult(state: DistilledState, round: Round) -> None:
    network, offer, hidden = state.network, round.offer, state.scratch_second
    count, room = len(offer.actions), state.scratch_numbers
    _hidden(network, round, state.scratch_first, hidden)
    shared = _output(hidden, network.shared)
    for position in range(count):
        score = shared + _output(hidden, network.own[offer.actions[position]])
        for entry in range(offer.raw_starts[position], offer.raw_starts[position + 1]):
            slot = offer.raw_slots[entry]
            amount = _ramp(offer.raw_values[entry], network.action_ends[slot])
            score += amount * _output(hidden, network.by_feature[slot])
        score = sigmoid(score) if network.link[LOGISTIC] else score
        room[0, position] = network.link[ORIGIN] + network.link[SPAN] * score
    inner = Outlook(
        room[1, :count], room[2, :count], room[3, :count], state.scratch_leaders[:count]
    )
    estimate(state.learner, round, inner)


@register
@dataclass(frozen=True)
class Distilled(Learner):
    """The learner that `train` makes: a fixed network that mimics an ensemble of batch models.

    The network has two hidden layers of `width` and `width / 2` units over `inputs` ramps of the
    raw features. Online, `learner` predicts the network's errors. Its correction counts only as
    far as it has explained the last few thousand errors, by over two standard deviations, so noise
    cannot undo what the log taught. Built by hand, the network is empty and estimates zero.

    >>> Regression(Distilled(Linear(rate=0.1)))
    Regression(Distilled(Linear(rate=0.1)))

    Buciluă, Caruana and Niculescu-Mizil (2006).
    """

    learner: Learner = Linear()
    inputs: int = 0
    width: int = 8

    centres_itself = True

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, ESTIMATES, ANY_TARGET)
        self.check_count("inputs", 0, 1 << 16)
        self.check_count("width", 8, 1024)
        if self.width % 8:
            self.refuse("width", "a multiple of 8")

    @property
    def gives(self) -> set[str]:
        return {ESTIMATES, ANY_TARGET} | {ACTION_FEATURES}.intersection(self.learner.gives)

    def start(self, shape: Shape) -> DistilledState:
        def singles(*sizes: int) -> Singles:
            return np.zeros(sizes, np.float32)

        half = self.width // 2
        network = Frozen(
            np.zeros((shape.features, 2), np.uint32),
            np.zeros((self.inputs, 2)),
            singles(self.inputs + 1, self.width),
            singles(self.width + 1, half),
            singles(half + 1),
            singles(shape.actions, half + 1),
            np.zeros((shape.action_features, 2)),
            singles(shape.action_features, half + 1),
            np.zeros(3),
        )
        return DistilledState(
            network,
            self.learner.start(shape),
            np.zeros(3),
            singles(self.width),
            singles(half),
            np.zeros((4, shape.actions)),
            np.zeros(shape.actions, np.uint32),
        )
