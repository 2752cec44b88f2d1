"""Thompson sampling, with its probabilities computed and not sampled."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, SPREADS, Clock, Outlook, Shape
from bandwright.explorers.base import Explorer, normalise

REACH = 5.0  # a belief ends this many deviations from its mean
STEP = 0.35  # the grid's step, in deviations of the narrowest belief that has not yet ended
KNOTS = 100  # of the table, for each deviation
SHARP = 1e-12  # a spread below this share of its score is lost in rounding, and counts as 0

MEAN, SHARPNESS, LOG_BELOW, RISE = range(4)

_POINTS = np.linspace(-REACH, REACH, int(2 * REACH * KNOTS) + 1)
_LOG_BELOW = np.log([math.erfc(-z / math.sqrt(2.0)) / 2.0 for z in _POINTS])
_LOG_BELOW -= _LOG_BELOW[-1]


class ThompsonState(NamedTuple):
    width: float
    scratch_beliefs: Floats  # [field, rival]
    scratch_rivals: Integers  # their positions

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        beliefs, rivals = self.scratch_beliefs, self.scratch_rivals
        start = -math.inf  # the best draw cannot lie below this
        for position in range(len(out)):
            spread = _spread(outlook, position, self.width)
            start = max(start, outlook.scores[position] - REACH * spread)
        count, certain, log_below = 0, 0, 0.0
        for position in range(len(out)):
            mean, spread = outlook.scores[position] - start, _spread(outlook, position, self.width)
            out[position] = spread == 0.0 and mean == 0.0
            certain += spread == 0.0 and mean == 0.0
            if spread > 0.0 and mean + REACH * spread > 0.0:
                rivals[count], beliefs[MEAN, count] = position, mean
                beliefs[SHARPNESS, count] = 1.0 / spread
                beliefs[LOG_BELOW, count] = _log_below(-mean / spread)
                log_below += beliefs[LOG_BELOW, count]
                count += 1
        for position in range(len(out) if certain else 0):
            out[position] *= max(math.exp(log_below), 1e-300) / certain
        _integrate(beliefs, rivals[:count], math.exp(log_below), out)
        normalise(out)


@inline
def _spread(outlook: Outlook, position: int, width: float) -> float:
    spread: float = width * outlook.spreads[position]
    return spread if spread > SHARP * abs(outlook.scores[position]) + 1e-150 else 0.0


@inline
def _log_below(deviations: float) -> float:
    """The logarithm of the normal distribution function, read from the table."""
    place = (max(-REACH, min(REACH, deviations)) + REACH) * KNOTS
    knot = min(int(place), len(_LOG_BELOW) - 2)
    return _LOG_BELOW[knot] + (place - knot) * (_LOG_BELOW[knot + 1] - _LOG_BELOW[knot])  # type: ignore[no-any-return]


@kernel
def _integrate(beliefs: Floats, rivals: Integers, below: float, out: Floats) -> None:
    """Walk up the best draw's distribution, sharing out the mass of each step.

    A rival's share is that of its log distribution function in the rise of their sum.
    """
    count, point, sharpest = len(rivals), 0.0, 0.0
    for i in range(count):
        sharpest = max(sharpest, beliefs[SHARPNESS, i])
    while count:
        point += STEP / sharpest
        log_below = rise = sharpest = 0.0
        for i in range(count):
            now = _log_below((point - beliefs[MEAN, i]) * beliefs[SHARPNESS, i])
            beliefs[RISE, i], beliefs[LOG_BELOW, i] = now - beliefs[LOG_BELOW, i], now
            log_below, rise = log_below + now, rise + beliefs[RISE, i]
        gain = max(0.0, math.exp(log_below) - below) / rise if rise > 0.0 else 0.0
        below, kept = math.exp(log_below), 0
        for i in range(count):
            out[rivals[i]] += gain * beliefs[RISE, i]
            if (point - beliefs[MEAN, i]) * beliefs[SHARPNESS, i] < REACH:
                for field in range(RISE):
                    beliefs[field, kept] = beliefs[field, i]
                rivals[kept], sharpest = rivals[i], max(sharpest, beliefs[SHARPNESS, i])
                kept += 1
        count = kept


@register
@dataclass(frozen=True)
class Thompson(Explorer):
    """Play each action with the chance that it is the best.

    Each action's reward is believed normal and independent, around its score, with a deviation
    of `width` times its spread. Then p[a] is the integral of a's density times every other
    action's distribution function. It is computed on a grid that follows the narrowest belief, to
    within 0.005, in a few dozen passes over the actions. The draw is from that distribution, so
    the logged probability is exact. An action that is far behind gets 0; see `Floor`.

    >>> Thompson().distribution([1.0, 0.5], spreads=[0.3, 0.4]).round(2)
    array([0.84, 0.16])

    Thompson (1933); Agrawal and Goyal (2013).
    """

    width: float = 1.0

    needs = (SCORES, SPREADS)

    def __post_init__(self) -> None:
        self.check_number("width", 0.0, 1e6, strict=True)

    def start(self, shape: Shape) -> ThompsonState:
        beliefs = np.zeros((RISE + 1, shape.actions))
        return ThompsonState(self.width, beliefs, np.zeros(shape.actions, np.int64))
