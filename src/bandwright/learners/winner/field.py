"""All the actions that might be the right one, eligible now or not.

The right action may be missing from an offer. So chances are shared over the whole field, and an
action's estimate does not depend on which others happen to be eligible.
"""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Integers, Slots
from bandwright.core.dispatch import kernel
from bandwright.core.rounds import Offer, Shape

FEW, TIMES = 64, 4  # a field of more than FEW + TIMES x the offer is too dear to score


class Field(NamedTuple):
    known: Slots  # by head: 1 if it was eligible in a round that was learned
    size: Integers
    scratch_heads: Slots
    scratch_places: Slots  # by position in the offer: its place among those heads
    scratch_starts: Integers  # zeros, since no action of a widened offer has features


def new_field(shape: Shape) -> Field:
    """An empty field."""
    known, heads, places = (np.zeros(shape.actions, np.uint32) for _ in range(3))
    return Field(known, np.zeros(1, np.int64), heads, places, np.zeros(shape.actions + 1, np.int64))


@kernel
def gather(field: Field, offer: Offer) -> int:
    """List the known and the offered heads, and count them; 0 if they cannot all be scored."""
    offered, absent = len(offer.actions), field.size[0]
    for position in range(offered):
        absent -= field.known[offer.actions[position]]
        field.scratch_places[position] = position
    if absent == 0:
        return offered
    if len(offer.slots) or offered + absent > FEW + TIMES * offered:
        return 0
    size = position = head = 0
    while size < offered + absent:
        eligible = position < offered and offer.actions[position] == head
        if eligible:
            field.scratch_places[position], position = size, position + 1
        if eligible or field.known[head]:
            field.scratch_heads[size], size = head, size + 1
        head += 1
    return size


@kernel
def enrol(field: Field, offer: Offer) -> None:
    """Come to know the offered heads."""
    for head in offer.actions:
        field.size[0] += field.known[head] == 0
        field.known[head] = 1


@kernel
def dismiss(field: Field, head: int) -> None:
    """Take a head out of the field."""
    field.size[0] -= field.known[head]
    field.known[head] = 0
