"""A Policy meeting a log: its actions and columns matched to the log's."""

import dataclasses
from typing import Any

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError, listing
from bandwright.core.offers import Offers, one_menu
from bandwright.features.tables import Table
from bandwright.files.logs.events import POSITIONS, Events
from bandwright.offline import hashing
from bandwright.offline.log import Log
from bandwright.offline.tables import field_of, table_of
from bandwright.policy.logged import LogPlayer
from bandwright.policy.policy import Policy


def known_fields(policy: Policy) -> dict[str, bool]:
    """The columns that a policy has seen, and for each whether it has only held text."""
    fields: dict[str, bool] = {}
    for key in policy._player.encoder.vocabulary.slots:
        if (field := field_of(key)) is not None:
            word = isinstance(key, tuple) and isinstance(key[1], str)
            fields[field] = fields.get(field, True) and word and len(key[0]) == 1  # type: ignore[index]
    return fields


class PolicyReader:
    """It changes the policy, which comes to know the log's features and actions."""

    def __init__(self, log: Log, policy: Policy, seed: int) -> None:
        self.log, self.policy, self._seed = log, policy, seed
        player = policy._player
        self.player, self.fields = LogPlayer(player), known_fields(policy)
        if not player.book.known:
            player.add_actions(log.interval or log.actions)
        if player.interval != log.interval:
            raise InputError(
                f"The policy's actions are {player.interval or 'a list'}, but the log's are "
                f"{log.interval or 'a list'}. Read the log with actions=policy.actions."
            )
        self._ids = {str(action): action for action in player.book.known}
        self._own = list(player.book.known)
        self._checked = False

    def offers(self, events: Events) -> Offers:
        """The log's offers under the policy's ids, in which 7 and "7" are one."""
        ids = [self._ids.get(str(action), action) for action in events.offers.ids]
        return events.offers._replace(ids=ids)

    def table(self, events: Events) -> Table:
        table = table_of(events)
        if not self._checked:
            self._check_fields(events, table)
            self._checked = True
        return table

    def read(self, events: Events) -> tuple[Floats, Floats]:
        """The policy's probability and score for each position of the log's menus."""
        table, offers = self.table(events), self.offers(events)
        if self.log.summary.listed or len(offers.menus) > 1:
            return self.player.read(table, offers)
        described = dict(zip(offers.ids, offers.features, strict=True))
        own = one_menu(self._own, len(events), [described.get(action) for action in self._own])
        if self.log.layout == POSITIONS:
            chances, scores = self._at_positions(events, own)
        else:
            chances, scores = self.player.read(table, own)
        places = {action: at for at, action in enumerate(self._own)}
        order = np.array([places.get(offers.ids[e], -1) if e >= 0 else -1 for e in offers.menus[0]])
        if np.array_equal(order, np.arange(len(self._own))):
            return chances, scores
        return chances[:, order] * (order >= 0), scores[:, order]

    def _at_positions(self, events: Events, offers: Offers) -> tuple[Floats, Floats]:
        """Fill the positions above each row's own from the policy, as `decide_slate` would."""
        slots, numbers = events.slots, events.rows
        assert slots is not None and numbers is not None  # noqa: PT018
        if slots.max() >= offers.width:
            raise InputError(f"{offers.width} actions cannot fill {slots.max() + 1} positions.")
        found = np.zeros((2, len(events), offers.width + 1))
        picks = np.full((len(events), slots.max() + 1), -1)
        for slot in range(slots.max() + 1):
            rows = np.flatnonzero(slots >= slot)
            left = offers.take(rows).without(picks[rows])
            now = dataclasses.replace(events.take(rows), slots=np.full(len(rows), slot))
            chances, scores = self.player.read(table_of(now), left)
            entries = left.menus[left.of_row]
            found[:, rows] = 0.0
            found[:, rows[:, None], entries] = chances, scores
            luck = hashing.luck(numbers[rows], hashing.ROLLOUT, self._seed, slot)
            picks[rows, slot] = entries[np.arange(len(rows)), drawn(chances, luck)]
        return found[0, :, :-1], found[1, :, :-1]

    def _check_fields(self, events: Events, table: Table) -> None:
        """Refuse a log in which the policy would not find the features that it learned from."""
        name, frame = self.log.name, events.contexts
        if self.log.context is None:
            check_some_known(name, self.fields, table)
            return
        if missing := [field for field in self.fields if field not in self.log.context]:
            raise InputError(
                f"The policy uses {listing(missing)}, which the context of {name} lacks. Add to "
                "--context."
            )
        check_types(name, column_kinds(self.policy), frame)


def check_some_known(name: str, fields: dict[str, bool], table: Table) -> None:
    """Refuse rows that have none of the policy's features."""
    keys = (table.keys[column] for column in range(len(table.keys)))
    if fields and fields.keys().isdisjoint(map(field_of, keys)):
        raise InputError(f"{name} has none of the policy's features {listing(fields)}.")


def column_kinds(policy: Policy) -> dict[str, bool]:
    """The columns that have held only text (True), or only plain numbers (False)."""
    keys = policy._player.encoder.vocabulary.slots
    mixed = {field_of(key) for key in keys if isinstance(key, tuple)}
    return {name: text for name, text in known_fields(policy).items() if text or name not in mixed}


def check_types(name: str, kinds: dict[str, bool], frame: Any) -> None:
    """Refuse numbers in a column that the policy knows as text, and the other way round."""
    import polars as pl

    for field, is_text in kinds.items():
        column = frame[field]
        if is_text and column.dtype.is_numeric() and column.count():
            raise InputError(
                f"{name}: column {field!r} holds numbers, but the policy knows it as text. Give "
                "it to --text."
            )
        if not is_text and column.dtype == pl.String and column.count():
            words = column.filter(column.cast(pl.Float64, strict=False).is_null()).drop_nulls()
            example = (words if len(words) else column.drop_nulls())[0]
            raise InputError(
                f"{name}: column {field!r} holds text, such as {example!r:.40}, but the policy "
                "knows it as numbers. Leave a cell empty where its value is not known."
            )


def drawn(chances: Floats, luck: Floats) -> Integers:
    """One position from each row of probabilities."""
    sums = np.cumsum(chances, axis=1)
    return (sums <= luck[:, None] * sums[:, -1:]).sum(axis=1)  # type: ignore[no-any-return]
