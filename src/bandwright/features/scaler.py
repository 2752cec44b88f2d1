"""Scale numbers online, keeping sparse rows sparse.

A feature that varies and is present in most rows is *common*: it is standardised, and gets an
entry even where it is absent. Any other is divided by its typical size, so an indicator stays 1.
Scales are renewed whenever the sample has doubled, from the newest half alone, so an early
outlier is forgotten and drift is followed.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import prefetch
from bandwright.core.rounds import RawRow
from bandwright.core.streams import SAMPLING, uniform

CLIP = np.float32(8.0)  # no scaled value is larger
OUTLIER = 16.0  # a value further out counts as this far when scales are measured
ABSENT = 3.0  # an absent value stands at most this many deviations from the present ones
WINDOW = 8  # values needed before a feature's sums start afresh
EVERY_ROW_UNTIL, SAMPLE_RATE = 2048, 1 / 32
MOSTLY = 0.75  # the share of rows in which a common feature is present

ROWS, SAMPLED, COMMON, TOP = range(4)
SEEN, COUNT, ORIGIN, SUM, SQUARES, MEAN, REACH = range(7)


class Scaler(NamedTuple):
    counts: Integers
    factors: Singles  # by slot; 0 marks a feature never learned from
    sums: Floats  # by slot
    places: Slots  # by slot: a common feature's place in a scaled row; otherwise 0
    common: Slots  # by place
    centres: Floats  # by place
    absent: Singles  # by place: the scaled value of an absent feature
    scratch_unseen: Integers  # set when `scale` meets a feature never learned from


def new_scaler(features: int) -> Scaler:
    """A scaler that has seen nothing."""
    scaler = Scaler(
        np.array([0, 0, 1, 0]),
        np.zeros(features, np.float32),
        np.zeros((features, 7)),
        np.zeros(features, np.uint32),
        np.zeros(features, np.uint32),
        np.zeros(features),
        np.zeros(features, np.float32),
        np.zeros(1, np.int64),
    )
    scaler.absent[0] = 1.0
    return scaler


def is_sound(scaler: Scaler) -> bool:
    """Say whether every index in a loaded scaler is in range."""
    size = len(scaler.places)
    within = max(scaler.places.max(), scaler.common.max()) < size
    return bool(within and 0 < scaler.counts[COMMON] <= size and 0 <= scaler.counts[TOP] < size)


@inline
def _factor(scaler: Scaler, slot: int, value: float) -> float:
    factor = scaler.factors[slot]
    if factor == 0.0:
        factor, scaler.scratch_unseen[0] = np.float32(1.0 / abs(value)), 1
    return factor  # type: ignore[no-any-return]


@kernel
def scale(scaler: Scaler, raw: RawRow, slots: Slots, values: Singles) -> int:
    """Write the scaled row, and return its length."""
    length = np.uint64(scaler.counts[COMMON])
    for place in range(length):
        slots[place] = scaler.common[place]
        values[place] = scaler.absent[place]
    if length == 1:  # nothing is common, so every entry keeps its place
        for i in range(len(raw.slots)):
            slot, value = raw.slots[i], raw.values[i]
            slots[i + 1], values[i + 1] = slot, value * _factor(scaler, slot, value)
        length += np.uint64(len(raw.slots))
    else:
        for i in range(len(raw.slots)):
            slot, value = raw.slots[i], raw.values[i]
            own = np.uint64(scaler.places[slot])
            at = own if own else length
            slots[at], values[at] = (
                slot,
                (value - scaler.centres[own]) * _factor(scaler, slot, value),
            )
            length += np.uint64(own == 0)
    for place in range(length):  # a loop of its own, so that it takes many values at once
        values[place] = min(max(values[place], -CLIP), CLIP)
    return signed(length)


@inline
def observe(scaler: Scaler, raw: RawRow) -> None:
    """Take into account a row that was just scaled. Call `settle` after the last such row."""
    if scaler.scratch_unseen[0]:
        for i in range(len(raw.slots)):
            slot = raw.slots[i]
            if scaler.factors[slot] == 0.0:
                scaler.factors[slot] = 1.0 / abs(raw.values[i])
                scaler.counts[TOP] = max(scaler.counts[TOP], slot)
    scaler.counts[ROWS] += 1
    rows = scaler.counts[ROWS]
    if rows <= EVERY_ROW_UNTIL or uniform(0, SAMPLING, rows) < SAMPLE_RATE:
        _sample(scaler, raw)


@inline
def settle(scaler: Scaler) -> None:
    """Note that every row scaled so far has been observed, or will be scaled again."""
    scaler.scratch_unseen[0] = 0


@kernel
def _sample(scaler: Scaler, raw: RawRow) -> None:
    for slot in raw.slots:
        prefetch(scaler.sums, signed(slot) * scaler.sums.shape[1] + REACH)
    for i in range(len(raw.slots)):
        sums, value = scaler.sums[raw.slots[i]], raw.values[i]
        if sums[REACH] > 0.0:
            value = max(sums[MEAN] - sums[REACH], min(sums[MEAN] + sums[REACH], value))
        if sums[COUNT] == 0.0:
            sums[ORIGIN] = value
        sums[SEEN] += 1.0
        sums[COUNT] += 1.0
        sums[SUM] += value - sums[ORIGIN]
        sums[SQUARES] += (value - sums[ORIGIN]) ** 2
    scaler.counts[SAMPLED] += 1
    sampled = scaler.counts[SAMPLED]
    if sampled & (sampled - 1) == 0:
        _renew(scaler)


@kernel
def _renew(scaler: Scaler) -> None:
    place = 1
    for slot in range(1, scaler.counts[TOP] + 1):
        sums = scaler.sums[slot]
        was_common, scaler.places[slot] = scaler.places[slot] != 0, 0
        if sums[COUNT] == 0.0:
            if was_common:
                scaler.factors[slot] = 1.0 / (abs(sums[MEAN]) + 1.0 / scaler.factors[slot])
            continue
        shift = sums[SUM] / sums[COUNT]
        mean, variance = sums[ORIGIN] + shift, max(0.0, sums[SQUARES] / sums[COUNT] - shift**2)
        present = min(1.0, sums[SEEN] / scaler.counts[SAMPLED])
        size = math.sqrt(mean**2 + variance)
        if present > MOSTLY and variance > 0.0:
            reach = ABSENT * math.sqrt(variance)
            gap = max(-reach, min(reach, mean))
            scaler.centres[place] = mean - (1.0 - present) * gap
            size = math.sqrt(present * variance + present * (1.0 - present) * gap**2)
            scaler.places[slot], scaler.common[place] = place, slot
            scaler.absent[place] = -present * gap / size
            place += 1
        scaler.factors[slot] = 1.0 / max(size, 1e-37)
        sums[MEAN] = mean
        if sums[COUNT] >= WINDOW:
            sums[REACH] = OUTLIER * size
            sums[COUNT] = sums[SUM] = sums[SQUARES] = 0.0
    scaler.counts[COMMON] = place
