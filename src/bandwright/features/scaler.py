"""Scale numbers online, keeping sparse rows sparse.

A feature that varies and is present in most rows is *common*: it is standardised, and gets an
entry even where it is absent. Any other is divided by its typical size, so an indicator stays 1.
Scales are renewed whenever the sample has doubled, from the newest half alone, so an early
outlier is forgotten and drift is followed.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles, Slots
from bandwright.core.dispatch import inline, kernel
from bandwright.core.rounds import RawRow
from bandwright.core.streams import SAMPLING, uniform

CLIP = 8.0  # no scaled value is larger
OUTLIER = 16.0  # a value further out counts as this far when scales are measured
ABSENT = 3.0  # an absent value stands at most this many deviations from the present ones
WINDOW = 8  # values needed before a feature's sums start afresh
EVERY_ROW_UNTIL, SAMPLE_RATE = 2048, 1 / 16

ROWS, SAMPLED, COMMON, TOP = range(4)
CENTRE, FACTOR = range(2)
SEEN, COUNT, ORIGIN, SUM, SQUARES, MEAN, REACH = range(7)


class Scaler(NamedTuple):
    counts: Integers
    transforms: Floats  # by slot; a factor of 0 marks a feature never learned from
    sums: Floats  # by slot
    places: Slots  # by slot: a common feature's place in a scaled row; otherwise 0
    common: Slots  # by place
    absent: Singles  # by place: the scaled value of an absent feature


def new_scaler(features: int) -> Scaler:
    """A scaler that has seen nothing."""
    absent = np.zeros(features, np.float32)
    absent[0] = 1.0
    slots = (np.zeros(features, np.uint32) for _ in range(2))
    counts = np.array([0, 0, 1, 0])
    return Scaler(counts, np.zeros((features, 2)), np.zeros((features, 7)), *slots, absent)


def is_sound(scaler: Scaler) -> bool:
    """Say whether every index in a loaded scaler is in range."""
    size = len(scaler.places)
    within = max(scaler.places.max(), scaler.common.max()) < size
    return bool(within and 0 < scaler.counts[COMMON] <= size and 0 <= scaler.counts[TOP] < size)


@inline
def scale(scaler: Scaler, raw: RawRow, slots: Slots, values: Singles) -> int:
    """Write the scaled row, and return its length."""
    length = np.uint64(scaler.counts[COMMON])
    for place in range(length):
        slots[place] = scaler.common[place]
        values[place] = scaler.absent[place]
    for i in range(len(raw.slots)):
        slot, value = raw.slots[i], raw.values[i]
        factor = scaler.transforms[slot, FACTOR]
        if factor == 0.0:
            factor = 1.0 / abs(value)
        own = np.uint64(scaler.places[slot])
        at = own if own else length
        slots[at] = slot
        values[at] = max(-CLIP, min(CLIP, (value - scaler.transforms[slot, CENTRE]) * factor))
        length += np.uint64(own == 0)
    return np.int64(length)  # type: ignore[return-value]


@inline
def observe(scaler: Scaler, raw: RawRow) -> None:
    """Take a row into account."""
    for i in range(len(raw.slots)):
        slot = raw.slots[i]
        if scaler.transforms[slot, FACTOR] == 0.0:
            scaler.transforms[slot, FACTOR] = 1.0 / abs(raw.values[i])
            scaler.counts[TOP] = max(scaler.counts[TOP], slot)
    scaler.counts[ROWS] += 1
    rows = scaler.counts[ROWS]
    if rows <= EVERY_ROW_UNTIL or uniform(0, SAMPLING, rows) < SAMPLE_RATE:
        _sample(scaler, raw)


@kernel
def _sample(scaler: Scaler, raw: RawRow) -> None:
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
        scaler.places[slot] = 0
        if sums[COUNT] == 0.0:
            scaler.transforms[slot, CENTRE] = 0.0
            if sums[MEAN] != 0.0:
                scaler.transforms[slot, FACTOR] = 1.0 / abs(sums[MEAN])
            continue
        shift = sums[SUM] / sums[COUNT]
        mean, variance = sums[ORIGIN] + shift, max(0.0, sums[SQUARES] / sums[COUNT] - shift**2)
        present = min(1.0, sums[SEEN] / scaler.counts[SAMPLED])
        centre, size = 0.0, math.sqrt(mean**2 + variance)
        if present > 0.5 and variance > 0.0:
            reach = ABSENT * math.sqrt(variance)
            gap = max(-reach, min(reach, mean))
            centre = mean - (1.0 - present) * gap
            size = math.sqrt(present * variance + present * (1.0 - present) * gap**2)
            scaler.places[slot], scaler.common[place] = place, slot
            scaler.absent[place] = -present * gap / size
            place += 1
        scaler.transforms[slot, CENTRE] = centre
        scaler.transforms[slot, FACTOR] = 1.0 / max(size, 1e-60)
        sums[MEAN] = mean
        if sums[COUNT] >= WINDOW:
            sums[REACH] = OUTLIER * size
            sums[COUNT] = sums[SUM] = sums[SQUARES] = 0.0
    scaler.counts[COMMON] = place
