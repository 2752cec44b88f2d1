"""ε-greedy."""

from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.parts import register
from bandwright.core.rounds import Clock, Outlook, Shape
from bandwright.explorers.base import Explorer


class EpsilonGreedyState(NamedTuple):
    epsilon: float

    def uniform_share(self, outlook: Outlook, clock: Clock) -> float:
        return self.epsilon


@register
@dataclass(frozen=True)
class EpsilonGreedy(Explorer):
    """Spread `epsilon` over all eligible actions, the best included; the leaders share the rest.

    Every action has a chance of at least epsilon / K.

    >>> EpsilonGreedy(0.1).distribution([1.0, 1.0, 0.0, 0.0])
    array([0.475, 0.475, 0.025, 0.025])

    Sutton and Barto (1998).
    """

    epsilon: float = 0.05

    def __post_init__(self) -> None:
        self.check_number("epsilon", 0.0, 1.0)

    @property
    def explores(self) -> bool:
        return self.epsilon > 0.0

    def start(self, shape: Shape) -> EpsilonGreedyState:
        return EpsilonGreedyState(self.epsilon)
