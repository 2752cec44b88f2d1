"""Counter-based random numbers: each is a pure function of a seed, a purpose and a count."""

import numpy as np

from bandwright.core.dispatch import inline

DRAW, WITHIN_BIN, SAMPLING = 1, 2, 3  # the core's purposes; a part picks its own, from 100 up

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def mix(bits: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(seed: int, purpose: int, count: int) -> float:
    """The count-th number of a stream, in [0, 1), with 53 random bits."""
    key = mix(mix(np.uint64(seed) + _GOLDEN) + np.uint64(purpose))
    return float(mix(key + np.uint64(count) * _GOLDEN) >> np.uint64(11)) * 2.0**-53
