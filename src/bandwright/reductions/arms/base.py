"""What the models for arms share."""

from typing import ClassVar

import numpy as np

from bandwright.core.arrays import Slots
from bandwright.core.dispatch import inline
from bandwright.reductions.base import LARGEST_REWARD, Model

UNTRIED = 1e30  # the spread of an arm with no reward. It is finite, so that 0 times it is 0.
MARKS_UNTRIED = "a mark on untried actions"


class ArmsModel(Model):
    """A model that ignores the context, for rewards from `low` to `high`."""

    contextual: ClassVar[bool] = False
    low: float
    high: float

    def check_range(self) -> None:
        """Refuse a range that is empty or too wide."""
        self.check_number("low", -LARGEST_REWARD, LARGEST_REWARD)
        self.check_number("high", self.low, LARGEST_REWARD, strict=True)

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.low, self.high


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
