"""Boltzmann exploration."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, Clock, Outlook, Shape
from bandwright.explorers.base import Explorer
from bandwright.learners.chances import exponentiate


class SoftmaxState(NamedTuple):
    temperature: float

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        best = outlook.scores[outlook.leaders[0]]
        for position in range(len(out)):
            out[position] = (outlook.scores[position] - best) / self.temperature
        exponentiate(out, -math.inf)


@register
@dataclass(frozen=True)
class Softmax(Explorer):
    """Play each action in proportion to exp(score / temperature).

    The temperature is in the scores' units: an action that trails by that much is played e times
    less often. A higher score never gets less.

    >>> Softmax(temperature=1.0).distribution([0.0, 1.0, 2.0]).round(4)
    array([0.09  , 0.2447, 0.6652])

    Luce (1959).
    """

    temperature: float = 0.1

    needs = (SCORES,)

    def __post_init__(self) -> None:
        self.check_number("temperature", 0.0, strict=True)

    def start(self, shape: Shape) -> SoftmaxState:
        return SoftmaxState(self.temperature)
