"""Look for a term that explains what a head still gets wrong.

Candidates are steps, hinges and products of *directions*: columns, the head's own linear score,
and the direction in which its errors curve most (Li 1992). A candidate's merit is its squared
correlation with the errors over that correlation's variance, about 1 if it is useless.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core import lanes
from bandwright.core.arrays import Floats, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import WIDTH
from bandwright.core.streams import uniform
from bandwright.learners.gaussians import dot, whole_lanes
from bandwright.learners.ridge.basis import SIZE, SLOTS, TERM, TERMS, Basis, new_place
from bandwright.learners.ridge.examples import Examples, list_rows, recall

COLUMNS = 24  # searched at a time
SAMPLE = 4096
FEWEST = 16
NOMINEES = 6  # terms that one sweep may add
BAR = 9.0  # the merit that a first term needs, beyond what so many candidates reach by chance
EASE, EASIEST = 4.0, 12.0  # each term found lowers the bar, since it shows that lines do not fit
CURVED = 2.0  # more merit for each column, where the direction was itself fitted to the errors
STEEP = 4.0  # the slope of a step, for each deviation
CLAMP = 4.0
CHOOSING = 103  # the purpose of the random stream

ONE, ERRORS, WEIGHTS, VALUES, FIRST = range(5)  # lines of the table; directions start at FIRST


class Search(NamedTuple):
    merits: Floats  # by nominee, above the bar; 0 marks none
    slopes: Floats  # [nominee, factor, slot]
    clamps: Floats  # [nominee, factor, low or high]
    scratch_table: Singles  # [line, row]
    scratch_directions: Floats  # [line, slot]
    scratch_slots: Slots
    scratch_vectors: Floats
    scratch_curves: Floats


class Candidate(NamedTuple):
    """clamp(steepness * (first - knot), low, high) * second."""

    first: int
    knot: float
    steepness: float
    low: float
    high: float
    second: int


def new_search(columns: int, terms: int) -> Search:
    """With no terms to find, it takes no room."""
    lines = FIRST + COLUMNS + 2
    return Search(
        np.zeros(NOMINEES),
        np.zeros((NOMINEES, 2, columns)),
        np.zeros((NOMINEES, 2, 2)),
        np.zeros((lines, SAMPLE if terms else 0), np.float32),
        np.zeros((lines, columns)),
        np.zeros(COLUMNS, np.uint32),
        np.zeros((2, max(columns, COLUMNS))),
        np.zeros((COLUMNS, COLUMNS)),
    )


@kernel
def _choose_columns(search: Search, basis: Basis, means: Singles, luck: int) -> int:
    """Pick the columns to search, at random but favouring those with large weights."""
    keys, count = search.scratch_vectors[0], 0
    for slot in range(basis.counts[SLOTS]):
        place = basis.places[slot]
        size = math.sqrt(abs(means[place]) * basis.profile[SIZE, place]) + 1e-30
        keys[slot] = size * uniform(luck, CHOOSING, slot) if place else -1.0
    while count < COLUMNS:
        best = 0
        for slot in range(basis.counts[SLOTS]):
            best = slot if keys[slot] > keys[best] else best
        if best == 0:
            break
        search.scratch_slots[count], keys[best], count = best, -1.0, count + 1
    return count


@kernel
def _standardise(search: Search, line: int, count: int) -> None:
    """Give a line a weighted mean of 0 and variance of 1, and change its direction to match."""
    values, weights = search.scratch_table[line], search.scratch_table[WEIGHTS]
    for row in range(count, whole_lanes(count)):
        values[row] = 0.0
    mean, squares = dot(values, 0, weights, whole_lanes(count)), 0.0
    for row in range(count):
        values[row] -= mean
        squares += weights[row] * np.float64(values[row]) ** 2
    factor = 1.0 / math.sqrt(squares) if squares > 1e-9 * mean * mean + 1e-30 else 0.0
    for row in range(count):
        values[row] *= factor
    direction = search.scratch_directions[line]
    direction[0] -= mean
    for slot in range(len(direction)):
        direction[slot] *= factor


@kernel
def _correlation(table: Singles, width: int, one: Candidate) -> tuple[float, float]:
    """A candidate's correlation with the errors and its merit, once a line in `first` is out."""
    stride, zero = table.shape[1], lanes.splat(0.0)
    low, high = lanes.splat(one.low), lanes.splat(one.high)
    knot, steepness, mean, slope = lanes.splat(one.knot), lanes.splat(one.steepness), zero, zero
    for at in range(0, width, WIDTH):
        first = lanes.load(table, one.first * stride + at)
        value = lanes.minimum(lanes.maximum((first - knot) * steepness, low), high)
        value *= lanes.load(table, one.second * stride + at)
        lanes.store(table, VALUES * stride + at, value)
        value *= lanes.load(table, WEIGHTS * stride + at)
        mean, slope = mean + value, slope + value * first
    mean, slope = lanes.splat(lanes.total(mean)), lanes.splat(lanes.total(slope))
    total = squares = size = zero
    for at in range(0, width, WIDTH):
        line = mean + slope * lanes.load(table, one.first * stride + at)
        value = lanes.load(table, VALUES * stride + at) - line
        size += value * value * lanes.load(table, WEIGHTS * stride + at)
        value *= lanes.load(table, ERRORS * stride + at)
        total, squares = total + value, squares + value * value
    found, usual = np.float64(lanes.total(total)), np.float64(lanes.total(size))
    variance = max(np.float64(lanes.total(squares)), usual)  # a rare event may not have come yet
    return found, found * found / variance if usual > 1e-4 else 0.0


@kernel
def _gather(
    search: Search,
    examples: Examples,
    basis: Basis,
    means: Singles,
    link: Floats,
    head: int,
    columns: int,
) -> int:
    """Fill the table from a head's newest rows, and count them."""
    table, directions, dense = search.scratch_table, search.scratch_directions, examples.scratch_sum
    count, total, squares = min(SAMPLE, list_rows(examples, head)), 0.0, 1e-300
    own = FIRST + columns
    for line in range(own + 2):
        for slot in range(directions.shape[1]):
            directions[line, slot] = 0.0
    directions[ONE, 0] = 1.0
    for i in range(columns):
        slot = search.scratch_slots[i]
        directions[FIRST + i, slot] = 1.0
        directions[own, slot] = means[head, basis.places[slot]]
    for row in range(count):
        _, error, weight = recall(
            examples, basis, means, link, signed(examples.scratch_listed[row]), dense
        )
        table[ONE, row], table[ERRORS, row], table[WEIGHTS, row] = 1.0, weight * error, weight
        total, squares, score = total + weight, squares + (weight * error) ** 2, 0.0
        for i in range(columns):
            slot = search.scratch_slots[i]
            table[FIRST + i, row] = dense[basis.places[slot]]
            score += directions[own, slot] * dense[basis.places[slot]]
        table[own, row] = score
    for row in range(whole_lanes(count)):
        table[WEIGHTS, row] = table[WEIGHTS, row] / total if row < count else 0.0
        table[ERRORS, row] = table[ERRORS, row] / math.sqrt(squares) if row < count else 0.0
        table[ONE, row] = 1.0
    for line in range(FIRST, own + 1):
        _standardise(search, line, count)
    return count


@kernel
def _add_curved_direction(search: Search, columns: int, count: int) -> None:
    """Find the leading eigenvector of the products' correlations, by power iteration."""
    vectors, line, table = search.scratch_vectors, FIRST + columns + 1, search.scratch_table
    for i in range(columns):
        vectors[0, i] = search.scratch_curves[i, i] + 1e-9
    for _ in range(16):
        length = 1e-300
        for i in range(columns):
            vectors[1, i] = 0.0
            for j in range(columns):
                vectors[1, i] += search.scratch_curves[i, j] * vectors[0, j]
            length += vectors[1, i] ** 2
        for i in range(columns):
            vectors[0, i] = vectors[1, i] / math.sqrt(length)
    for row in range(count):
        table[line, row] = 0.0
    for i in range(columns):
        for row in range(count):
            table[line, row] += np.float32(vectors[0, i]) * table[FIRST + i, row]
        for slot in range(search.scratch_directions.shape[1]):
            search.scratch_directions[line, slot] += (
                vectors[0, i] * search.scratch_directions[FIRST + i, slot]
            )
    _standardise(search, line, count)


@kernel
def nominate(
    search: Search,
    examples: Examples,
    basis: Basis,
    means: Singles,
    link: Floats,
    head: int,
    heads: int,
) -> None:
    """Keep a head's best candidate among the nominees, if chance cannot explain its merit."""
    columns = _choose_columns(search, basis, means[head], examples.stored[0] * (heads + 1) + head)
    if columns == 0 or list_rows(examples, head) < FEWEST:
        return
    count = _gather(search, examples, basis, means, link, head, columns)
    width, own, top = whole_lanes(count), FIRST + columns, 0.0
    bar = BAR + 2.0 * math.log(columns * (columns / 2 + 10)) + math.log(heads)
    bar -= min(EASE * basis.counts[TERMS], EASIEST)
    best = Candidate(ONE, 0.0, 1.0, 0.0, 0.0, ONE)
    for first in range(FIRST, own + 2):
        if first == own + 1:
            _add_curved_direction(search, columns, count)
            bar += CURVED * columns
        for shape in range(FIRST - 14, first + 1):
            if shape >= FIRST:
                one = Candidate(first, 0.0, 1.0, -CLAMP, CLAMP, shape)
            elif shape % 2:
                one = Candidate(first, 0.5 * ((shape - FIRST) // 2 + 4), STEEP, -1.0, 1.0, ONE)
            else:
                knot = 0.5 * ((shape - FIRST) // 2 + 4)
                one = Candidate(first, knot, math.copysign(1.0, knot), 0.0, CLAMP, ONE)
            found, merit = _correlation(search.scratch_table, width, one)
            if shape >= FIRST and first < own:
                search.scratch_curves[first - FIRST, shape - FIRST] = found
                search.scratch_curves[shape - FIRST, first - FIRST] = found
            if merit - bar > top:
                top, best = merit - bar, one
    _keep(search, best, top)


@inline
def _keep(search: Search, one: Candidate, merit: float) -> None:
    """Replace the weakest nominee, if this one is stronger."""
    weakest = 0
    for nominee in range(NOMINEES):
        weakest = nominee if search.merits[nominee] < search.merits[weakest] else weakest
    if merit > search.merits[weakest]:
        search.merits[weakest] = merit
        slopes, clamps = search.slopes[weakest], search.clamps[weakest]
        for slot in range(slopes.shape[1]):
            slopes[0, slot] = one.steepness * search.scratch_directions[one.first, slot]
            slopes[1, slot] = search.scratch_directions[one.second, slot]
        slopes[0, 0] -= one.steepness * one.knot
        clamps[0, 0], clamps[0, 1], clamps[1, 0], clamps[1, 1] = one.low, one.high, -CLAMP, CLAMP


@kernel
def adopt(search: Search, basis: Basis) -> None:
    """Give each nominee a place, while there is room. Of those alike, only the best gets one."""
    while True:
        best = 0
        for nominee in range(NOMINEES):
            best = nominee if search.merits[nominee] > search.merits[best] else best
        if search.merits[best] == 0.0:
            return
        term, search.merits[best] = basis.counts[TERMS], 0.0
        for nominee in range(NOMINEES):
            search.merits[nominee] *= not _alike(search.slopes[best], search.slopes[nominee])
        if term < len(basis.term_places):
            basis.term_places[term], basis.counts[TERMS] = new_place(basis, TERM), term + 1
            for factor in range(2):
                for slot in range(basis.slopes.shape[1]):
                    basis.slopes[0, slot, 2 * term + factor] = search.slopes[best, factor, slot]
                for end in range(2):
                    basis.clamps[end, 2 * term + factor] = search.clamps[best, factor, end]


@inline
def _alike(first: Floats, second: Floats) -> bool:
    """Say whether two terms read the same columns."""
    same = True
    for slot in range(1, first.shape[1]):
        one = first[0, slot] != 0.0 or first[1, slot] != 0.0
        same &= one == (second[0, slot] != 0.0 or second[1, slot] != 0.0)
    return same
