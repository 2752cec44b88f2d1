"""Follow a committee."""

from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.parts import register
from bandwright.core.rounds import VOTES, Clock, Outlook, Shape
from bandwright.explorers.base import Explorer


class VotesState(NamedTuple):
    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        total = 0.0
        for position in range(len(out)):
            total += outlook.votes[position]
        for position in range(len(out)):
            out[position] = outlook.votes[position] / total


@register
@dataclass(frozen=True)
class Votes(Explorer):
    """Play each action with its share of a committee's votes: p[a] = votes[a] / all votes.

    `Bagging` and `OnlineCover` give votes. An action with none gets 0; see `Floor`.

    >>> Votes().distribution([0.0, 0.0, 0.0], votes=[3, 1, 0])
    array([0.75, 0.25, 0.  ])

    Bietti, Agarwal and Langford (2021).
    """

    needs = (VOTES,)

    def start(self, shape: Shape) -> VotesState:
        return VotesState()
