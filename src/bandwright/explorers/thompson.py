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
from bandwright.explorers.lazy import LazyState, lazily

REACH = 5.0  # a belief ends this many deviations from its mean
STEP = 0.35  # the grid's step, in deviations of the narrowest belief that has not yet ended
KNOTS = 100  # of the table, for each deviation
SHARP = 1e-12  # a spread below this share of its score is lost in rounding, and counts as 0

MEAN, SHARPNESS, WINS, LOSSES, PEAK, SCALE, LOG_BELOW, RISE, PLACE = range(9)

_POINTS = np.linspace(-REACH, REACH, int(2 * REACH * KNOTS) + 1)
_LOG_BELOW = np.log([math.erfc(-z / math.sqrt(2.0)) / 2.0 for z in _POINTS])
_LOG_BELOW -= _LOG_BELOW[-1]


class ThompsonState(NamedTuple):
    width: float
    beta: bool
    scratch_beliefs: Floats  # [field, rival]
    scratch_rivals: Integers  # their positions

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        beliefs, rivals = self.scratch_beliefs, self.scratch_rivals
        if self.beta and _are_chances(outlook, self.width):
            _share_among_betas(beliefs, rivals[: len(out)], outlook, self.width, out)
            return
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
        _integrate(beliefs, rivals[:count], math.exp(log_below), out, math.nan)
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


@inline
def _are_chances(outlook: Outlook, width: float) -> bool:
    sound = True
    for position, score in enumerate(outlook.scores):
        sound &= 1e-30 < score < 1.0 and _spread(outlook, position, width) > 1e-7 * score
    return sound


@kernel
def _share_among_betas(
    beliefs: Floats, rivals: Integers, outlook: Outlook, width: float, out: Floats
) -> None:
    """Each belief is the Beta(a, b) of its mean and deviation, with a and b at least 1.

    In log-odds, the signed root of its deviance is nearly normal. MEAN and SCALE correct that
    root's mean and scale to second order (Barndorff-Nielsen 1986).
    """
    start = -math.inf
    for i, mean in enumerate(outlook.scores):
        miss = 1.0 - mean
        count = max(mean * miss / (width * outlook.spreads[i]) ** 2 - 1.0, 1.0 / min(mean, miss))
        wins, losses, curvature = count * mean, count * miss, count * mean * miss
        skew = (miss - mean) / math.sqrt(curvature)
        beliefs[WINS, i], beliefs[LOSSES, i] = wins, losses
        beliefs[PEAK, i] = wins * math.log(mean) + losses * math.log1p(-mean)
        beliefs[MEAN, i], beliefs[SHARPNESS, i] = skew / 3, math.sqrt(curvature)
        beliefs[SCALE, i] = 1.0 + (1.0 - 6.0 * mean * miss) / (8 * curvature) - 11 * skew**2 / 72
        beliefs[LOG_BELOW, i], rivals[i], out[i] = _LOG_BELOW[0], i, 0.0
        reach = REACH / beliefs[SHARPNESS, i] + REACH**2 / (4 * wins)
        start = max(start, math.log(mean / miss) - reach)
    _integrate(beliefs, rivals, 0.0, out, start)
    normalise(out)


@inline
def _beta_deviations(
    beliefs: Floats, i: int, log_win: float, log_loss: float, odds: float
) -> float:
    wins, losses = beliefs[WINS, i], beliefs[LOSSES, i]
    root = math.sqrt(max(0.0, 2.0 * (beliefs[PEAK, i] - wins * log_win - losses * log_loss)))
    return float(beliefs[MEAN, i] + beliefs[SCALE, i] * math.copysign(root, odds * losses - wins))


@kernel
def _integrate(beliefs: Floats, rivals: Integers, below: float, out: Floats, start: float) -> None:
    """Walk up the best draw's distribution, sharing out the mass of each step.

    A rival's share is that of its log distribution function in the rise of their sum. The walk is
    over Betas from the log-odds `start`, or if that is NaN over normal beliefs from 0.
    """
    beta = start == start
    count, point, sharpest = len(rivals), start if beta else 0.0, 0.0
    for i in range(count):
        sharpest = max(sharpest, beliefs[SHARPNESS, i])
    while count:
        point += STEP / sharpest
        log_below = rise = sharpest = 0.0
        odds = math.exp(point) if beta else 0.0
        log_win, log_loss = (-math.log1p(1.0 / odds), -math.log1p(odds)) if beta else (0.0, 0.0)
        for i in range(count):
            if beta:
                beliefs[PLACE, i] = _beta_deviations(beliefs, i, log_win, log_loss, odds)
            else:
                beliefs[PLACE, i] = (point - beliefs[MEAN, i]) * beliefs[SHARPNESS, i]
            now = _log_below(beliefs[PLACE, i])
            beliefs[RISE, i], beliefs[LOG_BELOW, i] = now - beliefs[LOG_BELOW, i], now
            log_below, rise = log_below + now, rise + beliefs[RISE, i]
        gain = max(0.0, math.exp(log_below) - below) / rise if rise > 0.0 else 0.0
        below, kept = math.exp(log_below), 0
        for i in range(count):
            out[rivals[i]] += gain * beliefs[RISE, i]
            if beliefs[PLACE, i] < REACH:
                for field in range(RISE if kept < i else 0):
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

    With `belief="beta"`, scores between 0 and 1 have Beta beliefs of the same means and deviations.
    With a `slack`, the last distribution is used again until the beliefs have moved far enough to
    shift a probability by that much. That saves most of the work where there is no context.

    >>> Thompson().distribution([1.0, 0.5], spreads=[0.3, 0.4]).round(2)
    array([0.84, 0.16])

    Thompson (1933); Agrawal and Goyal (2013).
    """

    width: float = 1.0
    belief: str = "normal"
    slack: float = 0.0

    needs = (SCORES, SPREADS)

    def __post_init__(self) -> None:
        self.check_number("width", 0.0, 1e6, strict=True)
        self.check_choice("belief", "normal", "beta")
        self.check_number("slack", 0.0, 0.1)

    def start(self, shape: Shape) -> ThompsonState | LazyState:
        beliefs, rivals = np.zeros((PLACE + 1, shape.actions)), np.zeros(shape.actions, np.int64)
        state = ThompsonState(self.width, self.belief == "beta", beliefs, rivals)
        return lazily(state, shape, self.width, self.slack) if self.slack else state
