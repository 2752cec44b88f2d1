"""Columns whose type the file states, nested ones included."""

from collections.abc import Iterator

import polars as pl
import polars.selectors as cs
from polars.datatypes import DataTypeClass

from bandwright.core.arrays import LARGEST_VALUE
from bandwright.files.tables.readings import end_to_end

Kind = pl.DataType | DataTypeClass
_SAMPLE = 32


def usable(kind: Kind) -> Kind | None:
    """The type that a column is given as, or None if it cannot be a feature."""
    if isinstance(kind, pl.List | pl.Array):
        if (inner := usable(kind.inner)) is None:
            return None
        return pl.List(inner) if isinstance(kind, pl.List) else pl.Array(inner, kind.size)
    if isinstance(kind, pl.Struct):
        fields = {field.name: usable(field.dtype) for field in kind.fields}
        kept = {name: inner for name, inner in fields.items() if inner is not None}
        return pl.Struct(kept) if len(kept) == len(fields) else None
    if kind in (pl.Categorical, pl.Enum, pl.Time):
        return pl.String
    if kind in (pl.Decimal, pl.Null, pl.Int128, pl.UInt128, pl.Float16):
        return pl.Float64
    plain = kind.is_numeric() or kind in (pl.Boolean, pl.String, pl.Date, pl.Datetime)
    return kind if plain else None


def count_fields(kind: Kind) -> int:
    if isinstance(kind, pl.Struct):
        return sum(max(count_fields(field.dtype), 1) for field in kind.fields)
    return count_fields(kind.inner) if isinstance(kind, pl.List | pl.Array) else 1


def count_values(batch: pl.DataFrame) -> int:
    """About how many feature values a batch holds. Text gives one for each word."""
    nested = batch.select(cs.nested())
    leaves = [leaf.to_frame("leaf") for column in nested for leaf in _leaves(column)]
    flat = batch.drop(cs.nested()) if leaves else batch
    return sum(map(_count_flat, [flat, *leaves]))


def _count_flat(cells: pl.DataFrame) -> int:
    if (sample := cells.head(_SAMPLE).select(cs.string())).is_empty():
        return cells.height * cells.width
    spaces = int(end_to_end(sample).str.strip_chars().str.count_matches(" ", literal=True).sum())
    return cells.height * cells.width + spaces * cells.height // sample.height


def first_too_large(batch: pl.DataFrame) -> tuple[int, str] | None:
    """The row and column of a number that is infinite or beyond the largest value."""
    flat = batch.select(cs.float())
    extremes = zip(flat, flat.min().row(0), flat.max().row(0), strict=True) if flat.width else ()
    suspects = [c for c, low, high in extremes if max(-(low or 0), high or 0) > LARGEST_VALUE]
    for column in [*suspects, *batch.select(cs.nested())]:
        if _too_large(column):
            low, high = 0, len(column)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if _too_large(column[low:middle]) else (middle, high)
            return low, column.name
    return None


def _too_large(column: pl.Series) -> bool:
    floats = (leaf.cast(pl.Float64) for leaf in _leaves(column) if leaf.dtype.is_float())
    return any(((leaf.abs() > LARGEST_VALUE) & leaf.is_not_nan()).any() for leaf in floats)


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    if isinstance(column.dtype, pl.List | pl.Array):
        yield from _leaves(column.explode())
    elif isinstance(column.dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _leaves(field.alias("field"))  # its own name could be taken as a pattern
    else:
        yield column
