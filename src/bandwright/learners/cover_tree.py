"""Cover trees over one table of points, with exact search.

A node at level i *covers* the points within BASE^i of it. A point is passed down to the nearest
child that covers it. Where none does, it becomes a child itself, at the highest level that does
not reach its parent. So levels fall along every path, and siblings of a level lie further than
BASE^i apart. Equal points hang in a chain behind the first of them, newest first.
"""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core import lanes
from bandwright.core.arrays import Floats, Integers, Singles
from bandwright.core.dispatch import inline, kernel
from bandwright.core.lanes import WIDTH

BASE = 1.5
SLACK = 1e-5  # of a distance: more than float32 loses, so that pruning never drops a neighbour
NONE = -1

CHILD, SIBLING, TWIN, STAMP = range(4)
COVER, REACH, GAP = range(3)  # BASE^level; the furthest descendant; the distance to the parent


class CoverTrees(NamedTuple):
    points: Singles  # [node, coordinate]
    roots: Integers  # by tree
    links: Integers  # by node
    radii: Floats  # by node
    scratch_query: Singles
    scratch_nodes: Integers  # the nodes still to open
    scratch_distances: Floats
    scratch_found: Integers  # the nearest nodes, nearest first
    scratch_nearness: Floats  # their distances


def new_trees(trees: int, nodes: int, dimensions: int, neighbours: int) -> CoverTrees:
    """Empty trees with room for so many nodes in all."""
    return CoverTrees(
        lanes.aligned_zeros(nodes, lanes.padded(dimensions)),
        np.full(trees, NONE),
        np.zeros((nodes, 4), np.int64),
        np.zeros((nodes, 3)),
        lanes.aligned_zeros(lanes.padded(dimensions)),
        np.zeros(nodes, np.int64),
        np.zeros(nodes),
        np.zeros(neighbours, np.int64),
        np.zeros(neighbours),
    )


@inline
def _distance(points: Singles, node: int, point: Singles) -> float:
    size, squares = points.shape[1], lanes.splat(0.0)
    for i in range(0, size, WIDTH):
        gap = lanes.load(points, node * size + i) - lanes.load(point, i)
        squares += gap * gap
    return math.sqrt(np.float64(lanes.total(squares)))


@kernel
def insert(trees: CoverTrees, tree: int, node: int, stamp: int) -> None:
    """Add a node whose point is in the table. Stamps must rise from call to call."""
    links, radii, parent = trees.links, trees.radii, trees.roots[tree]
    links[node, CHILD] = links[node, SIBLING] = links[node, TWIN] = NONE
    links[node, STAMP], radii[node, REACH] = stamp, 0.0
    if parent == NONE:
        trees.roots[tree] = node
        return
    point = trees.points[node]
    gap = _distance(trees.points, parent, point)
    while gap > 0.0:
        radii[parent, REACH] = max(radii[parent, REACH], gap)
        nearest, least, child = NONE, math.inf, links[parent, CHILD]
        while child != NONE:
            if abs(gap - radii[child, GAP]) <= radii[child, COVER]:
                distance = _distance(trees.points, child, point)
                if distance <= radii[child, COVER] and distance < least:
                    nearest, least = child, distance
            child = links[child, SIBLING]
        if nearest == NONE:
            level = math.ceil(math.log(gap) / math.log(BASE)) - 1.0
            radii[node, COVER], radii[node, GAP] = BASE**level, gap
            links[node, SIBLING], links[parent, CHILD] = links[parent, CHILD], node
            return
        parent, gap = nearest, least
    links[node, TWIN], links[parent, TWIN] = links[parent, TWIN], node


@inline
def _offer(trees: CoverTrees, count: int, node: int, distance: float) -> int:
    """Sort a node into the nearest so far. Returns their number; 0 if the node is not one."""
    found, nearness, place = trees.scratch_found, trees.scratch_nearness, count
    while place and (
        distance < nearness[place - 1]
        or (
            distance == nearness[place - 1]
            and trees.links[node, STAMP] > trees.links[found[place - 1], STAMP]
        )
    ):
        if place < len(found):
            found[place], nearness[place] = found[place - 1], nearness[place - 1]
        place -= 1
    if place == len(found):
        return 0
    found[place], nearness[place] = node, distance
    return min(count + 1, len(found))


@kernel
def _offer_twins(trees: CoverTrees, count: int, node: int, distance: float) -> int:
    twin = trees.links[node, TWIN]
    while twin != NONE:
        more = _offer(trees, count, twin, distance)
        count, twin = max(count, more), trees.links[twin, TWIN] if more else NONE
    return max(count, _offer(trees, count, node, distance))


@kernel
def search(trees: CoverTrees, tree: int) -> int:
    """Find the nodes nearest to the query, the newer first among equals, and count them."""
    links, radii, root, query = trees.links, trees.radii, trees.roots[tree], trees.scratch_query
    if root == NONE:
        return 0
    nodes, distances, nearness = (
        trees.scratch_nodes,
        trees.scratch_distances,
        trees.scratch_nearness,
    )
    nodes[0], distances[0], top = root, _distance(trees.points, root, query), 1
    count = _offer_twins(trees, 0, root, distances[0])
    bound = nearness[-1] if count == len(nearness) else math.inf
    while top:
        top -= 1
        first, parent, gap = top, nodes[top], distances[top]
        slack = SLACK * (gap + radii[parent, REACH])
        child = links[parent, CHILD] if gap - radii[parent, REACH] <= bound + slack else NONE
        while child != NONE:
            if abs(gap - radii[child, GAP]) - radii[child, REACH] <= bound + slack:
                distance = _distance(trees.points, child, query)
                if distance <= bound:
                    count = _offer_twins(trees, count, child, distance)
                    bound = nearness[-1] if count == len(nearness) else math.inf
                if links[child, CHILD] != NONE:
                    nodes[top], distances[top] = child, distance
                    if top > first and distances[top - 1] < distance:  # open the nearest first
                        nodes[top], distances[top] = nodes[top - 1], distances[top - 1]
                        nodes[top - 1], distances[top - 1] = child, distance
                    top += 1
            child = links[child, SIBLING]
    return count
