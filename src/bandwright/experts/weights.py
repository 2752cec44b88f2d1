"""A set of exponential weights with its own rate, sharing and memory."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import SMALLEST_VALUE, Floats, Slots
from bandwright.core.dispatch import inline
from bandwright.core.numbers import real_number
from bandwright.learners.hedge import charge, mixability_gap, share, tuned_rate, weigh

ALL, SOME = range(2)  # of the experts take part
RATE, GAPS, COMPLEXITY, SHARE, KEEP = range(2, 7)  # after the soft minimums of ALL and SOME
FALLING = -1.0  # a share of 1 / (t + 1) after round t
TYPICAL_SHARE = 1e-3  # what a falling share is taken to be when the rate is tuned


class Weights(NamedTuple):
    totals: Floats
    chances: Floats  # a row for ALL, which is always up to date, and one for SOME
    numbers: Floats  # COMPLEXITY is 0 if the rate is fixed
    scratch_everyone: Slots


def new_weights(
    count: int, rate: float | None, fraction: float = 0.0, switches: int = 0, keep: float = 1.0
) -> Weights:
    """Equal weights. With no rate, it tunes one for a best expert that `switches` so often."""
    numbers = np.zeros(KEEP + 1)
    if rate is None:
        numbers[RATE] = math.inf
        typical = fraction if fraction > 0.0 else TYPICAL_SHARE
        numbers[COMPLEXITY] = _description(max(count, 2), switches, typical)
    else:
        numbers[RATE] = real_number("rate", rate, SMALLEST_VALUE)
    numbers[ALL], numbers[SHARE], numbers[KEEP] = -math.log(count) / numbers[RATE], fraction, keep
    chances = np.full((2, count), 1.0 / count)
    return Weights(np.zeros(count), chances, numbers, np.arange(count, dtype=np.uint32))


def regret_bound(weights: Weights, rounds: int, switches: int = 0) -> float:
    """The most regret against any sequence of experts with so many switches, if none forgets."""
    fraction, numbers = weights.numbers[SHARE], weights.numbers
    if fraction == FALLING:
        fraction, staying = 1.0 / (rounds + 1), math.log(rounds + 1)
    else:
        staying = -rounds * math.log1p(-fraction)
    length = _description(len(weights.totals), switches, fraction) + staying
    return float(numbers[GAPS] + length / numbers[RATE])


def _description(count: int, switches: int, fraction: float) -> float:
    return math.log(count) + (switches * math.log(count / fraction) if switches else 0.0)


@inline
def present(weights: Weights, slots: Slots) -> int:
    """Weigh those that take part, and return which row of the chances holds the result."""
    if len(slots) == len(weights.totals):
        return ALL
    rate = weights.numbers[RATE]
    weights.numbers[SOME] = weigh(weights.totals, slots, rate, weights.chances[SOME])
    return SOME


@inline
def learn(weights: Weights, slots: Slots, losses: Floats, round: int) -> float:
    """Learn the losses of those that were presented, and return the mixture's."""
    totals, numbers = weights.totals, weights.numbers
    who = ALL if len(slots) == len(totals) else SOME
    chances, rate = weights.chances[who], numbers[RATE]
    mixed = charge(totals, slots, chances, losses)
    before, numbers[who] = numbers[who], weigh(totals, slots, rate, chances)
    numbers[GAPS] = (numbers[GAPS] + mixability_gap(before, numbers[who])) * numbers[KEEP]
    for slot in range(len(totals) if numbers[KEEP] < 1.0 else 0):
        totals[slot] *= numbers[KEEP]
    if numbers[COMPLEXITY]:
        numbers[RATE] = tuned_rate(numbers[GAPS], numbers[COMPLEXITY])
    fraction = 1.0 / (round + 1) if numbers[SHARE] == FALLING else numbers[SHARE]
    if fraction > 0.0 or numbers[RATE] != rate or numbers[KEEP] < 1.0:
        numbers[who] = share(totals, slots, numbers[RATE], fraction, chances)
    if who == SOME:
        numbers[ALL] = weigh(totals, weights.scratch_everyone, numbers[RATE], weights.chances[ALL])
    return mixed
