"""Nyström features: a row's likeness to the first rows seen, made orthogonal."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core import lanes
from bandwright.core.arrays import Floats, Integers, Singles, Slots
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import WIDTH
from bandwright.core.rounds import RawRow, Row, Shape, scatter
from bandwright.learners.gaussians import combine, invert_root

COLUMNS = 256  # later slots are left out
JITTER = 1e-3  # added to each landmark's likeness to itself, since rows may repeat
SHARP = 1.5  # the kernel's exponent between two typical rows
SEEN, USED = range(2)
CENTRE, FACTOR = range(2)


class Landmarks(NamedTuple):
    counts: Integers
    scales: Floats  # [CENTRE or FACTOR, slot]
    points: Singles  # [slot, landmark]; raw until all are there
    whitener: Singles  # [1, landmark, feature]
    sharpness: Floats
    scratch_slots: Slots  # 0, 1, 2...
    scratch_point: Floats
    scratch_likeness: Singles
    scratch_features: Singles
    scratch_gram: Floats


def new_landmarks(shape: Shape, size: int) -> Landmarks:
    """Room for `size` features: a constant, and one for each of `size - 1` landmarks."""
    columns = min(shape.features, COLUMNS)
    return Landmarks(
        np.zeros(2, np.int64),
        np.zeros((2, columns)),
        np.zeros((columns, size), np.float32),
        np.zeros((1, size, size), np.float32),
        np.zeros(1),
        np.arange(size, dtype=np.uint32),
        np.zeros(columns),
        np.zeros(size, np.float32),
        np.zeros(size, np.float32),
        np.zeros((size, size)),
    )


@inline
def is_ready(marks: Landmarks) -> bool:
    """Say whether all the landmarks are there. Until then the only feature is the constant."""
    return bool(marks.counts[SEEN] == len(marks.scratch_slots) - 1)


@inline
def _squashed(value: float) -> float:
    """Shorten long tails, so that no single column decides a distance."""
    return max(-8.0, min(8.0, value / math.sqrt(1.0 + abs(value))))


@kernel
def place(marks: Landmarks, raw: RawRow, deviation: float) -> None:
    """Write a row's features, so that weights of deviation 1 give a curve of this deviation."""
    likeness, features, point = marks.scratch_likeness, marks.scratch_features, marks.scratch_point
    size, used = len(features), marks.counts[USED] if is_ready(marks) else 0
    scatter(raw, point[:used])
    for start in range(0, size, WIDTH):
        lanes.store(likeness, start, lanes.splat(0.0))
    for slot in range(used):
        scaled = (point[slot] - marks.scales[CENTRE, slot]) * marks.scales[FACTOR, slot]
        value = lanes.splat(np.float32(_squashed(scaled)))
        for start in range(0, size, WIDTH):
            gap = lanes.load(marks.points, slot * size + start) - value
            lanes.store(likeness, start, lanes.load(likeness, start) + gap * gap)
    for i in range(size):
        likeness[i] = deviation * _likeness(likeness[i] * marks.sharpness[0])
    combine(marks.whitener, 0, Row(marks.scratch_slots, likeness), size, features)
    features[size - 1] = 1.0


@inline
def _likeness(distance: float) -> float:
    """The rational quadratic kernel (1 + d/8)^-8, which is close to exp(-d) and far cheaper."""
    value = 1.0 / (1.0 + distance / 8.0)
    value *= value
    value *= value
    return value * value


@kernel
def collect(marks: Landmarks, raw: RawRow) -> None:
    """Keep a row as a landmark, if there is room."""
    if is_ready(marks):
        return
    for i in range(len(raw.slots)):
        if raw.slots[i] < len(marks.points):
            marks.points[raw.slots[i], marks.counts[SEEN]] = raw.values[i]
            marks.counts[USED] = max(marks.counts[USED], raw.slots[i] + 1)
    marks.counts[SEEN] += 1
    if is_ready(marks):
        for slot in range(marks.counts[USED]):
            _scale_column(marks.points[slot, : marks.counts[SEEN]], marks.scales, slot)
        _whiten(marks)


@inline
def _scale_column(column: Singles, scales: Floats, slot: int) -> None:
    """Centre on the median; the unit is the mean gap between two values that differ."""
    gaps, differing, least = 0.0, 0, np.inf
    for value in column:
        own = 0.0
        for other in column:
            own += abs(np.float64(value) - other)
            differing += value != other
        gaps += own
        if own < least:
            least, scales[CENTRE, slot] = own, value
    scales[FACTOR, slot] = differing / gaps if differing else 0.0
    for i in range(len(column)):
        column[i] = _squashed((column[i] - scales[CENTRE, slot]) * scales[FACTOR, slot])


@inline
def _whiten(marks: Landmarks) -> None:
    gram, count, total = marks.scratch_gram, marks.counts[SEEN], 0.0
    for i in range(count):
        for j in range(count):
            gram[i, j] = 0.0
            for slot in range(marks.counts[USED]):
                gram[i, j] += (marks.points[slot, i] - marks.points[slot, j]) ** 2
            total += gram[i, j]
    marks.sharpness[0] = SHARP * count * count / total if total > 0.0 else 0.0
    for i in range(count):
        for j in range(count):
            gram[i, j] = _likeness(gram[i, j] * marks.sharpness[0]) + JITTER * (i == j)
    invert_root(gram, count)
    for i in range(count):
        for j in range(i + 1):
            marks.whitener[0, j, i] = gram[i, j]
