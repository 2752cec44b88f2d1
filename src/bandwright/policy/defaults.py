"""The assembly that a Policy has when none is named."""

from bandwright.explorers.base import Explorer
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.explorers.inverse_gap import InverseGap
from bandwright.learners.linear import Linear
from bandwright.reductions.base import REWARDS, Model
from bandwright.reductions.regression import Regression


def default_model() -> Model:
    """The model of the default recipe."""
    return Regression(Linear())


def default_explorer(model: Model) -> Explorer:
    """An explorer that fits the model, and gives every eligible action a chance."""
    return InverseGap() if REWARDS in model.gives else EpsilonGreedy()
