"""Published algorithms, each a few public parts. Every recipe takes `actions` and `seed`."""

from bandwright.core.errors import AssemblyError, suggestion
from bandwright.explorers.bounds import OccamBound, RealizableBound
from bandwright.explorers.epoch_greedy import EpochGreedy
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.explorers.inverse_gap import InverseGap
from bandwright.learners.linear import Linear
from bandwright.learners.perceptron import Perceptron
from bandwright.policy.actions import Actions
from bandwright.policy.policy import Policy
from bandwright.reductions.banditron import Banditron
from bandwright.reductions.offset_tree import OffsetTree
from bandwright.reductions.regression import Regression

__all__ = ["banditron", "default", "linear", "offset_tree_perceptron", "squarecb"]


def default(actions: Actions | None = None, *, seed: int | None = None) -> Policy:
    """What `Policy(actions=...)` gives: the assembly that makes the fewest mistakes untuned."""
    return Policy(actions=actions, seed=seed)


def linear(
    actions: Actions | None = None, *, epsilon: float = 0.05, seed: int | None = None
) -> Policy:
    """Least-squares reward estimates, explored by ε-greedy."""
    return Policy(Regression(Linear()), EpsilonGreedy(epsilon), actions=actions, seed=seed)


def squarecb(
    actions: Actions | None = None, *, gamma: float = InverseGap.gamma, seed: int | None = None
) -> Policy:
    """Least-squares reward estimates, explored by inverse gap weighting."""
    return Policy(Regression(Linear()), InverseGap(gamma), actions=actions, seed=seed)


def banditron(
    actions: Actions | None = None, *, gamma: float = 0.05, seed: int | None = None
) -> Policy:
    """A multiclass perceptron that explores with chance gamma. Rewards lie in [0, 1]."""
    return Policy(Banditron(Perceptron()), EpsilonGreedy(gamma), actions=actions, seed=seed)


def offset_tree_perceptron(
    actions: Actions | None = None,
    *,
    variant: str = "agnostic",
    offset: float | None = None,
    seed: int | None = None,
) -> Policy:
    """Langford's three assemblies of Epoch-Greedy, a bound, the Offset Tree and the perceptron."""
    variants = {
        "agnostic": ("agnostic", EpochGreedy(OccamBound())),
        "realizable": ("realizable", EpochGreedy(RealizableBound())),
        "stochastic": ("distribution", EpochGreedy(OccamBound(), stochastic=True)),
    }
    if variant not in variants:
        raise AssemblyError(
            f"There is no variant {variant!r}. {suggestion(str(variant), variants)}"
        )
    form, explorer = variants[variant]
    learner = Perceptron(averaged=variant != "realizable")  # averaging tames importance weights
    return Policy(OffsetTree(learner, offset, form), explorer, actions=actions, seed=seed)
