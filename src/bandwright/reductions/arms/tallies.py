"""Each arm's rewards so far: all of them, discounted, or those in a sliding window."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.dispatch import inline, kernel

WEIGHT, SUM, SQUARES, MEAN, ROOT = range(5)  # SQUARES is about MEAN; ROOT is 1 / sqrt(WEIGHT)
UNIT, TOTAL, LOWEST, HIGHEST, TRIED = range(5)
LARGEST_UNIT = 1e100
FADED = 1e-12  # an arm whose rewards weigh less than this counts as untried
EMPTY = -1


class Tallies(NamedTuple):
    """To discount the past, each reward weighs more than the last. UNIT is the latest's weight."""

    arms: Floats  # [slot, field]
    whole: Floats  # over all arms. TRIED counts first rewards, and fades as the rest do.
    slots: Integers  # of the window's rewards, in a ring
    rewards: Floats
    place: Integers  # where the ring is written next
    growth: float  # of the unit, with each reward
    keep: float  # of TRIED, with each reward


def new_tallies(actions: int, half_life: float | None, window: int | None) -> Tallies:
    """Tallies of no rewards."""
    growth = 2.0 ** (1.0 / half_life) if half_life else 1.0
    return Tallies(
        np.zeros((actions, 5)),
        np.array([1.0, 0.0, math.inf, -math.inf, 0.0]),
        np.full(window or 0, EMPTY),
        np.zeros(window or 0),
        np.zeros(1, np.int64),
        growth,
        1.0 - 1.0 / window if window else 1.0 / growth,
    )


@inline
def count_reward(tallies: Tallies, slot: int, reward: float) -> None:
    """Take in one reward."""
    whole = tallies.whole
    whole[TRIED] = whole[TRIED] * tallies.keep + (tallies.arms[slot, WEIGHT] == 0.0)
    whole[LOWEST], whole[HIGHEST] = min(whole[LOWEST], reward), max(whole[HIGHEST], reward)
    whole[UNIT] *= tallies.growth
    whole[TOTAL] += whole[UNIT]
    _add(tallies, slot, reward, whole[UNIT])
    if len(tallies.slots):
        _slide(tallies, slot, reward)
    elif whole[UNIT] > LARGEST_UNIT:
        _rescale(tallies)


@inline
def _add(tallies: Tallies, slot: int, reward: float, weight: float) -> None:
    """A weight of -1 takes a reward out again. Rounding never parts the means of equal rewards."""
    arm, whole = tallies.arms[np.uint64(slot)], tallies.whole
    if arm[WEIGHT] + weight <= 0.0:
        _clear(arm)
        return
    error = reward - arm[MEAN]
    arm[WEIGHT] += weight
    arm[SUM] += weight * reward
    arm[MEAN] = min(max(arm[SUM] / arm[WEIGHT], whole[LOWEST]), whole[HIGHEST])
    arm[SQUARES] = max(0.0, arm[SQUARES] + weight * error * (reward - arm[MEAN]))
    arm[ROOT] = 1.0 / math.sqrt(arm[WEIGHT])


@inline
def _clear(arm: Floats) -> None:
    for field in range(len(arm)):
        arm[field] = 0.0


@kernel
def _slide(tallies: Tallies, slot: int, reward: float) -> None:
    """Drop the oldest reward. Once a lap the sums are made anew, so rounding cannot build up."""
    arms, slots, rewards, place = tallies.arms, tallies.slots, tallies.rewards, tallies.place[0]
    if slots[place] != EMPTY:
        _add(tallies, slots[place], rewards[place], -1.0)
    slots[place], rewards[place] = slot, reward
    tallies.whole[TOTAL] = min(tallies.whole[TOTAL], len(slots))
    tallies.place[0] = (place + 1) % len(slots)
    if tallies.place[0] == 0:
        for one in slots:
            if one != EMPTY:
                _clear(arms[one])
        for at in range(len(slots)):
            if slots[at] != EMPTY:
                _add(tallies, slots[at], rewards[at], 1.0)


@kernel
def _rescale(tallies: Tallies) -> None:
    unit = tallies.whole[UNIT]
    for slot in range(len(tallies.arms)):
        arm = tallies.arms[slot]
        if arm[WEIGHT] <= FADED * unit:
            _clear(arm)
        for field in (WEIGHT, SUM, SQUARES):
            arm[field] /= unit
        arm[ROOT] *= math.sqrt(unit)
    tallies.whole[TOTAL] /= unit
    tallies.whole[UNIT] = 1.0


@kernel
def clear_arm(tallies: Tallies, slot: int) -> None:
    """Drop all of one arm's rewards."""
    _clear(tallies.arms[slot])
    for at in range(len(tallies.slots)):
        if tallies.slots[at] == slot:
            tallies.slots[at] = EMPTY
