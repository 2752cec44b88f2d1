"""The value of a zero-sum game, by the simplex method on a condensed tableau."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.dispatch import inline, kernel
from bandwright.explorers.base import normalise

TOLERANCE = 1e-11


class Tableau(NamedTuple):
    cells: Floats  # [reply, action], and one more row and column
    labels: Integers  # of the variable in each column, and then in each row


def new_tableau(actions: int, replies: int) -> Tableau:
    return Tableau(np.zeros((replies + 1, actions + 1)), np.zeros(actions + replies, np.int64))


@kernel
def minimax(tableau: Tableau, strategy: Floats) -> float:
    """Given losses in the cells, write the mix of actions whose worst loss is least; return that.

    With losses L moved into [1, 2], it maximises sum(x) subject to L x <= 1. Bland's rule picks the
    pivots, so it cannot cycle.
    """
    cells, labels = tableau
    rows, columns, low, high = len(cells) - 1, len(strategy), math.inf, -math.inf
    for row in range(rows):
        for column in range(columns):
            low, high = min(low, cells[row, column]), max(high, cells[row, column])
    span = high - low if high > low else 1.0
    for row in range(rows + 1):
        for column in range(columns):
            cells[row, column] = 1.0 + (cells[row, column] - low) / span if row < rows else -1.0
        cells[row, columns] = 1.0 if row < rows else 0.0
    for variable in range(len(labels)):
        labels[variable] = variable
    while _improve(cells, labels):
        pass
    for action in range(columns):
        strategy[action] = 0.0
    for row in range(rows):
        if labels[columns + row] < columns:
            strategy[labels[columns + row]] = max(cells[row, columns], 0.0)
    normalise(strategy)
    return float(low + (1.0 / cells[rows, columns] - 1.0) * span)


@inline
def _improve(cells: Floats, labels: Integers) -> bool:
    """Pivot once, unless the tableau is optimal."""
    rows, columns, entering, leaving, least = len(cells) - 1, cells.shape[1] - 1, -1, -1, math.inf
    for column in range(columns):
        if cells[rows, column] < -TOLERANCE and (entering < 0 or labels[column] < labels[entering]):
            entering = column
    for row in range(rows if entering >= 0 else 0):
        if cells[row, entering] > TOLERANCE:
            ratio = max(cells[row, columns], 0.0) / cells[row, entering]
            earlier = leaving < 0 or labels[columns + row] < labels[columns + leaving]
            if ratio < least - TOLERANCE or (ratio <= least + TOLERANCE and earlier):
                leaving, least = row, ratio
    if leaving < 0:
        return False
    pivot, cells[leaving, entering] = cells[leaving, entering], 1.0
    for column in range(columns + 1):
        cells[leaving, column] /= pivot
    for row in range(rows + 1):
        if row != leaving:
            factor, cells[row, entering] = cells[row, entering], 0.0
            for column in range(columns + 1):
                cells[row, column] -= factor * cells[leaving, column]
    labels[entering], labels[columns + leaving] = labels[columns + leaving], labels[entering]
    return True
