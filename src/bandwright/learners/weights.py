"""Linear weights for many heads, laid out as [block of eight heads, feature, head in block].

One pass over a row scores eight heads, and one head's weights still lie close together.
"""

import numpy as np

from bandwright.core import lanes
from bandwright.core.arrays import Floats, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import WIDTH
from bandwright.core.rounds import Row


def new_weights(features: int, heads: int, planes: int = 1) -> Singles:
    """Weights of zero. A second plane keeps a companion of each weight on the same cache line."""
    return lanes.aligned_zeros(heads // WIDTH, features, planes * WIDTH)


@kernel
def block_scores(weights: Singles, row: Row, block: int) -> Singles:
    """The lanes that hold the scores of a block's heads."""
    plane, step, slots, values = weights[block], weights.shape[2], row.slots, row.values
    even = odd = lanes.splat(0.0)  # two sums, so that one addition need not wait for the last
    for pair in range(len(slots) // 2):
        i, j = np.uint64(2 * pair), np.uint64(2 * pair + 1)
        even += lanes.load(plane, slots[i] * step) * lanes.splat(values[i])
        odd += lanes.load(plane, slots[j] * step) * lanes.splat(values[j])
    if len(slots) % 2:
        even += lanes.load(plane, slots[-1] * step) * lanes.splat(values[-1])
    return even + odd  # type: ignore[no-any-return]


@inline
def head_score(weights: Singles, row: Row, head: int) -> float:
    """One head's score."""
    return np.float64(lanes.lane(block_scores(weights, row, head // WIDTH), head % WIDTH))


@kernel
def add_to_head(weights: Singles, row: Row, head: int, amount: float) -> None:
    """Add a multiple of the row to one head."""
    own, step = weights[head // WIDTH, :, head % WIDTH], np.float32(amount)
    for i in range(len(row.slots)):
        own[row.slots[i]] += step * row.values[i]


@kernel
def clear_head(weights: Singles, head: int) -> None:
    """Set one head to zero."""
    for slot in range(weights.shape[1]):
        for lane in range(head % WIDTH, weights.shape[2], WIDTH):
            weights[head // WIDTH, slot, lane] = 0.0


@kernel
def offer_scores(weights: Singles, row: Row, heads: Slots, out: Floats) -> None:
    """Write the score of each of these heads, which ascend."""
    block, scores = -1, lanes.splat(0.0)
    for position in range(len(heads)):
        head = signed(heads[position])
        if head // WIDTH != block:
            block = head // WIDTH
            scores = block_scores(weights, row, block)
        out[position] = lanes.lane(scores, head % WIDTH)


@kernel
def fade_head(weights: Singles, precisions: Singles, head: int, keep: float, prior: float) -> None:
    """Weight a head's past examples by `keep`, where each weight has a Gaussian belief."""
    block, lane = head // WIDTH, head % WIDTH
    for slot in range(weights.shape[1]):
        precision = precisions[block, slot, lane]
        if precision > 0.0:
            weights[block, slot, lane] *= keep * (prior + precision) / (prior + keep * precision)
            precisions[block, slot, lane] = keep * precision
