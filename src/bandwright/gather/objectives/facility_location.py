"""Rows that stand for all the others."""

from typing import Any

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.gather.limits import amounts
from bandwright.gather.matrices import as_matrix
from bandwright.gather.objectives.base import Objective


class FacilityLocation(Objective):
    """Bring every row near to a chosen one.

    The value is the sum over rows of weight x (reach - distance to the nearest chosen row),
    where `reach` is at least the largest distance. Distances are Euclidean.
    """

    submodular = monotone = True

    def __init__(self, features: Any, *, weights: Any = None, scale: bool | None = None) -> None:
        self._points = points = as_matrix(features, scale=scale)
        self._squares = (points * points).sum(axis=1)
        rows = points.shape[0]
        self._weights = np.ones(rows) if weights is None else amounts("weights", weights, rows)
        self.reach = 2 * float(self._distances(np.zeros(1, np.int64)).max())

    def __len__(self) -> int:
        return len(self._weights)

    def clear(self) -> None:
        self._nearest = np.full(len(self), self.reach)

    def gains(self, items: Integers) -> Floats:
        parts = np.array_split(items, -(-len(items) // 64))
        savings = (np.maximum(self._nearest - self._distances(part), 0) for part in parts)
        return np.concatenate([saved @ self._weights for saved in savings])

    def add(self, item: int) -> None:
        self._nearest = np.minimum(self._nearest, self._distances(np.array([item]))[0])

    def value(self) -> float:
        return float((self.reach - self._nearest) @ self._weights)

    def _distances(self, items: Integers) -> Any:
        products = self._points[items] @ self._points.T
        products = products if isinstance(products, np.ndarray) else products.toarray()
        return np.sqrt(np.maximum(self._squares[items, None] + self._squares - 2 * products, 0))
