"""Zooming: arms that lie near one another pay alike, so few of them need be tried."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import LARGEST_REWARD, Floats, Integers, Slots
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import (
    SCORES,
    SPREADS,
    Feedback,
    Offer,
    Outlook,
    Round,
    Shape,
    find_leaders,
)
from bandwright.core.state import State
from bandwright.core.streams import mix
from bandwright.learners.base import ACTION_FEATURES, forget
from bandwright.reductions.arms.averages import Averages
from bandwright.reductions.arms.base import UNTRIED
from bandwright.reductions.base import (
    MARKS_UNTRIED,
    PLACES,
    REWARDS,
    Model,
    assess,
    learn,
)

STEEPNESS = 4.0  # by default, a mean reward may cross its range in this share of a feature's
LOWEST, HIGHEST, SEEN, SLOPE, GAP = range(5)
NEAREST, COUNTED, OWNER = range(3)


class Map(NamedTuple):
    """Each position's nearest tried arm. It is kept for as long as the offer stays the same."""

    digest: NDArray[np.uint64]  # of the offer; 0 before the first
    links: Integers  # [field, position]
    distances: Floats  # by position, in units of reward
    axes: Floats  # [field, feature slot]


class ZoomingState(NamedTuple):
    inner: State
    scratch_map: Map
    scratch_numbers: Floats
    scratch_leaders: Slots
    slope: float  # 0 if it goes by each feature's range
    span: float  # of the rewards

    def scales_features(self) -> bool:
        return False

    def assess(self, round: Round, outlook: Outlook) -> int:
        return _cover(self, round, outlook)

    def learn(self, round: Round, feedback: Feedback) -> None:
        position, chance, reward, explored, share, leaders, chances, right, fresh = feedback
        if not fresh:
            count, room = len(round.offer.actions), self.scratch_numbers
            own = self.scratch_leaders[:count]
            _cover(self, round, Outlook(room[0, :count], room[1, :count], room[2, :count], own))
        owner = self.scratch_map.links[OWNER, position]
        told = Feedback(owner, chance, reward, explored, share, leaders, chances, right, False)
        learn(self.inner, round, told)

    def forget(self, head: int) -> None:
        forget(self.inner, head)


@kernel
def _cover(state: ZoomingState, round: Round, outlook: Outlook) -> int:
    """An untried arm within the spread of its nearest tried arm is left to that arm."""
    if assess(state.inner, round, outlook) < 1:
        return 0
    scores, spreads, (_, links, distances, _) = outlook.scores, outlook.spreads, state.scratch_map
    _locate(state.scratch_map, round.offer, spreads, state.slope, state.span)
    for position in range(len(scores)):
        links[OWNER, position], nearest = position, links[NEAREST, position]
        if not links[COUNTED, position] and distances[position] < math.inf:
            scores[position] = scores[nearest]
            if distances[position] <= spreads[nearest]:
                links[OWNER, position], spreads[position] = nearest, 0.0
    return find_leaders(scores, outlook.leaders)


@inline
def _digest(offer: Offer) -> np.uint64:
    digest, bits = mix(np.uint64(len(offer.actions))), offer.raw_values.view(np.uint64)
    for position in range(len(offer.actions)):
        digest += mix(np.uint64(offer.raw_starts[position + 1] << 21 | position))
    for entry in range(len(bits)):
        digest += mix(bits[entry] ^ mix(np.uint64(entry << 13 | offer.raw_slots[entry])))
    return digest | np.uint64(1)


@kernel
def _locate(chart: Map, offer: Offer, spreads: Floats, slope: float, span: float) -> None:
    links, digest = chart.links, _digest(offer)
    stale = digest != chart.digest[0]
    for position in range(len(spreads)):
        stale |= links[COUNTED, position] != 0 and spreads[position] >= UNTRIED
    if stale:
        chart.digest[0] = digest
        _measure(chart.axes, offer, slope, span)
        for position in range(len(spreads)):
            links[COUNTED, position], links[NEAREST, position] = 0, position
            chart.distances[position] = math.inf
    for centre in range(len(spreads)):
        if spreads[centre] < UNTRIED and not links[COUNTED, centre]:
            links[COUNTED, centre] = 1
            for position in range(len(spreads) if len(offer.raw_slots) else 0):
                distance = _distance(chart.axes, offer, centre, position)
                if (distance, centre) < (chart.distances[position], links[NEAREST, position]):
                    chart.distances[position], links[NEAREST, position] = distance, centre


@kernel
def _measure(axes: Floats, offer: Offer, slope: float, span: float) -> None:
    """Find how much a unit of each feature may change the reward. An absent value is 0."""
    for slot in offer.raw_slots:
        axes[LOWEST, slot], axes[HIGHEST, slot], axes[SEEN, slot] = math.inf, -math.inf, 0.0
    for entry, slot in enumerate(offer.raw_slots):
        axes[LOWEST, slot] = min(axes[LOWEST, slot], offer.raw_values[entry])
        axes[HIGHEST, slot] = max(axes[HIGHEST, slot], offer.raw_values[entry])
        axes[SEEN, slot] += 1.0
    for slot in offer.raw_slots:
        low, high = axes[LOWEST, slot], axes[HIGHEST, slot]
        if axes[SEEN, slot] < len(offer.actions):
            low, high = min(low, 0.0), max(high, 0.0)
        axes[SLOPE, slot] = slope if slope or low == high else STEEPNESS * span / (high - low)


@inline
def _distance(axes: Floats, offer: Offer, first: int, second: int) -> float:
    """The largest difference in any feature."""
    starts, slots, distance = offer.raw_starts, offer.raw_slots, 0.0
    for position, sign in ((first, 1.0), (second, -1.0)):
        for entry in range(starts[position], starts[position + 1]):
            axes[GAP, slots[entry]] += sign * offer.raw_values[entry]
    for position in (first, second):
        for slot in slots[starts[position] : starts[position + 1]]:
            distance = max(distance, abs(axes[GAP, slot]) * axes[SLOPE, slot])
            axes[GAP, slot] = 0.0
    return distance


@register
@dataclass(frozen=True)
class Zooming(Model):
    """Try an arm only once no arm that was tried can stand for it.

    An arm's features are its place, and an `Interval`'s bins lie on a line. The mean reward is
    taken to change by at most `slope` times the largest difference in any feature; by default, by
    its whole range over a quarter of a feature's range. A tried arm stands for those nearest to it
    within its spread, and takes any reward of theirs. So tried arms crowd where rewards are high.
    With `UpperConfidence(2)`, regret is of order T^((d + 1) / (d + 2)), where d is the dimension
    of the nearly best arms alone.

    >>> policy = Policy(Zooming(), UpperConfidence(2), actions=Interval(0, 1, bins=256), seed=1)
    >>> for _ in range(5000):
    ...     decision = policy.decide()
    ...     policy.learn(decision, 1 - abs(decision.action - 0.3))
    >>> round(inspect(policy).actions[0].action[0], 1)
    0.3

    Kleinberg, Slivkins and Upfal (2008).
    """

    model: Model = Averages("hoeffding", level=0.25)
    slope: float | None = None

    gives = (SCORES, SPREADS, REWARDS, ACTION_FEATURES, PLACES)
    contextual: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.check_part("model", Model, MARKS_UNTRIED)
        if self.slope is not None:
            self.check_number("slope", 1e-100, 1e100)
        elif self.reward_range[1] >= LARGEST_REWARD:
            self.refuse("slope", f"given, since {self.model!r} has no range of rewards")

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.model.reward_range

    def start(self, shape: Shape) -> ZoomingState:
        size, (low, high) = shape.actions, self.reward_range
        links, axes = np.zeros((3, size), np.int64), np.zeros((5, shape.action_features))
        chart = Map(np.zeros(1, np.uint64), links, np.zeros(size), axes)
        room = np.zeros((3, size)), np.zeros(size, np.uint32)
        return ZoomingState(self.model.start(shape), chart, *room, self.slope or 0.0, high - low)
