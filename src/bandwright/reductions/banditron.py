"""The Banditron's update, and the full-label perceptron that it imitates."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from bandwright.core.arrays import signed
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, Feedback, Outlook, Round, Shape, find_leaders
from bandwright.core.state import State
from bandwright.learners.base import NUDGES, Learner, forget, margin, nudge
from bandwright.learners.perceptron import Perceptron
from bandwright.reductions.base import Model, Ranged


class BanditronState(NamedTuple):
    learner: State
    low: float
    high: float
    full_label: bool

    def assess(self, round: Round, outlook: Outlook) -> int:
        for position, head in enumerate(round.offer.actions):
            outlook.scores[position] = margin(self.learner, round, signed(head))
        return find_leaders(outlook.scores, outlook.leaders)

    def learn(self, round: Round, feedback: Feedback) -> None:
        actions, leaders = round.offer.actions, feedback.leaders
        paid = feedback.position
        amount = (feedback.reward - self.low) / (self.high - self.low) / feedback.probability
        if self.full_label:
            paid, amount = feedback.right, 1.0
        for leader in leaders:
            if leader == paid:
                amount -= 1.0 / len(leaders)
            else:
                nudge(self.learner, round, signed(actions[leader]), -1.0 / len(leaders))
        nudge(self.learner, round, signed(actions[paid]), amount)

    def forget(self, head: int) -> None:
        forget(self.learner, head)


@register
@dataclass(frozen=True)
class Banditron(Ranged):
    """An unbiased estimate of the multiclass perceptron's update, where one action pays.

    Subtract x from the leader's weights (tied leaders share that), and add r x / p to the chosen
    action's. Rewards lie from `low` to `high`, which stand for 0 and 1.

    >>> Banditron(Perceptron(), high=500)
    Banditron(Perceptron(), high=500.0)

    Kakade, Shalev-Shwartz and Tewari (2008).
    """

    learner: Learner = Perceptron()
    low: float = 0.0
    high: float = 1.0

    gives = (SCORES,)
    needs_exploration: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, NUDGES)
        self.check_range()

    def start(self, shape: Shape) -> BanditronState:
        return BanditronState(self.learner.start(shape), self.low, self.high, False)


@register
@dataclass(frozen=True)
class FullLabel(Model):
    """The multiclass perceptron, told the right action after every round.

    It is no bandit, and runs only in a simulation from labels, where it shows what the missing
    feedback costs. Subtract x from the leader's weights, and add it to the right action's.

    >>> FullLabel(Perceptron())
    FullLabel(Perceptron())

    Duda and Hart (1973).
    """

    learner: Learner = Perceptron()

    gives = (SCORES,)
    needs_labels: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, NUDGES)

    def start(self, shape: Shape) -> BanditronState:
        return BanditronState(self.learner.start(shape), 0.0, 1.0, True)
