"""Give every eligible action an unbiased estimate of its reward, and regress on those."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Slots
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, Feedback, Outlook, Round, Shape
from bandwright.core.state import State
from bandwright.learners.base import ACTION_FEATURES, ANY_TARGET, Learner, forget, regress
from bandwright.learners.linear import Linear
from bandwright.reductions.base import REWARDS, Model, assess, learn
from bandwright.reductions.regression import Regression, RegressionState


class MeanState(NamedTuple):
    """The simplest guess: every action pays the running mean."""

    def assess(self, round: Round, outlook: Outlook) -> int:
        for position in range(len(outlook.scores)):
            outlook.scores[position] = round.reward_mean
        return 0

    def learn(self, round: Round, feedback: Feedback) -> None:
        pass

    def forget(self, head: int) -> None:
        pass


class UnbiasedState(NamedTuple):
    inner: RegressionState
    guesser: State
    scratch_guesses: Floats
    scratch_unused: Floats
    scratch_leaders: Slots

    def assess(self, round: Round, outlook: Outlook) -> int:
        return assess(self.inner, round, outlook)

    def learn(self, round: Round, feedback: Feedback) -> None:
        count = len(round.offer.actions)
        guesses, unused = self.scratch_guesses[:count], self.scratch_unused[:count]
        assess(self.guesser, round, Outlook(guesses, unused, unused, self.scratch_leaders[:count]))
        chosen = feedback.position
        guesses[chosen] += (feedback.reward - guesses[chosen]) / feedback.probability
        centre = round.reward_mean if self.inner.centred else 0.0
        for position in range(count):
            regress(self.inner.learner, round, position, guesses[position] - centre, 1.0, False)
        learn(self.guesser, round, feedback)

    def forget(self, head: int) -> None:
        forget(self.inner, head)
        forget(self.guesser, head)


@register
@dataclass(frozen=True)
class ImportanceWeighting(Model):
    """Train every eligible action on its inverse-propensity estimate.

    With m the running mean reward, the chosen action's target is m + (r - m) / p and every
    other's is m. The target's expectation is the action's true reward wherever p > 0, at the price
    of variance and of K updates a round.

    >>> ImportanceWeighting(Linear(rate=0.1))
    ImportanceWeighting(Linear(rate=0.1))

    Horvitz and Thompson (1952); Auer, Cesa-Bianchi, Freund and Schapire (2002).
    """

    learner: Learner = Linear()

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, ANY_TARGET)

    @property
    def gives(self) -> set[str]:
        return {SCORES, REWARDS} | {ACTION_FEATURES}.intersection(self.learner.gives)

    def guesser(self, shape: Shape) -> State:
        """The state of the model whose guesses the observed reward corrects."""
        return MeanState()

    def start(self, shape: Shape) -> UnbiasedState:
        scratch = np.zeros(shape.actions), np.zeros(shape.actions)
        inner, leaders = Regression(self.learner).start(shape), np.zeros(shape.actions, np.uint32)
        return UnbiasedState(inner, self.guesser(shape), *scratch, leaders)


@register
@dataclass(frozen=True)
class DoublyRobust(ImportanceWeighting):
    """Train every eligible action on a reward model's guess, corrected where the reward is seen.

    A second copy of the learner regresses rewards and guesses m(x, a). The chosen action's target
    is m + (r - m) / p and every other's is m: as unbiased as ImportanceWeighting, and less noisy
    when the guesses are good.

    >>> DoublyRobust(Linear())
    DoublyRobust(Linear())

    Dudík, Langford and Li (2011).
    """

    def guesser(self, shape: Shape) -> State:
        return Regression(self.learner).start(shape)
