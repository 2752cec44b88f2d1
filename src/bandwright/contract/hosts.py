"""An assembly in which to try a part."""

import functools
from collections.abc import Callable

from bandwright.core.errors import AssemblyError
from bandwright.core.parts import Part, fitting
from bandwright.explorers.base import Explorer
from bandwright.explorers.bounds import Bound
from bandwright.explorers.epoch_greedy import EpochGreedy
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.learners.base import ESTIMATES, Learner
from bandwright.learners.kernel_ridge import KernelRidge
from bandwright.learners.winner.one_winner import OneWinner
from bandwright.learners.winner.witness import Witness
from bandwright.policy.policy import Policy
from bandwright.reductions.base import Model
from bandwright.reductions.offset_tree import OffsetTree
from bandwright.reductions.regression import Regression


def host(part: Part) -> Callable[..., Policy]:
    """A maker of policies around the part, which takes `actions` and `seed`."""
    if isinstance(part, Witness):
        part = OneWinner(KernelRidge(), [part])
    if isinstance(part, Learner):
        part = Regression(part) if ESTIMATES in part.gives else OffsetTree(part)
    if isinstance(part, Bound):
        part = EpochGreedy(part, stochastic=True)
    if isinstance(part, Model):
        return functools.partial(Policy, part, EpsilonGreedy(0.2))
    if not isinstance(part, Explorer):
        raise AssemblyError(f"{part!r} is not a learner, model, explorer or bound.")
    models = [Regression(), Regression(KernelRidge()), *fitting(Model, ())]
    model = next((model for model in models if set(part.needs) <= set(model.gives)), models[0])
    return functools.partial(Policy, model, part)  # type: ignore[arg-type]
