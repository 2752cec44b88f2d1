"""Bayesian logistic regression with a diagonal covariance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Singles, signed
from bandwright.core.lanes import WIDTH
from bandwright.core.parts import register
from bandwright.core.rounds import Round, Row, Shape
from bandwright.learners.base import SHARED
from bandwright.learners.chances import softmax
from bandwright.learners.weights import fade_head, new_weights, offer_scores
from bandwright.learners.winner.terms import Terms, count_terms, new_terms, weigh
from bandwright.learners.winner.witness import Outcome, Witness, likelihood

PRIOR = 0.2  # each weight's precision before any data
CLOSE = 0.01  # an action whose chance changes by less is left as it is


class SparseLogisticState(NamedTuple):
    terms: Terms
    weights: Singles
    precisions: Singles  # less the prior's
    scratch: Floats

    def testify(self, round: Round, signs: Floats, doubts: Floats) -> None:
        weigh(self.terms, round.row)
        row = Row(round.row.slots, self.terms.scratch_values[: len(round.row.slots)])
        offer_scores(self.weights, row, round.offer.actions, signs[0])
        for position in range(len(doubts)):
            self.scratch[position] = signs[0, position]

    def witness(self, round: Round, outcome: Outcome) -> None:
        row = Row(round.row.slots, self.terms.scratch_values[: len(round.row.slots)])
        chances, total = self.scratch[: len(round.offer.actions)], 0.0
        softmax(chances, chances)
        for position in range(len(chances)):
            total += chances[position] * likelihood(outcome, position == outcome.position)
        for position in range(len(chances)):
            head, chance = signed(round.offer.actions[position]), chances[position]
            target = chance * likelihood(outcome, position == outcome.position) / total
            curve = chance * (1.0 - chance) * (outcome.high - outcome.low) ** 2
            if abs(target - chance) < CLOSE:
                continue
            weights, precisions = self.weights[head // WIDTH], self.precisions[head // WIDTH]
            lane, doubt = head % WIDTH, 0.0
            for i in range(len(row.slots)):
                doubt += row.values[i] ** 2 / (PRIOR + precisions[row.slots[i], lane])
            slope = (target - chance) / (1.0 + curve * doubt)
            for i in range(len(row.slots)):
                slot, value = row.slots[i], row.values[i]
                weights[slot, lane] += slope * value / (PRIOR + precisions[slot, lane])
                precisions[slot, lane] += curve * value * value
        count_terms(self.terms, round.row)

    def fade(self, head: int, keep: float) -> None:
        if head != SHARED:
            fade_head(self.weights, self.precisions, head, keep, PRIOR)


@register
@dataclass(frozen=True)
class SparseLogistic(Witness):
    """Softmax regression for the right action, on the row's tf-idf weights.

    Each weight has its own Gaussian belief, so a rare word moves far and a common one little.
    A round costs the row's length, however wide the vocabulary.

    >>> OneWinner(witnesses=[SparseLogistic()]).witnesses
    (SparseLogistic(),)

    Spiegelhalter and Lauritzen (1990); Chapelle and Li (2011).
    """

    def start(self, shape: Shape) -> SparseLogisticState:
        weights, precisions = (new_weights(shape.features, shape.actions) for _ in range(2))
        return SparseLogisticState(new_terms(shape), weights, precisions, np.zeros(shape.actions))
