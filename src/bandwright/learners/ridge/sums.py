"""Sums of squares over rows that are read apart, and the refit from their total.

While the basis and the weights stand still, a row's part in the sums depends on no other row. With
a straight link the sums are sufficient. With the logistic one they give a Newton step.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles
from bandwright.core.dispatch import inline
from bandwright.core.entry import entry_point
from bandwright.core.packing import Packed, layout
from bandwright.core.rounds import RawRow, scatter
from bandwright.features.chunks import Chunk, read_row
from bandwright.learners.moments import variance
from bandwright.learners.ridge import basis, examples, link
from bandwright.learners.ridge.basis import FIRST_ROWS, ORIGIN, SIZE, USED
from bandwright.learners.ridge.examples import BLOCK, TARGET, WEIGHT
from bandwright.learners.ridge.state import (
    HEADS,
    TRIED,
    TURN,
    RidgeState,
    open_places,
    restart,
    sweep_on,
)

SWEEPS = 8  # in a refit; each takes the noise level and the prior a step toward their fixed point


class Summer(NamedTuple):
    """Adds rows to sums of its own. It writes in the scratch of the basis."""

    basis: basis.Basis
    examples: examples.Examples
    means: Singles
    link: Floats

    def add(self, chunk: Chunk, slots: Integers, targets: Floats, longest: int) -> int:
        """Add rows, best in the order of their actions' slots. Negative for a wild value."""
        raw = RawRow(np.zeros(longest, np.uint32), np.zeros(longest))
        return _call(_add, self, _Rows(chunk, slots + 1, targets, raw), len(targets))


def new_summer(ridge: RidgeState) -> Summer:
    """Empty sums, in the basis and at the weights of this state."""
    heads, size = ridge.belief.means.shape
    blank = examples.new_examples(heads, ridge.examples.rows.shape[1], size)
    return Summer(ridge.basis, blank, ridge.belief.means, ridge.link)


class _Rows(NamedTuple):
    chunk: Chunk
    heads: Integers
    targets: Floats
    raw: RawRow


class _News(NamedTuple):
    farthest: Floats  # [1, slot]
    targets: Floats


def _call(function: Any, first: Any, second: Any, size: int) -> int:
    packed = Packed(first), Packed(second)
    entry = entry_point(function, layout(first), layout(second))
    return entry(packed[0].address, packed[1].address, 0, size, 0.0)


@inline
def _add(summer: Summer, rows: _Rows, _: int, size: int, __: float) -> int:
    ring, at = summer.examples, 0
    for i in range(size):
        length, head = read_row(rows.chunk, i, rows.raw), rows.heads[i]
        if length < 0:
            return length
        scatter(RawRow(rows.raw.slots[:length], rows.raw.values[:length]), ring.rows[at])
        ring.heads[at], ring.scratch_listed[at] = head, at
        ring.outcomes[at, TARGET], ring.outcomes[at, WEIGHT] = rows.targets[i], 1.0
        at += 1
        if at == BLOCK or i + 1 == size or rows.heads[i + 1] != head:
            products, totals = ring.products[head], ring.totals[head]
            examples.add_listed(ring, summer.basis, summer.means, summer.link, at, products, totals)
            at = 0
    return 0


@inline
def _refit(ridge: RidgeState, news: _News, _: int, sweeps: int, __: float) -> int:
    own, used = ridge.basis, ridge.basis.counts[USED]
    for target in news.targets:
        if link.note_value(ridge.link, target):
            restart(ridge)
    basis.admit(own, news.farthest, 0, FIRST_ROWS + 1)
    open_places(ridge.fit, ridge.prior, own, ridge.belief, ridge.tried, used)
    while sweeps and variance(ridge.targets) > 0.0:
        sweep_on(ridge)
        sweeps -= ridge.schedule[TURN] == 0
    return 0


def expect(ridge: RidgeState, slots: Integers, ends: Floats, targets: Sequence[float]) -> None:
    """Make room for rows to come: their actions' slots, the lowest and highest value of each
    column, and up to three distinct targets. It must have learned FIRST_ROWS rows."""
    new = [head for head in slots + 1 if not ridge.tried[head]]
    for array in ridge.belief.means, ridge.belief.roots:
        array[new] = array[0]
    ridge.tried[new] = 1
    ridge.schedule[TRIED] += len(new)
    ridge.schedule[HEADS] = max([ridge.schedule[HEADS], *new])
    farthest = ridge.basis.columns[ORIGIN, None].copy()
    sides = np.abs(ends - farthest[0, : len(ends), None]).argmax(axis=1)
    farthest[0, : len(ends)] = ends[np.arange(len(ends)), sides]
    _call(_refit, ridge, _News(farthest, np.array(targets, float)), SWEEPS)


def refit(ridge: RidgeState) -> None:
    """Fit every head to the sums and the ring as they now are."""
    _call(_refit, ridge, _News(ridge.basis.columns[ORIGIN, None].copy(), np.zeros(0)), SWEEPS)


def shifts(ridge: RidgeState, before: Singles) -> tuple[Floats, Floats]:
    """How far each head's scores have moved since its weights were `before`: on its rows, as a root
    mean square; and at most through one column that has its usual size."""
    used = ridge.basis.counts[USED]
    steps, (left, right) = (ridge.belief.means - before)[:, :used], np.tril_indices(used)
    products = ridge.examples.products[:, : len(left)]
    squares = (products * steps[:, left] * steps[:, right]) @ np.where(left == right, 1.0, 2.0)
    columns = np.abs(steps * ridge.basis.profile[SIZE, :used])[:, 1:].max(axis=1, initial=0.0)
    summed = products[:, 0] > 0
    return np.sqrt(squares.clip(0) / np.where(summed, products[:, 0], 1.0)), columns * summed
