"""Vowpal Wabbit's examples, from text or JSON, gathered into events."""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bandwright.core.errors import InputError
from bandwright.core.offers import Offers, padded_menus
from bandwright.files.logs.contexts import Contexts
from bandwright.files.logs.events import RANKED, SINGLE, SLATES, TOTAL, Events, first_fault
from bandwright.files.source import shown

KINDS = {SINGLE: "single decisions", RANKED: "ccb slots", TOTAL: "slates with one cost"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Malformed(Exception):
    """What is wrong with an example. Its reader knows the place."""


class Label(NamedTuple):
    action: Any
    cost: float
    probability: float


class Candidate(NamedTuple):
    """An action in an example. `described` is whatever its reader finds the features by."""

    tag: Any
    described: Hashable
    slot: int | None = None  # in a slate, the only slot that it may fill


class Slot(NamedTuple):
    """One choice in an example. A label's action is a place among the candidates."""

    context: Any
    label: Label | None
    allowed: Sequence[int] = ()  # empty for all


def parsed_number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise Malformed(f"{shown(text)} is not a number. Write values like 0.25.")
    return float(text)


def parsed_index(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise Malformed(f"{shown(text)} is not an action's number.")
    return int(text)


def parsed_label(word: str, action: Callable[[str], Any] = parsed_index) -> Label:
    """Read `action:cost:probability`."""
    if len(parts := word.split(":")) != 3:
        raise Malformed(f"{shown(word)} is not action:cost:probability. Check --format.")
    return Label(action(parts[0]), parsed_number(parts[1]), parsed_number(parts[2]))


def check_tag(tag: str) -> None:
    """Refuse a label that VW would pass over as a tag."""
    if tag in ("shared", "action", "slot") or re.fullmatch(r"\d+(:[-+\d.eE]+){2}", tag):
        raise Malformed(f"{shown(tag)} touches the '|', which makes it a tag. Put a space between.")


def listed_label(words: Sequence[str]) -> tuple[Label | None, list[int]]:
    """Read a single-line label: the action that has a probability, and all that are listed."""
    labels = [parsed_label(word) for word in words if word.count(":") > 1]
    if len(labels) > 1:
        raise Malformed("more than one action has a probability, but only one was taken.")
    if not labels and any(":" in word for word in words):
        raise Malformed(
            f"{shown(' '.join(words))} has no probability, so this is no bandit log. Write "
            "action:cost:probability."
        )
    return labels[0] if labels else None, [parsed_index(w.partition(":")[0]) for w in words]


class Gatherer:
    """Takes the examples of one piece of a file."""

    def __init__(self, layout: str, error: Callable[[str, Any], InputError]) -> None:
        self._layout, self._error = layout, error
        self._entries: dict[tuple[Any, Hashable], int] = {}
        self._lists: dict[tuple[Candidate, ...], list[int]] = {}
        self._menus: dict[tuple[int, ...], int] = {}
        self._rows: list[tuple[int, int, float, float, int, float]] = []
        self._places: list[Any] = []
        self.contexts: list[Any] = []
        self.unlabelled = 0

    def add(
        self,
        layout: str,
        candidates: Sequence[Candidate],
        slots: Sequence[Slot],
        place: Any,
        copies: float = 1.0,
    ) -> None:
        """Add an example's slots, up to the first that has no label."""
        count = next((at for at, slot in enumerate(slots) if slot.label is None), len(slots))
        count = 0 if layout == TOTAL and count < len(slots) else count
        self.unlabelled += max(len(slots), 1) - count
        if count and layout != self._layout:
            raise Malformed(f"a file of {KINDS[self._layout]} cannot hold {KINDS[layout]} too.")
        entries = self._entries_of(tuple(candidates)) if count else []
        left = list(range(len(candidates)))
        for at, (context, label, allowed) in enumerate(slots[:count]):
            assert label
            action, cost, probability = label
            menu = [i for i in left if i in allowed] if allowed else left
            if layout == TOTAL:
                menu, cost = [i for i in left if candidates[i].slot == at], cost / count
                action = menu[action] if 0 <= action < len(menu) else -1
            if action not in menu:
                raise Malformed(
                    f"action {label.action} is chosen, but is not among those on offer."
                )
            number = self._menus.setdefault(tuple([entries[i] for i in menu]), len(self._menus))
            self._rows.append((number, menu.index(action), probability, -cost, at, copies))
            self._places.append(place)
            self.contexts.append(context)
            left.remove(action)

    def _entries_of(self, candidates: tuple[Candidate, ...]) -> list[int]:
        """An action's id is its tag if all have their own, and otherwise its place from 0."""
        if (entries := self._lists.get(candidates)) is None:
            tags = [candidate.tag for candidate in candidates]
            ids = tags if len({*tags, None}) > len(tags) else range(len(tags))
            entries = self._lists[candidates] = [
                self._entries.setdefault((action, candidate.described), len(self._entries))
                for action, candidate in zip(ids, candidates, strict=True)
            ]
        return entries

    @property
    def descriptions(self) -> list[Any]:
        """What describes each entry."""
        return [described for _, described in self._entries]

    def events(self, contexts: Contexts, features: list[Any]) -> Events:
        """The events, given the features of `contexts` and of `descriptions`."""
        menus, chosen, probabilities, rewards, slots, copies = map(
            np.array, zip(*self._rows, strict=True)
        )
        if fault := first_fault(probabilities, rewards):
            raise self._error(fault[2], self._places[fault[0]])
        ids = [action for action, _ in self._entries]
        return Events(
            contexts,
            Offers(ids, features, padded_menus(list(self._menus)), menus),
            chosen,
            np.minimum(probabilities, 1.0),
            rewards + 0.0,
            slots if self._layout in SLATES else None,
            None if math.isclose(copies.max(), 1.0) else copies,
        )
