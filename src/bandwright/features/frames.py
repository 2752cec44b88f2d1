"""Polars and pandas frames as tables, encoding each distinct value once."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bandwright.core.arrays import Floats, Integers, Slots
from bandwright.core.errors import InputError
from bandwright.core.jit import routine
from bandwright.features import values
from bandwright.features.tables import (
    DenseTable,
    NumberKeys,
    SparseTable,
    Table,
    as_table,
    sparse_table,
)
from bandwright.features.values import Key, Path


class Column(NamedTuple):
    """Row r of the frame has the features of row `codes[r]` of the table."""

    table: SparseTable
    codes: Integers


def from_frame(frame: Any) -> Table:
    """A frame's features: plain numbers first, then the other columns, each in field order."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "iloc"):
            raise InputError(f"contexts is a {type(frame).__name__}; use a Polars or pandas frame.")
        converted = _from_pandas(frame)
        if converted is None:
            return as_table(frame.to_dict("records") or [{}] * len(frame))
        frame = converted
    names, schema = sorted(frame.columns, key=values.field_order), frame.schema
    if all(map(_is_numeric, schema.values())):
        places = {name: at for at, name in enumerate(schema)}  # a name may read as a pattern
        ordered = pl.nth([places[name] for name in names])
        array = frame.select(ordered.cast(pl.Float64)).to_numpy(order="c")
        return DenseTable(NumberKeys(names), array.reshape(len(frame), len(names)))
    names.sort(key=lambda name: not (_is_numeric(schema[name]) or schema[name] == pl.Duration))
    return _joined([part for name in names for part in _columns((name,), frame[name])], len(frame))


def _from_pandas(frame: Any) -> pl.DataFrame | None:
    """Convert without PyArrow; None if some column holds more than numbers or text."""
    for name, count in Counter(map(str, frame.columns)).items():
        if count > 1:
            raise InputError(f"contexts has {count} columns named {name!r}. Rename them.")
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind in "biuf":
            columns[str(name)] = pl.Series(column.to_numpy(np.float64, na_value=np.nan))
        elif column.dtype.kind == "M" and isinstance(column.dtype, np.dtype):
            columns[str(name)] = pl.Series(column.to_numpy("M8[us]"))
        else:
            items = column.to_numpy(object, na_value=None).tolist()
            if not set(map(type, items)) <= {str, type(None)}:
                return None
            columns[str(name)] = pl.Series(items, dtype=pl.String)
    return pl.DataFrame(columns) if columns else None


def _is_numeric(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == pl.Boolean)


def _columns(path: Path, series: pl.Series) -> list[Column]:
    rows, dtype = np.arange(len(series)), series.dtype
    if _is_numeric(dtype):
        numbers = series.cast(pl.Float64).to_numpy()
        single = np.zeros(len(series), np.uint32)
        return [
            Column(
                SparseTable([values.number_key(path)], np.arange(len(rows) + 1), single, numbers),
                rows,
            )
        ]
    if isinstance(dtype, pl.List | pl.Array) and _is_numeric(dtype.inner):
        lists = series.cast(pl.List(pl.Float64)).fill_null([])
        lengths = lists.list.len().to_numpy().astype(np.int64)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        places = (np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)).astype(np.uint32)
        keys: list[Key] = [((*path, str(i)), None) for i in range(lengths.max(initial=0))]
        numbers = lists.filter(lengths > 0).explode().to_numpy()
        return [Column(SparseTable(keys, starts, places, numbers), rows)]
    firsts = codes = rows
    if not (dtype.is_nested() or dtype.is_object() or dtype == pl.Null):
        ranks = series.to_physical().rank("dense").fill_null(0).to_numpy()
        _, firsts, codes = np.unique(ranks, return_index=True, return_inverse=True)
    items = series.gather(firsts).to_list()
    table = sparse_table(items, lambda item: values.features(path, item), lambda i: int(firsts[i]))
    return [Column(table, codes)]


def _joined(parts: list[Column], rows: int) -> SparseTable:
    starts = np.zeros(rows + 1, np.int64)
    for table, codes in parts:
        starts[1:] += np.diff(table.starts)[codes]
    np.cumsum(starts, out=starts)
    keys: list[Key] = []
    joined = SparseTable(keys, starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1]))
    ends = starts[:-1].copy()
    for table, codes in parts:
        amounts = np.require(table.values, np.float64, ["C", "W"])
        source = table.starts, table.columns + np.uint32(len(keys)), amounts
        _append(codes, *source, ends, joined.columns, joined.values)
        keys.extend(table.keys[i] for i in range(len(table.keys)))
    return joined


@routine
def _append(
    codes: Integers,
    starts: Integers,
    columns: Slots,
    amounts: Floats,
    ends: Integers,
    all_columns: Slots,
    all_amounts: Floats,
) -> None:
    for row in range(len(codes)):
        for entry in range(starts[codes[row]], starts[codes[row] + 1]):
            all_columns[ends[row]], all_amounts[ends[row]] = columns[entry], amounts[entry]
            ends[row] += 1
