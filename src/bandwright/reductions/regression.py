"""Learn each action's reward directly."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, SPREADS, Feedback, Outlook, Round, Shape, find_leaders
from bandwright.core.state import State
from bandwright.learners.base import (
    ACTION_FEATURES,
    ANY_TARGET,
    ESTIMATES,
    Learner,
    estimate,
    forget,
    regress,
)
from bandwright.learners.linear import Linear
from bandwright.reductions.base import REWARDS, Model


class RegressionState(NamedTuple):
    learner: State
    centred: bool
    weighted: bool

    def assess(self, round: Round, outlook: Outlook) -> int:
        estimate(self.learner, round, outlook)
        if self.centred:
            for position in range(len(outlook.scores)):
                outlook.scores[position] += round.reward_mean
        return find_leaders(outlook.scores, outlook.leaders)

    def learn(self, round: Round, feedback: Feedback) -> None:
        target = feedback.reward - (round.reward_mean if self.centred else 0.0)
        weight = 1.0 / (feedback.probability * len(round.offer.actions)) if self.weighted else 1.0
        regress(self.learner, round, feedback.position, target, weight, feedback.fresh)

    def forget(self, head: int) -> None:
        forget(self.learner, head)


@register
@dataclass(frozen=True)
class Regression(Model):
    """Regress the chosen action's reward on the context, and prefer the highest estimate.

    The learner sees rewards less their running mean, so their offset does not matter and an
    untried action starts out average. If `weighted`, an example counts 1 / (K p), as though
    actions had been chosen uniformly.

    >>> policy = Policy(Regression(Linear()), EpsilonGreedy(1.0), actions=["a", "b"], seed=1)
    >>> for _ in range(500):
    ...     decision = policy.decide({})
    ...     policy.learn(decision, {"a": -5, "b": -1}[decision.action])
    >>> {action: round(reward) for action, reward in policy.expected_rewards({}).items()}
    {'a': -5, 'b': -1}

    Bietti, Agarwal and Langford (2021).
    """

    learner: Learner = Linear()
    weighted: bool = False

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, ESTIMATES)
        self.check_choice("weighted", False, True)

    @property
    def gives(self) -> set[str]:
        return {SCORES, REWARDS} | {SPREADS, ACTION_FEATURES}.intersection(self.learner.gives)

    @property
    def reward_range(self) -> tuple[float, float]:
        return super().reward_range if ANY_TARGET in self.learner.gives else (0.0, 1.0)

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(), cls(weighted=True)]

    def start(self, shape: Shape) -> RegressionState:
        centred = self.learner.wants_centred
        return RegressionState(self.learner.start(shape), centred, bool(self.weighted))
