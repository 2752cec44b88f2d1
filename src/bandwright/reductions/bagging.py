"""The online bootstrap."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.dispatch import inline
from bandwright.core.parts import register
from bandwright.core.rounds import (
    SCORES,
    SPREADS,
    VOTES,
    Feedback,
    Outlook,
    Round,
    Shape,
    find_leaders,
)
from bandwright.core.streams import uniform
from bandwright.learners.base import forget
from bandwright.reductions.base import OWN_OUTLOOK, Model, Wrapper
from bandwright.reductions.committee import (
    MOST_MEMBERS,
    Committee,
    new_committee,
    poll,
    teach,
)
from bandwright.reductions.regression import Regression

REPEATS = 210  # the purpose of its random numbers


class BaggingState(NamedTuple):
    committee: Committee
    scored: bool

    def assess(self, round: Round, outlook: Outlook) -> int:
        means, squares, size = outlook.scores, outlook.spreads, self.committee.size
        for position in range(len(means)):
            means[position] = squares[position] = outlook.votes[position] = 0.0
        for member in range(size):
            if poll(self.committee, member, round, outlook.votes) < 1:
                return 0
            scores = self.committee.scratch_numbers[0]
            for position in range(len(means) if self.scored else 0):
                change = scores[position] - means[position]
                means[position] += change / (member + 1)
                squares[position] += change * (scores[position] - means[position])
        for position in range(len(means)):
            outlook.spreads[position] = math.sqrt(squares[position] / (size - 1))
        return find_leaders(means if self.scored else outlook.votes, outlook.leaders)

    def learn(self, round: Round, feedback: Feedback) -> None:
        lesson = feedback.position, feedback.probability, feedback.reward
        for member in range(self.committee.size):
            luck = uniform(round.seed, REPEATS, round.learned * self.committee.size + member)
            for _ in range(_poisson(luck) if member else 1):
                teach(self.committee, member, round, feedback, lesson)

    def forget(self, head: int) -> None:
        forget(self.committee, head)


@inline
def _poisson(luck: float) -> int:
    """The quantile of a Poisson number with mean 1."""
    count, chance = 0, math.exp(-1.0)
    while luck >= chance > 1e-17:
        luck, count = luck - chance, count + 1
        chance /= count
    return count


@register
@dataclass(frozen=True)
class Bagging(Wrapper):
    """Train `size` copies of a model on resamples of the rounds, and let them vote.

    The first copy learns each round once, and every other a Poisson(1) number of times. They
    disagree where the data leave room for doubt. If the model gives scores, their mean and
    standard deviation over the copies are the scores and spreads, so `Thompson` and
    `UpperConfidence` fit as well as `Votes`.

    >>> Policy(Bagging(OffsetTree(Perceptron()), size=8), Votes())
    Policy(Bagging(OffsetTree(Perceptron()), size=8), Votes())

    Oza and Russell (2001); Eckles and Kaptein (2014); Bietti, Agarwal and Langford (2021).
    """

    model: Model = Regression()
    size: int = 4

    def __post_init__(self) -> None:
        self.check_part("model", Model)
        self.check_count("size", 2, MOST_MEMBERS)

    @property
    def gives(self) -> set[str]:
        return {VOTES, *self.model.gives, *[SPREADS] * (SCORES in self.model.gives)} - OWN_OUTLOOK

    def start(self, shape: Shape) -> BaggingState:
        return BaggingState(new_committee(self.model, self.size, shape), SCORES in self.model.gives)
