"""Rows as weighted tokens, from which candidates are found and whole rows compared."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from bandwright.core.arrays import Floats, Integers
from bandwright.core.jit import routine
from bandwright.gather.linkage.columns import Field

GRAM = 4  # letters, counting a space at each end of a word
LONGEST_WORD = 24
MOST_WORDS = 100  # of a cell
CROWD = 20  # a column is too common to block on alone if this many rows share a usual value
MOST_CROWDED = 8


def word_counts(texts: Sequence[pl.Series]) -> tuple[list[Any], pl.Series]:
    """For each series a matrix of its cells x the words of them all, and those words."""
    lists = [text.str.split(" ").list.head(MOST_WORDS) for text in texts]
    words = pl.concat([one.explode() for one in lists])
    columns, vocabulary = words.rank("dense").to_numpy() - 1, words.unique().sort()
    lengths = np.concatenate([one.list.len().to_numpy() for one in lists])
    matrix = _ones(np.repeat(np.arange(len(lengths)), lengths), columns, len(lengths))
    ends = np.cumsum([0, *map(len, texts)])
    return [matrix[ends[at] : ends[at + 1]] for at in range(len(texts))], vocabulary


def by_row(field: Field, by_value: Any) -> Any:
    """A matrix with a row for each distinct value, as one with a row for each of the tables'."""
    gap = sparse.csr_array((1, by_value.shape[1]), dtype=np.float32)
    return sparse.vstack([by_value, gap], format="csr")[field.codes]


def spelling(fields: Sequence[Field]) -> Any:
    """Each row's words and runs of letters, whichever column they stand in."""
    rows = len(fields[0].codes)
    if not (fields := [field for field in fields if field.spelt]):
        return sparse.csr_array((rows, 1), dtype=np.float32)
    matrices, words = word_counts([field.distinct for field in fields])
    counts = sum(map(by_row, fields, matrices))
    padded = (" " + words.str.head(LONGEST_WORD) + " ").to_frame("word").with_row_index("row")
    word = pl.col("word")
    grams = pl.concat(
        padded.filter(word.str.len_chars() >= max(at + GRAM, GRAM + 2)).select(
            "row", word.str.slice(at, GRAM)
        )
        for at in range(LONGEST_WORD + 3 - GRAM)
    )
    letters = _ones(grams["row"].to_numpy(), grams["word"].rank("dense").to_numpy(), len(words))
    return sparse.hstack([counts, counts @ letters * np.float32(0.5)], format="csr")


def keys(fields: Sequence[Field]) -> Any:
    """Tokens for rows whose numbers are near, and for common values that occur together."""
    found = [one for field in fields for one in _neighbourhoods(field)]
    crowded = [field for field in fields if not field.spelt or _crowd(field.codes) > CROWD]
    coarse = sorted(map(_coarse, crowded), key=lambda pair: _crowd(pair[0]))[:MOST_CROWDED]
    sizes = {2, len(coarse) - 1, len(coarse)} - {-1, 0, 1}
    for group in (group for size in sorted(sizes) for group in combinations(coarse, size)):
        for shift in range(1 + any(one is not other for one, other in group)):
            found.append(_together([pair[shift] for pair in group]))
    rows = len(fields[0].codes)
    blocks = [_ones(np.flatnonzero(one >= 0), one[one >= 0], rows) for one in found]
    return sparse.hstack([sparse.csr_array((rows, 1), dtype=np.float32), *blocks], format="csr")


def weighted(counts: Any) -> Any:
    """Rows of length 1, in which a token weighs more the rarer it is. Columns go by rarity."""
    rows, width = counts.shape
    holders = np.bincount(counts.indices, minlength=width)
    rarity = np.log1p(rows / np.maximum(holders, 1)).astype(np.float32)
    values = np.minimum(counts.data, 1) * rarity.take(counts.indices)
    squares = sparse.csr_array((values**2, counts.indices, counts.indptr), (rows, width))
    values /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(counts.indptr))
    places = np.empty(width, np.int32)
    places[np.argsort(holders, kind="stable")] = np.arange(width)
    return sparse.csr_array((values, places.take(counts.indices), counts.indptr), (rows, width))


def arrays_of(matrix: Any) -> tuple[Any, Any, Any]:
    """A compressed matrix in the one set of types that the kernels take."""
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    return starts, columns, np.asarray(matrix.data, np.float32)


def cosines(matrix: Any, ones: Integers, others: Integers) -> Floats:
    """The products of pairs of rows. It is quickest when `ones` is in order."""
    found = np.empty(len(ones))
    _products(*arrays_of(matrix), ones, others, np.zeros(matrix.shape[1], np.float32), found)
    return found


@routine
def _products(
    starts: Any, columns: Any, values: Any, ones: Any, others: Any, spread: Any, found: Any
) -> None:
    for pair in range(len(ones)):
        one, other, total = ones[pair], others[pair], 0.0
        if pair == 0 or ones[pair - 1] != one:
            for at in range(starts[one], starts[one + 1]):
                spread[columns[at]] = values[at]
        for at in range(starts[other], starts[other + 1]):
            total += spread[columns[at]] * values[at]
        found[pair] = total
        if pair + 1 == len(ones) or ones[pair + 1] != one:
            for at in range(starts[one], starts[one + 1]):
                spread[columns[at]] = 0.0


def _ones(rows: Any, columns: Any, height: int) -> Any:
    places = rows.astype(np.int32), columns.astype(np.int32)
    shape = height, int(columns.max(initial=0)) + 1
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape)


def _crowd(codes: Integers) -> float:
    counts = np.bincount(codes[codes >= 0])
    return float(counts @ counts / max(counts.sum(), 1))


def _bins(values: Floats, size: float, shift: float) -> Integers:
    """Stretches of about `size` rows, in the order of their values."""
    ranks = np.searchsorted(np.sort(values), values)
    return np.where(np.isnan(values), -1, ranks / size + shift).astype(np.int64)


def _neighbourhoods(field: Field) -> Iterator[Integers]:
    if field.values is not None and not field.spelt:
        yield field.codes
        yield from (_bins(field.values, size, at) for size in (8, 32, 128) for at in (0, 0.5))


def _coarse(field: Field) -> tuple[Integers, Integers]:
    """Codes on which linked rows should agree. Numbers have two grids, half a step apart."""
    size = 4 * np.sqrt(len(field.codes))
    if field.values is None or _crowd(field.codes) > size:
        return field.codes, field.codes
    return _bins(field.values, size, 0), _bins(field.values, size, 0.5)


def _together(codes: Sequence[Integers]) -> Integers:
    joint = codes[0].astype(np.uint64)
    for more in codes[1:]:
        joint = joint * np.uint64(0x9E3779B97F4A7C15) + more.astype(np.uint64)
    return np.where(np.min(codes, axis=0) < 0, -1, np.unique(joint, return_inverse=True)[1])
