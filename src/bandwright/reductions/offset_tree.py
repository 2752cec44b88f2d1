"""The Offset Tree.

Slots are the leaves. The node that parts slots below m from the rest is head m - 1, at the
height of m's lowest set bit. So more actions add a new root and move nothing, and a node with
no eligible action on one side is never visited.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bandwright.core.arrays import LARGEST_REWARD, Floats, Integers, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import Feedback, Outlook, Round, Shape, leader_chance
from bandwright.core.state import State
from bandwright.learners.base import MARGINS, Learner, classify, forget, margin
from bandwright.learners.perceptron import Perceptron
from bandwright.reductions.base import Model

FORMS = ("agnostic", "realizable", "distribution")
AGNOSTIC, REALIZABLE, DISTRIBUTION = range(3)
RECENT = 63  # rewards behind the running median
DEEPEST = 33


class OffsetTreeState(NamedTuple):
    learner: State
    recent: Floats  # the latest rewards of exploring rounds, as a ring
    counts: Integers
    bounds: Floats  # the lowest reward, the highest, and the median of `recent`
    scratch_path: Integers  # by depth: the other side's positions, and the head
    form: int
    offset: float  # NaN to follow the rewards

    def assess(self, round: Round, outlook: Outlook) -> int:
        low, high = 0, len(round.offer.actions)
        while high - low > 1:
            head, middle = _split(round.offer.actions, low, high)
            side = margin(self.learner, round, head)
            if side == 0.0:  # every action below an undecided node ties
                break
            low, high = (middle, high) if side > 0.0 else (low, middle)
        for i in range(high - low):
            outlook.leaders[i] = low + i
        return high - low

    def learn(self, round: Round, feedback: Feedback) -> None:
        gain = feedback.reward - _offset(self.recent, self.counts, self.bounds, self.form, feedback)
        if not np.isnan(self.offset):
            gain = feedback.reward - self.offset
        if gain == 0.0 or (self.form != REALIZABLE and feedback.share == 0.0):
            return
        actions, chosen, path = round.offer.actions, feedback.position, self.scratch_path
        low, high, depth = 0, len(actions), 0
        while high - low > 1:
            path[depth, 2], middle = _split(actions, low, high)
            path[depth, 0], path[depth, 1] = (low, middle) if chosen >= middle else (middle, high)
            low, high = (middle, high) if chosen >= middle else (low, middle)
            depth += 1
        for level in range(depth - 1, -1, -1):
            first, last, head = path[level, 0], path[level, 1], path[level, 2]
            side = 1.0 if chosen >= last else -1.0
            weight = 1.0 if self.form == REALIZABLE else abs(gain) / feedback.probability
            if self.form == DISTRIBUTION:
                weight *= feedback.probability + _likeliest(feedback, first, last, len(actions))
            classify(self.learner, round, head, side if gain > 0.0 else -side, weight)
            if side * margin(self.learner, round, head) <= 0.0:
                return

    def forget(self, head: int) -> None:
        forget(self.learner, head & ~1)


@inline
def _split(actions: Slots, low: int, high: int) -> tuple[int, int]:
    """The head that parts these positions, and the first position on its right."""
    first, last = signed(actions[low]), signed(actions[high - 1])
    below = first ^ last
    for shift in (1, 2, 4, 8, 16):
        below |= below >> shift
    boundary = last & ~(below >> 1)
    if last - first == high - 1 - low:
        return boundary - 1, low + boundary - first
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if actions[middle] < boundary else (low, middle)
    return boundary - 1, low


@kernel
def _likeliest(feedback: Feedback, first: int, last: int, actions: int) -> float:
    """The highest probability among these positions, which is that of their winner."""
    best = 0.0
    if feedback.share < 0.0:
        for position in range(first, last):
            best = max(best, feedback.probabilities[position])
        return best
    leads = feedback.leaders[0] < last and first <= feedback.leaders[-1]  # they lie in one run
    return leader_chance(feedback.share, leads, len(feedback.leaders), actions)


@kernel
def _offset(
    recent: Floats, counts: Integers, bounds: Floats, form: int, feedback: Feedback
) -> float:
    """Take in a reward, and return the offset that follows the rewards."""
    bounds[0], bounds[1] = min(bounds[0], feedback.reward), max(bounds[1], feedback.reward)
    if form == REALIZABLE:
        return (bounds[0] + bounds[1]) / 2  # type: ignore[no-any-return]
    if feedback.explored:
        recent[counts[0] % RECENT] = feedback.reward
        counts[0] += 1
        if counts[0] < RECENT or counts[0] % RECENT == 0:
            bounds[2] = _median(recent[: min(counts[0], RECENT)])
    return bounds[2] if counts[0] else feedback.reward


@inline
def _median(numbers: Floats) -> float:
    best = np.inf
    for number in numbers:
        not_above = 0
        for other in numbers:
            not_above += other <= number
        if 2 * not_above >= len(numbers):
            best = min(best, number)
    return best


@register
@dataclass(frozen=True)
class OffsetTree(Model):
    """A knockout tournament of binary classifiers, in O(log K) work a round.

    From the chosen action's parent upward, a node learns that action's side if the reward beat
    `offset` and the other side if not, and training goes on only if the node then picks that
    action's side. The policy's regret is at most K - 1 times the classifiers'. `form` sets an
    example's weight:

    - "agnostic": |r - offset| / p, on rounds in which every action had a chance.
    - "distribution": that times p + q, with q the chance of the other side's likeliest action.
    - "realizable": 1, on every round. It assumes that one action pays, without noise.

    With `offset=None` it follows the rewards: the running median of exploring rounds, or for the
    realizable form the middle of their range. The tree gives leaders but no scores, and takes no
    action features.

    >>> OffsetTree(Perceptron(), offset=0.5)
    OffsetTree(Perceptron(), offset=0.5)

    Beygelzimer and Langford (2009).
    """

    learner: Learner = Perceptron()
    offset: float | None = None
    form: str = "agnostic"

    def __post_init__(self) -> None:
        self.check_part("learner", Learner, MARGINS)
        self.check_choice("form", *FORMS)
        if self.offset is not None:
            self.check_number("offset", -LARGEST_REWARD, LARGEST_REWARD)

    @property
    def needs_exploration(self) -> bool:  # type: ignore[override]
        return self.form != "realizable"

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(form=form) for form in FORMS]

    def start(self, shape: Shape) -> OffsetTreeState:
        return OffsetTreeState(
            self.learner.start(shape),
            np.zeros(RECENT),
            np.zeros(1, np.int64),
            np.array([np.inf, -np.inf, 0.0]),
            np.zeros((DEEPEST, 3), np.int64),
            FORMS.index(self.form),
            np.nan if self.offset is None else self.offset,
        )
