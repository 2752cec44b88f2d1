"""What a learner is, and the operations that its state may implement.

A learner holds one predictor, a *head*, for each slot below `Shape.actions`. A reduction decides
what a head stands for: an action, or a node of a tree.
"""

from typing import ClassVar

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import kernel, operation
from bandwright.core.parts import Part
from bandwright.core.rounds import Outlook, Round, Shape
from bandwright.core.state import State

ESTIMATES = "estimates"  # implements `estimate` and `regress`; may give SPREADS too
ANY_TARGET = "estimates of any real number"  # without it, targets lie in [0, 1]
MARGINS = "margins"  # implements `margin` and `classify`
NUDGES = "direct changes to its weights"  # implements `margin` and `nudge`
ACTION_FEATURES = "action features"  # `estimate` and `regress` use the offer's features
FADES = "forgetting"  # implements `fade`

SHARED = -1  # stands for what all the heads have in common


class Learner(Part):
    """A supervised learner. Every learner's state implements `forget`."""

    kind: ClassVar[str] = "learner"

    @property
    def centres_itself(self) -> bool:
        """If not, it is given rewards less their running mean."""
        return False

    @property
    def wants_centred(self) -> bool:
        """Whether its user should take the running mean from each target."""
        return ANY_TARGET in self.gives and not self.centres_itself


@operation
def estimate(learner: State, round: Round, outlook: Outlook) -> None:
    """Write each eligible action's predicted target into the scores, changing nothing else."""
    raise NotImplementedError("this learner's state has no method estimate")


@operation
def regress(
    learner: State, round: Round, position: int, target: float, weight: float, fresh: bool
) -> None:
    """Learn one action's target. If `fresh`, the last call was `estimate` on this same round."""
    raise NotImplementedError("this learner's state has no method regress")


@operation
def margin(learner: State, round: Round, head: int) -> float:
    """A number whose sign is the head's predicted label; 0 is a tie."""
    raise NotImplementedError("this learner's state has no method margin")


@operation
def classify(learner: State, round: Round, head: int, label: float, weight: float) -> None:
    """Learn that the head's label here is `label`, -1 or 1."""
    raise NotImplementedError("this learner's state has no method classify")


@operation
def nudge(learner: State, round: Round, head: int, amount: float) -> None:
    """Add `amount` times the row to the head's weights."""
    raise NotImplementedError("this learner's state has no method nudge")


@operation
def forget(state: State, head: int) -> None:
    """Put a head back as it started, because its slot will serve another action."""
    raise NotImplementedError("this part's state has no method forget")


@operation
def fade(state: State, head: int, keep: float) -> None:
    """Multiply the weight of all that a head, or SHARED, has learned by `keep`, from 0 to 1."""
    raise NotImplementedError("this part's state has no method fade")


def new_opinion(shape: Shape) -> Floats:
    """Room for `consult` to write in."""
    return np.zeros((2, shape.actions))


@kernel
def consult(learner: State, round: Round, opinion: Floats) -> None:
    """Write an inner learner's estimates in row 0 of `opinion`, and any spreads in row 1."""
    count = len(round.offer.actions)
    scores, spreads = opinion[0, :count], opinion[1, :count]
    estimate(learner, round, Outlook(scores, spreads, scores[:0], round.offer.actions[:0]))
