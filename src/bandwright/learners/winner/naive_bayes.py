"""Multinomial naive Bayes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Singles, signed
from bandwright.core.dispatch import inline
from bandwright.core.lanes import WIDTH
from bandwright.core.parts import register
from bandwright.core.rounds import Round, Row, Shape
from bandwright.learners.base import SHARED
from bandwright.learners.weights import new_weights, offer_scores
from bandwright.learners.winner.terms import Terms, count_terms, new_terms, weigh
from bandwright.learners.winner.witness import Outcome, Witness

SMOOTHING = 0.07
GAIN = 4.0  # brings a mean over words to the scale of log-odds


class NaiveBayesState(NamedTuple):
    terms: Terms
    counts: Singles  # [head, slot, paid]; slot 0 holds the total
    logs: Singles  # each slot's log-likelihood ratio, before the totals are allowed for
    vocabulary: Floats

    def testify(self, round: Round, signs: Floats, doubts: Floats) -> None:
        weigh(self.terms, round.row)
        slots, values, mass = round.row.slots, self.terms.scratch_values, 0.0
        values[0] = 0.0
        for i in range(len(slots)):
            values[i] = max(values[i], 0.0)
            mass += values[i] * (self.terms.logs[slots[i]] > 0.0)
        if mass == 0.0:
            return
        offer_scores(self.logs, Row(slots, values[: len(slots)]), round.offer.actions, signs[0])
        for position in range(len(doubts)):
            totals = self.counts[round.offer.actions[position], 0]
            usual = _log_ratio(totals, SMOOTHING * (self.vocabulary[0] + 1.0))
            signs[0, position] = GAIN * (signs[0, position] / mass - usual)

    def witness(self, round: Round, outcome: Outcome) -> None:
        head, paid = signed(round.offer.actions[outcome.position]), signed(outcome.paid)
        for i in range(1, len(round.row.slots)):
            slot, value = round.row.slots[i], self.terms.scratch_values[i]
            self.vocabulary[0] += self.terms.rows[slot] == 0.0
            if value > 0.0:
                self.counts[head, 0, paid] += value
                self.counts[head, slot, paid] += value
                ratio = _log_ratio(self.counts[head, slot], SMOOTHING)
                self.logs[head // WIDTH, slot, head % WIDTH] = ratio
        count_terms(self.terms, round.row)

    def fade(self, head: int, keep: float) -> None:
        for slot in range(self.counts.shape[1] if head != SHARED else 0):
            counts = self.counts[head, slot]
            if counts[0] > 0.0 or counts[1] > 0.0:
                counts[0], counts[1] = counts[0] * keep, counts[1] * keep
                ratio = _log_ratio(counts, SMOOTHING) if slot else 0.0
                self.logs[head // WIDTH, slot, head % WIDTH] = ratio


@inline
def _log_ratio(counts: Singles, smoothing: float) -> float:
    paid, unpaid = 1.0 + counts[1] / smoothing, 1.0 + counts[0] / smoothing
    return math.log(np.float32(paid / math.sqrt(unpaid)))


@register
@dataclass(frozen=True)
class NaiveBayes(Witness):
    """Compare a row's words with those of the rows where each action paid, and where it did not.

    The sign is the mean, over the row's tf-idf weights, of log P(word | paid) less half of
    log P(word | unpaid). It learns from very few rows, which makes it strong on text. Any
    positive feature counts as a word.

    >>> OneWinner(witnesses=[NaiveBayes()]).witnesses
    (NaiveBayes(),)

    Rennie, Shih, Teevan and Karger (2003).
    """

    def start(self, shape: Shape) -> NaiveBayesState:
        counts = np.zeros((shape.actions, shape.features, 2), np.float32)
        logs = new_weights(shape.features, shape.actions)
        return NaiveBayesState(new_terms(shape), counts, logs, np.zeros(1))
