"""What makes one set of sensors better than another, under a Gaussian process."""

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.gather.objectives.base import Objective
from bandwright.gather.objectives.conditioning import Conditioning
from bandwright.gather.sensors.algebra import inverse


class Entropy(Objective):
    """The entropy of the chosen sites, in nats, counted from the least that any site can add.

    It is monotone and submodular, and tends to put sensors on the border.
    """

    submodular = monotone = True
    batch = 4096

    def __init__(self, covariance: Floats, factor: Floats) -> None:
        self._covariance, self._precision = covariance, inverse(factor)
        self._finest = self._precision.diagonal().max()

    def __len__(self) -> int:
        return len(self._covariance)

    def clear(self) -> None:
        self._left, self._value = Conditioning(self._covariance.diagonal()), 0.0

    def gains(self, items: Integers) -> Floats:
        gains: Floats = np.log(self._left.variances[items] * self._finest) / 2
        return gains

    def add(self, item: int) -> None:
        self._value += self.gains(np.array([item]))[0]
        self._left.give(item, self._covariance[item])

    def value(self) -> float:
        return float(self._value)


class MutualInformation(Entropy):
    """What the chosen sites tell about all the others, in nats. It is submodular, but falls
    again once few others are left (Krause, Singh and Guestrin 2008).

    A site y gains ½ log Var(y | chosen) / Var(y | all the other unchosen). The second is 1 over
    y's entry in the precision of the unchosen sites, and dropping a site from a precision is the
    same sum as conditioning a covariance on it. So after one inverse, a step costs sites x picks.
    """

    monotone = False

    def clear(self) -> None:
        super().clear()
        self._unchosen = Conditioning(self._precision.diagonal())

    def gains(self, items: Integers) -> Floats:
        gains: Floats = np.log(self._left.variances[items] * self._unchosen.variances[items]) / 2
        return gains

    def add(self, item: int) -> None:
        super().add(item)
        self._unchosen.give(item, self._precision[item])


class VarianceRemoved(Objective):
    """The fall in the mean variance over all sites. It is not submodular."""

    monotone = True

    def __init__(self, covariance: Floats, factor: Floats) -> None:
        self._covariance = covariance

    def __len__(self) -> int:
        return len(self._covariance)

    def clear(self) -> None:
        self._left = self._covariance.copy()

    def gains(self, items: Integers) -> Floats:
        squares = np.einsum("ij,ij->i", self._left, self._left)
        gains: Floats = squares[items] / self._left.diagonal()[items] / len(self)
        return gains

    def add(self, item: int) -> None:
        row = self._left[item] / np.sqrt(self._left[item, item])
        self._left -= np.outer(row, row)

    def value(self) -> float:
        return float((self._covariance.diagonal() - self._left.diagonal()).mean())


CRITERIA: dict[str, type[Entropy | VarianceRemoved]] = {
    "mutual-information": MutualInformation,
    "entropy": Entropy,
    "variance": VarianceRemoved,
}
