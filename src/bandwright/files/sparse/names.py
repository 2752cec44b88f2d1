"""A hash table that numbers names in the order they first appear."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwright.files.source import PADDING
from bandwright.files.sparse.words import Text, Word, byte, inlined, word

BAR, LINE_FEED = b"|\n"
FULL = -1

ENTRY = np.dtype(
    [
        ("key", np.uint64),  # see `key_of`
        ("space", np.uint64),  # the key of its namespace
        ("number", np.int32),  # counted from 1; 0 marks a free entry
        ("spelling", np.int32),  # where its text starts in `spellings`
        ("last", np.int64),  # where the parser last wrote its value
    ]
)
_SPREAD = Word(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


class Table(NamedTuple):
    entries: NDArray[np.void]
    spellings: Text  # "namespace|name\n" or "name\n" for each name
    used: NDArray[np.int64]  # how many names, and how many bytes of `spellings`


class Names:
    """A table of a fixed capacity, with its names as a list that only ever grows."""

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
def key_of(text: Text, start: int, end: int) -> Word:
    """Up to 8 bytes are their own key. More are hashed, with a first byte that no name has."""
    if end - start <= 8:
        return Word(word(text, start) & _FIRST_BYTES[Word(end - start)])
    key = Word(end - start)
    while start < end - 8:
        key = (key ^ word(text, start)) * _SPREAD
        key ^= key >> Word(32)
        start += 8
    return Word((key ^ word(text, end - 8)) * _SPREAD >> Word(8) << Word(8) | Word(1))


@inlined
def _spelt(spellings: Text, at: int, text: Text, start: int, end: int, closer: int) -> bool:
    while end - start > 8 and word(spellings, at) == word(text, start):
        at, start = at + 8, start + 8
    if end - start > 8 or (word(spellings, at) ^ word(text, start)) & _FIRST_BYTES[end - start]:
        return False
    return bool(byte(spellings, at + end - start) == closer)


@inlined
def _spell(table: Table, text: Text, start: int, end: int, closer: int) -> None:
    at = table.used[1]
    for offset in range(end - start):
        table.spellings[at + offset] = byte(text, start + offset)
    table.spellings[at + end - start] = closer
    table.used[1] = at + end - start + 1


@inlined
def find(table: Table, text: Text, start: int, end: int, space: tuple[int, int, Word]) -> int:
    """The entry of `text[start:end]` in a namespace (start, end, key); new if need be, or FULL."""
    space_start, space_end, space_key = space
    key = key_of(text, start, end)
    prefix = space_end - space_start + (space_end > space_start)
    mixed = (key ^ space_key * _SPREAD) * _SPREAD
    place = (mixed ^ mixed >> Word(32)) * _SPREAD >> Word(32)
    while True:
        place &= Word(len(table.entries) - 1)
        entry = table.entries[place]
        if entry["key"] == key and entry["space"] == space_key:
            if end - start <= 8 and prefix <= 9:
                return np.int64(place)  # type: ignore[return-value]
            at = entry["spelling"]
            if (
                not prefix or _spelt(table.spellings, at, text, space_start, space_end, BAR)
            ) and _spelt(table.spellings, at + prefix, text, start, end, LINE_FEED):
                return np.int64(place)  # type: ignore[return-value]
        if not entry["number"]:
            break
        place += Word(1)
    spelt = table.used[1] + prefix + end - start
    if 4 * table.used[0] >= len(table.entries) or spelt + PADDING > len(table.spellings):
        return FULL
    table.used[0] += 1
    entry["key"], entry["space"] = key, space_key
    entry["number"], entry["spelling"] = table.used[0], table.used[1]
    if prefix:
        _spell(table, text, space_start, space_end, BAR)
    _spell(table, text, start, end, LINE_FEED)
    return np.int64(place)  # type: ignore[return-value]
