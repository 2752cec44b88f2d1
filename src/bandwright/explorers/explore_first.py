"""Explore first, then commit."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.parts import register
from bandwright.core.rounds import Clock, Feedback, Outlook, Shape
from bandwright.core.state import State
from bandwright.explorers import base
from bandwright.explorers.base import Explorer
from bandwright.explorers.epsilon_greedy import EpsilonGreedy


class ExploreFirstState(NamedTuple):
    then: State
    rounds: int

    def uniform_share(self, outlook: Outlook, clock: Clock) -> float:
        return 1.0 if clock.round <= self.rounds else base.uniform_share(self.then, outlook, clock)

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        if clock.round <= self.rounds:
            base.spread_evenly(1.0, outlook.leaders, out)
        else:
            base.distribution(self.then, outlook, clock, out)

    def advance(self, clock: Clock, explored: bool) -> None:
        if clock.round > self.rounds:
            base.advance(self.then, clock, explored)

    def observe(self, feedback: Feedback) -> None:
        base.observe(self.then, feedback)


@register
@dataclass(frozen=True)
class ExploreFirst(Explorer):
    """Play evenly, p[a] = 1 / K, for the first `rounds` decisions; `then` makes the rest.

    By default the rest are greedy, as after an A/B test.

    >>> ExploreFirst(rounds=100).distribution([1.0, 0.0])
    array([0.5, 0.5])

    Robbins (1952); Lattimore and Szepesvári (2020), chapter 6.
    """

    rounds: int = 1000
    then: Explorer = EpsilonGreedy(0.0)

    def __post_init__(self) -> None:
        self.check_count("rounds", 1, 10**15)
        self.check_part("then", Explorer)

    @property
    def needs(self) -> Collection[str]:
        return self.then.needs

    def start(self, shape: Shape) -> ExploreFirstState:
        return ExploreFirstState(self.then.start(shape), self.rounds)
