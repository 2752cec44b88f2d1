"""Rows are numbered by position, but pandas names them by an index. Here the two are reconciled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.errors import InputError, listing
from bandwright.files.tables.cells import folded
from bandwright.gather.limits import indices


def index_of(given: Any) -> Any:
    """The index of a pandas frame or Series, or else None."""
    return given.index if hasattr(given, "iloc") else None


class RowIndex:
    """A table's pandas index. If it has none, all that is given beside it goes by position."""

    def __init__(self, table: Any = None) -> None:
        self._index = index_of(table)

    def aligned(self, name: str, given: Any, *, gaps: bool = False) -> Any:
        """A value for each row: a Series goes by its index. With `gaps`, it may lack some rows."""
        ours, theirs = self._index, index_of(given)
        if ours is None or theirs is None or ours.equals(theirs):
            return given
        if ours.nlevels == theirs.nlevels and theirs.is_unique:
            found = theirs.get_indexer(ours) >= 0
            if not found.any() and (_counts(ours) or _counts(theirs)):
                return given
            # A table that was renumbered has lost the labels that its own Series still bears.
            renumbered = _counts(ours) and (len(theirs) >= len(ours) or _counts(theirs))
            fits = found.all() or (gaps and ours.is_unique and found.sum() == len(theirs))
            if fits and not renumbered:
                return (given if found.all() else given.astype(object)).reindex(ours)
        raise InputError(
            f"The index of {name} is not the table's. To match rows by index, give "
            f"{name}.reindex(table.index); by position, {name}.to_numpy()."
        )

    def labels(self, name: str, given: Any) -> Any:
        """As `aligned`, with gaps. A dict goes by position, unless its keys could be the index."""
        if isinstance(given, Mapping) and self.as_labels(list(given)) is not None:
            raise InputError(
                f"The keys of {name} could be positions or the table's index, and those differ. "
                "Give a Series to match by index, or a list with None for a blank."
            )
        return self.aligned(name, given, gaps=True)

    def positions(self, name: str, given: Any) -> Any:
        """Some rows: a pandas Index holds labels, a mask is aligned, and numbers are positions."""
        if self._index is None:
            return given
        if index_of(given) is not None and given.dtype.kind == "b":
            return self.aligned(name, given)
        if not hasattr(given, "get_indexer") or given.dtype.kind == "b":
            return given
        if (places := self._places(given)) is None:
            raise InputError(
                f"{name} is a pandas Index, so each label must name one row of the table. "
                "Give positions as a list."
            )
        return places

    def paired(self, rows: Any, labels: Any, size: int) -> tuple[Integers, Any]:
        """The positions of some rows, and their labels in the same order."""
        places, theirs = indices("rows", self.positions("rows", rows), size), index_of(labels)
        if self._index is None or theirs is None or len(theirs) != len(places):
            return places, labels
        ours = self._index[places]
        if ours.equals(theirs):
            return places, labels
        if _counts(theirs) and not np.array_equal(theirs, places):
            return places, labels
        if theirs.is_unique and set(ours) == set(theirs):
            return places, labels.reindex(ours)
        raise InputError(
            "rows are positions, but the index of labels names other rows. To match by index, "
            "give labels.index as the rows; by position, give labels.to_numpy()."
        )

    def as_labels(self, rows: Sequence[Any]) -> Integers | None:
        """Where these rows would be if they were labels, if they can be and that is elsewhere."""
        if self._index is None or _counts(self._index):
            return None
        index = self._index
        firsts = np.flatnonzero(~index.duplicated())
        places = index[firsts].get_indexer(rows) if index.nlevels == 1 else np.array([-1])
        return None if (places < 0).any() or firsts[places].tolist() == rows else firsts[places]

    def _places(self, labels: Any) -> Integers | None:
        if not self._index.is_unique or labels.nlevels != self._index.nlevels:
            return None
        places: Integers = self._index.get_indexer(labels)
        return None if (places < 0).any() else places


def by_name(name: str, given: Any, names: Sequence[Any]) -> Any:
    """A Series or a frame in the order of the `names`, if its index holds names."""
    if (index := index_of(given)) is None or (_counts(index) and index.name is None):
        return given
    for spelt in str, lambda one: folded(str(one)):
        places, wanted = {spelt(one): at for at, one in enumerate(index)}, list(map(spelt, names))
        if len(places) == len(index) == len(wanted) and places.keys() == set(wanted):
            return given.iloc[[places[one] for one in wanted]]
    if index.dtype.kind in "iu" and index.name is None:
        return given
    raise InputError(
        f"{name} is indexed by {listing(index, 5)}, but must name each of {listing(names, 5)} once."
    )


def _counts(index: Any) -> bool:
    """Whether each label is its own position."""
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
