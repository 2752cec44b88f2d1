"""A prior that is learned: each head's weights are shared ones plus departures of its own.

All is in standardised units, and a variance is a share of the scores' whole variance. It is
estimated for each kind of place, each place and each single weight, and every level leans on the
one above (MacKay 1992).
"""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Singles, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.learners.ridge.basis import COLUMN

# By kind of place: the constant, a column, a term. The columns share their variance among them.
FIRST_OWN, FIRST_COMMON = (0.6, 1.0, 0.03), (10.0, 0.3, 0.02)

# How many well-measured weights the level above counts for, again by kind.
KIND_LEAN, PLACE_LEAN, WEIGHT_LEAN = (4.0, 3.0, 2.0), (4.0, 4.0, 2.0), (15.0, 15.0, 0.7)
SHARED_LEAN = 2.0

SQUARE, MEASURED = range(2)
OWN, COMMON = range(2)


class Prior(NamedTuple):
    findings: Singles  # [head, SQUARE or MEASURED, place]: its last fit, and the data's say in it
    by_kind: Floats  # [OWN or COMMON, kind]
    by_place: Floats  # 0 for a place born since the last revision
    scratch_sums: Floats


def new_prior(heads: int, size: int) -> Prior:
    """Call `revise` before using it."""
    findings = np.zeros((heads, 2, size), np.float32)
    return Prior(findings, np.full((2, 3), 0.1), np.zeros(size), np.zeros((2, size)))


@inline
def _leaning(above: float, conviction: float, square: float, measured: float) -> float:
    return (conviction * above + square) / (conviction + measured)


@kernel
def weight_variance(prior: Prior, head: int, place: int, kind: int) -> float:
    """The prior variance of a head's departure. Head 0 is the shared weight; -1 is untried."""
    found = prior.findings[max(head, 0)]
    square, measured = found[SQUARE, place] * (head >= 0), found[MEASURED, place] * (head >= 0)
    if head == 0:
        return _leaning(prior.by_kind[COMMON, kind], SHARED_LEAN, square, measured)
    above = prior.by_place[place] if prior.by_place[place] else prior.by_kind[OWN, kind]
    return _leaning(above, WEIGHT_LEAN[kind], square, measured)


@kernel
def revise(prior: Prior, kinds: Slots, heads: int, inputs: float) -> None:
    """Take one step to the fixed point. `inputs` is the standardised columns' total variance."""
    sums, findings = prior.scratch_sums, prior.findings
    for place in range(len(kinds)):
        sums[SQUARE, place] = sums[MEASURED, place] = 0.0
    for head in range(1, heads + 1):
        for place in range(len(kinds)):
            sums[SQUARE, place] += findings[head, SQUARE, place]
            sums[MEASURED, place] += findings[head, MEASURED, place]
    for kind in range(3):
        square = measured = common_square = common_measured = 0.0
        for place in range(len(kinds)):
            if kinds[place] == kind:
                square, measured = square + sums[SQUARE, place], measured + sums[MEASURED, place]
                common_square += findings[0, SQUARE, place]
                common_measured += findings[0, MEASURED, place]
        sharers, conviction = inputs if kind == COLUMN else 1.0, KIND_LEAN[kind]
        first, common = FIRST_OWN[kind] / sharers, FIRST_COMMON[kind] / sharers
        prior.by_kind[OWN, kind] = _leaning(first, conviction, square, measured)
        prior.by_kind[COMMON, kind] = _leaning(common, conviction, common_square, common_measured)
    for place in range(len(kinds)):
        above = prior.by_kind[OWN, kinds[place]]
        conviction = PLACE_LEAN[signed(kinds[place])]
        prior.by_place[place] = _leaning(
            above, conviction, sums[SQUARE, place], sums[MEASURED, place]
        )
