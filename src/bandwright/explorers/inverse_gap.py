"""Inverse gap weighting."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, Clock, Outlook, Shape
from bandwright.explorers.base import Explorer, give_rest_to_leaders


class InverseGapState(NamedTuple):
    gamma: float
    growth: float

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        grown = math.sqrt(clock.round) if self.growth == 0.5 else clock.round**self.growth
        gamma = self.gamma * grown / clock.reward_scale
        best = outlook.scores[outlook.leaders[0]]
        for position in range(len(out)):
            out[position] = 1.0 / (len(out) + gamma * (best - outlook.scores[position]))
        give_rest_to_leaders(outlook, out)


@register
@dataclass(frozen=True)
class InverseGap(Explorer):
    """Try an action less often the further it trails the leader.

    With K actions, p[a] = 1 / (K + gamma * t^growth * gap[a]) in round t; the leaders share the
    rest. Gaps are measured in twice the rewards' standard deviation, so their scale does not
    matter. Every action has a positive chance.

    >>> InverseGap(gamma=6.0).distribution([1.0, 0.5])
    array([0.8, 0.2])

    Abe and Long (1999); Foster and Rakhlin (2020).
    """

    gamma: float = 100.0
    growth: float = 0.5

    needs = (SCORES,)

    def __post_init__(self) -> None:
        self.check_number("gamma", 0.0, 1e12)
        self.check_number("growth", 0.0, 1.0)

    def start(self, shape: Shape) -> InverseGapState:
        return InverseGapState(self.gamma, self.growth)
