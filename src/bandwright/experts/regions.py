"""Convex sets, each with the projection on it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandwright.core.arrays import SMALLEST_VALUE, Floats
from bandwright.core.errors import InputError
from bandwright.core.numbers import finite_array, real_array, real_number, whole_number
from bandwright.core.state import State
from bandwright.experts.loop import Outside
from bandwright.experts.seated import MOST_DIMENSIONS, Function

FAR = 1e7  # diameters


class Region:
    """Any closed convex set, given by a function that returns its nearest point to any other.

    Play starts from the nearest point to `start`. `diameter` is at least the distance between
    any two of its points; leave it out if there is no such limit.

    >>> Region(lambda point: point.clip(0, 1), start=[0.5, 0.5], diameter=2**0.5)
    Region(start=[0.5, 0.5], diameter=1.41421)
    """

    oracle: State = Outside()
    project: Function | None = None

    def __init__(self, project: Function, start: ArrayLike, diameter: float | None = None) -> None:
        if not callable(project):
            raise InputError(f"project must be a function of one point, not {project!r:.80}.")
        self.project, self.start = project, finite_array("start", start, None)
        self.diameter = math.inf
        if diameter is not None:
            self.diameter = real_number("diameter", diameter, SMALLEST_VALUE)

    @property
    def facts(self) -> tuple[object, ...]:
        """What tells it from other regions."""
        return self.start, self.diameter, *self.oracle

    def cheapest(self, costs: Floats) -> Floats:
        """The point of a bounded set with the least product with the costs."""
        assert self.project
        far = self.start - FAR * self.diameter * _unit(costs)
        return finite_array("Your function's result", self.project(far), len(costs))

    def __repr__(self) -> str:
        return f"Region(start={_brief(self.start)}, diameter={self.diameter:g})"


class SimplexState(NamedTuple):
    unused: int = 0

    def solve(self, query: Floats, answer: Floats) -> None:
        """Lower all by one amount, which rises until the items left above 0 settle (Michelot)."""
        top = query[0]
        for value in query:
            top = max(top, value)
        level, above = -math.inf, len(query) + 1
        while True:
            total, count = 0.0, 0
            for value in query:
                if value - top > level:
                    total, count = total + (value - top), count + 1
            if count >= above:
                break
            level, above = (total - 1.0) / count, count
        for i in range(len(query)):
            answer[i] = max(query[i] - top - level, 0.0)


class Simplex(Region):
    """The distributions over so many items."""

    oracle = SimplexState()

    def __init__(self, dimensions: int) -> None:
        count = whole_number("dimensions", dimensions, 1, MOST_DIMENSIONS)
        self.start, self.diameter = np.full(count, 1.0 / count), math.sqrt(2.0)

    def cheapest(self, costs: Floats) -> Floats:
        return np.eye(1, len(costs), int(costs.argmin())).ravel()

    def __repr__(self) -> str:
        return f"Simplex({len(self.start)})"


class BoxState(NamedTuple):
    low: Floats
    high: Floats

    def solve(self, query: Floats, answer: Floats) -> None:
        for i in range(len(query)):
            answer[i] = min(max(query[i], self.low[i]), self.high[i])


class Box(Region):
    """The points between two corners, which may be infinite. One may be a single number."""

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        try:
            corners = real_array(
                "The corners", np.broadcast_arrays(np.atleast_1d(low), high), 2, None
            )
        except ValueError:
            raise InputError("low and high must be lists of numbers, of one length.") from None
        lows, highs = corners
        if not (len(lows) and ((lows <= highs) & (lows < math.inf) & (highs > -math.inf)).all()):
            raise InputError(f"low must be at most high, not {_brief(lows)} and {_brief(highs)}.")
        self.oracle, self.diameter = BoxState(lows, highs), float(np.linalg.norm(highs - lows))
        bounded = math.isfinite(self.diameter)
        self.start = (lows + highs) / 2 if bounded else np.zeros(len(lows)).clip(lows, highs)

    def cheapest(self, costs: Floats) -> Floats:
        return np.asarray(np.where(costs > 0.0, self.oracle.low, self.oracle.high))

    def __repr__(self) -> str:
        return f"Box({_brief(self.oracle.low)}, {_brief(self.oracle.high)})"


class BallState(NamedTuple):
    centre: Floats
    radius: float

    def solve(self, query: Floats, answer: Floats) -> None:
        squares = 0.0
        for i in range(len(query)):
            squares += (query[i] - self.centre[i]) ** 2
        scale = self.radius / math.sqrt(squares)
        for i in range(len(query)):
            inward = scale * (query[i] - self.centre[i])
            answer[i] = self.centre[i] + inward if scale < 1.0 else query[i]


class Ball(Region):
    """The points within a Euclidean distance of a centre."""

    def __init__(self, centre: ArrayLike, radius: float = 1.0) -> None:
        self.start = finite_array("centre", centre, None)
        self.oracle = BallState(self.start, real_number("radius", radius, SMALLEST_VALUE))
        self.diameter = 2.0 * self.oracle.radius

    def cheapest(self, costs: Floats) -> Floats:
        return self.start - self.diameter / 2.0 * _unit(costs)

    def __repr__(self) -> str:
        return f"Ball({_brief(self.start)}, radius={self.oracle.radius:g})"


def checked_region(region: object) -> Region:
    if not isinstance(region, Region):
        raise InputError(f"Give a Simplex, Box, Ball or Region, not {region!r:.80}.")
    return region


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) or 1.0)


def _brief(vector: Floats) -> str:
    return f"[{', '.join(f'{value:g}' for value in vector[:6])}{', ...' * (len(vector) > 6)}]"
