"""What parts are told about a round. Every array here is valid only during the call."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles, Slots, signed
from bandwright.core.dispatch import inline

SCORES, SPREADS, VOTES = "scores", "spreads", "votes"  # what a model may give besides leaders


class Shape(NamedTuple):
    """The capacity that a state needs. Each size is a multiple of 8; no result may depend on it."""

    features: int
    actions: int
    action_features: int

    @property
    def longest_row(self) -> int:
        """Room for any row: hashed features may share a slot, so it exceeds `features`."""
        return 2 * self.features


class Row(NamedTuple):
    """A context's features, scaled. Slot 0 comes first, and is the constant 1."""

    slots: Slots
    values: Singles


class RawRow(NamedTuple):
    """A context's features as the user gave them, without zeros, gaps or the constant."""

    slots: Slots
    values: Floats


class Offer(NamedTuple):
    """The eligible actions. An action's *position* is its place in `actions`.

    The scaled features of position i lie in `slots` and `values` from `starts[i]` to
    `starts[i + 1]`, and its raw ones likewise. Where no action has features, all are empty.
    """

    actions: Slots  # each action's own lasting slot, ascending
    starts: Integers
    slots: Slots
    values: Singles
    raw_starts: Integers
    raw_slots: Slots
    raw_values: Floats


class Round(NamedTuple):
    """All that is known before the choice."""

    row: Row
    raw: RawRow
    offer: Offer
    seed: int
    learned: int  # how many rewards came before
    reward_mean: float  # over the rewards so far; when learning, this one included
    reward_scale: float  # twice their standard deviation: 1 for a fair coin, and 1 until they vary


class Outlook(NamedTuple):
    """What a model thinks of each eligible action, by position. It fills what it `gives`."""

    scores: Floats
    spreads: Floats
    votes: Floats
    leaders: Slots  # the positions that tie for first place, ascending


class Clock(NamedTuple):
    """What an explorer knows besides the model's outlook."""

    round: int  # 1 for the first decision
    actions: int  # how many are eligible
    reward_scale: float
    seed: int


class Feedback(NamedTuple):
    """What was chosen, how, and what came of it."""

    position: int
    probability: float
    reward: float
    explored: bool
    share: float  # the mass spread evenly over all actions; negative for a dense distribution
    leaders: Slots
    probabilities: Floats  # by position; filled only for a dense distribution
    right: int  # the right action's position, in a simulation from labels; otherwise -1
    fresh: bool  # the model's last call assessed this very round, so its scratch still holds


@inline
def features_of(offer: Offer, position: int) -> Row:
    """One action's scaled features."""
    first, last = offer.starts[position], offer.starts[position + 1]
    return Row(offer.slots[first:last], offer.values[first:last])


@inline
def scatter(raw: RawRow, dense: Floats | Singles) -> None:
    """Write out the slots that `dense` has room for."""
    for slot in range(len(dense)):
        dense[slot] = 0.0
    for i in range(len(raw.slots)):
        if raw.slots[i] < len(dense):
            dense[raw.slots[i]] += raw.values[i]


@inline
def leader_chance(share: float, leads: bool, leaders: int, actions: int) -> float:
    """An action's probability when `share` is spread over all, and the leaders split the rest."""
    return share / actions + ((1.0 - share) / leaders if leads else 0.0)


@inline
def find_leaders(scores: Floats, leaders: Slots) -> int:
    """Write the positions of the highest score, and return how many they are; 0 if any is NaN."""
    best, count, sound = -np.inf, np.uint64(0), True
    for position in range(len(scores)):
        best = scores[position] if scores[position] > best else best
    for position in range(len(scores)):
        leaders[count] = position
        count += np.uint64(scores[position] == best)
        sound &= scores[position] == scores[position]
    return signed(count) if sound else 0
