"""The latest examples, kept raw so that they can be read again at today's scales."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles, Slots
from bandwright.core.dispatch import inline, kernel
from bandwright.core.rounds import RawRow, Shape
from bandwright.features import scaler
from bandwright.features.scaler import Scaler, new_scaler

EMPTY = -1  # the head of a place that holds no example


class Store(NamedTuple):
    """A ring of examples. A row's entries beyond the first few hundred are left out."""

    scales: Scaler
    added: Integers  # how many examples ever were
    heads: Integers  # all these by place
    targets: Floats
    weights: Floats
    lengths: Integers
    slots: Slots
    values: Floats
    scratch_slots: Slots  # the row that was scaled last
    scratch_values: Singles


def new_store(shape: Shape, capacity: int, entries: int) -> Store:
    """An empty store of `capacity` rows, each with up to so many entries."""
    rows = capacity, min(entries, shape.longest_row)
    return Store(
        new_scaler(shape.features),
        np.zeros(1, np.int64),
        np.full(capacity, EMPTY),
        np.zeros(capacity),
        np.zeros(capacity),
        np.zeros(capacity, np.int64),
        np.zeros(rows, np.uint32),
        np.zeros(rows),
        np.zeros(shape.features + shape.longest_row, np.uint32),
        np.zeros(shape.features + shape.longest_row, np.float32),
    )


@kernel
def scale_row(store: Store, raw: RawRow) -> int:
    """Scale a row into scratch, and return its length. Features never added count as 0."""
    most = store.slots.shape[1]
    kept = RawRow(raw.slots[:most], raw.values[:most])
    length = scaler.scale(store.scales, kept, store.scratch_slots, store.scratch_values)
    for i in range(1, length if store.scales.scratch_unseen[0] else 0):
        if store.scales.factors[store.scratch_slots[i]] == 0.0:
            store.scratch_values[i] = 0.0
    scaler.settle(store.scales)
    return length


@inline
def scale_stored(store: Store, place: int) -> int:
    """`scale_row` for the example at a place."""
    length = store.lengths[place]
    return scale_row(store, RawRow(store.slots[place, :length], store.values[place, :length]))


@kernel
def add(store: Store, raw: RawRow, head: int, target: float, weight: float) -> tuple[int, bool]:
    """Keep an example in place of the oldest. Returns its place, and whether the scales moved."""
    place, length = store.added[0] % len(store.heads), min(len(raw.slots), store.slots.shape[1])
    store.added[0] += 1
    store.heads[place], store.lengths[place] = head, length
    store.targets[place], store.weights[place] = target, weight
    for i in range(length):
        store.slots[place, i], store.values[place, i] = raw.slots[i], raw.values[i]
    before = store.scales.counts[scaler.SAMPLED]
    store.scales.scratch_unseen[0] = 1
    scaler.observe(store.scales, RawRow(raw.slots[:length], raw.values[:length]))
    scaler.settle(store.scales)
    after = store.scales.counts[scaler.SAMPLED]
    return place, after != before and after & before == 0  # it reached a power of two


@kernel
def drop_head(store: Store, head: int) -> None:
    """Empty the places of a head's examples."""
    for place in range(len(store.heads)):
        if store.heads[place] == head:
            store.heads[place] = EMPTY
