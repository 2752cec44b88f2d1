"""Play many rows through the loop, deciding and learning each in turn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError
from bandwright.features.chunks import Chunker, longest_row, wild_value
from bandwright.features.records import NEEDS_CARE
from bandwright.features.tables import Table
from bandwright.policy.actions import Menu
from bandwright.policy.engine import NO_BATCH, NO_LOG
from bandwright.policy.loop import Batch
from bandwright.policy.player import Player

POSITION, PROBABILITY, REWARD, WITHIN_BIN = range(4)


class BatchPlayer:
    """Plays tables, one after another, with a player that no other thread is using."""

    def __init__(self, player: Player) -> None:
        menu = player.book.familiar(None)
        if menu is None:
            raise InputError("This policy knows no actions yet. Build it with actions=[...].")
        self.player = player
        self.menu: Menu = menu
        self._chunker = Chunker(player.encoder.vocabulary)

    def play(
        self,
        table: Table,
        order: Integers,
        truth: NDArray[Any],
        advance: Callable[[int], object] = int,
    ) -> Floats:
        """Play the rows in `order`, telling `advance` of each few thousand.

        `truth` holds each row's right position, or its reward for every position. The result
        has a column for each row of the table.
        """
        player, chunker = self.player, self._chunker
        self._check(truth)
        results = np.empty((4, len(table)))
        right, payoffs = (truth, NO_BATCH.payoffs) if truth.ndim == 1 else (NO_BATCH.right, truth)
        player.engine.make_room(longest_row(table) + 1)
        for rows, chunk in chunker.chunks(table, order):
            player.load(self.menu)
            code = player.engine.run(Batch(chunk, rows, right, payoffs, results, NO_LOG))
            if code < 0:
                raise wild_value(table, rows, chunk) if code == NEEDS_CARE else player.fault(code)
            advance(len(rows))
        return results

    def _check(self, truth: Integers | Floats) -> None:
        player = self.player
        if truth.ndim == 1:
            if player.low > 0 or player.high < 1:
                raise InputError(f"Labels pay 0 or 1, but {player.range_in_words()}")
        elif player.needs_labels:
            raise InputError(f"{player.engine.model!r} needs labels, not rewards.")
        elif truth.size and not player.low <= truth.min() <= truth.max() <= player.high:
            row, position = np.argwhere(~((truth >= player.low) & (truth <= player.high)))[0]
            raise InputError(
                f"rewards, row {row} (counting from 0): action {self.menu.ids[position]!r} pays "
                f"{truth[row, position]}, but {player.range_in_words()}"
            )
