"""Pairs that someone has checked, from any of the ways to list them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bandwright.core.errors import InputError, listing
from bandwright.files.tables.frames import is_frame

Pair = tuple[int, int]


def verdicts(name: str, given: Any, sizes: Pair, usual: bool) -> list[tuple[Pair, bool]]:
    """Pairs of row indices, each with its own verdict if it has a third value, else `usual`."""
    if given is None:
        return []
    if is_frame(given):
        columns = list(given.columns)
        if {"left", "right"} <= set(columns):
            if "match" not in columns and len(columns) > 2:
                raise InputError(
                    f"{name} has the columns {listing(columns)}. Name the verdicts 'match', or "
                    "else keep only 'left' and 'right'."
                )
            columns = [one for one in ("left", "right", "match") if one in columns]
        given = zip(*(given[column].to_list() for column in columns), strict=True)
    elif isinstance(given, Mapping):
        given = [
            (*key, one) if isinstance(key, tuple) else (key, one) for key, one in given.items()
        ]
    elif isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{name} must list pairs of row indices, not {given!r:.60}.")
    return [_verdict(f"{name}[{at}]", item, sizes, usual) for at, item in enumerate(given)]


def _verdict(place: str, item: Any, sizes: Pair, usual: bool) -> tuple[Pair, bool]:
    if not hasattr(item, "__len__") or isinstance(item, str | Mapping) or len(item) not in (2, 3):
        raise InputError(f"{place} is {item!r:.60}. Give (left, right), or (left, right, match).")
    ours, theirs, *rest = item
    for row, side, size in zip((ours, theirs), ("left", "right"), sizes, strict=True):
        if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < size:
            raise InputError(
                f"{place} has {row!r:.40}, but the {side} table's rows are numbered by position, "
                f"from 0 to {size - 1:,}."
            )
    if rest and not (isinstance(rest[0], int | float | np.number | np.bool) and rest[0] in (0, 1)):
        raise InputError(f"{place} has the verdict {rest[0]!r:.40}. Give True or False.")
    return (int(ours), int(theirs)), bool(rest[0]) if rest else usual
