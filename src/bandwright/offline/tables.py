"""A log's contexts as features, by row and by field."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bandwright.core.arrays import SMALLEST_VALUE, Floats
from bandwright.features.fields import field_of
from bandwright.features.tables import DenseTable, NumberKeys, SparseTable, Table, as_table
from bandwright.features.values import Key
from bandwright.files.logs.events import Events

FEW_EDGES = 32


def table_of(events: Events) -> Table:
    """Each row's features, as `decide` or `decide_slate` would find them."""
    if events.contexts is None:
        table: Table = DenseTable(NumberKeys(()), np.zeros((len(events), 0)))
    else:
        table = as_table(events.contexts)
    if events.slots is None:
        return table
    matrix, slots = as_matrix(table), events.slots
    keys = [table.keys[column] for column in range(len(table.keys))]
    ends, starts = matrix.indptr[1:], matrix.indptr + np.arange(len(slots) + 1)
    columns = np.insert(matrix.indices, ends, len(keys) + slots.clip(0)).astype(np.uint32)
    keys += [((), ("slot", slot)) for slot in range(max(slots.max(), 0) + 1)]
    return SparseTable(keys, starts, columns, np.insert(matrix.data, ends, slots >= 0))


def as_matrix(table: Table) -> Any:
    """The features as SciPy's compressed rows, without zeros and gaps."""
    from scipy.sparse import csr_array

    values = np.where(np.abs(table.values) >= SMALLEST_VALUE, table.values, 0.0)
    if isinstance(table, DenseTable):
        return csr_array(values)
    arrays = values, table.columns.astype(np.int64), table.starts.copy()
    matrix = csr_array(arrays, (len(table), len(table.keys)))
    matrix.eliminate_zeros()
    return matrix


def by_field(table: Table, most: int) -> Iterator[tuple[str | None, list[tuple[Key, Floats]]]]:
    """For each field, the values of its `most` commonest features."""
    if isinstance(table, DenseTable):
        for column in range(len(table.keys)):
            key = table.keys[column]
            yield field_of(key), [(key, np.nan_to_num(table.values[:, column]))]
        return
    matrix = as_matrix(table).tocsc()
    counts, fields = np.diff(matrix.indptr), dict[str | None, list[int]]()
    for column in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        fields.setdefault(field_of(table.keys[column]), []).append(column)
    for field, columns in fields.items():
        values = matrix[:, columns[:most]].toarray().T
        yield field, [(table.keys[c], one) for c, one in zip(columns, values, strict=False)]


def quantile_bins(values: Floats, most: int) -> tuple[Any, Floats]:
    """Each value's bin, and the bins' upper edges but the last. A common value has its own bin."""
    ordered = np.sort(values)
    cuts = np.unique(ordered[(np.arange(1, most) * len(ordered)) // most])
    firsts = np.searchsorted(ordered, cuts)
    common = np.searchsorted(ordered, cuts, "right") - firsts > len(ordered) / most
    below = ordered[firsts[common & (firsts > 0)] - 1]
    edges = np.setdiff1d(np.concatenate([cuts, below]), ordered[-1])
    if len(edges) > FEW_EDGES:
        return np.searchsorted(edges, values), edges
    bins = np.zeros(len(values), np.uint8)
    for edge in edges:  # several times as fast as a search, which guesses its branches wrong
        bins += ~(values <= edge)
    return bins.astype(np.int64), edges
