"""Copies of one model that vote."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Slots
from bandwright.core.copies import copy_at, stacked
from bandwright.core.dispatch import kernel
from bandwright.core.rounds import Feedback, Outlook, Round, Shape
from bandwright.core.state import State
from bandwright.learners.base import forget
from bandwright.reductions.base import Model, assess, learn

MOST_MEMBERS = 256


class Committee(NamedTuple):
    """The members' states, and room for one member's outlook."""

    members: State
    size: int
    scratch_numbers: Floats  # scores, spreads and votes
    scratch_leaders: Slots

    def forget(self, head: int) -> None:
        for member in range(self.size):
            forget(copy_at(self.members, member), head)


def new_committee(model: Model, size: int, shape: Shape) -> Committee:
    """Members that have learned nothing."""
    members = stacked([model.start(shape) for _ in range(size)])
    return Committee(
        members, size, np.zeros((3, shape.actions)), np.zeros(shape.actions, np.uint32)
    )


@kernel
def poll(committee: Committee, member: int, round: Round, votes: Floats) -> int:
    """Add a member's vote, split among its leaders, and count those. Its scores stay in scratch."""
    count, room, leaders = len(votes), committee.scratch_numbers, committee.scratch_leaders
    outlook = Outlook(room[0, :count], room[1, :count], room[2, :count], leaders[:count])
    leading = assess(copy_at(committee.members, member), round, outlook)
    for position in leaders[:leading]:
        votes[position] += 1.0 / leading
    return leading


@kernel
def teach(
    committee: Committee,
    member: int,
    round: Round,
    feedback: Feedback,
    lesson: tuple[int, float, float],
) -> None:
    """Have one member learn a round, as if with this position, probability and reward."""
    position, probability, reward = lesson
    _, _, _, explored, share, leaders, chances, right, _ = feedback
    told = Feedback(position, probability, reward, explored, share, leaders, chances, right, False)
    learn(copy_at(committee.members, member), round, told)
