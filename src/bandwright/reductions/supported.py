"""Keep a model from preferring an action where its log never tried it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Slots, signed
from bandwright.core.dispatch import kernel
from bandwright.core.parts import register
from bandwright.core.rounds import (
    SCORES,
    Clock,
    Feedback,
    Offer,
    Outlook,
    Round,
    Shape,
    find_leaders,
)
from bandwright.core.state import State
from bandwright.learners.base import forget
from bandwright.reductions.base import Model, Wrapper, assess, due, learn
from bandwright.reductions.regression import Regression

ENOUGH = 10  # rewards of an action in a gap, after which the gap is closed
SLOT, ENDS, ACTION = range(3)
WEIGHT, BOUND, WANTED = range(3)
TERM, CONDITION, GAP = range(3)  # what a term is the last of


class Gaps(NamedTuple):
    """A gap is an action and some conditions: weighted sums of raw features, each under a bound.

    The terms of those sums lie end to end. Indices are clamped, since they come from a file.
    """

    untried: Floats  # by action slot: how many rewards it still needs, in any context
    marks: Integers  # by term
    numbers: Floats
    scratch_values: Floats  # by feature slot
    scratch_barred: Floats  # by action slot


class SupportedState(NamedTuple):
    inner: State
    gaps: Gaps
    scratch_actions: Slots
    scratch_positions: Slots
    scored: bool

    def assess(self, round: Round, outlook: Outlook) -> int:
        offer, kept = round.offer, 0
        _visit(self.gaps, round, -1)
        for position in range(len(offer.actions)):
            action = offer.actions[position]
            self.scratch_actions[kept], self.scratch_positions[kept] = action, position
            kept += self.gaps.scratch_barred[action] + self.gaps.untried[action] <= 0.0
        barring = 0 < kept < len(offer.actions)
        narrowed = barring and not self.scored and not len(offer.slots)
        count = kept if narrowed else len(offer.actions)
        actions = self.scratch_actions[:count] if narrowed else offer.actions[:count]
        row, raw, _, seed, learned, mean, scale = round
        _, starts, slots, values, raw_starts, raw_slots, raw_values = offer
        offer = Offer(actions, starts, slots, values, raw_starts, raw_slots, raw_values)
        scores, spreads, votes, leaders = outlook
        seen = Outlook(scores[:count], spreads[:count], votes[:count], leaders[:count])
        leading = assess(self.inner, Round(row, raw, offer, seed, learned, mean, scale), seen)
        if not barring or leading < 1:
            return leading
        if narrowed:
            return _widen(self.scratch_positions[:kept], outlook, leading)
        return _demote(self.scratch_positions[:kept], outlook, scale, self.scored)

    def learn(self, round: Round, feedback: Feedback) -> None:
        action = signed(round.offer.actions[feedback.position])
        self.gaps.untried[action] = max(self.gaps.untried[action] - 1.0, 0.0)
        _visit(self.gaps, round, action)
        position, chance, reward, explored, share, leaders, chances, right, fresh = feedback
        fresh = fresh and self.scored
        told = Feedback(position, chance, reward, explored, share, leaders, chances, right, fresh)
        learn(self.inner, round, told)

    def due(self, clock: Clock) -> int:
        return due(self.inner, clock)

    def forget(self, head: int) -> None:
        self.gaps.untried[head] = 0.0
        for term in range(len(self.gaps.marks)):
            if self.gaps.marks[term, ACTION] == head:
                self.gaps.numbers[term, WANTED] = 0.0
        forget(self.inner, head)


@kernel
def _visit(gaps: Gaps, round: Round, taken: int) -> None:
    """Bar the actions whose gaps hold this row, and count a reward for the one `taken`."""
    values, barred, raw = gaps.scratch_values, gaps.scratch_barred, round.raw
    for action in round.offer.actions:
        barred[action] = 0.0
    for i in range(len(raw.slots)):
        values[raw.slots[i]] = raw.values[i]
    total, inside = 0.0, True
    for term in range(len(gaps.marks)):
        slot, ends, action = (
            gaps.marks[term, SLOT],
            gaps.marks[term, ENDS],
            gaps.marks[term, ACTION],
        )
        total += gaps.numbers[term, WEIGHT] * values[min(max(slot, 0), len(values) - 1)]
        if ends >= CONDITION:
            total, inside = 0.0, inside and total <= gaps.numbers[term, BOUND]
        if ends == GAP:
            if inside and gaps.numbers[term, WANTED] > 0.0:
                barred[min(max(action, 0), len(barred) - 1)] = 1.0
                gaps.numbers[term, WANTED] -= action == taken
            inside = True
    for slot in raw.slots:
        values[slot] = 0.0


@kernel
def _widen(positions: Slots, outlook: Outlook, leading: int) -> int:
    """Move what a model said of only these positions to their own places."""
    for i in range(leading):
        outlook.leaders[i] = positions[outlook.leaders[i]]
    at = len(positions) - 1
    for position in range(len(outlook.votes) - 1, -1, -1):
        kept = at >= 0 and positions[at] == position
        outlook.votes[position] = outlook.votes[at] if kept else 0.0
        at -= kept
    return leading


@kernel
def _demote(positions: Slots, outlook: Outlook, scale: float, scored: bool) -> int:
    """Put every other position well behind the best of these, which takes its votes."""
    scores, best, at = outlook.scores, positions[0], 0
    for position in range(0 if scored else len(scores)):
        scores[position] = outlook.votes[position]
    for position in positions:
        best = position if scores[position] > scores[best] else best
    for position in range(len(scores)):
        if at < len(positions) and positions[at] == position:
            at += 1
        else:
            scores[position] = min(scores[position], scores[best] - scale / 2)
            outlook.votes[best] += outlook.votes[position]
            outlook.spreads[position] = outlook.votes[position] = 0.0
    return find_leaders(scores, outlook.leaders)


@register
@dataclass(frozen=True)
class Supported(Wrapper):
    """A model that never prefers an action in a *gap*: contexts where its log never took it.

    `train` finds the gaps, and adds this part only if there are any; `terms` is the size of their
    description. In a gap the action's score is held a standard deviation of the rewards below the
    best other one, so an explorer may still try it. Ten rewards close the gap.

    >>> Supported(OffsetTree(Perceptron()))
    Supported(OffsetTree(Perceptron()))

    Fujimoto, Meger and Precup (2019).
    """

    model: Model = Regression()
    terms: int = 0

    def __post_init__(self) -> None:
        self.check_part("model", Model)
        self.check_count("terms", 0, 1 << 20)

    @property
    def gives(self) -> Collection[str]:
        return self.model.gives

    def start(self, shape: Shape) -> SupportedState:
        gaps = Gaps(
            np.zeros(shape.actions),
            np.zeros((self.terms, 3), np.int64),
            np.zeros((self.terms, 3)),
            np.zeros(shape.features),
            np.zeros(shape.actions),
        )
        actions, positions = (np.zeros(shape.actions, np.uint32) for _ in range(2))
        scored = SCORES in self.model.gives
        return SupportedState(self.model.start(shape), gaps, actions, positions, scored)
