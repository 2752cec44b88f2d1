"""The perceptron."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bandwright.core.arrays import Floats, Singles
from bandwright.core.parts import register
from bandwright.core.rounds import Round, Shape
from bandwright.learners.base import MARGINS, NUDGES, Learner, nudge
from bandwright.learners.weights import add_to_head, clear_head, head_score, new_weights


class PerceptronState(NamedTuple):
    weights: Singles
    dated: Singles  # each change times the examples before it; the average is w - dated / n
    examples: Floats
    averaged: bool

    def margin(self, round: Round, head: int) -> float:
        score = head_score(self.weights, round.row, head)
        if self.averaged and self.examples[head] > 0.0:
            score -= head_score(self.dated, round.row, head) / self.examples[head]
        return score

    def classify(self, round: Round, head: int, label: float, weight: float) -> None:
        wrong = label * head_score(self.weights, round.row, head) <= 0.0
        nudge(self, round, head, label * weight if wrong else 0.0)

    def nudge(self, round: Round, head: int, amount: float) -> None:
        if amount != 0.0:
            add_to_head(self.weights, round.row, head, amount)
            if self.averaged:
                add_to_head(self.dated, round.row, head, amount * self.examples[head])
        self.examples[head] += 1.0

    def forget(self, head: int) -> None:
        clear_head(self.weights, head)
        clear_head(self.dated, head)
        self.examples[head] = 0.0


@register
@dataclass(frozen=True)
class Perceptron(Learner):
    """A linear classifier that changes only when it is wrong.

    On a mistake, w += weight * label * x. If `averaged`, it predicts with the mean of its weights
    over all examples so far, which is steadier when labels are noisy. With unit weights, rows no
    longer than R and a separator of margin g, it makes at most (R / g)^2 updates.

    >>> OffsetTree(Perceptron(averaged=True))
    OffsetTree(Perceptron(averaged=True))

    Rosenblatt (1958); Novikoff (1962); Freund and Schapire (1999).
    """

    averaged: bool = False

    def __post_init__(self) -> None:
        self.check_choice("averaged", False, True)

    @property
    def gives(self) -> tuple[str, ...]:
        return (MARGINS,) if self.averaged else (MARGINS, NUDGES)

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(), cls(averaged=True)]

    def start(self, shape: Shape) -> PerceptronState:
        return PerceptronState(
            new_weights(shape.features, shape.actions),
            new_weights(shape.features if self.averaged else 0, shape.actions),
            np.zeros(shape.actions),
            bool(self.averaged),
        )
