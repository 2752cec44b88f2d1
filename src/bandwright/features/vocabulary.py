"""Give each feature a slot, in order of first appearance, in bounded memory."""

import zlib
from collections.abc import Iterable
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
        self.slots: dict[Key, int] = {key: slot for slot, key in enumerate(keys, 1)}

    @property
    def size(self) -> int:
        """One more than the highest slot that may be in use."""
        return len(self.slots) + 1 if len(self.slots) + 1 < self._named else self.limit

    def find(self, key: Key) -> int:
        """A feature's slot, or 0 if it has none yet."""
        slot = self.slots.get(key, 0)
        if slot or len(self.slots) + 1 < self._named:
            return slot
        return self._named + zlib.crc32(ascii(key).encode()) % (self.limit - self._named)

    def add(self, key: Key) -> int:
        """A feature's slot, made if need be."""
        if not (slot := self.find(key)):
            slot = self.slots[key] = len(self.slots) + 1
        return slot

    def add_all(self, keys: list[Key]) -> ArrayLike:
        """The slots of distinct features, made in this order if need be."""
        made = range(len(self.slots) + 1, len(self.slots) + 1 + len(keys))
        if made.stop < self._named and self.slots.keys().isdisjoint(keys):
            self.slots.update(zip(keys, made, strict=True))
            return np.arange(made.start, made.stop)
        return [self.add(key) for key in keys]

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


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
