"""From log-odds to chances."""

import math

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline, kernel


@inline
def sigmoid(odds: float) -> float:
    """The chance that has these log-odds."""
    return 1.0 / (1.0 + math.exp(-odds))


@inline
def exponentiate(powers: Floats, floor: float) -> float:
    """Turn powers, the highest being 0, into chances in proportion to exp(max(power, floor)).

    Return what they were divided by.
    """
    total = 0.0
    for i in range(len(powers)):
        powers[i] = math.exp(max(powers[i], floor))
        total += powers[i]
    for i in range(len(powers)):
        powers[i] /= total
    return total


@kernel
def softmax(scores: Floats, out: Floats) -> None:
    """Write chances in proportion to exp(score). None is 0."""
    top = scores[0]
    for score in scores:
        top = max(top, score)
    for i in range(len(scores)):
        out[i] = scores[i] - top
    exponentiate(out[: len(scores)], -25.0)
