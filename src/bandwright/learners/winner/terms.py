"""Rows as tf-idf vectors of unit length, for learners that are at home with text."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Singles
from bandwright.core.dispatch import kernel
from bandwright.core.rounds import Row, Shape

RARITY = 0.5  # the weight of a term's inverse document frequency
CONSTANT = 0.3  # the value of the constant, and the most that a new term is given


class Terms(NamedTuple):
    rows: Floats  # by slot: how many rows held it; slot 0 is in all
    logs: Singles  # log(1 + rows)
    scratch_values: Singles


def new_terms(shape: Shape) -> Terms:
    """No rows seen."""
    sizes = shape.features, shape.longest_row
    return Terms(np.zeros(shape.features), *(np.zeros(size, np.float32) for size in sizes))


@kernel
def weigh(terms: Terms, row: Row) -> None:
    """Write the row's weighted values into the scratch. New terms do not affect the others."""
    values, squares = terms.scratch_values, 1.0
    for i in range(len(row.slots)):
        log = terms.logs[row.slots[i]]
        values[i] = row.values[i] * (1.0 + RARITY * (terms.logs[0] - log))
        squares += values[i] ** 2 * (log > 0.0)
    factor = 1.0 / math.sqrt(squares)
    for i in range(len(row.slots)):
        value = values[i] * factor
        values[i] = value if terms.logs[row.slots[i]] else max(-CONSTANT, min(CONSTANT, value))
    values[0] = CONSTANT


@kernel
def count_terms(terms: Terms, row: Row) -> None:
    """Take a row into account."""
    for slot in row.slots:
        terms.rows[slot] += 1.0
        terms.logs[slot] = math.log(np.float32(1.0 + terms.rows[slot]))
