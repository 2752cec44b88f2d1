"""Labels or a table of rewards, checked and put in the order of a policy's actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError, listing
from bandwright.policy.actions import Action

SMALL = 1 << 20


def coded(labels: Any) -> tuple[list[Any], Integers]:
    """The distinct labels, and each row's place among them."""
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise InputError(f"labels must hold one action for each row, not {labels!r:.80}.")
    if hasattr(labels, "shape"):
        labels = np.asarray(labels)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.ndim != 1:
            raise InputError("labels must be one column. For rounds x actions, pass rewards=.")
        if labels.dtype.kind in "iu" and len(labels) and 0 <= labels.min() <= labels.max() < SMALL:
            present = np.bincount(labels.astype(np.int64, copy=False)) > 0
            return np.flatnonzero(present).tolist(), (np.cumsum(present) - 1)[labels]
        labels = labels.tolist()
    try:
        places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    except TypeError:
        raise InputError("labels must be ids. For rounds x actions, pass rewards=.") from None
    return list(places), np.fromiter(map(places.__getitem__, labels), np.int64, len(labels))


def positions(labels: Sequence[Any], ids: Sequence[Action]) -> Integers:
    """The position of each distinct label among a policy's actions."""
    position = {action: i for i, action in enumerate(ids)}
    if unknown := [label for label in labels if label not in position]:
        raise InputError(
            f"The labels hold {listing(unknown, 5)}, but the policy's actions are {listing(ids)}. "
            "Build it with every label among its actions."
        )
    return np.array([position[label] for label in labels], np.int64)


class Truth:
    """What each action would pay in each round."""

    def __init__(self, rounds: int, labels: Any, rewards: Any) -> None:
        if (labels is None) == (rewards is None):
            raise InputError("Give either labels or rewards= (rounds x actions), and not both.")
        self.labelled = rewards is None
        self._names: list[Any] | None
        if self.labelled:
            self._names, self._values = coded(labels)
        else:
            self._names = list(rewards.columns) if hasattr(rewards, "columns") else None
            try:
                self._values = np.asarray(rewards, np.float64)
            except (TypeError, ValueError) as error:
                raise InputError(f"rewards must be rounds x actions of numbers: {error}") from None
            if self._values.ndim != 2:
                raise InputError(f"rewards must be rounds x actions, not {self._values.shape}.")
        if len(self._values) != rounds or not rounds:
            word = "labels" if self.labelled else "rows of rewards"
            raise InputError(f"There are {rounds:,} contexts and {len(self._values):,} {word}.")

    def for_actions(self, listed: Sequence[Action], ids: Sequence[Action]) -> Integers | Floats:
        """The truth by position in `ids`. Unnamed reward columns follow `listed`."""
        if self.labelled:
            return positions(self._names or [], ids)[self._values]
        names = listed if self._names is None else self._names
        column = {str(name) if self._names else name: i for i, name in enumerate(names)}
        order = [column.get(str(action) if self._names else action, -1) for action in ids]
        if self._values.shape[1] != len(ids) or len(set(order) - {-1}) != len(ids):
            found = listing(self._names) if self._names else self._values.shape[1]
            raise InputError(
                f"rewards needs a column for each of {listing(listed)}, but it has {found}."
            )
        same = order == list(range(len(ids)))
        return np.require(self._values if same else self._values[:, order], None, ["C", "A"])
