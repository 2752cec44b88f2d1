"""The user's own objective, from a function."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError
from bandwright.features.values import is_number
from bandwright.gather.limits import whole
from bandwright.gather.objectives.base import Objective

TOLERANCE = 1e-6  # of the values compared, which allows for single precision


class SetFunction(Objective):
    """`function(indices)` gives the value of a list of items, and must take the empty list too.

    Declare it `submodular` for the shortcuts and the bound, and `monotone` for a closer bound. A
    gain that is seen to contradict either is an error.

    >>> SetFunction(lambda items: len({item % 2 for item in items}), 4).value_of([0, 2])
    1.0
    """

    batch = 1

    def __init__(
        self,
        function: Callable[[list[int]], Any],
        size: int,
        *,
        submodular: bool = False,
        monotone: bool = False,
    ) -> None:
        if not callable(function):
            raise InputError(f"function must take a list of indices, but it is {function!r:.60}.")
        self._function, self._size = function, whole("size", size)
        self.submodular, self.monotone = bool(submodular), bool(monotone)

    def __len__(self) -> int:
        return self._size

    def clear(self) -> None:
        self._members: list[int] = []
        self._value: float | None = None
        self._with: dict[int, float] = {}  # the value if an item were added now
        self._earlier: dict[int, float] = {}  # each item's last gain

    def gains(self, items: Integers) -> Floats:
        return np.array([self._gain(item) for item in items.tolist()])

    def add(self, item: int) -> None:
        self._members.append(item)
        self._value, self._with = self._with.get(item), {}

    def value(self) -> float:
        if self._value is None:
            self._value = self._called(list(self._members))
        return self._value

    def _called(self, items: list[int]) -> float:
        value = self._function(list(items))
        if not is_number(value) or not math.isfinite(value):
            raise InputError(
                f"The function gave {value!r:.40} for {items!r:.80}. It must give a finite number."
            )
        return float(value)

    def _gain(self, item: int) -> float:
        self._with[item] = after = self._called([*self._members, item])
        gain, slack = after - self.value(), TOLERANCE * max(abs(after), abs(self.value()))
        earlier, self._earlier[item] = self._earlier.get(item, math.inf), gain
        if self.submodular and gain > earlier + slack:
            raise InputError(
                f"The function is not submodular: the gain of item {item} rose from {earlier:g} "
                f"to {gain:g}. Leave out submodular=True."
            )
        if self.monotone and gain < -slack:
            raise InputError(
                f"The function is not monotone: item {item} gains {gain:g}. "
                "Leave out monotone=True."
            )
        return gain
