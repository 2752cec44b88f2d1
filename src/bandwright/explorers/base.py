"""What an explorer is, and the operations that its state may implement."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bandwright.core.arrays import Floats, Slots
from bandwright.core.dispatch import inline, operation
from bandwright.core.errors import InputError
from bandwright.core.lanes import padded
from bandwright.core.parts import Part
from bandwright.core.rounds import Clock, Feedback, Outlook, Shape, leader_chance
from bandwright.core.state import State

DENSE = -1.0


class Explorer(Part):
    """Its state implements either `uniform_share` or `distribution`. It never draws."""

    kind: ClassVar[str] = "explorer"

    @property
    def needs(self) -> Collection[str]:
        """What the model must give besides its leaders: "scores", "spreads" or "votes"."""
        return ()

    @property
    def explores(self) -> bool:
        """False if it only ever plays a leader."""
        return True

    def distribution(
        self, scores: ArrayLike, *, spreads: ArrayLike = 0.0, votes: ArrayLike = 0.0
    ) -> Floats:
        """The probabilities of a first round with this outlook, for rewards of 0 or 1."""
        given = [np.array(x, np.float64) for x in np.broadcast_arrays(scores, spreads, votes)]
        if given[0].ndim != 1 or not given[0].size or not np.isfinite(given).all():
            raise InputError("scores must be a list of one or more finite numbers.")
        leaders = np.flatnonzero(given[0] == given[0].max()).astype(np.uint32)
        out = np.zeros(len(given[0]))
        state = self.start(Shape(8, padded(len(out)), 8))
        outlook = Outlook(given[0], given[1], given[2], leaders)
        distribution(state, outlook, Clock(1, len(out), 1.0, 0), out)
        return out


@operation
def uniform_share(explorer: State, outlook: Outlook, clock: Clock) -> float:
    """The mass to spread evenly over all actions, the leaders sharing the rest; or else DENSE."""
    return DENSE


@operation
def distribution(explorer: State, outlook: Outlook, clock: Clock, out: Floats) -> None:
    """Write each position's probability, changing nothing but scratch."""
    spread_evenly(uniform_share(explorer, outlook, clock), outlook.leaders, out)


@operation
def advance(explorer: State, clock: Clock, explored: bool) -> None:
    """Note that a decision was made."""


@operation
def observe(explorer: State, feedback: Feedback) -> None:
    """Note that a reward was learned."""


@inline
def spread_evenly(share: float, leaders: Slots, out: Floats) -> None:
    """Write out the distribution that a uniform share stands for."""
    for position in range(len(out)):
        out[position] = leader_chance(share, False, len(leaders), len(out))
    for position in leaders:
        out[position] = leader_chance(share, True, len(leaders), len(out))


@inline
def give_rest_to_leaders(outlook: Outlook, out: Floats) -> None:
    """Share among the leaders whatever the other positions leave."""
    rest = 1.0
    for position in outlook.leaders:
        out[position] = 0.0
    for position in range(len(out)):
        rest -= out[position]
    for position in outlook.leaders:
        out[position] = rest / len(outlook.leaders)


@inline
def normalise(out: Floats) -> None:
    """Scale weights to a sum of 1."""
    total = 0.0
    for position in range(len(out)):
        total += out[position]
    for position in range(len(out)):
        out[position] /= total
