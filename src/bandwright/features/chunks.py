"""Copy a table's rows, in any order and a cache's worth at a time, into raw rows of slots."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import LARGEST_VALUE, SMALLEST_VALUE, Floats, Integers, Slots
from bandwright.core.errors import InputError
from bandwright.core.jit import routine
from bandwright.features import values
from bandwright.features.tables import DenseTable, Table, in_row
from bandwright.features.vocabulary import Vocabulary

CHUNK_ENTRIES, CHUNK_ROWS = 1 << 15, 1 << 11
NEW = 1 << 31  # until a column has a slot, it stands as NEW + its number


class Chunker:
    """Fills `starts`, `slots` and `values` again and again, registering features as they appear."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.starts = np.zeros(CHUNK_ROWS + 1, np.int64)
        self.slots = np.empty(CHUNK_ENTRIES + values.MOST_FEATURES, np.uint32)
        self.values = np.empty(len(self.slots))
        self._names: object = None
        self._slot_of = np.empty(0, np.uint32)

    def chunks(self, table: Table, order: Integers) -> Iterator[Integers]:
        """Load each chunk in turn, and yield the numbers of its rows."""
        self._prepare(table, order)
        out = self._slot_of, self.starts, self.slots, self.values
        while len(order):
            rows = order[:CHUNK_ROWS]
            if isinstance(table, DenseTable):
                count, highest, wild = _copy_dense(table.values, rows, *out)
            else:
                count, highest, wild = _copy(table.starts, table.columns, table.values, rows, *out)
            if wild or highest >= NEW:
                self._settle(table, rows, self.starts[count], wild)
            yield rows[:count]
            order = order[count:]

    def _prepare(self, table: Table, order: Integers) -> None:
        if len(order):
            dense = isinstance(table, DenseTable)
            lengths = [len(table.keys)] if dense else np.diff(table.starts)  # type: ignore[union-attr]
            row = int(np.argmax(lengths))
            try:
                values.check_length(lengths[row])
            except InputError as error:
                raise in_row(row, error) from None
        names = getattr(table.keys, "names", table.keys)
        known = self._slot_of if names is self._names else self._slot_of[:0]
        fresh = np.arange(NEW + len(known), NEW + len(table.keys), dtype=np.uint32)
        self._names, self._slot_of = names, np.concatenate([known, fresh])

    def _settle(self, table: Table, rows: Integers, length: int, wild: bool) -> None:
        """Refuse the chunk's first wild value, or give slots to its new columns in order."""
        slots = self.slots[:length]
        if wild:
            entry = int(np.argmax(np.abs(self.values[:length]) > LARGEST_VALUE))
            key = table.keys[int(np.argmax(self._slot_of == slots[entry]))]
            row = rows[np.argmax(self.starts > entry) - 1]
            raise in_row(row, values.unusable(key[0], self.values[entry]))
        entries = np.flatnonzero(slots >= NEW)
        columns = slots[entries] - np.uint32(NEW)
        for column in dict.fromkeys(columns.tolist()):
            self._slot_of[column] = self.vocabulary.add(table.keys[column])
        slots[entries] = self._slot_of[columns]


@routine
def _copy_dense(
    array: NDArray[Any], rows: Integers, slot_of: Slots, starts: Integers, slots: Slots, out: Floats
) -> tuple[int, int, bool]:
    count, at = 0, np.uint64(0)
    while count < len(rows) and at <= CHUNK_ENTRIES:
        row = array[rows[count]]
        for column in range(len(row)):
            slots[at], out[at] = slot_of[column], row[column]
            at += np.uint64(abs(np.float64(row[column])) >= SMALLEST_VALUE)
        count += 1
        starts[count] = at
    highest, wild = _extremes(slots[:at], out[:at])
    return count, highest, wild


@routine
def _copy(
    row_starts: Integers,
    columns: Slots,
    amounts: Floats,
    rows: Integers,
    slot_of: Slots,
    starts: Integers,
    slots: Slots,
    out: Floats,
) -> tuple[int, int, bool]:
    count, at = 0, np.uint64(0)
    while count < len(rows) and at <= CHUNK_ENTRIES:
        row = rows[count]
        for entry in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
            slots[at], out[at] = slot_of[columns[entry]], amounts[entry]
            at += np.uint64(abs(amounts[entry]) >= SMALLEST_VALUE)
        count += 1
        starts[count] = at
    highest, wild = _extremes(slots[:at], out[:at])
    return count, highest, wild


@routine
def _extremes(slots: Slots, amounts: Floats) -> tuple[int, bool]:
    highest, wild = np.uint32(0), False
    for i in range(len(slots)):
        highest = max(highest, slots[i])
        wild |= abs(amounts[i]) > LARGEST_VALUE
    return int(highest), wild
