"""What a model is, and the operations that its state implements."""

from typing import ClassVar

from bandwright.core.arrays import LARGEST_REWARD
from bandwright.core.dispatch import operation
from bandwright.core.parts import Part
from bandwright.core.rounds import Clock, Feedback, Outlook, Round
from bandwright.core.state import State

REWARDS = "expected rewards"  # the scores estimate each action's reward, in the user's units
CHANCES = "chances to play"  # the votes are a distribution that already explores
PLACES = "distances between actions"  # so an Interval's bins have their middles as features
MARKS_UNTRIED = "a mark on untried actions"  # their spread is boundless
OWN_OUTLOOK = frozenset({CHANCES, MARKS_UNTRIED})  # what a committee cannot pass on
NO_SAMPLE, NO_SCHEDULE = -1, -2


class Model(Part):
    """A reduction with its learner. Its state implements `assess`, `learn` and `forget`."""

    kind: ClassVar[str] = "model"
    needs_labels: ClassVar[bool] = False  # whether it reads `Feedback.right`
    needs_exploration: ClassVar[bool] = False  # whether greedy rounds teach it nothing
    contextual: ClassVar[bool] = True  # whether the context can matter to it
    may_start_trained: ClassVar[bool] = False  # whether its state can change before any reward

    @property
    def reward_range(self) -> tuple[float, float]:
        """Rewards outside this range are refused."""
        return -LARGEST_REWARD, LARGEST_REWARD


class Wrapper(Model):
    """A model around another, which takes what that one takes."""

    model: Model

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.model.reward_range

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return self.model.needs_labels

    @property
    def needs_exploration(self) -> bool:  # type: ignore[override]
        return self.model.needs_exploration

    @property
    def contextual(self) -> bool:  # type: ignore[override]
        return self.model.contextual


class Ranged(Model):
    """A model that takes rewards from its `low` to its `high`."""

    low: float
    high: float

    def check_range(self) -> None:
        """Refuse a range that is empty or too wide."""
        self.check_number("low", -LARGEST_REWARD, LARGEST_REWARD)
        self.check_number("high", self.low, LARGEST_REWARD, strict=True)

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.low, self.high


@operation
def assess(model: State, round: Round, outlook: Outlook) -> int:
    """Fill the outlook and return the number of leaders, changing nothing but scratch."""
    raise NotImplementedError("this model's state has no method assess")


@operation
def scales_features(model: State) -> bool:
    """False if it reads no scaled feature. The loop is then compiled without the scalers."""
    return True


@operation
def due(model: State, clock: Clock) -> int:
    """For a model with a schedule of its own: the position to sample in this round, or NO_SAMPLE.

    That position is then the only leader and has all the votes, and only its draw has `explored`.
    """
    return NO_SCHEDULE


@operation
def learn(model: State, round: Round, feedback: Feedback) -> None:
    """Learn from one round, which may have been decided long ago."""
    raise NotImplementedError("this model's state has no method learn")
