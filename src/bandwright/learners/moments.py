"""The running mean and variance of a learner's targets."""

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline

COUNT, MEAN, SQUARES = range(3)


@inline
def add_target(moments: Floats, target: float, weight: float) -> None:
    """Take in one target, whose weight is positive."""
    moments[COUNT] += weight
    change = target - moments[MEAN]
    moments[MEAN] += change * (weight / moments[COUNT])
    moments[SQUARES] += weight * change * (target - moments[MEAN])


@inline
def variance(moments: Floats) -> float:
    """Exactly 0 until the targets vary."""
    return float(moments[SQUARES] / moments[COUNT]) if moments[COUNT] > 0.0 else 0.0


@inline
def fade_moments(moments: Floats, keep: float) -> None:
    """Let the past count for less."""
    moments[COUNT] *= keep
    moments[SQUARES] *= keep
