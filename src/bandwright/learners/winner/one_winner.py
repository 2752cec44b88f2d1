"""A learner, improved by a jury for as long as the actions really do compete."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import SPREADS, Offer, Outlook, Round, Shape
from bandwright.core.state import State
from bandwright.learners.base import (
    ANY_TARGET,
    ESTIMATES,
    Learner,
    consult,
    fade,
    forget,
    new_opinion,
    regress,
)
from bandwright.learners.bayesian_ridge import BayesianLogistic
from bandwright.learners.blending import NOISE, TARGETS, Blend, new_blend, reweigh
from bandwright.learners.winner import field, jury
from bandwright.learners.winner.forest import Forest
from bandwright.learners.winner.kernel_softmax import KernelSoftmax
from bandwright.learners.winner.naive_bayes import NaiveBayes
from bandwright.learners.winner.sparse_logistic import SparseLogistic
from bandwright.learners.winner.witness import Witness

ASLEEP, SUPREME = 0.2, 0.9  # as its weight rises between these, the jury's say goes from 0 to 1
BEHIND = 1.1  # one asleep whose squared errors are this many times the blend's dozes,
DOZE = 8  # and learns one example in this many,
SETTLED = 100  # once it has been judged on this many

LEARNER, JURY = range(2)


class OneWinnerState(NamedTuple):
    learner: State
    jury: jury.Jury
    field: field.Field
    blend: Blend
    rounds: Integers
    scratch: Floats  # the learner's opinion

    def estimate(self, round: Round, outlook: Outlook) -> None:
        size = field.gather(self.field, round.offer) if _say(self.blend) else 0
        _hear(self, round, size)
        say, verdict = _say(self.blend) * (size > 0), self.jury.scratch_actions
        for position in range(len(outlook.scores)):
            at = signed(self.field.scratch_places[position]) if size else position
            score, spread = self.scratch[0, at], self.scratch[1, at]
            if size:  # the jury explores widely, so it must be well ahead to set the spread
                score += say * (verdict[jury.REWARD, at] - score)
                spread += say * say * (verdict[jury.SPREAD, at] - spread)
            outlook.scores[position], outlook.spreads[position] = score, spread

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        if weight == 0.0:
            return
        self.rounds[0] += 1
        size = 0 if _dozes(self.blend, self.rounds[0]) else field.gather(self.field, round.offer)
        if size:
            if not (fresh and _say(self.blend)):
                _hear(self, round, size)
            at, guesses = signed(self.field.scratch_places[position]), self.blend.scratch_guesses
            guesses[LEARNER] = self.scratch[0, at]
            guesses[JURY] = self.jury.scratch_actions[jury.REWARD, at]
            reweigh(self.blend, target)
            jury.learn(self.jury, _widened(self, round, size), at, target)
        regress(self.learner, round, position, target, weight, fresh and size == 0)
        field.enrol(self.field, round.offer)

    def fade(self, head: int, keep: float) -> None:
        fade(self.learner, head, keep)
        jury.fade_jury(self.jury, head, keep)

    def forget(self, head: int) -> None:
        forget(self.learner, head)
        jury.fade_jury(self.jury, head, 0.0)
        field.dismiss(self.field, head)


@inline
def _say(blend: Blend) -> float:
    weight: float = blend.weights[JURY]
    return max(0.0, min(1.0, (weight - ASLEEP) / (SUPREME - ASLEEP)))


@inline
def _dozes(blend: Blend, rounds: int) -> bool:
    behind: bool = blend.errors[JURY, JURY] > BEHIND * blend.totals[NOISE]
    return behind and _say(blend) == 0.0 and blend.totals[TARGETS] > SETTLED and rounds % DOZE != 0


@kernel
def _hear(state: OneWinnerState, round: Round, size: int) -> None:
    """Fill the learner's opinion and, if a field of this size was gathered, the jury's."""
    wide = _widened(state, round, size)
    consult(state.learner, wide, state.scratch)
    if size:
        jury.deliberate(state.jury, wide, state.scratch[0])


@inline
def _widened(state: OneWinnerState, round: Round, size: int) -> Round:
    """It takes the whole state so that a foreign one runs it in Python: slices cannot come back."""
    offer = round.offer
    if size <= len(offer.actions):
        return round
    heads, starts = state.field.scratch_heads[:size], state.field.scratch_starts[: size + 1]
    wide = Offer(
        heads, starts, offer.slots, offer.values, starts, offer.raw_slots, offer.raw_values
    )
    return Round(round.row, round.raw, wide, *round[3:])


@register
@dataclass(frozen=True)
class OneWinner(Learner):
    """Find out whether one action is right in each context, and if so learn much faster.

    Where actions compete, good news for one is bad news for all the others. The `witnesses` and the
    `learner` give signs z, from which each action has the chance p = softmax(w'z) of being right,
    and so low + (high - low) p of paying more than the mean reward. The weights w and both rates
    are learned. That estimate is averaged with the learner's own, as in a `Stack`. Where it
    predicts worse, it loses its say and is only checked now and then.

    >>> Regression(OneWinner(BayesianRidge(), [NaiveBayes()]))
    Regression(OneWinner(BayesianRidge(), witnesses=[NaiveBayes()]))

    Singhal and Wu (1989) for the filter that learns w.
    """

    learner: Learner = BayesianLogistic(terms=48)
    witnesses: Sequence[Witness] = (Forest(), KernelSoftmax(), NaiveBayes(), SparseLogistic())

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, ESTIMATES, SPREADS, ANY_TARGET)
        self.check_parts("witnesses", Witness)

    @property
    def gives(self) -> Collection[str]:
        return self.learner.gives

    @property
    def centres_itself(self) -> bool:
        return self.learner.centres_itself

    def start(self, shape: Shape) -> OneWinnerState:
        parts = jury.new_jury(self.witnesses, shape), field.new_field(shape), new_blend(2)
        rounds = np.zeros(1, np.int64)
        return OneWinnerState(self.learner.start(shape), *parts, rounds, new_opinion(shape))
