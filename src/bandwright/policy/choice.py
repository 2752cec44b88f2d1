"""The draw, and its record."""

from collections.abc import Sequence
from typing import NamedTuple

from bandwright.core.arrays import Floats, Slots
from bandwright.core.dispatch import inline
from bandwright.core.rounds import leader_chance

TOLERANCE = 1e-9  # how far a distribution's sum may be from 1
FIELDS = 7


class Choice(NamedTuple):
    """In a record these numbers are followed by the leaders, then by any dense distribution."""

    position: int
    probability: float
    explored: bool
    share: float
    within_bin: float  # where a continuous action falls in its bin
    round: int
    leaders: int


@inline
def _holds(leaders: Slots, position: int) -> bool:
    found = False
    for i in range(len(leaders)):
        found |= leaders[i] == position
    return found


@inline
def draw_mixed(share: float, leaders: Slots, count: int, luck: float) -> tuple[int, float, bool]:
    """Draw from "leaders plus uniform". Returns position (-1 if unsound), chance and explored."""
    if not share <= 1.0:
        return -1, 0.0, False
    if luck < share:
        position = min(count - 1, int(luck / share * count))
        return position, leader_chance(share, _holds(leaders, position), len(leaders), count), True
    if len(leaders) == 1:
        return int(leaders[0]), leader_chance(share, True, 1, count), False
    place = min(len(leaders) - 1, int((luck - share) / (1.0 - share) * len(leaders)))
    return int(leaders[place]), leader_chance(share, True, len(leaders), count), False


@inline
def draw_dense(probabilities: Floats, leaders: Slots, luck: float) -> tuple[int, float, bool]:
    """Draw from a full distribution, as `draw_mixed` does."""
    total, position, negative = 0.0, 0, False
    for i in range(len(probabilities)):
        if probabilities[i] > 0.0:
            position = i if total <= luck else position
            total += probabilities[i]
        else:
            negative |= probabilities[i] != 0.0
    if negative or not abs(total - 1.0) <= TOLERANCE:
        return -1, 0.0, False
    return position, probabilities[position], not _holds(leaders, position)


@inline
def write_choice(choice: Choice, leaders: Slots, probabilities: Floats, record: Floats) -> int:
    """Write a record, and return its length."""
    record[0], record[1], record[2], record[3], record[4], record[5], record[6] = choice
    for i in range(choice.leaders):
        record[FIELDS + i] = leaders[i]
    dense = len(probabilities) if choice.share < 0.0 else 0
    for i in range(dense):
        record[FIELDS + choice.leaders + i] = probabilities[i]
    return FIELDS + choice.leaders + dense


@inline
def read_choice(record: Floats, leaders: Slots, probabilities: Floats) -> Choice:
    """Undo `write_choice`."""
    count, share = int(record[6]), record[3]
    for i in range(count):
        leaders[i] = int(record[FIELDS + i])
    for i in range(len(probabilities) if share < 0.0 else 0):
        probabilities[i] = record[FIELDS + count + i]
    explored = record[2] != 0.0
    return Choice(int(record[0]), record[1], explored, share, record[4], int(record[5]), count)


def split_record(record: Sequence[float]) -> tuple[Choice, list[int], list[float]]:
    """A record's choice, leaders and dense distribution, for Python."""
    position, probability, explored, share, within_bin, round, count = record[:FIELDS]
    end = FIELDS + int(count)
    choice = Choice(
        int(position), probability, bool(explored), share, within_bin, int(round), int(count)
    )
    return choice, [int(leader) for leader in record[FIELDS:end]], list(record[end:])


def all_probabilities(record: Sequence[float], count: int) -> list[float]:
    """Each position's probability, in either form of record."""
    choice, leaders, dense = split_record(record)
    if choice.share < 0.0:
        return dense
    chance = leader_chance.__wrapped__  # type: ignore[attr-defined]
    out = [chance(choice.share, False, len(leaders), count)] * count
    for leader in leaders:
        out[leader] = chance(choice.share, True, len(leaders), count)
    return out
