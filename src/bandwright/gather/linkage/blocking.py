"""Candidate pairs from an inverted index, at a bounded cost for each row."""

from typing import Any

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.jit import routine
from bandwright.gather.linkage.tokens import arrays_of

VISITS = 120  # entries of the index that are read for each candidate wanted


def candidates(tokens: Any, height: int, most: int) -> Integers:
    """Each row with the `most` rows of the other table that share most of its rarest tokens.

    `tokens` has the left table's `height` rows, and then the right's. A pair is given as
    left x the right's rows + right, and the pairs are in order.
    """
    left, right = tokens[:height].tocsc(), tokens[height:].tocsc()
    ours, theirs = _nearest(left, right, most)
    more_theirs, more_ours = _nearest(right, left, most)
    keys = np.sort(np.append(ours, more_ours) * right.shape[0] + np.append(theirs, more_theirs))
    return keys[np.diff(keys, prepend=-1) > 0]


def _nearest(asking: Any, stored: Any, most: int) -> tuple[Integers, Integers]:
    best = np.full((asking.shape[0], most), -1, np.int64)
    sums, met = np.zeros(stored.shape[0], np.float32), np.zeros(VISITS * most + 1, np.uint32)
    rarest_first = arrays_of(asking.tocsr())
    _search(*rarest_first, *arrays_of(stored), sums, met, np.zeros(most), best)
    return np.nonzero(best >= 0)[0], best[best >= 0]


@routine
def _search(
    starts: Any,
    tokens: Any,
    weights: Any,
    index: Any,
    holders: Any,
    held: Any,
    sums: Any,
    met: Any,
    scores: Any,
    best: Any,
) -> None:
    most = len(scores)
    for row in range(len(best)):
        left, count = len(met) - 1, 0
        for at in range(starts[row], starts[row + 1]):
            first, last = index[tokens[at]], index[tokens[at] + 1]
            if last - first > left:
                if count >= most:
                    break
                first += row * left % (last - first - left + 1)  # rows take different stretches
                last = first + left
            left -= last - first
            for entry in range(first, last):
                met[count] = other = holders[entry]
                count += sums[other] == 0
                sums[other] += weights[at] * held[entry]
        scores[:] = 0.0
        for at in range(count):
            other, place = met[at], most - 1
            score, sums[other] = sums[other], 0.0
            if score > scores[place]:
                while place and score > scores[place - 1]:
                    scores[place], best[row, place] = scores[place - 1], best[row, place - 1]
                    place -= 1
                scores[place], best[row, place] = score, other
