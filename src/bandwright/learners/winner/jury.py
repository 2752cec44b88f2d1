"""Rewards as they would be if each context had exactly one right action."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline, kernel
from bandwright.core.rounds import Round, Shape
from bandwright.core.state import State
from bandwright.learners.base import SHARED, fade
from bandwright.learners.chances import sigmoid, softmax
from bandwright.learners.moments import MEAN, add_target, fade_moments, variance
from bandwright.learners.winner.witness import (
    SIGNS,
    Outcome,
    Witness,
    clarity,
    contrast,
    evidence,
    likelihood,
    testify,
    witness,
)

TRUST, TRUST_VARIANCE = 0.25, 0.2  # of each sign's weight, before any data
DRIFT = 2e-5  # added to that variance each round, since witnesses improve
NOVELTY = 4.0  # the doubt about an action that has never been right, in log-odds
LOSS = 0.01  # what a wrong try counts for: little, or an unlucky action would be dropped for good
DARING = 1.25  # scales the spreads
SUREST = 0.003  # the learner's chances are kept this far from 0 and 1

# How often a wrong and the right action may pay. The first pair, exact rewards, is favoured.
HIGHS = (0.9, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02)
RATES = np.array([(0.001, 0.999), *((h * r, h) for h in HIGHS for r in (0.2, 0.4, 0.7))])
SCORE, CHANCE, DOUBT, WORK, REWARD, SPREAD = range(6)
UNPAID, PAID, ALL = range(3)


class Panel(NamedTuple):
    """A witness, and the rest of the panel."""

    first: State
    rest: State

    def testify(self, round: Round, signs: Floats, doubts: Floats) -> None:
        testify(self.first, round, signs, doubts)
        testify(self.rest, round, signs[SIGNS:], doubts)

    def witness(self, round: Round, outcome: Outcome) -> None:
        witness(self.first, round, outcome)
        witness(self.rest, round, outcome)

    def fade(self, head: int, keep: float) -> None:
        fade(self.first, head, keep)
        fade(self.rest, head, keep)


class Jury(NamedTuple):
    panel: State
    weights: Floats  # by sign; the last is the learner's
    covariance: Floats
    beliefs: Floats  # the chance of each pair of RATES
    targets: Floats  # the moments of the UNPAID targets, of the PAID ones, and of ALL
    wins: Floats  # by head: how often it was tried and right, each counted by its clarity
    scratch_signs: Floats
    scratch_actions: Floats  # [SCORE to SPREAD, position]
    scratch_slopes: Floats  # [2, sign]


def new_jury(witnesses: Sequence[Witness], shape: Shape) -> Jury:
    """A jury that trusts every sign a little."""
    panel = witnesses[-1].start(shape)
    for member in witnesses[-2::-1]:
        panel = Panel(member.start(shape), panel)
    signs = SIGNS * len(witnesses) + 1
    beliefs = np.full(len(RATES), 0.5 / (len(RATES) - 1))
    beliefs[0] = 0.5
    return Jury(
        panel,
        np.full(signs, TRUST),
        np.eye(signs) * TRUST_VARIANCE,
        beliefs,
        np.zeros((3, 3)),
        np.zeros(shape.actions),
        np.zeros((signs, shape.actions)),
        np.zeros((6, shape.actions)),
        np.zeros((2, signs)),
    )


@inline
def deliberate(jury: Jury, round: Round, estimates: Floats) -> None:
    """Hear the witnesses and the learner's estimates, and write each REWARD and SPREAD."""
    signs, work, count = jury.scratch_signs, jury.scratch_actions, len(round.offer.actions)
    unpaid = jury.targets[UNPAID, MEAN]
    gap = jury.targets[PAID, MEAN] - unpaid
    for position in range(count):
        work[SCORE, position] = work[DOUBT, position] = 0.0
        for sign in range(len(signs)):
            signs[sign, position] = 0.0
        if gap > 0.0:
            pays = max(SUREST, min(1.0 - SUREST, (estimates[position] - unpaid) / gap))
            signs[-1, position] = math.log(np.float32(pays / (1.0 - pays)))
    testify(jury.panel, round, signs, work[DOUBT, :count])
    for position in range(count):
        wins = jury.wins[round.offer.actions[position]]
        work[DOUBT, position] += NOVELTY / np.float32(1.0 + wins) ** np.float32(2 / 3)
        for sign in range(len(signs)):
            work[SCORE, position] += jury.weights[sign] * signs[sign, position]
        work[WORK, position] = work[SCORE, position] + work[DOUBT, position]
    softmax(work[SCORE, :count], work[CHANCE, :count])
    softmax(work[WORK, :count], work[WORK, :count])
    low, high = _rates(jury.beliefs)
    for position in range(count):
        rise = work[WORK, position] * (1.0 - math.exp(-work[DOUBT, position]))
        work[REWARD, position] = unpaid + gap * (low + (high - low) * work[CHANCE, position])
        work[SPREAD, position] = DARING * abs(gap) * (high - low) * rise


@inline
def learn(jury: Jury, round: Round, position: int, target: float) -> None:
    """Learn a target. The last call was `deliberate` on this same round."""
    targets, work, count = jury.targets, jury.scratch_actions, len(round.offer.actions)
    add_target(targets[ALL], target, 1.0)
    if variance(targets[ALL]) == 0.0:  # one value alone is neither good nor bad
        targets[UNPAID, MEAN] = targets[PAID, MEAN] = target
        return
    paid = target > targets[ALL, MEAN]
    add_target(targets[PAID if paid else UNPAID], target, 1.0)
    if count == 1:
        return
    low, high = _rates(jury.beliefs)
    outcome = Outcome(position, paid, low, high)
    chance = work[CHANCE, position]
    right, wrong = chance * likelihood(outcome, True), (1.0 - chance) * likelihood(outcome, False)
    _learn_rates(jury.beliefs, chance, paid)
    _learn_weights(jury, outcome, count)
    jury.wins[round.offer.actions[position]] += clarity(outcome) * (LOSS + right / (right + wrong))
    witness(jury.panel, round, outcome)


@kernel
def fade_jury(jury: Jury, head: int, keep: float) -> None:
    """Weight by `keep` all that was learned of a head, or what is SHARED."""
    fade(jury.panel, head, keep)
    if head == SHARED:
        for kind in range(len(jury.targets)):
            fade_moments(jury.targets[kind], keep)
    else:
        jury.wins[head] *= keep


@kernel
def _rates(beliefs: Floats) -> tuple[float, float]:
    low = high = 0.0
    for i in range(len(beliefs)):
        low, high = low + beliefs[i] * RATES[i, 0], high + beliefs[i] * RATES[i, 1]
    return low, high


@inline
def _learn_rates(beliefs: Floats, chance: float, paid: bool) -> None:
    """Apply Bayes' rule, but rule nothing out for good."""
    total = 0.0
    for i in range(len(beliefs)):
        pays = RATES[i, 0] + (RATES[i, 1] - RATES[i, 0]) * chance
        beliefs[i] = beliefs[i] * (pays if paid else 1.0 - pays) + 1e-7
        total += beliefs[i]
    for i in range(len(beliefs)):
        beliefs[i] /= total


@inline
def _learn_weights(state: Jury, outcome: Outcome, count: int) -> None:
    """One step of an extended Kalman filter, on the chosen action's log-odds."""
    slopes, gains, covariance = state.scratch_slopes[0], state.scratch_slopes[1], state.covariance
    shares, doubt = state.scratch_actions[CHANCE, :count], 0.0
    score, information = evidence(outcome, sigmoid(contrast(shares, outcome.position)))
    for sign in range(len(slopes)):
        slopes[sign] = 0.0
        for position in range(count):
            slopes[sign] += shares[position] * state.scratch_signs[sign, position]
    for sign in range(len(slopes)):
        gains[sign] = 0.0
        for other in range(len(slopes)):
            gains[sign] += covariance[sign, other] * slopes[other]
        doubt += gains[sign] * slopes[sign]
    information = max(information, score * score / 4.0)  # a great surprise must not overshoot
    damping = 1.0 / (1.0 + information * doubt)
    for sign in range(len(slopes)):
        state.weights[sign] += gains[sign] * score * damping
        for other in range(len(slopes)):
            covariance[sign, other] -= gains[sign] * gains[other] * (information * damping)
        covariance[sign, sign] += DRIFT * (covariance[sign, sign] < 1.0)
