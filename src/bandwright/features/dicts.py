"""Many dicts of one shape as a frame, which is encoded by the column."""

import contextlib
import operator
from typing import Any

import numpy as np
import polars as pl

BLOCK_ROWS = 2000  # a block stays in the processor's cache
DEEPEST = 4


def frame_of_dicts(rows: list[Any]) -> pl.DataFrame | None:
    """None unless all have the same keys, each with numbers, with text or with such dicts."""
    blocks = []
    for first in range(0, len(rows), BLOCK_ROWS):
        if (block := _block(rows[first : first + BLOCK_ROWS], 0)) is None:
            return None
        blocks.append(block)
    try:
        return pl.concat(blocks, how="diagonal", rechunk=False)
    except pl.exceptions.PolarsError:  # a field has changed its type
        return None


def _block(rows: list[Any], depth: int) -> pl.DataFrame | None:
    """A field that is None throughout is left out, as it has no type."""
    if depth > DEEPEST or set(map(type, rows)) != {dict} or len(set(map(len, rows))) > 1:
        return None
    if len(set(map(str, rows[0]))) < len(rows[0]):
        return None
    columns = {}
    for key, example in rows[0].items():
        try:
            items = list(map(operator.itemgetter(key), rows))
        except KeyError:
            return None
        if type(example) is dict:
            inner = _block(items, depth + 1)
            series = None if inner is None else inner.to_struct()
        else:
            series = plain_series(items)
        if series is None:
            return None
        if series.count():
            columns[str(key)] = series
    try:
        return pl.DataFrame(columns) if columns else None
    except UnicodeError:
        return None


def plain_series(items: list[Any]) -> pl.Series | None:
    """The items as a column, if apart from None they are all text or all numbers."""
    kinds = set(map(type, items))
    with contextlib.suppress(OverflowError, UnicodeError):
        if kinds <= {str, type(None)}:
            return pl.Series(items, dtype=pl.String)
        if kinds == {float}:
            return pl.Series(items, dtype=pl.Float64)
        if kinds <= {float, int, bool, type(None)}:
            return pl.Series(np.array(items, np.float64))
    return None
