"""What a learner is, and the operations that its state may implement.

A learner holds one predictor, a *head*, for each slot below `Shape.actions`. A reduction decides
what a head stands for: an action, or a node of a tree.
"""

from typing import ClassVar

from bandwright.core.dispatch import operation
from bandwright.core.parts import Part
from bandwright.core.rounds import Outlook, Round
from bandwright.core.state import State

ESTIMATES = "estimates"  # implements `estimate` and `regress`; may give SPREADS too
ANY_TARGET = "estimates of any real number"  # without it, targets lie in [0, 1]
MARGINS = "margins"  # implements `margin` and `classify`
NUDGES = "direct changes to its weights"  # implements `margin` and `nudge`
ACTION_FEATURES = "action features"  # `estimate` and `regress` use the offer's features


class Learner(Part):
    """A supervised learner. Every learner's state implements `forget`."""

    kind: ClassVar[str] = "learner"
    centres_itself: ClassVar[bool] = False  # if not, it is given rewards less their running mean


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
