"""Bayesian softmax regression on kernel features, from noisy right-or-wrong outcomes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, signed
from bandwright.core.lanes import padded
from bandwright.core.parts import register
from bandwright.core.rounds import Round, Row, Shape
from bandwright.learners.base import SHARED
from bandwright.learners.chances import sigmoid, softmax
from bandwright.learners.gaussians import Gaussians, condition, dot, new_gaussians, project, relax
from bandwright.learners.landmarks import Landmarks, collect, new_landmarks, place
from bandwright.learners.winner.witness import Outcome, Witness, contrast, evidence

DEVIATION = 2.3  # of each action's curve before any data, in log-odds
RIVAL = 0.05  # an action with less of the chosen one's opposition is left as it is
GAIN = 1.5  # of the sign, since a posterior mean understates the log-odds
SCORE, DOUBT, SLOPE = range(3)


class KernelSoftmaxState(NamedTuple):
    marks: Landmarks
    belief: Gaussians
    scratch: Floats  # [SCORE, DOUBT or SLOPE, position]

    def testify(self, round: Round, signs: Floats, doubts: Floats) -> None:
        place(self.marks, round.raw, DEVIATION)
        row = Row(self.marks.scratch_slots, self.marks.scratch_features)
        size, work = len(row.slots), self.scratch
        for position in range(len(doubts)):
            head = signed(round.offer.actions[position])
            work[SCORE, position] = dot(self.belief.means, head * size, row.values, size)
            work[DOUBT, position] = project(self.belief, head, row, size)
            signs[0, position] = GAIN * work[SCORE, position]
            doubts[position] += math.sqrt(work[DOUBT, position])

    def witness(self, round: Round, outcome: Outcome) -> None:
        row = Row(self.marks.scratch_slots, self.marks.scratch_features)
        size, count, work = len(row.slots), len(round.offer.actions), self.scratch
        slopes = work[SLOPE, :count]
        softmax(work[SCORE, :count], slopes)
        odds, doubt = contrast(slopes, outcome.position), 0.0
        for position in range(count):
            doubt += slopes[position] ** 2 * work[DOUBT, position]
        softer = 1.0 / math.sqrt(1.0 + math.pi / 8.0 * doubt)
        score, information = evidence(outcome, sigmoid(softer * odds))
        curve = min(information * softer**2, 0.9 / doubt)
        for position in range(count):
            head, share = signed(round.offer.actions[position]), slopes[position]
            if abs(share) > RIVAL:
                own = project(self.belief, head, row, size)
                condition(self.belief, head, size, own, score * softer * share, curve * share**2)
        collect(self.marks, round.raw)

    def fade(self, head: int, keep: float) -> None:
        if head != SHARED:
            relax(self.belief, head, len(self.marks.scratch_slots), keep)


@register
@dataclass(frozen=True)
class KernelSoftmax(Witness):
    """A smooth curve of log-odds for each action, with a Gaussian belief about each curve.

    An outcome moves the chosen action one way and its main rivals the other, by one step of
    assumed-density filtering. The features are those of `KernelRidge`. Its doubt is what makes
    `OneWinner` explore, which matters most when right actions pay only now and then.

    >>> OneWinner(witnesses=[KernelSoftmax(landmarks=96)]).witnesses
    (KernelSoftmax(landmarks=96),)

    Opper (1998); MacKay (1992) for the softened chance.
    """

    landmarks: int = 48

    def __post_init__(self) -> None:
        self.check_count("landmarks", 8, 256)

    def start(self, shape: Shape) -> KernelSoftmaxState:
        size = padded(self.landmarks)
        belief = new_gaussians(shape.actions, size, 1.0)
        return KernelSoftmaxState(new_landmarks(shape, size), belief, np.zeros((3, shape.actions)))
