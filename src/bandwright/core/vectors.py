"""Sums, minimums and exponentials of float64 arrays, written so that the processor overlaps them.

The order of every sum is fixed, so results are the same everywhere.
"""

import math

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the lowest bits
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TERMS = tuple(1.0 / math.factorial(power) for power in range(13))


@inline
def quick_exp(power: float) -> float:
    """exp of -700 to 700, to a few units in the last place. A loop over it is vectorised."""
    rounded = power * (1.0 / math.log(2.0)) + _ROUNDER
    twos = rounded - _ROUNDER
    rest, c = power - twos * _LN2_HIGH - twos * _LN2_LOW, _TERMS
    s = rest * rest
    even = c[0] + s * (c[2] + s * (c[4] + s * (c[6] + s * (c[8] + s * (c[10] + s * c[12])))))
    odd = c[1] + s * (c[3] + s * (c[5] + s * (c[7] + s * (c[9] + s * c[11]))))
    scale = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return float((even + rest * odd) * scale)


@inline
def total_of(values: Floats) -> float:
    """The sum."""
    one = other = 0.0
    for pair in range(len(values) >> 1):
        one, other = one + values[2 * pair], other + values[2 * pair + 1]
    return one + other + (values[len(values) - 1] if len(values) & 1 else 0.0)


@inline
def least_of(values: Floats) -> float:
    """The least of one or more numbers, none of them NaN."""
    one = other = values[len(values) - 1]
    for pair in range(len(values) >> 1):
        one = values[2 * pair] if values[2 * pair] < one else one
        other = values[2 * pair + 1] if values[2 * pair + 1] < other else other
    return float(min(one, other))


@inline
def dot(left: Floats, right: Floats) -> float:
    """The sum of products, over the length of the left."""
    one, other, last = 0.0, 0.0, len(left) - 1
    for pair in range(len(left) >> 1):
        one += left[2 * pair] * right[2 * pair]
        other += left[2 * pair + 1] * right[2 * pair + 1]
    return one + other + (left[last] * right[last] if len(left) & 1 else 0.0)
