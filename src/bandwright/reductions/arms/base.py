"""What the models for arms share."""

import numpy as np

from bandwright.core.arrays import Slots
from bandwright.core.dispatch import inline

UNTRIED = 1e30  # the spread of an arm with no reward. It is finite, so that 0 times it is 0.


@inline
def note_leader(
    leaders: Slots, position: int, score: float, best: float, leading: int
) -> tuple[float, int]:
    """A step of `find_leaders` that branches, which is quicker where leaders seldom change."""
    if not score >= best:
        return best, leading
    leading = leading if score == best else 0
    leaders[np.uint64(leading)] = position
    return score, leading + 1
