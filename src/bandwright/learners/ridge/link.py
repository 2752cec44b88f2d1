"""How a score becomes a reward: directly, or as the log-odds of the higher of two values."""

import math

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline, kernel
from bandwright.learners.chances import sigmoid

LONGEST_STEP = 8.0  # in log-odds
HOPE = 2.0  # a spread is the rise in chance over this many deviations, for each of them

MAY_BEND, VALUES, LOW, HIGH, LOGISTIC = range(5)


@inline
def note_value(link: Floats, target: float) -> bool:
    """Count the distinct targets up to three, and say whether scores change their meaning."""
    values = link[VALUES]
    if values == 0.0:
        link[LOW] = link[HIGH] = target
    elif values == 3.0 or target == link[LOW] or target == link[HIGH]:
        return False
    elif values == 1.0 and link[MAY_BEND]:
        link[LOW], link[HIGH] = min(link[LOW], target), max(link[LOW], target)
    was, link[VALUES] = link[LOGISTIC], values + 1.0 if link[MAY_BEND] or not values else 3.0
    link[LOGISTIC] = link[VALUES] == 2.0
    return bool(was != link[LOGISTIC])


@kernel
def linearise(link: Floats, target: float, score: float) -> tuple[float, float]:
    """The error and weight with which least squares takes a Newton step on this target."""
    if not link[LOGISTIC]:
        return target - link[LOW] - score, 1.0
    chance = sigmoid(max(-12.0, min(12.0, score)))
    miss = (target == link[HIGH]) - chance
    weight = max(chance * (1.0 - chance), abs(miss) / LONGEST_STEP)
    return miss / weight, weight


@inline
def reward(link: Floats, score: float, variance: float) -> tuple[float, float]:
    """The expected reward and its spread, for a Gaussian belief about the score."""
    if not link[LOGISTIC]:
        return link[LOW] + score, math.sqrt(variance)
    chance = sigmoid(score / math.sqrt(1.0 + math.pi / 8.0 * variance))
    hope = sigmoid(score + HOPE * math.sqrt(variance))
    gap = link[HIGH] - link[LOW]
    return link[LOW] + gap * chance, gap * max(0.0, hope - chance) / HOPE
