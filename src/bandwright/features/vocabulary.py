"""Give each feature a slot, in order of first appearance, in bounded memory."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import compress, count, repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandwright.features.values import Key


class Vocabulary:
    """Slot 0 is the constant. Once three quarters of the slots are named, new features share
    the last quarter by hash."""

    def __init__(self, limit: int, keys: Iterable[Key] = ()) -> None:
        self.limit = limit
        self._named = limit * 3 // 4
        self.slots: dict[Key, int] = dict(zip(keys, count(1)))

    @property
    def size(self) -> int:
        """One more than the highest slot that may be in use."""
        return len(self.slots) + 1 if len(self.slots) + 1 < self._named else self.limit

    def find(self, key: Key) -> int:
        """A feature's slot, or 0 if it has none yet."""
        slot = self.slots.get(key, 0)
        if slot or len(self.slots) + 1 < self._named:
            return slot
        return int(self._hashed(*_checksums([key])))

    def _hashed(self, checksum: Any) -> Any:
        return self._named + checksum % (self.limit - self._named)

    def add(self, key: Key) -> int:
        """A feature's slot, made if need be."""
        if not (slot := self.find(key)):
            slot = self.slots[key] = len(self.slots) + 1
        return slot

    def add_all(self, keys: list[Key]) -> ArrayLike:
        """The slots of distinct features, made in this order if need be."""
        slots = np.fromiter(map(self.slots.get, keys, repeat(0)), np.int64, len(keys))
        places, first = np.flatnonzero(slots == 0), len(self.slots) + 1
        new = keys if len(places) == len(keys) else list(compress(keys, (slots == 0).tolist()))
        room = min(max(self._named - first, 0), len(new))
        self.slots.update(zip(new, range(first, first + room), strict=False))
        slots[places[:room]] = np.arange(first, first + room)
        slots[places[room:]] = self._hashed(np.fromiter(_checksums(new[room:]), np.int64))
        return slots

    def copy(self) -> "Vocabulary":
        """An independent vocabulary with the same slots."""
        twin = Vocabulary(self.limit)
        twin.slots = self.slots.copy()
        return twin

    def to_json(self) -> list[Key]:
        """The named features, in slot order."""
        return list(self.slots)

    @classmethod
    def from_json(cls, limit: int, keys: list[Any]) -> "Vocabulary":
        """Undo `to_json`, after JSON has turned its tuples into lists."""
        return cls(limit, map(_tupled, keys))


def _checksums(keys: list[Key]) -> Iterator[int]:
    return map(zlib.crc32, map(str.encode, map(ascii, keys)))


def _tupled(key: Any) -> Any:
    if not isinstance(key, list):
        return key
    path, token = key
    return tuple(path), tuple(token) if isinstance(token, list) else token
