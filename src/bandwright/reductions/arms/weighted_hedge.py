"""Hedge behind importance weighting: Exp3 over arms, and EXP4 over advice."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bandwright.core.arrays import Floats, Integers, Slots
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import VOTES, Feedback, Offer, Outlook, Round, Shape
from bandwright.learners.base import ACTION_FEATURES
from bandwright.learners.hedge import charge, reweighed, weigh
from bandwright.reductions.arms.base import note_leader
from bandwright.reductions.base import CHANCES, Ranged

LAP = 64  # rewards, for which gamma stays the same
NUMBER, AT_LAP, ACTIONS = range(3)
MASS, TRUST, CHANCE, LOSS = range(4)  # the first two go by an expert's slot, the rest by its place


class Experts(NamedTuple):
    """Each feature of the actions is an expert, and its values are that expert's advice."""

    totals: Floats
    scratch_slots: Slots  # of those that advise in this round
    scratch: Floats  # [field, expert]


class Weights(NamedTuple):
    """Hedge over the arms. A reward changes one weight, so all are weighed only once in a lap."""

    totals: Floats
    weights: Floats
    stamps: Integers  # by slot: the latest weighing that it was in
    weighing: Integers  # the latest one's number, lap and count of actions
    gamma: Floats  # and its gamma
    scratch: Floats


class WeightedHedgeState(NamedTuple):
    arms: Weights
    experts: Experts
    gamma: float  # 0 if it falls with time
    low: float
    high: float

    def scales_features(self) -> bool:
        return False

    def assess(self, round: Round, outlook: Outlook) -> int:
        offer, votes, arms = round.offer, outlook.votes, self.arms
        advising = _gather(self.experts, offer) if len(offer.raw_slots) else 0
        gamma, total, lap = arms.gamma[0], 0.0, round.learned // LAP + 1
        kept = not advising and _is_current(arms, lap, len(votes))
        for position in range(len(votes)):
            votes[position] = arms.weights[offer.actions[position]]
            kept &= arms.stamps[offer.actions[position]] == arms.weighing[NUMBER]
            total += votes[position]
        if not kept:
            gamma, total = _gamma(self.gamma, len(votes), advising or len(votes), lap), 1.0
            if advising:
                _follow(self.experts, advising, offer, gamma / len(votes), votes)
            else:
                weigh(arms.totals, offer.actions, gamma / len(votes), votes)
        scale, least, best, leading = (1.0 - gamma) / total, gamma / len(votes), 0.0, 0
        for position in range(len(votes)):
            votes[position] = scale * votes[position] + least
            best, leading = note_leader(outlook.leaders, position, votes[position], best, leading)
        return leading

    def learn(self, round: Round, feedback: Feedback) -> None:
        offer, arms, earlier, count = (
            round.offer,
            self.arms,
            round.learned,
            len(round.offer.actions),
        )
        shortfall = (self.low + self.high) / 2 - feedback.reward
        if earlier:  # from the mean of the earlier rewards alone, or the estimate would be biased
            shortfall = (round.reward_mean - feedback.reward) * ((earlier + 1) / earlier)
        loss = shortfall / ((self.high - self.low) * max(feedback.probability, 1e-100))
        advising = _gather(self.experts, offer) if len(offer.raw_slots) else 0
        slot, lap, rate = (
            offer.actions[feedback.position],
            (earlier + 1) // LAP + 1,
            arms.gamma[0] / count,
        )
        if advising:
            rate = _gamma(self.gamma, count, advising, earlier // LAP + 1) / count
            _blame(self.experts, advising, offer, rate, feedback.position, loss)
            return
        arms.totals[slot] += loss
        if _is_current(arms, lap, count) and abs(rate * loss) <= 1.0:
            arms.weights[slot] = reweighed(arms.weights[slot], rate, loss)
        else:
            _weigh_all(arms, offer.actions, lap, _gamma(self.gamma, count, count, lap))

    def forget(self, head: int) -> None:
        self.arms.totals[head] = self.arms.stamps[head] = 0


@inline
def _is_current(arms: Weights, lap: int, actions: int) -> bool:
    return bool(arms.weighing[AT_LAP] == lap and arms.weighing[ACTIONS] == actions)


@kernel
def _weigh_all(arms: Weights, slots: Slots, lap: int, gamma: float) -> None:
    weighing = arms.weighing
    weighing[NUMBER], weighing[AT_LAP], weighing[ACTIONS] = weighing[NUMBER] + 1, lap, len(slots)
    arms.gamma[0] = gamma
    weigh(arms.totals, slots, gamma / len(slots), arms.scratch)
    for position, slot in enumerate(slots):
        arms.weights[slot], arms.stamps[slot] = arms.scratch[position], weighing[NUMBER]


@kernel
def _gamma(fixed: float, actions: int, experts: int, lap: int) -> float:
    spread = actions * math.log(max(experts, 2)) / (2 * (math.e - 1) * lap * LAP)
    return fixed if fixed else min(1.0, math.sqrt(spread))


@kernel
def _gather(experts: Experts, offer: Offer) -> int:
    """List the experts that favour some eligible action, and sum the advice of each."""
    masses, count = experts.scratch[MASS], 0
    for slot in offer.raw_slots:
        masses[slot] = 0.0
    for entry, slot in enumerate(offer.raw_slots):
        if offer.raw_values[entry] > 0.0:
            if masses[slot] == 0.0:
                experts.scratch_slots[count] = slot
                count += 1
            masses[slot] += offer.raw_values[entry]
    return count


@inline
def _advice(experts: Experts, offer: Offer, entry: int) -> float:
    """The chance that an entry's expert gives to the entry's action."""
    value: float = offer.raw_values[entry]
    return value / float(experts.scratch[MASS, offer.raw_slots[entry]]) if value > 0.0 else 0.0


@kernel
def _follow(experts: Experts, count: int, offer: Offer, rate: float, votes: Floats) -> None:
    slots, room = experts.scratch_slots[:count], experts.scratch
    weigh(experts.totals, slots, rate, room[CHANCE])
    for place, slot in enumerate(slots):
        room[TRUST, slot] = room[CHANCE, place]
    for position in range(len(votes)):
        votes[position] = 0.0
        for entry in range(offer.raw_starts[position], offer.raw_starts[position + 1]):
            votes[position] += room[TRUST, offer.raw_slots[entry]] * _advice(experts, offer, entry)


@kernel
def _blame(
    experts: Experts, count: int, offer: Offer, rate: float, position: int, loss: float
) -> None:
    """Charge each expert the chosen action's loss, as far as it advised that action."""
    slots, room = experts.scratch_slots[:count], experts.scratch
    for slot in slots:
        room[TRUST, slot] = 0.0
    for entry in range(offer.raw_starts[position], offer.raw_starts[position + 1]):
        room[TRUST, offer.raw_slots[entry]] += _advice(experts, offer, entry)
    for place, slot in enumerate(slots):
        room[LOSS, place] = room[TRUST, slot] * loss
    weigh(experts.totals, slots, rate, room[CHANCE])
    charge(experts.totals, slots, room[CHANCE], room[LOSS])


@register
@dataclass(frozen=True)
class WeightedHedge(Ranged):
    """Hedge, told an unbiased estimate of every arm's reward. It assumes nothing of the rewards.

    The chosen arm's estimate is m + (r - m) / p and every other's is m, the mean reward so far.
    Hedge's rate is gamma / K, and a share `gamma` of the votes is spread evenly. With `advice`,
    Hedge is over N experts and not the arms: each feature of the actions is an expert, who plays
    the actions in proportion to its positive values. Regret against the best arm or expert is at
    most (high - low) (K ln N / gamma + (e - 1) gamma T). By default gamma is
    sqrt(K ln N / 2(e - 1)t) in round t, rounded up to a multiple of 64, and regret is at most
    3.71 (high - low) sqrt((T + 64) K ln N).

    >>> policy = Policy(WeightedHedge(gamma=0.2, advice=True), Votes())
    >>> advice = {"buy": {"ann": 1, "bo": 0.5}, "sell": {"bo": 0.5}}
    >>> round(policy.distribution(actions=advice)["buy"], 6)
    0.7

    Auer, Cesa-Bianchi, Freund and Schapire (2002).
    """

    gamma: float | None = None
    low: float = 0.0
    high: float = 1.0
    advice: bool = False

    contextual: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.gamma is not None:
            self.check_number("gamma", 1e-12, 1.0)
        self.check_range()
        self.check_choice("advice", False, True)

    @property
    def gives(self) -> set[str]:
        return {VOTES, CHANCES, *[ACTION_FEATURES] * self.advice}

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(advice=True)]

    def start(self, shape: Shape) -> WeightedHedgeState:
        size = shape.action_features
        experts = Experts(np.zeros(size), np.zeros(size, np.uint32), np.zeros((4, size)))
        totals, weights, room = (np.zeros(shape.actions) for _ in range(3))
        stamps, weighing = np.zeros(shape.actions, np.int64), np.zeros(3, np.int64)
        arms = Weights(totals, weights, stamps, weighing, np.zeros(1), room)
        return WeightedHedgeState(arms, experts, self.gamma or 0.0, self.low, self.high)
