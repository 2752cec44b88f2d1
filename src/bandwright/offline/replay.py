"""Replay (Li, Chu, Langford and Wang 2011): score a policy that goes on learning."""

from typing import Any

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.errors import InputError
from bandwright.files.logs.events import SINGLE, Events
from bandwright.offline import hashing
from bandwright.offline.log import Log
from bandwright.offline.targets import Learned
from bandwright.policy.policy import Policy


class Replayed(Learned):
    """Rows are thinned until every action has the log's least probability, c. A copy of the policy
    then decides on each in turn, and learns from those where it agrees with the log.

    Whatever it chooses, a row counts with the chance c. So the rows that count are those of a
    live run, and each gets the weight 1 / c.
    """

    replays = True

    def __init__(self, log: Log, policy: Any, seed: int) -> None:
        if not isinstance(policy, Policy):
            raise InputError(f"Replay needs a Policy that can learn, not {policy!r:.80}.")
        if log.layout != SINGLE or log.summary.thinned or log.interval:
            raise InputError(
                f"{log.name}: replay takes only single decisions among listed actions."
            )
        super().__init__(log, policy, seed)
        if not log.summary.listed and {*map(str, policy.actions or log.actions)} != {
            *map(str, log.actions)
        }:
            raise InputError(f"Replay needs a policy with just the actions of {log.name}.")
        self.name, self._least = "the learning policy", log.summary.chances[0]
        self._counted = np.zeros(len(log), bool)
        self._reached = 0

    def chances(self, events: Events) -> Floats:
        """Only the logged action has one, which gives it the right weight."""
        rows, least = events.rows, self._least
        assert rows is not None
        if rows[-1] >= self._reached:
            luck = self.log.luck(events, hashing.THINNING, self._seed)
            order = np.flatnonzero(luck * events.probabilities < least)
            done = events.chosen, events.probabilities, events.rewards
            table, offers = self.reader.table(events), self.reader.offers(events)
            self._counted[rows[self.reader.player.replay(table, offers, done, order)]] = True
            self._reached = rows[-1] + 1
            kept = int(self._counted[: self._reached].sum())
            self.notes[:] = [f"The value is the mean over a run of {kept:,} rounds."]
        found = np.zeros((len(events), events.offers.width))
        found[np.arange(len(events)), events.chosen] = (
            self._counted[rows] * events.probabilities / least
        )
        return found
