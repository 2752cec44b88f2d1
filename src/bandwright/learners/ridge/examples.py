"""The newest examples in a ring, and sums of squares for those that have left it.

Heads are counted from 1 here: head 0 is what all have in common, and stands in for an untried one.
"""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.rounds import Row
from bandwright.learners.gaussians import combine, dot, whole_lanes
from bandwright.learners.ridge.basis import USED, Basis, express
from bandwright.learners.ridge.link import linearise

ROWS = 8192
BLOCK = 64  # rows that are summed in float32, before the sum moves to float64

TARGET, WEIGHT, OFFSET, DOUBT = range(4)  # the last two are what other weights predicted
COUNT, SQUARES, MOMENTS = range(3)


class Examples(NamedTuple):
    stored: Integers
    rows: Floats  # [place in the ring, slot]
    heads: Slots  # 0 once forgotten
    outcomes: Floats  # [place in the ring, field]
    products: Floats  # [head, pair of places]: a lower triangle, row by row
    totals: Floats  # [head, COUNT, SQUARES, or MOMENTS + place]
    scratch_listed: Slots
    scratch_block: Singles  # [1, row, place]
    scratch_weights: Singles  # [weight or weighted target, row]
    scratch_mix: Row
    scratch_sum: Singles


def new_examples(heads: int, columns: int, size: int) -> Examples:
    """None yet."""
    return Examples(
        np.zeros(1, np.int64),
        np.zeros((ROWS, columns)),
        np.zeros(ROWS, np.uint32),
        np.zeros((ROWS, 4)),
        np.zeros((heads, size * (size + 1) // 2)),
        np.zeros((heads, MOMENTS + size)),
        np.zeros(ROWS, np.uint32),
        np.zeros((1, BLOCK, size), np.float32),
        np.zeros((2, BLOCK), np.float32),
        Row(np.zeros(BLOCK, np.uint32), np.zeros(BLOCK, np.float32)),
        np.zeros(size, np.float32),
    )


@kernel
def list_rows(examples: Examples, head: int) -> int:
    """List a head's places in the ring, newest first, and count them. Head 0 has them all."""
    count, stored = np.uint64(0), examples.stored[0]
    for age in range(min(stored, ROWS)):
        at = np.uint64(stored - 1 - age) % np.uint64(ROWS)
        examples.scratch_listed[count] = at
        count += np.uint64(examples.heads[at] == head if head else examples.heads[at] != 0)
    return signed(count)


@kernel
def recall(
    examples: Examples, basis: Basis, means: Singles, link: Floats, at: int, out: Singles
) -> tuple[float, float, float]:
    """Express a stored row. Returns its head's score, and the linearised error and weight."""
    express(basis, examples.rows[at], out)
    outcome, width = examples.outcomes[at], whole_lanes(basis.counts[USED])
    score = dot(means, examples.heads[at] * means.shape[1], out, width)
    error, weight = linearise(link, outcome[TARGET], score + outcome[OFFSET])
    return score, error, outcome[WEIGHT] * weight / (1.0 + weight * outcome[DOUBT])


@kernel
def add_listed(
    examples: Examples,
    basis: Basis,
    means: Singles,
    link: Floats,
    count: int,
    products: Floats,
    totals: Floats,
) -> None:
    """Add the first `count` listed rows to these sums."""
    block, mix, total = examples.scratch_block, examples.scratch_mix, examples.scratch_sum
    used, weights = basis.counts[USED], examples.scratch_weights
    for first in range(0, count, BLOCK):
        size = min(BLOCK, count - first)
        for row in range(size):
            at = signed(examples.scratch_listed[first + row])
            score, error, weight = recall(examples, basis, means, link, at, block[0, row])
            weights[0, row], weights[1, row] = weight, score + error
            totals[COUNT] += examples.outcomes[at, WEIGHT]
            totals[SQUARES] += weight * (score + error) ** 2
        for place in range(used):
            length, moment = np.uint64(0), 0.0
            for row in range(size):
                value = weights[0, row] * block[0, row, place]
                mix.slots[length], mix.values[length] = row, value
                length, moment = (
                    length + np.uint64(value != 0.0),
                    moment + np.float64(value) * weights[1, row],
                )
            if length:
                totals[MOMENTS + place] += moment
                present = Row(mix.slots[:length], mix.values[:length])
                combine(block, 0, present, whole_lanes(place + 1), total)
                line = products[place * (place + 1) // 2 :]
                for other in range(np.uint64(place + 1)):
                    line[other] += total[other]


@inline
def make_room(examples: Examples, basis: Basis, means: Singles, link: Floats) -> int:
    """Move the oldest example into the sums, if the ring is full. Returns the next place in it."""
    at: int = examples.stored[0] % ROWS
    head = examples.heads[at]
    if head:
        examples.scratch_listed[0] = at
        add_listed(examples, basis, means, link, 1, examples.products[head], examples.totals[head])
    examples.stored[0] += 1
    return at


@kernel
def fade_examples(examples: Examples, head: int, used: int, keep: float) -> None:
    """Weight a head's examples by `keep`."""
    for at in examples.scratch_listed[: list_rows(examples, head)]:
        examples.outcomes[at, WEIGHT] *= keep
        examples.heads[at] *= keep > 0.0 and examples.outcomes[at, WEIGHT] > 1e-4
    scale_sums(examples, head, used, keep)


@inline
def scale_sums(examples: Examples, head: int, used: int, keep: float) -> None:
    """Weight by `keep` only those of a head's examples that have left the ring."""
    if examples.totals[head, COUNT] > 0.0:
        for i in range(used * (used + 1) // 2):
            examples.products[head, i] *= keep
        for i in range(MOMENTS + used):
            examples.totals[head, i] *= keep
