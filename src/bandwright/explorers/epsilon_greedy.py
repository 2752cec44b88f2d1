"""ε-greedy."""

from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.parts import register
from bandwright.core.rounds import Clock, Outlook, Shape
from bandwright.explorers.base import Explorer


class EpsilonGreedyState(NamedTuple):
    epsilon: float
    plays: float  # 0 if epsilon stays

    def uniform_share(self, outlook: Outlook, clock: Clock) -> float:
        if not self.plays:
            return self.epsilon
        return self.epsilon * min(1.0, self.plays * clock.actions / clock.round)


@register
@dataclass(frozen=True)
class EpsilonGreedy(Explorer):
    """Spread `epsilon` over all eligible actions, the best included; the leaders share the rest.

    Every action has a chance of at least epsilon / K. With `plays`, epsilon decays: in round t it
    is multiplied by min(1, plays K / t).

    >>> EpsilonGreedy(0.1).distribution([1.0, 1.0, 0.0, 0.0])
    array([0.475, 0.475, 0.025, 0.025])

    Sutton and Barto (1998); Auer, Cesa-Bianchi and Fischer (2002) for the decay.
    """

    epsilon: float = 0.05
    plays: float | None = None

    def __post_init__(self) -> None:
        self.check_number("epsilon", 0.0, 1.0)
        if self.plays is not None:
            self.check_number("plays", 0.0, 1e15, strict=True)

    @property
    def explores(self) -> bool:
        return self.epsilon > 0.0

    def start(self, shape: Shape) -> EpsilonGreedyState:
        return EpsilonGreedyState(self.epsilon, self.plays or 0.0)
