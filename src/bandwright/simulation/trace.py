"""A run's rewards, summed up to a bounded number of rounds along the way."""

import numpy as np

from bandwright.core.arrays import Floats, Integers

MARKS_PER_SCALE = 100


def marks_for(rounds: int) -> Integers:
    """Rounds from the first to the last, close together on both a linear and a log axis."""
    spaced = [space(1, rounds, MARKS_PER_SCALE) for space in (np.linspace, np.geomspace)]
    return np.unique(np.concatenate(spaced).round().astype(np.int64))


class Trace:
    """`sums` and `squares` hold the totals of the rewards and their squares at each mark."""

    def __init__(self, rounds: int) -> None:
        self.marks = marks_for(rounds)
        self.seconds = 0.0
        self._between = np.zeros((2, len(self.marks)))
        self._rounds = 0

    def add(self, rewards: Floats) -> None:
        """Count the next rounds' rewards."""
        before, self._rounds = self._rounds, self._rounds + len(rewards)
        first, last = np.searchsorted(self.marks, [before + 1, self._rounds])
        starts = np.concatenate([[0], self.marks[first:last] - before])
        for totals, values in zip(self._between, (rewards, rewards**2), strict=True):
            totals[first : last + 1] += np.add.reduceat(values, starts)

    @property
    def sums(self) -> Floats:
        return np.asarray(self._between[0].cumsum())

    @property
    def squares(self) -> Floats:
        return np.asarray(self._between[1].cumsum())
