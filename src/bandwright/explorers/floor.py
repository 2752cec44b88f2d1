"""A least probability for every action."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import kernel
from bandwright.core.parts import register
from bandwright.core.rounds import Clock, Feedback, Outlook, Shape
from bandwright.core.state import State
from bandwright.explorers import base
from bandwright.explorers.base import Explorer
from bandwright.explorers.inverse_gap import InverseGap


class FloorState(NamedTuple):
    inner: State
    epsilon: float

    def uniform_share(self, outlook: Outlook, clock: Clock) -> float:
        share = base.uniform_share(self.inner, outlook, clock)
        return share if share < 0.0 else max(share, self.epsilon)

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        base.distribution(self.inner, outlook, clock, out)
        _lift(out, self.epsilon / len(out))

    def advance(self, clock: Clock, explored: bool) -> None:
        base.advance(self.inner, clock, explored)

    def observe(self, feedback: Feedback) -> None:
        base.observe(self.inner, feedback)


@kernel
def _lift(out: Floats, floor: float) -> None:
    """Write max(floor, c p). Each pass lowers c, which may bring more actions to the floor."""
    factor, lifted = 1.0, 0
    while True:
        low, rest = 0, 0.0
        for chance in out:
            low += factor * chance < floor
            rest += 0.0 if factor * chance < floor else chance
        if low <= lifted or low == len(out):
            break
        factor, lifted = (1.0 - low * floor) / rest, low
    for position in range(len(out)):
        out[position] = max(factor * out[position], floor)


@register
@dataclass(frozen=True)
class Floor(Explorer):
    """Give each of K actions a chance of at least epsilon / K, so that logs can test any policy.

    The explorer's p becomes max(epsilon / K, c p), where c makes the sum 1. A distribution that
    is already above the floor stays as it is, and at most `epsilon` of the mass is ever moved.

    >>> Floor(Votes(), epsilon=0.3).distribution([0.0, 0.0, 0.0], votes=[2, 1, 0])
    array([0.6, 0.3, 0.1])

    McMahan and Streeter (2009).
    """

    explorer: Explorer = InverseGap()
    epsilon: float = 0.02

    def __post_init__(self) -> None:
        self.check_part("explorer", Explorer)
        self.check_number("epsilon", 0.0, 1.0, strict=True)

    @property
    def needs(self) -> Collection[str]:
        return self.explorer.needs

    def start(self, shape: Shape) -> FloorState:
        return FloorState(self.explorer.start(shape), self.epsilon)
