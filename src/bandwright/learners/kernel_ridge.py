"""Gaussian-process regression on a bounded budget."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Slots, signed
from bandwright.core.lanes import padded
from bandwright.core.parts import register
from bandwright.core.rounds import SPREADS, Outlook, Round, Row, Shape
from bandwright.learners.base import ANY_TARGET, ESTIMATES, FADES, SHARED, Learner, fade
from bandwright.learners.gaussians import Gaussians, condition, dot, new_gaussians, project, relax
from bandwright.learners.landmarks import Landmarks, collect, new_landmarks, place
from bandwright.learners.moments import COUNT, MEAN, add_target, fade_moments, variance

DEVIATION = 1.0


class KernelRidgeState(NamedTuple):
    marks: Landmarks
    belief: Gaussians  # in units of the noise
    origins: Floats  # by head: the mean target when it first learned
    tried: Slots
    targets: Floats
    noise: Floats  # the moments of the squared errors, each less what doubt explains

    def estimate(self, round: Round, outlook: Outlook) -> None:
        place(self.marks, round.raw, DEVIATION)
        row = Row(self.marks.scratch_slots, self.marks.scratch_features)
        size, count = len(row.slots), self.noise[COUNT]
        noise = (count * self.noise[MEAN] + 2.0 * variance(self.targets)) / (count + 4.0)
        for position in range(len(round.offer.actions)):
            head = signed(round.offer.actions[position])
            origin = self.origins[head] if self.tried[head] else self.targets[MEAN]
            outlook.scores[position] = origin + dot(
                self.belief.means, head * size, row.values, size
            )
            outlook.spreads[position] = math.sqrt(noise * project(self.belief, head, row, size))

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        if weight == 0.0:
            return
        if not fresh:
            place(self.marks, round.raw, DEVIATION)
        row = Row(self.marks.scratch_slots, self.marks.scratch_features)
        size, head = len(row.slots), signed(round.offer.actions[position])
        add_target(self.targets, target, weight)
        if not self.tried[head]:
            self.origins[head], self.tried[head] = self.targets[MEAN], 1
        error = target - self.origins[head] - dot(self.belief.means, head * size, row.values, size)
        doubt = project(self.belief, head, row, size)
        curve = 1.0 / (1.0 / weight + doubt)
        condition(self.belief, head, size, doubt, error * curve, curve)
        add_target(self.noise, error * error / (1.0 + doubt), weight)
        collect(self.marks, round.raw)

    def fade(self, head: int, keep: float) -> None:
        if head == SHARED:
            fade_moments(self.targets, keep)
            fade_moments(self.noise, keep)
        else:
            relax(self.belief, head, len(self.marks.scratch_slots), keep)

    def forget(self, head: int) -> None:
        fade(self, head, 0.0)
        self.tried[head] = 0


@register
@dataclass(frozen=True)
class KernelRidge(Learner):
    """A smooth curve for each action, with a spread that grows away from its examples.

    This is Bayesian ridge regression on Nyström features. The first rows seen are the
    `landmarks`, and fix each column's scale and the kernel's width. A round costs landmarks²
    for each action, however many rounds came before. Only the first 256 features are read.

    >>> Regression(KernelRidge(landmarks=96))
    Regression(KernelRidge(landmarks=96))

    Williams and Seeger (2001); Rasmussen and Williams (2006), section 8.3.
    """

    landmarks: int = 48

    centres_itself = True
    gives = (ESTIMATES, SPREADS, ANY_TARGET, FADES)

    def __post_init__(self) -> None:
        self.check_count("landmarks", 8, 256)

    def start(self, shape: Shape) -> KernelRidgeState:
        size = padded(self.landmarks)
        belief = new_gaussians(shape.actions, size, 1.0)
        heads = np.zeros(shape.actions), np.zeros(shape.actions, np.uint32)
        return KernelRidgeState(
            new_landmarks(shape, size), belief, *heads, np.zeros(3), np.zeros(3)
        )
