"""Weights for several guesses at one target: those whose average has erred least."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline, kernel

PULL = 0.5  # towards equal weights, in squared errors

TARGETS, NOISE = range(2)


class Blend(NamedTuple):
    weights: Floats  # they sum to 1
    errors: Floats  # [member, member]: the mean product of their errors
    totals: Floats  # NOISE is the blend's own mean squared error
    scratch_guesses: Floats


def new_blend(members: int) -> Blend:
    """Equal weights."""
    weights = np.full(members, 1.0 / members)
    return Blend(weights, np.zeros((members, members)), np.zeros(2), np.zeros(members))


@kernel
def reweigh(blend: Blend, target: float) -> None:
    """Judge the guesses in the scratch, which were made before the target was learned."""
    guesses, totals, error = blend.scratch_guesses, blend.totals, 0.0
    totals[TARGETS] += 1.0
    if totals[TARGETS] == 1.0:  # a guess made before any target says nothing
        return
    step = min(1.0, 2.0 / (totals[TARGETS] - 1.0))  # target s counts in proportion to s
    for one in range(len(guesses)):
        error += blend.weights[one] * (target - guesses[one])
        for other in range(len(guesses)):
            product = (target - guesses[one]) * (target - guesses[other])
            blend.errors[one, other] += step * (product - blend.errors[one, other])
    totals[NOISE] += step * (error**2 - totals[NOISE])
    _descend(blend.weights, blend.errors, PULL * totals[NOISE] * step)


@inline
def _descend(weights: Floats, errors: Floats, pull: float) -> None:
    """Lower w'(errors + pull I)w on the simplex, moving weight within each pair in turn."""
    for one in range(len(weights)):
        for other in range(one):
            slope = pull * (weights[one] - weights[other])
            for third in range(len(weights)):
                slope += (errors[one, third] - errors[other, third]) * weights[third]
            curve = errors[one, one] + errors[other, other] - 2.0 * errors[one, other] + 2.0 * pull
            if curve > 0.0:
                moved = max(-weights[other], min(weights[one], slope / curve))
                weights[one] -= moved
                weights[other] += moved
