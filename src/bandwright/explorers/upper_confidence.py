"""Optimism in the face of uncertainty."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, SPREADS, Clock, Outlook, Shape
from bandwright.explorers.base import Explorer


class UpperConfidenceState(NamedTuple):
    width: float
    gamma: float  # 0 if only the highest bound is played

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        if self.gamma:
            _trail(self, outlook, clock, out)
            return
        best, ties, first = -math.inf, 0, 0
        for position in range(len(out)):
            bound, out[position] = _bound(outlook, position, self.width), 0.0
            if bound > best:
                best, ties, first = bound, 0, position
            ties += bound == best
        for position in range(first, first + 1 if ties == 1 else len(out)):
            out[position] = (_bound(outlook, position, self.width) == best) / ties


@inline
def _bound(outlook: Outlook, position: int, width: float) -> float:
    return float(outlook.scores[position] + width * outlook.spreads[position])


@inline
def _trail(state: UpperConfidenceState, outlook: Outlook, clock: Clock, out: Floats) -> None:
    best, ties, rest = -math.inf, 0, 1.0
    for position in range(len(out)):
        out[position] = _bound(outlook, position, state.width)
        best = max(best, out[position])
    steepness = state.gamma * math.sqrt(len(out) * clock.round) / clock.reward_scale
    for position in range(len(out)):
        if out[position] == best:
            out[position], ties = -1.0, ties + 1
        else:
            out[position] = 1.0 / (len(out) + steepness * (best - out[position]))
            rest -= out[position]
    for position in range(len(out)):
        if out[position] < 0.0:
            out[position] = rest / ties


@register
@dataclass(frozen=True)
class UpperConfidence(Explorer):
    """Play the action whose reward could plausibly be highest: score + `width` spreads.

    With `gamma`, the others get a chance too, so that the log can evaluate other policies. Among
    K actions in round t, one whose bound trails by g gets 1 / (K + gamma sqrt(K t) g), where g is
    measured in twice the rewards' standard deviation. Ties share their mass.

    >>> UpperConfidence(width=2.0).distribution([1.0, 0.5], spreads=[0.1, 0.5])
    array([0., 1.])

    Auer (2002); Li, Chu, Langford and Schapire (2010); Foster and Rakhlin (2020) for gamma.
    """

    width: float = 1.0
    gamma: float | None = None

    needs = (SCORES, SPREADS)

    def __post_init__(self) -> None:
        self.check_number("width", 0.0, 1e6)
        if self.gamma is not None:
            self.check_number("gamma", 0.0, 1e12, strict=True)

    def start(self, shape: Shape) -> UpperConfidenceState:
        return UpperConfidenceState(self.width, self.gamma or 0.0)
