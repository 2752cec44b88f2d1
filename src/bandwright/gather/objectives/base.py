"""What the maximiser asks of an objective."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Any, Self

from bandwright.core.arrays import Floats, Integers
from bandwright.gather.indexes import RowIndex
from bandwright.gather.limits import indices


class Objective(ABC):
    """The value of a set of items, which are numbered from 0. The set grows one item at a time.

    Shortcuts and bounds rest on what a subclass declares, so each is off until declared.
    """

    submodular = False  # an item's gain never rises as the set grows
    monotone = False  # no gain is negative
    estimated = False  # gains come from a sample, so they bound nothing
    ceiling = math.inf  # no set is worth more
    batch = 256  # the most gains worth asking for at once, when one might have been enough
    row_index = RowIndex()  # of the table whose rows are the items

    @abstractmethod
    def __len__(self) -> int:
        """The number of items."""

    @abstractmethod
    def clear(self) -> None:
        """Become the empty set, with new arrays in place of any that `add` changes."""

    @abstractmethod
    def gains(self, items: Integers) -> Floats:
        """How much each of these items, none of them in the set, would add to its value."""

    @abstractmethod
    def add(self, item: int) -> None:
        """Put an item in the set."""

    @abstractmethod
    def value(self) -> float:
        """The value of the set."""

    def prepared(
        self, items: Integers, chosen: Integers, picks: int, seed: int
    ) -> tuple[Self, Integers]:
        """An objective that is ready for about this many picks beside those chosen, and which of
        the items to try. It must be `estimated` if it leaves any out."""
        return self, items

    def aligned(self, name: str, given: Any) -> Any:
        """A value for each item, in the items' order even if it is a pandas Series."""
        return self.row_index.aligned(name, given)

    def value_of(self, items: Any) -> float:
        """The value of any set."""
        return self.holding(
            indices("items", self.row_index.positions("items", items), len(self))
        ).value()

    def holding(self, items: Integers) -> Self:
        """A copy whose set is these items. The original stays as it is."""
        twin = copy.copy(self)
        twin.clear()
        for item in items.tolist():
            twin.add(item)
        return twin
