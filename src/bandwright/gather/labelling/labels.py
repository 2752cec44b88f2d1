"""Labels of which some are blank."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.errors import InputError
from bandwright.files.labels import MOST_FRACTIONAL_LABELS
from bandwright.gather.limits import indices


def is_blank(label: Any) -> bool:
    """None, NaN, pandas' NA, or empty text."""
    if isinstance(label, str):
        return not label.strip()
    if isinstance(label, float | np.floating):
        return math.isnan(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType")


def checked_label(label: Any) -> Any:
    """A plain Python value that can name a class."""
    if not isinstance(label, Hashable):
        raise InputError(f"A label must be one word or number, not {label!r:.60}.")
    return label.item() if isinstance(label, np.generic) else label


def filled(labels: Any, size: int) -> tuple[Integers, list[Any]]:
    """The rows that have a label, and those labels; from one for each row, or a dict by index."""
    if labels is None:
        labels = {}
    if isinstance(labels, Mapping):
        rows, given = indices("labels", list(labels), size), list(labels.values())
    elif isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list, with None for a blank, not {labels!r:.60}.")
    else:
        listed: Any = labels if hasattr(labels, "__len__") else list(labels)
        if len(listed) != size:
            raise InputError(f"There are {size:,} rows but {len(listed):,} labels. None is blank.")
        if type(listed) is np.ndarray and listed.dtype.kind == "f" and listed.ndim == 1:
            rows = np.flatnonzero(~np.isnan(listed))
            return rows, listed[rows].tolist()
        given = listed.tolist() if isinstance(listed, np.ndarray) else list(listed)
        rows = np.arange(size)
    kept = [at for at, label in enumerate(given) if label is not None and not is_blank(label)]
    return rows[kept], [checked_label(given[at]) for at in kept]


def classes_of(labels: Iterable[Any]) -> list[Any]:
    """The distinct labels, in an order that does not depend on the rows'."""
    found = set(labels)
    fractions = [one for one in found if isinstance(one, float) and not one.is_integer()]
    if len(fractions) > MOST_FRACTIONAL_LABELS:
        raise InputError(f"Labels such as {min(fractions)} are measurements, not classes.")
    try:
        return sorted(found)
    except TypeError:
        return sorted(found, key=repr)
