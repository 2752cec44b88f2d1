"""A state that keeps one Python object for each head."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.rounds import Outlook, Round


class Head(Protocol):
    """One predictor of one target."""

    def predict(self, round: Round) -> float:
        """The predicted target, or NaN if it cannot tell yet."""

    def learn(self, round: Round, target: float, weight: float) -> None:
        """Learn an example of positive weight."""


class Heads(dict[int, Any]):
    """The heads that have learned something, by number."""

    def __init__(self, new_head: Callable[[], Head]) -> None:
        self.new_head = new_head

    def predict(self, round: Round, head: int, otherwise: float) -> float:
        """A head's prediction, if it has one."""
        found: float = self[head].predict(round) if head in self else np.nan
        return found if np.isfinite(found) else otherwise

    def learn(self, round: Round, head: int, target: float, weight: float) -> None:
        """Teach a head, which is made if need be."""
        if weight > 0.0:
            one = self.get(head) or self.new_head()
            one.learn(round, float(target), float(weight))
            self[head] = one


class AdapterState(NamedTuple):
    """Labels of -1 and 1 reach a head as targets of 0 and 1."""

    heads: Heads
    centred: bool  # whether targets come less their mean

    def estimate(self, round: Round, outlook: Outlook) -> None:
        usual = 0.0 if self.centred else round.reward_mean
        for position, head in enumerate(round.offer.actions.tolist()):
            outlook.scores[position] = self.heads.predict(round, head, usual)

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        self.heads.learn(round, int(round.offer.actions[position]), target, weight)

    def margin(self, round: Round, head: int) -> float:
        return 2.0 * self.heads.predict(round, int(head), 0.5) - 1.0

    def classify(self, round: Round, head: int, label: float, weight: float) -> None:
        self.heads.learn(round, int(head), (label + 1.0) / 2.0, weight)

    def forget(self, head: int) -> None:
        self.heads.pop(int(head), None)


class Manners(NamedTuple):
    """What kind of examples a model takes."""

    classifies: bool
    weighs: bool

    def suit(self, targets: Floats, weights: Floats, *seed: int) -> tuple[Any, Floats]:
        """Put targets, and weights of at most 1, in that form, keeping their expectations.

        A classifier's target becomes 1 with that chance. For a model that takes no weights, an
        example is kept with the chance of its weight, and otherwise gets a weight of 0.
        """
        luck = np.random.default_rng(seed).random((2, len(targets)))
        labels = (luck[0] < targets).astype(int) if self.classifies else targets
        return labels, weights if self.weighs else (luck[1] < weights).astype(float)


class StepwiseHead:
    """A head whose model learns one example at a time, from the row as it is scaled now."""

    def __init__(self, manners: Manners) -> None:
        self.manners = manners
        self.model: Any = None  # until its first step
        self.count, self.heaviest = 0, 0.0

    def learn(self, round: Round, target: float, weight: float) -> None:
        self.count, self.heaviest = self.count + 1, max(self.heaviest, weight)
        example = np.array([target]), np.array([weight / self.heaviest])
        targets, weights = self.manners.suit(*example, round.seed, round.learned, self.count)
        if weights.item():
            self.step(round, targets.item(), weights.item())

    def step(self, round: Round, target: float, weight: float) -> None:
        """Teach the model one example that suits it."""
        raise NotImplementedError
