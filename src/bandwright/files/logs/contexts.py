"""The contexts of many rows: a frame, sparse rows, a list of dicts, or None for no context."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from bandwright.core.arrays import Integers, NamedSparse

if TYPE_CHECKING:
    import polars as pl

Contexts: TypeAlias = "pl.DataFrame | NamedSparse | list[dict[str, Any]] | None"


def some_contexts(contexts: Contexts, rows: Integers | slice) -> Contexts:
    """Some of the rows, by number."""
    if contexts is None:
        return None
    if isinstance(contexts, list):
        return contexts[rows] if isinstance(rows, slice) else [contexts[row] for row in rows]
    if not isinstance(contexts, NamedSparse):
        return contexts[rows]
    firsts, lasts = contexts.starts[:-1][rows], contexts.starts[1:][rows]
    starts = np.concatenate([[0], np.cumsum(lasts - firsts)])
    places = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lasts - firsts)
    return NamedSparse(contexts.names, starts, contexts.columns[places], contexts.values[places])


def joined_contexts(parts: Sequence[Any]) -> Contexts:
    """The rows of several pieces of one kind."""
    if parts[0] is None:
        return None
    if isinstance(parts[0], list):
        return [row for part in parts for row in part]
    if isinstance(parts[0], NamedSparse):
        from bandwright.files.sparse.labelled import joined_rows

        return joined_rows(tuple(parts))
    import polars as pl

    frame: pl.DataFrame = pl.concat(parts, how="vertical_relaxed")
    return frame


def as_dicts(contexts: Contexts, rows: int) -> Iterator[dict[str, Any]]:
    """Each row as `decide` would take it."""
    if contexts is None:
        yield from ({} for _ in range(rows))
    elif isinstance(contexts, list):
        yield from map(dict, contexts)
    elif isinstance(contexts, NamedSparse):
        names = [contexts.names[column] for column in contexts.columns.tolist()]
        values, starts = contexts.values.tolist(), contexts.starts.tolist()
        for first, last in itertools.pairwise(starts):
            yield dict(zip(names[first:last], values[first:last], strict=True))
    else:
        yield from contexts.iter_rows(named=True)


def size_of(contexts: Contexts) -> int:
    """About how many bytes the rows take."""
    if contexts is None:
        return 0
    if isinstance(contexts, list):
        return len(contexts) * 8 * len(repr(contexts[:1]))
    if isinstance(contexts, NamedSparse):
        return 12 * len(contexts.values)
    return int(contexts.estimated_size())
