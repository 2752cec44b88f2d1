"""A hash table that numbers names in the order they first appear."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import PADDING
from bandwright.core.bytewise import Text, Word, byte, inlined, lowest_bit, word

BAR, LINE_FEED = b"|\n"
FULL = -1
Space = tuple[int, int, int]  # a namespace: its number, and its start and end in the text
SHORT = 16  # a name of up to this many bytes is its own key
ENTRY = np.dtype(
    [
        ("head", np.uint64),  # the first 8 bytes
        ("tail", np.uint64),  # the next 8, or a hash of all the rest
        ("space", np.int32),  # the number of its namespace, or 0
        ("number", np.int32),  # counted from 1; 0 marks a free entry
        ("spelling", np.int64),  # where the name starts in `spellings`
    ]
)
_SPREAD, _STIR = Word(0x9E3779B97F4A7C15), Word(0xD6E8FEB86659FD93)
_HEADS = np.array([(1 << 8 * min(count, 8)) - 1 for count in range(SHORT + 1)], np.uint64)
_TAILS = np.concatenate([np.zeros(8, np.uint64), _HEADS[:9]])


class Table(NamedTuple):
    entries: NDArray[np.void]
    spellings: Text  # "namespace|name\n" or "name\n" for each name
    used: NDArray[np.int64]  # how many names, and how many bytes of `spellings`


class Names:
    """A table whose capacity is a power of two, with its names as a list that only ever grows."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        spellings = np.empty(min(64 * capacity, 1 << 30) + PADDING, np.uint8)
        self.table = Table(np.zeros(4 * capacity, ENTRY), spellings, np.zeros(2, np.int64))
        self._names: list[str] = []
        self._decoded = 0

    def decoded(self) -> list[str]:
        used = int(self.table.used[1])
        self._names += (
            self.table.spellings[self._decoded : used].tobytes().decode().split("\n")[:-1]
        )
        self._decoded = used
        return self._names


@inlined
def head_of(text: Text, start: int, end: int) -> Word:
    """The first 8 bytes of a name, with zeros after its end."""
    return Word(word(text, start) & _HEADS[Word(min(end - start, 8))])


@inlined
def _first_place(table: Table, head: Word, tail: Word, space: int) -> Word:
    mixed = (head + (tail + Word(space)) * _STIR) * _SPREAD
    return Word(mixed >> Word(64 - lowest_bit(Word(len(table.entries)))))


@inlined
def _tail_of(text: Text, start: int, end: int) -> Word:
    """A hash starts with a control character, so that it never equals a short name's tail."""
    if end - start <= SHORT:
        return Word(word(text, start + 8) & _TAILS[Word(end - start)])
    key = Word(end - start)
    for at in range(start + 8, end, 8):
        key = (key ^ head_of(text, at, end)) * _SPREAD
        key ^= key >> Word(32)
    return key << Word(8) | Word(1)


@inlined
def _spelt(spellings: Text, at: int, text: Text, start: int, end: int) -> bool:
    for offset in range(0, end - start, 8):
        if head_of(spellings, at + offset, at + end - start) != head_of(text, start + offset, end):
            return False
    return bool(byte(spellings, at + end - start) == LINE_FEED)


@inlined
def _spell(table: Table, text: Text, start: int, end: int, closer: int) -> None:
    at = table.used[1]
    while start < end:
        table.spellings[Word(at)] = byte(text, start)
        at, start = at + 1, start + 1
    table.spellings[Word(at)] = closer
    table.used[1] = at + 1


@inlined
def _locate(table: Table, text: Text, start: int, end: int, space: int) -> tuple[Word, Word, Word]:
    """The place of a name's entry, or of a free one for it, and the name's head and tail."""
    head, tail = head_of(text, start, end), _tail_of(text, start, end)
    place = _first_place(table, head, tail, space)
    while True:
        entry = table.entries[place]
        if not entry["number"] or (
            entry["head"] == head
            and entry["tail"] == tail
            and entry["space"] == space
            and (
                end - start <= SHORT or _spelt(table.spellings, entry["spelling"], text, start, end)
            )
        ):
            return place, head, tail
        place = (place + Word(1)) & Word(len(table.entries) - 1)


@inlined
def known_number(table: Table, text: Text, start: int, end: int, space: int) -> int:
    """The number of a name, or 0 if it is new."""
    return int(table.entries[_locate(table, text, start, end, space)[0]]["number"])


@inlined
def find(table: Table, text: Text, start: int, end: int, space: Space) -> int:
    """The number of `text[start:end]` in a namespace, which is new if need be; or FULL."""
    space_number, space_start, space_end = space
    place, head, tail = _locate(table, text, start, end, space_number)
    entry = table.entries[place]
    if entry["number"]:
        return int(entry["number"])
    spelt = table.used[1] + space_end - space_start + end - start
    if 4 * table.used[0] >= len(table.entries) or spelt + PADDING > len(table.spellings):
        return FULL
    if space_number:
        _spell(table, text, space_start, space_end, BAR)
    table.used[0] += 1
    entry["head"], entry["tail"], entry["space"] = head, tail, space_number
    entry["number"], entry["spelling"] = table.used[0], table.used[1]
    _spell(table, text, start, end, LINE_FEED)
    return int(entry["number"])
