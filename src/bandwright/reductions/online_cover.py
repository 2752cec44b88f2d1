"""Online Cover."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import LARGEST_REWARD, Floats
from bandwright.core.parts import register
from bandwright.core.rounds import SPREADS, VOTES, Feedback, Outlook, Round, Shape, find_leaders
from bandwright.learners.base import forget
from bandwright.reductions.base import OWN_OUTLOOK, REWARDS, Model
from bandwright.reductions.committee import (
    MOST_MEMBERS,
    Committee,
    new_committee,
    poll,
    teach,
)
from bandwright.reductions.regression import Regression


class OnlineCoverState(NamedTuple):
    committee: Committee
    scratch_estimates: Floats
    scratch_votes: Floats
    psi: float

    def assess(self, round: Round, outlook: Outlook) -> int:
        for position in range(len(outlook.votes)):
            outlook.votes[position] = 0.0
        for member in range(self.committee.size - 1, -1, -1):
            if poll(self.committee, member, round, outlook.votes) < 1:
                return 0
        for position in range(len(outlook.scores)):
            outlook.scores[position] = self.committee.scratch_numbers[0, position]
        return find_leaders(outlook.scores, outlook.leaders)

    def learn(self, round: Round, feedback: Feedback) -> None:
        committee, count, chosen = self.committee, len(round.offer.actions), feedback.position
        estimates, votes = self.scratch_estimates[:count], self.scratch_votes[:count]
        for position in range(count):
            votes[position] = 0.0
        poll(committee, 0, round, votes)
        for position in range(count):
            estimates[position] = committee.scratch_numbers[0, position]
        estimates[chosen] += (feedback.reward - estimates[chosen]) / feedback.probability
        teach(committee, 0, round, feedback, (chosen, feedback.probability, feedback.reward))
        least = min(1.0 / count, 1.0 / math.sqrt(count * (round.learned + 1)))
        for member in range(1, committee.size):
            for position in range(count):
                bonus = self.psi * least / (least + (1.0 - least) * votes[position] / member)
                target = estimates[position] + bonus * round.reward_scale
                teach(committee, member, round, feedback, (position, 1.0 / count, target))
            if member + 1 < committee.size:
                poll(committee, member, round, votes)

    def forget(self, head: int) -> None:
        forget(self.committee, head)


@register
@dataclass(frozen=True)
class OnlineCover(Model):
    """Train `size` copies of a model to be good and yet to differ, and let them vote.

    The first copy learns the rewards, and gives the scores. Each other copy learns, for every
    eligible action, a doubly robust estimate plus a bonus for the actions that earlier copies
    neglect: psi * e / (e + (1 - e) q[a]). Here q is their share of votes, and e is the smaller of
    1 / K and 1 / sqrt(K t). The bonus is measured in twice the rewards' standard deviation. A
    round costs about size * K updates.

    >>> Policy(OnlineCover(Regression(Linear()), size=8), Votes())
    Policy(OnlineCover(Regression(Linear()), size=8), Votes())

    Agarwal, Hsu, Kale, Langford, Li and Schapire (2014); Bietti, Agarwal and Langford (2021).
    """

    model: Model = Regression()
    size: int = 4
    psi: float = 0.1

    def __post_init__(self) -> None:
        self.check_part("model", Model, REWARDS)
        if self.model.reward_range != (-LARGEST_REWARD, LARGEST_REWARD):
            self.refuse("model", "one that takes any reward, such as Regression(Linear())")
        self.check_count("size", 2, MOST_MEMBERS)
        self.check_number("psi", 0.0, 1e6)

    @property
    def gives(self) -> set[str]:
        return {VOTES, *self.model.gives} - {SPREADS, *OWN_OUTLOOK}

    def start(self, shape: Shape) -> OnlineCoverState:
        scratch = np.zeros(shape.actions), np.zeros(shape.actions)
        return OnlineCoverState(new_committee(self.model, self.size, shape), *scratch, self.psi)
