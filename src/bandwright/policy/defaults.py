"""The assembly that a Policy has when none is named."""

from bandwright.core.rounds import SPREADS
from bandwright.explorers.base import Explorer
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.explorers.inverse_gap import InverseGap
from bandwright.explorers.upper_confidence import UpperConfidence
from bandwright.explorers.votes import Votes
from bandwright.learners.base import Learner
from bandwright.learners.half_life import HalfLife
from bandwright.learners.winner.one_winner import OneWinner
from bandwright.reductions.base import CHANCES, REWARDS, Model
from bandwright.reductions.regression import Regression


def regression(learner: Learner, half_life: float | None) -> Model:
    """Regression on a learner, which forgets if there is a half-life."""
    return Regression(learner if half_life is None else HalfLife(learner, half_life))


def default_model(half_life: float | None = None) -> Model:
    """The model of the default recipe."""
    return regression(OneWinner(), half_life)


def default_explorer(model: Model) -> Explorer:
    """An explorer that fits the model, and gives every eligible action a chance."""
    if CHANCES in model.gives:
        return Votes()
    if SPREADS in model.gives:
        return UpperConfidence(1.3, gamma=1000)
    return InverseGap() if REWARDS in model.gives else EpsilonGreedy()
