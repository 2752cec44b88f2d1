"""Random-looking numbers that depend only on their input, so that no piece needs another."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import Floats, Integers
from bandwright.core.streams import mix

Words = NDArray[np.uint64]

SAMPLE, SPLIT, FOLD, ROLLOUT, THINNING, HOLDOUT, OPENING = range(1, 8)  # purposes


def mixed(numbers: NDArray[np.integer]) -> Words:
    """Scramble each of an array of whole numbers."""
    words = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    return mix.__wrapped__(words)  # type: ignore[attr-defined,no-any-return]


def word_of(thing: object) -> int:
    """64 bits that stand for a value's text."""
    text = str(thing).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


def luck(numbers: Integers, *stream: int) -> Floats:
    """A number in [0, 1) for each whole number, in the stream of a purpose and a seed."""
    words = mixed(mixed(numbers) ^ np.uint64(word_of(stream)))
    return (words >> np.uint64(11)) * 2.0**-53
