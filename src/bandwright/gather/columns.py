"""Any table as whole columns, for work that counts values and measures no distances."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from bandwright.core.arrays import Integers
from bandwright.core.errors import InputError
from bandwright.files.tables.frames import is_frame, open_frame
from bandwright.gather.matrices import encode

MOST_CELLS = 1 << 28


def as_columns(table: Any, what: str) -> tuple[list[Any], list[pl.Series]]:
    """The names and columns of a frame, an array or a list of rows. A gap is null."""
    rows = table if isinstance(table, list | tuple) else ()
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        columns = [as_column([row.get(name) for row in rows], what) for name in names]
    elif is_frame(table):
        columns = [as_column(one, what) for one in next(open_frame(table, what).read())]
        names = list(table.collect_schema() if isinstance(table, pl.LazyFrame) else table.columns)
    else:
        if rows or (isinstance(table, np.ndarray) and table.dtype.kind in "OU"):
            if (array := np.array(table, object)).ndim != 2:
                raise InputError(f"{what} must be rows x columns, with rows of one length.")
        else:
            array = encode(table).matrix
            if math.prod(array.shape) > MOST_CELLS:
                raise InputError(f"{what} may have at most {MOST_CELLS:,} rows x columns here.")
            array = array if isinstance(array, np.ndarray) else array.astype("f4").toarray()
        columns = [as_column(column, what) for column in array.T]
        names = list(range(len(columns)))
    if not columns or not len(columns[0]):
        raise InputError(f"{what} is empty.")
    for name, column in zip(names, columns, strict=True):
        if column.dtype.is_nested() or column.dtype.is_object():
            raise InputError(f"{what}: column {name!r} holds lists or objects. Leave it out.")
    return names, columns


def as_column(given: Any, what: str) -> pl.Series:
    """One value for each row, with null for NaN."""
    if hasattr(given, "iloc") and given.ndim == 1:
        given = next(open_frame(given.to_frame(), what).read()).to_series()
    if not isinstance(given, pl.Series):
        if not (isinstance(given, np.ndarray) and given.dtype.kind in "biuf"):
            given = np.array(given, object)
        if given.ndim != 1:
            raise InputError(f"{what} must hold one value for each row.")
        if given.dtype == object:
            items = (one.item() if isinstance(one, np.generic) else one for one in given)
            given = [None if isinstance(one, float) and one != one else one for one in items]
        given = pl.Series(given, strict=False)
    column: pl.Series = given.fill_nan(None) if given.dtype.is_float() else given
    return column


def codes_of(column: pl.Series) -> Integers:
    """Each value's rank among the distinct ones, from 1. A gap has 0."""
    if column.dtype == pl.Null:
        return np.zeros(len(column), np.int64)
    return column.to_physical().rank("dense").fill_null(0).to_numpy().astype(np.int64)
