"""A column of distinct texts as a table, without a Python step for each word or category."""

import itertools

import numpy as np
import polars as pl

from bandwright.core.arrays import PADDING, Floats, Integers, Slots
from bandwright.core.bytewise import Text, between_16, inlined, lowest_bit
from bandwright.core.jit import routine
from bandwright.core.names import FULL, Names, Table, find
from bandwright.features import values
from bandwright.features.tables import SparseTable, sparse_table
from bandwright.features.values import Key, Path

SPACE, NO_NAMESPACE = ord(" "), (0, 0, 0)
FIRST_NAMES, FEWEST_COMPILED = 1 << 14, 50_000  # fewer bytes of words are not worth a kernel
# One printable ASCII word that does not begin as a date does is its own category.
PLAIN, YEAR = rf"^[!-~]{{1,{values.LONGEST_CATEGORY}}}$", r"^\d{4}-"


def text_table(path: Path, cells: pl.Series) -> tuple[SparseTable, Integers]:
    """A table of the cells' features, and each cell's row in it."""
    plain = (cells.str.contains(PLAIN) & ~cells.str.contains(YEAR)).fill_null(False)
    categories, others = cells.filter(plain).to_list(), cells.filter(~plain).to_list()
    lines = [values.prose(text) if text else None for text in others]
    wordy = np.array([line is not None for line in lines], bool)
    wordy &= sum(map(len, filter(None, lines))) >= FEWEST_COMPILED
    rest = itertools.compress(others, ~wordy)
    tables = [
        _one_each(list(zip(itertools.repeat(path), categories))),
        _counted(path, list(itertools.compress(lines, wordy))),  # type: ignore[arg-type]
        sparse_table(rest, lambda text: values.features(path, text), int),
    ]
    table_of = np.zeros(len(cells), np.int8)
    table_of[~plain.to_numpy()] = 2 - wordy
    rows = np.empty(len(cells), np.int64)
    rows[np.argsort(table_of, kind="stable")] = np.arange(len(cells))
    return _stacked(tables), rows


def _one_each(keys: list[Key]) -> SparseTable:
    count = len(keys)
    return SparseTable(keys, np.arange(count + 1), np.arange(count, dtype="u4"), np.ones(count))


def _counted(path: Path, lines: list[bytes]) -> SparseTable:
    """How often each word stands in each line."""
    if not lines:
        return _one_each([])
    text = np.frombuffer(b" ".join([*lines, b" " * PADDING]), np.uint8)
    ends, starts = np.cumsum([len(line) + 1 for line in lines]), np.zeros(len(lines) + 1, np.int64)
    columns, counts = np.empty(len(text) // 2, np.uint32), np.empty(len(text) // 2)
    for capacity in (FIRST_NAMES << 2 * step for step in itertools.count()):
        names, latest = Names(capacity), np.full(capacity + 1, -1)
        if _count_words(text, ends, names.table, latest, starts, columns, counts):
            break
    keys: list[Key] = list(zip(itertools.repeat(path), names.decoded()))
    return SparseTable(keys, starts, columns[: starts[-1]], counts[: starts[-1]])


@routine
def _count_words(
    text: Text,
    ends: Integers,
    names: Table,
    latest: Integers,  # each word's latest entry
    starts: Integers,
    columns: Slots,
    counts: Floats,
) -> bool:
    """Fill the sparse rows, and say whether the table of names was large enough."""
    start = size = 0
    for row in range(len(ends)):
        while start < ends[row]:
            end = _word_end(text, start)
            if end > start:
                number = find(names, text, start, end, NO_NAMESPACE)
                if number == FULL:
                    return False
                if latest[number] < starts[row]:
                    latest[number], columns[size], counts[size] = size, number - 1, 0.0
                    size += 1
                counts[latest[number]] += 1.0
            start = end + 1
        starts[row + 1] = size
    return True


@inlined
def _word_end(text: Text, at: int) -> int:
    while not between_16(text, at, SPACE, SPACE):
        at += 16
    return int(at + lowest_bit(between_16(text, at, SPACE, SPACE)))


def _stacked(tables: list[SparseTable]) -> SparseTable:
    """The rows of all the tables, with one column for a key that several have."""
    worded = [table for table in tables if len(table.keys)]
    keys: list[Key] = worded[0].keys if worded else []  # type: ignore[assignment]
    columns = [table.columns for table in worded or tables]
    if len(worded) > 1:
        known = dict(zip(keys, itertools.count()))
        for at, table in enumerate(worded[1:], 1):
            places = [known.setdefault(key, len(known)) for key in table.keys]  # type: ignore[union-attr]
            columns[at] = np.array(places, np.uint32)[table.columns]
        keys = list(known)
    starts = np.cumsum(np.concatenate([[0], *(np.diff(table.starts) for table in tables)]))
    return SparseTable(keys, starts, joined(columns), joined([t.values for t in worded or tables]))


def joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate, sparing the copy of a lone array."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
