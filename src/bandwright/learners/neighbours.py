"""Nearest neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Singles, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import Outlook, RawRow, Round, Shape
from bandwright.core.streams import uniform
from bandwright.learners.base import ANY_TARGET, ESTIMATES, MARGINS, Learner
from bandwright.learners.cover_tree import NONE, CoverTrees, insert, new_trees, search
from bandwright.learners.store import (
    EMPTY,
    Store,
    add,
    drop_head,
    new_store,
    scale_row,
    scale_stored,
)

SIGNS = 220  # the purpose of its random numbers
SOFTNESS = 0.1  # the nearest possible neighbour outweighs the furthest by 1 + 1 / SOFTNESS
BATCHES = 8  # a full store drops this share of its examples at once


class NeighboursState(NamedTuple):
    store: Store
    trees: CoverTrees  # one for each head; a node is a place in the store

    def estimate(self, round: Round, outlook: Outlook) -> None:
        _project(self, scale_row(self.store, round.raw), self.trees.scratch_query)
        for position in range(len(round.offer.actions)):
            head = signed(round.offer.actions[position])
            outlook.scores[position] = _average(self, head, round.reward_mean)

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        _remember(self, round.raw, signed(round.offer.actions[position]), target, weight)

    def margin(self, round: Round, head: int) -> float:
        _project(self, scale_row(self.store, round.raw), self.trees.scratch_query)
        return _average(self, head, 0.0)

    def classify(self, round: Round, head: int, label: float, weight: float) -> None:
        _remember(self, round.raw, head, label, weight)

    def forget(self, head: int) -> None:
        drop_head(self.store, head)
        self.trees.roots[head] = NONE


@kernel
def _project(state: NeighboursState, length: int, point: Singles) -> None:
    """Write the row in scratch as a point. Slots beyond its width fold in with random signs."""
    for i in range(len(point)):
        point[i] = 0.0
    for i in range(1, length):
        slot, value = signed(state.store.scratch_slots[i]) - 1, state.store.scratch_values[i]
        if slot < len(point):
            point[slot] += value
        else:
            point[slot % len(point)] += value if uniform(0, SIGNS, slot) < 0.5 else -value


@kernel
def _average(state: NeighboursState, head: int, otherwise: float) -> float:
    count, nearness = search(state.trees, head), state.trees.scratch_nearness
    total = weights = 0.0
    for i in range(count):
        place = state.trees.scratch_found[i]
        relative = nearness[i] / nearness[count - 1] if nearness[i] else 0.0
        weight = state.store.weights[place] / (SOFTNESS + relative * relative)
        total, weights = total + weight * state.store.targets[place], weights + weight
    return total / weights if count else otherwise


@kernel
def _remember(state: NeighboursState, raw: RawRow, head: int, target: float, weight: float) -> None:
    if weight == 0.0:
        return
    store, capacity, stamp = state.store, len(state.store.heads), state.store.added[0]
    crowded = store.heads[stamp % capacity] != EMPTY
    for older in range(stamp, stamp + capacity // BATCHES if crowded else stamp):
        store.heads[older % capacity] = EMPTY
    _, moved = add(store, raw, head, target, weight)
    for tree in range(len(state.trees.roots) if crowded or moved else 0):
        state.trees.roots[tree] = NONE
    for newer in range(max(0, stamp + 1 - capacity) if crowded or moved else stamp, stamp + 1):
        _plant(state, newer % capacity, newer)


@inline
def _plant(state: NeighboursState, place: int, stamp: int) -> None:
    if state.store.heads[place] != EMPTY:
        _project(state, scale_stored(state.store, place), state.trees.points[place])
        insert(state.trees, state.store.heads[place], place, stamp)


@register
@dataclass(frozen=True)
class Neighbours(Learner):
    """Predict the mean target of the `k` most similar rows in which the action was tried.

    A neighbour at Euclidean distance d counts 1 / (0.1 + (d / D)²), where D is the furthest
    one's. The search is exact, on a cover tree for each action, and among equals the newer wins.
    The latest `capacity` rows are kept raw, and the trees are rebuilt whenever the scales move or
    the oldest eighth is dropped. A row's first `dimensions` entries are read, and features beyond
    that many share coordinates.

    >>> policy = Policy(Regression(Neighbours()), EpsilonGreedy(0.5), actions=["in", "out"], seed=1)
    >>> rows = [{"x": i * 7 % 100} for i in range(1000)]
    >>> _ = simulate(policy, rows, ["in" if 30 < r["x"] < 70 else "out" for r in rows])
    >>> [round(policy.expected_rewards({"x": x})["in"]) for x in (10, 50, 90)]
    [0, 1, 0]

    Beygelzimer, Kakade and Langford (2006); Izbicki and Shelton (2015).
    """

    k: int = 10
    capacity: int = 8192
    dimensions: int = 256

    centres_itself = True
    gives = (ESTIMATES, MARGINS, ANY_TARGET)

    def __post_init__(self) -> None:
        self.check_count("k", 1, 1024)
        self.check_count("capacity", BATCHES, 1 << 22)
        self.check_count("dimensions", 1, 4096)

    def start(self, shape: Shape) -> NeighboursState:
        trees = new_trees(
            shape.actions, self.capacity, min(self.dimensions, shape.features), self.k
        )
        return NeighboursState(new_store(shape, self.capacity, self.dimensions), trees)
