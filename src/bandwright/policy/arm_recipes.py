"""The recipes for arms, which `recipes` lists with the rest. docs/arms.md has their guarantees."""

from collections.abc import Sequence

from bandwright.core.errors import AssemblyError
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.explorers.thompson import Thompson
from bandwright.explorers.upper_confidence import UpperConfidence
from bandwright.explorers.votes import Votes
from bandwright.policy.actions import Actions
from bandwright.policy.policy import Policy
from bandwright.policy.seating import seat
from bandwright.reductions.arms.averages import Averages
from bandwright.reductions.arms.phased_hedge import PhasedHedge
from bandwright.reductions.arms.weighted_hedge import WeightedHedge
from bandwright.reductions.arms.zooming import Zooming

SLACK = 0.005  # as large as the error of Thompson's own integral


def epsilon_greedy(
    actions: Actions | None = None, *, plays: float = 20.0, seed: int | None = None
) -> Policy:
    """The best mean so far; but in round t, any of the K arms with chance plays K / t."""
    return Policy(Averages(None), EpsilonGreedy(1.0, plays), actions=actions, seed=seed)


def ucb1(
    actions: Actions | None = None, *, low: float = 0.0, high: float = 1.0, seed: int | None = None
) -> Policy:
    """The arm with the highest mean + (high - low) sqrt(2 ln t / n)."""
    model = Averages("hoeffding", low=low, high=high)
    return Policy(model, UpperConfidence(), actions=actions, seed=seed)


def kl_ucb(
    actions: Actions | None = None, *, low: float = 0.0, high: float = 1.0, seed: int | None = None
) -> Policy:
    """The arm with the highest q for which n kl(mean, q) <= ln t. It suits rare clicks."""
    return Policy(Averages("kl", low=low, high=high), UpperConfidence(), actions=actions, seed=seed)


def beta_thompson(
    actions: Actions | None = None,
    *,
    half_life: float | None = None,
    window: int | None = None,
    seed: int | None = None,
) -> Policy:
    """Each arm as often as it is likely to be the best, for rewards from 0 to 1."""
    model = Averages("beta", half_life=half_life, window=window)
    return Policy(model, Thompson(belief="beta", slack=SLACK), actions=actions, seed=seed)


def gaussian_thompson(
    actions: Actions | None = None,
    *,
    noise: float | None = None,
    half_life: float | None = None,
    window: int | None = None,
    seed: int | None = None,
) -> Policy:
    """Each arm as often as it is likely to be the best, for rewards on any scale."""
    model = Averages("normal", noise=noise, half_life=half_life, window=window)
    return Policy(model, Thompson(slack=SLACK), actions=actions, seed=seed)


def exp3(
    actions: Actions | None = None,
    *,
    gamma: float | None = None,
    low: float = 0.0,
    high: float = 1.0,
    seed: int | None = None,
) -> Policy:
    """Hedge behind importance weighting, for rewards that an adversary may choose."""
    return Policy(WeightedHedge(gamma, low, high), Votes(), actions=actions, seed=seed)


def psim(
    actions: Actions | None = None, *, length: int | None = None, seed: int | None = None
) -> Policy:
    """Hedge behind phases, in each of which every arm is sampled once."""
    return Policy(PhasedHedge(length), Votes(), actions=actions, seed=seed)


def exp4(
    actions: Actions | None = None,
    *,
    experts: Sequence[Policy] | None = None,
    frozen: bool = False,
    gamma: float | None = None,
    low: float = 0.0,
    high: float = 1.0,
    seed: int | None = None,
) -> Policy:
    """Exp3 over experts: the features of each call's actions, or else copies of some policies.

    Those go on learning from every round, unless `frozen`.
    """
    if experts is not None:
        return seat(experts, WeightedHedge(gamma, low, high), actions, seed, frozen=frozen)
    if frozen:
        raise AssemblyError("frozen= is for the policies in experts=, and there are none.")
    return Policy(WeightedHedge(gamma, low, high, True), Votes(), actions=actions, seed=seed)


def zooming(
    actions: Actions | None = None,
    *,
    slope: float | None = None,
    level: float = 0.25,
    low: float = 0.0,
    high: float = 1.0,
    seed: int | None = None,
) -> Policy:
    """Upper bounds on few arms of an Interval or a metric space, closest where rewards are high."""
    model = Zooming(Averages("hoeffding", level, low=low, high=high), slope)
    return Policy(model, UpperConfidence(2.0), actions=actions, seed=seed)


def discounted_ucb(
    actions: Actions | None = None,
    *,
    half_life: float = 1000.0,
    level: float = 1.2,
    low: float = 0.0,
    high: float = 1.0,
    seed: int | None = None,
) -> Policy:
    """UCB for restless arms: a reward's weight halves every `half_life` rewards."""
    model = Averages("hoeffding", level, low=low, high=high, half_life=half_life)
    return Policy(model, UpperConfidence(), actions=actions, seed=seed)


def sliding_window_ucb(
    actions: Actions | None = None,
    *,
    window: int = 2000,
    level: float = 1.2,
    low: float = 0.0,
    high: float = 1.0,
    seed: int | None = None,
) -> Policy:
    """UCB for restless arms: only the last `window` rewards count."""
    model = Averages("hoeffding", level, low=low, high=high, window=window)
    return Policy(model, UpperConfidence(), actions=actions, seed=seed)


def mortal(
    actions: Actions | None = None,
    *,
    threshold: float | None = None,
    level: float = 0.25,
    low: float = 0.0,
    high: float = 1.0,
    seed: int | None = None,
) -> Policy:
    """For arms that come and go: try a new one only if no known one may beat the `threshold`."""
    fresh = "learned" if threshold is None else threshold
    model = Averages("kl", level, low=low, high=high, fresh=fresh)
    return Policy(model, UpperConfidence(), actions=actions, seed=seed)
