"""Line up the columns of a frame, or the items of a labelled row, with those seen before."""

from typing import Any

import numpy as np

from bandwright.core.errors import InputError

Names = tuple[str, ...] | None


def matched(given: Any, known: Names, *, row: bool = False) -> tuple[Any, Names]:
    """What was given, in the order of the known names; and the names to know from now on."""
    names = _row_names(given) if row else _column_names(given)
    if names is None or known is None or names == known:
        return given, known or names
    places = {name: place for place, name in enumerate(names)}
    if not (len(places) == len(names) == len(known) and places.keys() == set(known)):
        odd = sorted(places.keys() ^ set(known))
        raise InputError(
            f"The columns were {list(known)!r:.200}, and these differ in "
            f"{repr(odd[0]) if odd else 'a repeated name'}. "
            "Give the same names, or an array to go by position."
        )
    table = np.asarray(given, object if isinstance(given, tuple) else None)
    return table[..., [places[name] for name in known]], known


def _column_names(frame: Any) -> Names:
    columns = getattr(frame, "column_names", getattr(frame, "columns", None))
    return None if columns is None else tuple(map(str, columns))


def _row_names(row: Any) -> Names:
    """Those of a named tuple, or of a pandas Series whose labels are text."""
    labels = getattr(row, "_fields", getattr(row, "index", None))
    if labels is None or callable(labels) or not all(isinstance(one, str) for one in labels):
        return None
    return tuple(labels)
