"""Exponential weights: the one update behind Hedge, its relatives, and the adversarial bandits.

`totals` holds, by slot, each expert's loss less the mixture's, over the rounds that it took part
in. So a total of 0 suits a newcomer, and sitting out a round neither helps nor harms. `slots` names
those that take part now, and `chances` and `losses` go by position in it.
"""

import math

from bandwright.core.arrays import Floats, Slots
from bandwright.core.dispatch import inline, kernel
from bandwright.core.vectors import dot, least_of, quick_exp, total_of

FLOOR = -600.0  # of a log weight: a chance never reaches 0, nor the slow subnormal numbers


@kernel
def weigh(totals: Floats, slots: Slots, rate: float, chances: Floats) -> float:
    """Write chances in proportion to exp(-rate * total), and return the totals' soft minimum.

    The rate is above 0. If it is infinite, the leaders share all.
    """
    weights = chances[: len(slots)]
    for position in range(len(weights)):
        weights[position] = totals[slots[position]]
    least = least_of(weights)
    for position in range(len(weights)):
        behind = weights[position] - least
        power = -rate * behind if behind > 0.0 else 0.0
        weights[position] = quick_exp(power if power > FLOOR else FLOOR)
    total = total_of(weights)
    for position in range(len(weights)):
        weights[position] /= total
    return least - math.log(total) / rate


@kernel
def charge(totals: Floats, slots: Slots, chances: Floats, losses: Floats) -> float:
    """Add a round's losses, and return the loss of the mixture that had these chances."""
    mixed = dot(chances[: len(slots)], losses)
    for position in range(len(slots)):
        totals[slots[position]] += losses[position] - mixed
    return mixed


@inline
def reweighed(chance: float, rate: float, loss: float) -> float:
    """What `weigh` would give for one expert after a further loss, before the sum is made 1."""
    return chance * math.exp(-rate * loss)


@inline
def mixability_gap(before: float, after: float) -> float:
    """What a round cost for want of a lower rate, from the soft minimums around its `charge`."""
    return max(0.0, before - after)


@inline
def tuned_rate(gaps: float, complexity: float) -> float:
    """AdaHedge's rate, from the sum of all mixability gaps. `complexity` is ln(experts), above 0.

    It needs no horizon and no scale of losses (de Rooij, van Erven, Grünwald and Koolen 2014).
    """
    return complexity / gaps if gaps > 0.0 else math.inf


@kernel
def share(totals: Floats, slots: Slots, rate: float, fraction: float, chances: Floats) -> float:
    """`weigh`, and then spread a fraction of the weight evenly, for good.

    Herbster and Warmuth (1998); with a changing rate, Cesa-Bianchi et al. (2012).
    """
    level = weigh(totals, slots, rate, chances)
    if fraction > 0.0:
        for position in range(len(slots)):
            chances[position] += fraction * (1.0 / len(slots) - chances[position])
            totals[slots[position]] = level - math.log(chances[position]) / rate
    return level
