"""Published algorithms, each a few public parts. Every recipe takes `actions` and `seed`."""

from bandwright.core.errors import AssemblyError, suggestion
from bandwright.explorers.bounds import OccamBound, RealizableBound
from bandwright.explorers.epoch_greedy import EpochGreedy
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.explorers.fast_cb import FastCB
from bandwright.explorers.inverse_gap import InverseGap
from bandwright.explorers.reg_cb import RegCB
from bandwright.explorers.thompson import Thompson
from bandwright.explorers.upper_confidence import UpperConfidence
from bandwright.explorers.votes import Votes
from bandwright.learners.bayesian_ridge import BayesianLogistic
from bandwright.learners.linear import Linear
from bandwright.learners.perceptron import Perceptron
from bandwright.policy.actions import Actions
from bandwright.policy.arm_recipes import (
    beta_thompson,
    discounted_ucb,
    epsilon_greedy,
    exp3,
    exp4,
    gaussian_thompson,
    kl_ucb,
    mortal,
    psim,
    sliding_window_ucb,
    ucb1,
    zooming,
)
from bandwright.policy.defaults import regression
from bandwright.policy.policy import Policy
from bandwright.reductions.bagging import Bagging
from bandwright.reductions.banditron import Banditron
from bandwright.reductions.offset_tree import OffsetTree
from bandwright.reductions.online_cover import OnlineCover
from bandwright.reductions.regression import Regression

__all__ = [
    "bagging",
    "banditron",
    "beta_thompson",
    "cover",
    "default",
    "discounted_ucb",
    "epsilon_greedy",
    "exp3",
    "exp4",
    "fastcb",
    "gaussian_thompson",
    "kl_ucb",
    "linear",
    "lints",
    "linucb",
    "mortal",
    "offset_tree_perceptron",
    "psim",
    "regcb",
    "sliding_window_ucb",
    "squarecb",
    "ucb1",
    "zooming",
]


def default(
    actions: Actions | None = None, *, half_life: float | None = None, seed: int | None = None
) -> Policy:
    """What `Policy(actions=...)` gives: the assembly that makes the fewest mistakes untuned."""
    return Policy(actions=actions, seed=seed, half_life=half_life)


def linucb(
    actions: Actions | None = None,
    *,
    width: float = 1.0,
    half_life: float | None = None,
    seed: int | None = None,
) -> Policy:
    """A Bayesian linear model, and the action whose reward could plausibly be highest."""
    model = regression(BayesianLogistic(full=128), half_life)
    return Policy(model, UpperConfidence(width), actions=actions, seed=seed)


def lints(
    actions: Actions | None = None,
    *,
    width: float = 0.5,
    half_life: float | None = None,
    seed: int | None = None,
) -> Policy:
    """A Bayesian linear model, and each action as often as it is likely to be the best."""
    model = regression(BayesianLogistic(full=128), half_life)
    return Policy(model, Thompson(width), actions=actions, seed=seed)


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


def regcb(actions: Actions | None = None, *, slack: float = 0.1, seed: int | None = None) -> Policy:
    """A Bayesian linear model, and the action whose interval reaches highest."""
    return Policy(Regression(BayesianLogistic(full=128)), RegCB(slack), actions=actions, seed=seed)


def fastcb(
    actions: Actions | None = None, *, gamma: float = FastCB.gamma, seed: int | None = None
) -> Policy:
    """Logistic reward estimates, explored less where little is lost. Rewards lie in [0, 1]."""
    return Policy(Regression(Linear("logistic")), FastCB(gamma), actions=actions, seed=seed)


def bagging(
    actions: Actions | None = None, *, size: int = Bagging.size, seed: int | None = None
) -> Policy:
    """Least-squares models of resampled rounds, each with one vote."""
    return Policy(Bagging(Regression(Linear()), size), Votes(), actions=actions, seed=seed)


def cover(
    actions: Actions | None = None,
    *,
    size: int = OnlineCover.size,
    psi: float = OnlineCover.psi,
    seed: int | None = None,
) -> Policy:
    """Least-squares models that are trained to differ, each with one vote."""
    return Policy(OnlineCover(Regression(Linear()), size, psi), Votes(), actions=actions, seed=seed)
