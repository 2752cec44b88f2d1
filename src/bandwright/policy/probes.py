"""Made-up rows with each feature's frequency, mean and spread, as the scaler remembers them."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.features.scaler import MEAN, ORIGIN, SAMPLED, SEEN, Scaler
from bandwright.features.values import Key, feature_name
from bandwright.features.vocabulary import Vocabulary

UNNAMED = "(features without a name)"


class Probe(NamedTuple):
    """A row's entries, ordered by column."""

    columns: Integers
    pairs: Floats  # [entry, (slot, value)]

    def span(self, column: int) -> tuple[int, int]:
        """Where a column's entries start and end."""
        first, last = np.searchsorted(self.columns, (column, column + 1))
        return int(first), int(last)


class Prober:
    """Draws features independently, except that a row has at most one category of a column."""

    def __init__(self, scaler: Scaler, vocabulary: Vocabulary) -> None:
        self._keys = [None, *vocabulary.slots]
        slots = np.flatnonzero(scaler.sums[:, SEEN])
        places = [_place(self._keys[s] if s < len(self._keys) else None) for s in slots.tolist()]
        numbers: dict[str, int] = {}
        columns = np.array([numbers.setdefault(name, len(numbers)) for name, _ in places], int)
        self.names, self.widths = list(numbers), np.bincount(columns)  # by column
        order = np.argsort(columns, kind="stable")
        self._columns, self._slots = columns[order], slots[order]
        self._rates = np.minimum(1.0, scaler.sums[self._slots, SEEN] / scaler.counts[SAMPLED])
        self._means, self._deviations = _moments(scaler, self._slots, self._rates)
        self._dice, self._floors = np.arange(len(slots)), np.zeros(len(slots))
        families: dict[object, list[int]] = {}
        for entry, place in enumerate(order.tolist()):
            if family := places[place][1]:
                families.setdefault(family, []).append(entry)
        for entries in families.values():
            rates = self._rates[entries]
            self._deviations[entries] = 0.0
            if rates.sum() <= 1.0 + 1e-9:  # categories: one die, and a stretch of it for each
                self._dice[entries], self._floors[entries] = entries[0], rates.cumsum() - rates

    @property
    def length(self) -> float:
        """How many entries a row has on average."""
        return float(self._rates.sum())

    def feature(self, slot: int) -> str:
        """A slot's name for people."""
        key = self._keys[slot] if slot < len(self._keys) else None
        return UNNAMED if key is None else feature_name(key)

    def draw(self, random: np.random.Generator) -> Probe:
        """Make up one row."""
        luck = random.random(len(self._dice))[self._dice] - self._floors
        present = np.flatnonzero((luck >= 0.0) & (luck < self._rates))
        values = random.normal(self._means[present], self._deviations[present])
        return Probe(self._columns[present], np.column_stack([self._slots[present], values]))


def _place(key: Key | None) -> tuple[str, object]:
    """A feature's column, and the family of categories or words that it belongs to, if any."""
    if not isinstance(key, tuple):
        return UNNAMED if key is None else str(key), None
    path, token = key
    end = next((i for i in range(1, len(path)) if path[i].isdecimal()), len(path))  # a list's items
    family = None if token is None else (path, token[0] if isinstance(token, tuple) else None)
    return feature_name((path[:end], None)), family


def _moments(scaler: Scaler, slots: Integers, rates: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each feature where it is present."""
    sums, places = scaler.sums[slots], scaler.places[slots]
    measured = (places != 0) | (sums[:, MEAN] != 0.0)
    means, squares = sums[:, MEAN], scaler.factors[slots].astype(float) ** -2
    common = squares * (1.0 - (1.0 - rates) / rates * scaler.absent[places] ** 2) / rates
    variances = np.where(places != 0, common, squares - means**2)
    return np.where(measured, means, sums[:, ORIGIN]), np.sqrt(variances.clip(0.0)) * measured
