"""Which items may be chosen, and how many."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandwright.core.arrays import SMALLEST_VALUE, Floats, Integers
from bandwright.core.errors import InputError
from bandwright.core.numbers import real_array, real_number, whole_number

MOST_ITEMS = 10**12
SLACK = 1e-12  # of a budget, so that three costs of 0.1 fit in 0.3


@dataclass(frozen=True)
class Limits:
    """Without a budget, exactly `k` items are chosen; with one, at most `k`."""

    k: int
    costs: Floats
    budget: float
    chosen: Integers
    open: Integers  # neither chosen, nor excluded, nor dearer than the budget

    @property
    def usual_picks(self) -> int:
        """About how many items will be chosen."""
        total = self.costs[self.open].sum()
        share = self.budget / total if total else math.inf
        return max(math.ceil(min(self.k, share * max(len(self.open), 1))), 1)

    def most_gain(self, gains: Floats, costs: Floats) -> float:
        """The largest sum of these gains within the limits, if a part of an item may be taken."""
        gains, costs = gains[gains > 0], costs[gains > 0]
        most = float(np.sort(gains)[::-1][: self.k].sum())
        if math.isinf(self.budget):
            return most
        order = np.argsort(costs / gains)
        spent, gained = (np.append(0.0, np.cumsum(one[order])) for one in (costs, gains))
        return min(most, float(np.interp(self.budget, spent, gained)))


def checked_limits(size: int, k: Any, costs: Any, budget: Any, chosen: Any, exclude: Any) -> Limits:
    """Refuse limits that make no sense, or that `size` items cannot meet."""
    if k is None and budget is None:
        raise InputError("Say how much to choose: give k, or costs and a budget.")
    if (costs is None) != (budget is None):
        raise InputError("costs and budget go together. Give both, or neither.")
    k = size if k is None else whole("k", k)
    held, free = indices("chosen", chosen, size), np.ones(size, bool)
    free[held] = free[indices("exclude", exclude, size)] = False
    if budget is None:
        if k > (left := int(free.sum())):
            others = f": {size - left:,} of {size:,} are chosen or excluded" * (left < size)
            raise InputError(f"k is {k:,}, but there are only {left:,} to choose from{others}.")
        return Limits(k, np.ones(size), math.inf, held, np.flatnonzero(free))
    costs, budget = amounts("costs", costs, size), real_number("budget", budget, 0) * (1 + SLACK)
    affordable = np.flatnonzero(free & (costs <= budget))
    return Limits(k, costs, budget, held, affordable)


def whole(name: str, given: Any, least: int = 0) -> int:
    """A whole number that is at least so large."""
    return whole_number(name, given, least, MOST_ITEMS)


def positive(name: str, given: Any) -> float:
    """A finite number above 0."""
    return real_number(name, given, SMALLEST_VALUE)


def indices(name: str, given: Any, size: int) -> Integers:
    """Distinct item numbers, in the order given, from numbers or from a mask."""
    if given is None:
        given = ()
    array = np.atleast_1d(list(given) if isinstance(given, set | frozenset) else given)
    if array.dtype == bool and array.shape == (size,):
        return np.flatnonzero(array)
    if array.ndim != 1 or (len(array) and array.dtype.kind not in "iu"):
        raise InputError(f"{name} must hold indices, or True or False for each of {size:,} items.")
    if len(outside := array[(array < 0) | (array >= size)]):
        raise InputError(f"{name} holds {outside[0]}, but indices run from 0 to {size - 1:,}.")
    return array[np.sort(np.unique(array, return_index=True)[1])].astype(np.int64)


def amounts(name: str, given: Any, size: int) -> Floats:
    """One finite number, 0 or more, for each of `size` things."""
    array = real_array(name, given, size).copy()
    if len(bad := np.flatnonzero(~(np.isfinite(array) & (array >= 0)))):
        raise InputError(f"{name}[{bad[0]}] is {array[bad[0]]}, but must be finite and 0 or more.")
    return array
