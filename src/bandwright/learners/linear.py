"""Online linear regression, with squared or logistic loss."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bandwright.core import lanes
from bandwright.core.arrays import Floats, Singles, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import WIDTH
from bandwright.core.parts import register
from bandwright.core.rounds import Outlook, Round, Row, Shape, features_of
from bandwright.learners.base import ACTION_FEATURES, ANY_TARGET, ESTIMATES, MARGINS, Learner
from bandwright.learners.chances import sigmoid
from bandwright.learners.weights import (
    add_to_head,
    block_scores,
    clear_head,
    head_score,
    new_weights,
)

WEIGHT, ROW_SQUARES, TARGET_SQUARES = range(3)  # weighted sums over all examples
FLOOR = 1e-3  # added to each sum of squared gradients, so that a tiny error gives a tiny step
LOGISTIC_SIZE = 4.0  # a chance moves by at most a quarter of its log-odds


class LinearState(NamedTuple):
    weights: Singles  # a head for each action; the second plane sums squared gradients
    shared_weights: Singles  # a head for each action feature
    totals: Floats
    scratch_values: Singles
    scratch_direction: Singles
    scratch_shared: Singles
    scratch_scores: Floats
    rate: float
    logistic: bool

    def estimate(self, round: Round, outlook: Outlook) -> None:
        offer, block, scores = round.offer, -1, lanes.splat(0.0)
        for position in range(len(offer.actions)):
            head = signed(offer.actions[position])
            if head // WIDTH != block:
                block = head // WIDTH
                scores = block_scores(self.weights, round.row, block)
            self.scratch_scores[position] = lanes.lane(scores, head % WIDTH)
            outlook.scores[position] = self.scratch_scores[position]
        if len(offer.slots):
            _add_shared_scores(self.shared_weights, round, self.scratch_shared, outlook.scores)
        if self.logistic:
            for position in range(len(offer.actions)):
                outlook.scores[position] = sigmoid(outlook.scores[position])

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        head, shared = signed(round.offer.actions[position]), features_of(round.offer, position)
        score = (
            self.scratch_scores[position] if fresh else head_score(self.weights, round.row, head)
        )
        _step(self, round.row, head, shared, score, target, weight)

    def margin(self, round: Round, head: int) -> float:
        return head_score(self.weights, round.row, head)

    def classify(self, round: Round, head: int, label: float, weight: float) -> None:
        none = Row(round.row.slots[:0], round.row.values[:0])
        score = head_score(self.weights, round.row, head)
        target = max(label, 0.0) if self.logistic else label
        _step(self, round.row, head, none, score, target, weight)

    def forget(self, head: int) -> None:
        clear_head(self.weights, head)


@kernel
def _add_shared_scores(weights: Singles, round: Round, shared: Singles, scores: Floats) -> None:
    """Score each action feature against the context once, then sum over each action's features."""
    offer, top = round.offer, 0
    for slot in offer.slots:
        top = max(top, slot)
    for block in range(top // WIDTH + 1):
        lanes.store(shared, block * WIDTH, block_scores(weights, round.row, block))
    for position in range(len(scores)):
        for entry in range(offer.starts[position], offer.starts[position + 1]):
            scores[position] += shared[offer.slots[entry]] * offer.values[entry]


@kernel
def _direct(
    weights: Singles, row: Row, head: int, gain: float, values: Singles, direction: Singles
) -> tuple[float, float]:
    """Add gain * x^2 to a head's squares and write d = x / sqrt(squares). Returns x'd and x'x."""
    squares, more = weights[head // WIDTH, :, head % WIDTH + WIDTH], np.float32(gain)
    for i in range(len(row.slots)):
        values[i] = row.values[i]
    for i in range(len(row.slots)):
        slot, value = row.slots[i], row.values[i]
        direction[i] = squares[slot] = squares[slot] + more * value * value
    reach = norm = lanes.splat(0.0)
    lanes.store(values, len(row.slots), reach)
    lanes.store(direction, len(row.slots), reach)
    for start in range(0, len(row.slots), WIDTH):
        x = lanes.load(values, start)
        step = x / lanes.sqrt(lanes.load(direction, start) + lanes.splat(FLOOR))
        lanes.store(direction, start, step)
        reach, norm = reach + x * step, norm + x * x
    return np.float64(lanes.total(reach)), np.float64(lanes.total(norm))


@inline
def _step(
    state: LinearState, row: Row, head: int, shared: Row, score: float, target: float, weight: float
) -> None:
    values, totals = state.scratch_values, state.totals
    direction = Row(row.slots, state.scratch_direction)
    if weight == 0.0:
        return
    copies = 1.0
    for i in range(len(shared.slots)):
        score += shared.values[i] * head_score(state.shared_weights, row, signed(shared.slots[i]))
        copies += shared.values[i] ** 2
    totals[WEIGHT] += weight
    totals[TARGET_SQUARES] += weight * target**2
    error = target - (sigmoid(score) if state.logistic else score)
    size = LOGISTIC_SIZE if state.logistic else math.sqrt(totals[TARGET_SQUARES] / totals[WEIGHT])
    gain = weight * (error if state.logistic or size == 0.0 else error / size) ** 2
    reach = 0.0
    for i in range(len(shared.slots)):
        slot, square = signed(shared.slots[i]), np.float64(shared.values[i]) ** 2
        own, _ = _direct(state.shared_weights, row, slot, gain * square, values, direction.values)
        reach += square * own
    own, norm = _direct(state.weights, row, head, gain, values, direction.values)
    reach += own
    totals[ROW_SQUARES] += weight * copies * norm
    flow = weight * reach * state.rate * math.sqrt(totals[WEIGHT] / totals[ROW_SQUARES])
    if state.logistic:
        change = _logistic_change(score, target, flow * size)
    else:
        change = -error * math.expm1(-flow)
    add_to_head(state.weights, direction, head, change / reach)
    for i in range(len(shared.slots)):
        slot = signed(shared.slots[i])
        _direct(state.shared_weights, row, slot, 0.0, values, direction.values)
        add_to_head(state.shared_weights, direction, slot, shared.values[i] * change / reach)


@kernel
def _logistic_change(score: float, target: float, flow: float) -> float:
    """Solve change = flow * (target - sigmoid(score + change)), which cannot pass the target."""
    first = flow * (target - sigmoid(score))
    low, high, change = min(0.0, first), max(0.0, first), 0.0
    for _ in range(60):
        chance = sigmoid(score + change)
        excess = change - flow * (target - chance)
        if abs(excess) < 1e-6:
            break
        low, high = (low, change) if excess > 0.0 else (change, high)
        change -= excess / (1.0 + flow * chance * (1.0 - chance))
        if not low < change < high:
            change = (low + high) / 2
    return change


@register
@dataclass(frozen=True)
class Linear(Learner):
    """Linear regression by gradient steps that need no tuning.

    Steps are adaptive (each weight's shrinks with the root of its summed squared gradients),
    scale-free (multiplying a column or all targets changes nothing else) and importance-aware
    (however heavy an example, the prediction approaches its target and never passes it).
    `loss="logistic"` predicts a chance, and takes targets in [0, 1]. An action with features z
    scores x'(w + Vz), so every context feature meets every action feature.

    >>> Regression(Linear(loss="logistic"))
    Regression(Linear(loss='logistic'))

    Duchi, Hazan and Singer (2011); Ross, Mineiro and Langford (2013); Karampatziakis and
    Langford (2011).
    """

    loss: str = "squared"
    rate: float = 0.5

    def __post_init__(self) -> None:
        self.check_choice("loss", "squared", "logistic")
        self.check_number("rate", 0.0, 1e6, strict=True)

    @property
    def gives(self) -> tuple[str, ...]:
        return ESTIMATES, MARGINS, ACTION_FEATURES, *[ANY_TARGET] * (self.loss == "squared")

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(), cls(loss="logistic")]

    def start(self, shape: Shape) -> LinearState:
        return LinearState(
            new_weights(shape.features, shape.actions, planes=2),
            new_weights(shape.features, shape.action_features, planes=2),
            np.zeros(3),
            lanes.aligned_zeros(shape.longest_row + WIDTH),
            lanes.aligned_zeros(shape.longest_row + WIDTH),
            lanes.aligned_zeros(shape.action_features),
            np.zeros(shape.actions),
            self.rate,
            self.loss == "logistic",
        )
