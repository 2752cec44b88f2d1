"""Hedge behind phases: PSim."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import VOTES, Clock, Feedback, Outlook, Round, Shape, find_leaders
from bandwright.core.streams import uniform
from bandwright.learners.hedge import charge, mixability_gap, tuned_rate, weigh
from bandwright.reductions.base import CHANCES, NO_SAMPLE, Model

ROTATION, SHUFFLE = 240, 241  # the purposes of its random numbers; SHUFFLE takes four
CHANCE, LOSS = range(2)
GAPS, USUAL = range(2)  # losses are measured from the mean reward when the phase began


class PhasedHedgeState(NamedTuple):
    totals: Floats
    sampled: Floats  # by slot: the estimated loss that Hedge has not yet been told
    numbers: Floats
    ends: Integers  # how many rewards will have come when Hedge is next told
    scratch: Floats  # [field, position]
    length: int  # 0 if the phases grow

    def scales_features(self) -> bool:
        return False

    def assess(self, round: Round, outlook: Outlook) -> int:
        rate = tuned_rate(self.numbers[GAPS], math.log(max(len(outlook.votes), 2)))
        weigh(self.totals, round.offer.actions, rate, outlook.votes)
        return find_leaders(outlook.votes, outlook.leaders)

    def due(self, clock: Clock) -> int:
        first, length = phase_of(clock.round - 1, clock.actions, self.length)
        place = _shuffled(clock.seed, first, clock.round - 1 - first, length)
        return place if place < clock.actions else NO_SAMPLE

    def learn(self, round: Round, feedback: Feedback) -> None:
        slots, (chances, losses) = round.offer.actions, (self.scratch[CHANCE], self.scratch[LOSS])
        first, length = phase_of(round.learned, len(slots), self.length)
        if self.ends[0] <= round.learned:  # a phase begins
            self.ends[0] = first + length
            self.numbers[USUAL] = round.reward_mean
        if feedback.explored:
            loss = (
                length * (self.numbers[USUAL] - feedback.reward) / max(feedback.probability, 1e-100)
            )
            self.sampled[slots[feedback.position]] += loss
        if self.ends[0] == round.learned + 1:
            for position, slot in enumerate(slots):
                losses[position], self.sampled[slot] = self.sampled[slot], 0.0
            rate = tuned_rate(self.numbers[GAPS], math.log(max(len(slots), 2)))
            before = weigh(self.totals, slots, rate, chances)
            charge(self.totals, slots, chances, losses)
            self.numbers[GAPS] += mixability_gap(before, weigh(self.totals, slots, rate, chances))

    def forget(self, head: int) -> None:
        self.totals[head] = self.sampled[head] = 0.0


@inline
def _growing_start(phase: int) -> int:
    return int(phase * math.sqrt(phase))


@kernel
def phase_of(before: int, actions: int, length: int) -> tuple[int, int]:
    """The rounds before the phase of the round with `before` before it, and the phase's length."""
    if length:
        length = max(length, actions)
        return before - before % length, length
    laps = before // actions
    phase = int(laps ** (2 / 3)) + 2
    while _growing_start(phase) > laps:
        phase -= 1
    first = _growing_start(phase)
    return actions * first, actions * (_growing_start(phase + 1) - first)


@kernel
def _shuffled(seed: int, key: int, place: int, size: int) -> int:
    """Where a random permutation takes a place: a Feistel network, rerun until it is in range."""
    side = int(math.sqrt(size)) + 1
    while True:
        left, right = place // side, place % side
        for turn in range(4):
            step = int(uniform(seed, SHUFFLE + turn, key + right) * side)
            left, right = right, left + step - side * (left + step >= side)
        place = left * side + right
        if place < size:
            return (place + int(uniform(seed, ROTATION, key) * size)) % size


@register
@dataclass(frozen=True)
class PhasedHedge(Model):
    """In each phase, sample every arm once at a random round, and otherwise follow Hedge.

    Hedge is told the samples when the phase ends, and tunes its own rate, so rewards may have any
    scale. Phase j has about 1.5 K sqrt(j) rounds, unless a `length` is given. If rewards span a
    range R and are fixed in advance, regret against the best arm after n phases of lengths L is at
    most R (n K + sqrt(ln K sum L²) + (2 + 4/3 ln K) max L), which grows as T^(2/3). The schedule
    follows from the seed, and a decision's probability is given the schedule.

    >>> policy = Policy(PhasedHedge(length=100), Votes(), actions=["a", "b"], seed=1)
    >>> sorted(one.action for one in (policy.decide() for _ in range(100)) if one.explored)
    ['a', 'b']

    Awerbuch and Kleinberg (2004); de Rooij, van Erven, Grünwald and Koolen (2014) for the rate.
    """

    length: int | None = None

    gives = (VOTES, CHANCES)
    contextual: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.length is not None:
            self.check_count("length", 2, 10**12)

    def start(self, shape: Shape) -> PhasedHedgeState:
        totals, sampled = np.zeros(shape.actions), np.zeros(shape.actions)
        ends, room = np.zeros(1, np.int64), np.zeros((2, shape.actions))
        return PhasedHedgeState(totals, sampled, np.zeros(2), ends, room, self.length or 0)
