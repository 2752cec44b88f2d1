"""Bounds on how far a model may still be from the best, after n exploring rounds."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from bandwright.core.dispatch import operation
from bandwright.core.parts import Part, register
from bandwright.core.rounds import Shape
from bandwright.core.state import State


class Bound(Part):
    """Its state implements `gap`."""

    kind: ClassVar[str] = "bound"

    def gap(self, samples: int, actions: int = 1) -> float:
        """The bound after so many uniform samples of so many actions."""
        return gap(self.start(Shape(8, 8, 8)), samples, actions)


@operation
def gap(bound: State, samples: int, actions: int) -> float:
    """A number in (0, 1] that never grows with the samples."""
    raise NotImplementedError("this bound's state has no method gap")


class DescriptionState(NamedTuple):
    nats: float
    realizable: bool

    def gap(self, samples: int, actions: int) -> float:
        rate = actions * self.nats / samples if samples else math.inf
        return min(1.0, rate if self.realizable else math.sqrt(rate / 2))


@dataclass(frozen=True)
class DescriptionBound(Bound):
    """A bound for hypotheses that take `bits` to describe, failing with chance `delta`."""

    bits: float = 0.0
    delta: float = 0.5

    realizable: ClassVar[bool]

    def __post_init__(self) -> None:
        self.check_number("bits", 0.0)
        self.check_number("delta", 0.0, 0.999, strict=True)

    def start(self, shape: Shape) -> DescriptionState:
        return DescriptionState(self.bits * math.log(2) - math.log(self.delta), self.realizable)


@register
@dataclass(frozen=True)
class OccamBound(DescriptionBound):
    """Occam's Razor: gap = sqrt(K (bits ln 2 + ln(1 / delta)) / 2n), at most 1.

    With K = 1 and chance 1 - delta, no hypothesis of that many bits has a true error further than
    this above its error on n samples. A uniform round informs one action in K. True description
    lengths would explore almost for ever, so the defaults are small and keep only the rate.

    >>> round(OccamBound(bits=10, delta=0.05).gap(1000), 4)
    0.0705

    Blumer, Ehrenfeucht, Haussler and Warmuth (1987).
    """

    realizable: ClassVar[bool] = False


@register
@dataclass(frozen=True)
class RealizableBound(DescriptionBound):
    """Occam's Razor where some hypothesis is never wrong: gap = K (bits ln 2 + ln(1 / delta)) / n.

    With K = 1 and chance 1 - delta, no hypothesis of that many bits that fits n samples has a
    larger true error.

    >>> round(RealizableBound(bits=10, delta=0.05).gap(1000), 4)
    0.0099

    Blumer, Ehrenfeucht, Haussler and Warmuth (1987).
    """

    realizable: ClassVar[bool] = True
