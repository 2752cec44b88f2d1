"""From log-odds to chances."""

import math

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline, kernel


@inline
def sigmoid(odds: float) -> float:
    """The chance that has these log-odds."""
    return 1.0 / (1.0 + math.exp(-odds))


@kernel
def softmax(scores: Floats, out: Floats) -> None:
    """Write chances in proportion to exp(score). None is 0."""
    top, total = scores[0], 0.0
    for score in scores:
        top = max(top, score)
    for i in range(len(scores)):
        out[i] = math.exp(max(scores[i] - top, -25.0))
        total += out[i]
    for i in range(len(scores)):
        out[i] /= total
