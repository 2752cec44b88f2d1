"""Optimal binary search trees, as an optimiser for the perturbed leader."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError
from bandwright.core.numbers import real_array
from bandwright.experts.leader import Optimiser

MOST_KEYS = 2048


class Spans(NamedTuple):
    """For the keys from a first up to an end: the least cost of a tree of them, and its root."""

    scratch_costs: Floats
    scratch_roots: Integers

    def solve(self, query: Floats, answer: Floats) -> None:
        """A span's root lies between those of the two spans that are one key shorter (Knuth)."""
        costs, roots, size = self.scratch_costs, self.scratch_roots, len(query)
        for first in range(size - 1, -1, -1):
            weight = costs[first, first + 1] = query[first]
            roots[first, first + 1] = first
            for end in range(first + 2, size + 1):
                weight += query[end - 1]
                one, other, least = roots[first, end - 1], roots[first + 1, end], math.inf
                for root in range(min(one, other), max(one, other) + 1):
                    cost = costs[first, root] + costs[root + 1, end]
                    if cost < least:
                        least, roots[first, end] = cost, root
                costs[first, end] = least + weight
        for key in range(size):
            first, end, answer[key] = 0, size, 1.0
            while roots[first, end] != key:
                root = roots[first, end]
                first, end = (first, root) if key < root else (root + 1, end)
                answer[key] += 1.0


class SearchTree(Optimiser):
    """The binary search trees over some `keys`, which must sort.

    A decision holds each key's depth, in sorted order, the root's being 1. A round's costs count
    the lookups of each key. It takes time in proportion to the square of the number of keys.

    >>> trees = SearchTree(["ant", "bee", "cow"])
    >>> leader = experts.PerturbedLeader(trees, steady=True, seed=1)
    >>> _ = leader.run(trees.lookups(["cow", "cow", "cow", "ant"] * 25))
    >>> trees.tree(leader.point())
    ((None, 'ant', (None, 'bee', None)), 'cow', None)

    Knuth (1971); Kalai and Vempala (2005).
    """

    def __init__(self, keys: Iterable[Any]) -> None:
        try:
            self.keys = sorted(set(keys))
        except TypeError:
            raise InputError(f"keys must be a list that can be sorted, not {keys!r:.80}.") from None
        size = self.dimensions = len(self.keys)
        if not 1 <= size <= MOST_KEYS:
            raise InputError(f"A search tree takes 1 to {MOST_KEYS:,} keys, not {size:,}.")
        self._places = {key: place for place, key in enumerate(self.keys)}
        self.oracle = Spans(np.zeros((size + 1, size + 1)), np.zeros((size + 1,) * 2, np.int64))
        self.facts = (list(map(str, self.keys)),)
        self.diameter = float(size * (size - 1))

    def lookups(self, keys: Iterable[Any]) -> Floats:
        """A row of costs for each key that is looked up."""
        try:
            places = [self._places[key] for key in keys]
        except KeyError as error:
            raise InputError(f"{error} is not one of the tree's keys.") from None
        rows = np.zeros((len(places), self.dimensions))
        rows[np.arange(len(places)), places] = 1.0
        return rows

    def tree(self, point: ArrayLike) -> Any:
        """A decision as nested tuples of (left, key, right), with None for no subtree."""
        depths = real_array("The point", point, self.dimensions).tolist()
        spine: list[tuple[float, Any, Any]] = []  # depth, left subtree and key, awaiting the right
        subtree: Any = None
        for depth, key in zip([*depths, -math.inf], [*self.keys, None], strict=True):
            subtree = None
            while spine and spine[-1][0] > depth:
                subtree = (*spine.pop()[1:], subtree)
            spine.append((depth, subtree, key))
        return subtree

    def __repr__(self) -> str:
        return f"SearchTree({self.dimensions} keys)"
