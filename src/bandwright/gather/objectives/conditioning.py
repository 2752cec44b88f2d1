"""A covariance, given the values at more and more of its items."""

import numpy as np

from bandwright.core.arrays import Floats

LEAST = 1e-14  # of an item's variance: what rounding cannot tell from nothing


class Conditioning:
    """A Cholesky factor that grows by a row for each item given, and the variances left."""

    def __init__(self, variances: Floats) -> None:
        self.variances, self._floors = variances.copy(), variances * LEAST
        self._factor, self._rows = np.empty((16, len(variances))), 0

    def give(self, place: int, covariances: Floats) -> Floats:
        """Condition on an item, from its prior covariances. Returns the factor's new row."""
        if self._rows == len(self._factor):
            factor, self._factor = self._factor, np.empty((2 * self._rows, len(covariances)))
            self._factor[: self._rows] = factor
        factor = self._factor[: self._rows]
        row: Floats = (covariances - factor[:, place] @ factor) / np.sqrt(self.variances[place])
        self._factor[self._rows], self._rows = row, self._rows + 1
        self.variances = np.maximum(self.variances - row**2, self._floors)
        return row
