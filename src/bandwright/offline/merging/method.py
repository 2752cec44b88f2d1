"""The steps that every way of merging shares."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.offers import Offers
from bandwright.core.state import lasting
from bandwright.explorers.epoch_greedy import SAMPLES, EpochGreedyState
from bandwright.features.chunks import Chunker
from bandwright.features.tables import Table
from bandwright.files.logs.events import Events
from bandwright.offline import hashing
from bandwright.offline.course import Course, Lots
from bandwright.offline.merging.census import Census
from bandwright.offline.overlap import Sketcher
from bandwright.offline.policy_reader import PolicyReader
from bandwright.offline.targets import fewer
from bandwright.policy.player import Player
from bandwright.policy.policy import Policy
from bandwright.reductions.supported import Supported


class Lesson(NamedTuple):
    """A piece of the log, and those of its rows that are neither held out nor in the opening."""

    events: Events
    table: Table
    offers: Offers
    rows: Integers


Work = Callable[[Player, Iterator[Lesson]], list[Any]]  # gives arrays that add up


@dataclass(frozen=True)
class Plan:
    """All that a worker needs in order to read its share of the rows."""

    lots: Lots
    opening: float
    rehearsal: float  # a larger share, which holds the opening
    policy: Policy  # as it was at first, so that every share is read alike

    def lessons(self, pieces: Iterable[Events], notes: list[str]) -> Iterator[Lesson]:
        reader = PolicyReader(self.lots.log, self.policy.copy(), self.lots.seed, notes)
        for events in pieces:
            offers, rest = reader.offers(events), ~(self.lots.held(events) | self._opens(events))
            if self.policy._player.book.refusal:
                offers = offers._replace(features=[None] * len(offers.ids))
            yield Lesson(events, reader.table(events), offers, np.flatnonzero(rest))

    def census(self, pieces: Iterable[Events]) -> Census:
        found = Census()
        for events, table, offers, others in self.lessons(pieces, found.notes):
            held = self.lots.held(events)
            found.add(events, offers, others)
            found.features.add(table, np.flatnonzero(~held))
            found.kept += self.lots.kept(events, np.flatnonzero(~held))
            rehearsed = self.lots.drawn(events, hashing.OPENING, self.rehearsal)
            picks = held, self._opens(events) & ~held, rehearsed
            for aside, rows in zip(
                (found.held, found.opening, found.rehearsal), picks, strict=True
            ):
                aside += [events.where(rows)] if rows.any() else []
        return found

    def attend(
        self, policy: Policy, work: Work, sketch: bool, pieces: Iterable[Events]
    ) -> tuple[list[Any], Sketcher]:
        """What the work makes of some pieces with a copy of the policy, and any sketch of them."""
        player, sketcher = policy.copy()._player, Sketcher()
        chunker = Chunker(player.encoder.vocabulary)

        def lessons() -> Iterator[Lesson]:
            for lesson in self.lessons(pieces, []):
                yield lesson
                if sketch:
                    sketcher.add(chunker, lesson.events, lesson.table)

        return work(player, lessons()), sketcher

    def _opens(self, events: Events) -> Any:
        return self.lots.drawn(events, hashing.OPENING, self.opening)


class Method:
    """By itself it teaches the model only the opening, which suits one that will be replaced."""

    opening_rows = 1 << 15

    def __init__(self, course: Course) -> None:
        self.course, self.log, self.player = course, course.log, course.policy._player
        self.census, self._sketched = Census(), False

    def rehearsal_rows(self) -> int:
        """How many rows to gather, so that `merge` can try things on them."""
        return 0

    def suits_model(self) -> bool:
        return True

    def suits_features(self) -> bool:
        """Asked as the census grows, so that a hopeless one ends early."""
        return True

    def merge(self) -> None:
        """Teach the model the rows outside the opening."""
        self.summed(_read_through)

    def learn(self) -> bool:
        """Learn the log; or change nothing, and return False."""
        course, log, census = self.course, self.log, self.census
        explorer = self.player.engine.machine.explorer
        counts = isinstance(explorer, EpochGreedyState) and len(lasting(explorer)) == 1
        large = len(log) >= 2 * self.opening_rows
        if not (large and (counts or not lasting(explorer)) and self.suits_model()):
            return False
        shares = self.opening_rows / len(log), self.rehearsal_rows() / len(log)
        self.plan = Plan(course.lots, *shares, course.policy.copy())
        for found in log.map(self.plan.census):
            census.absorb(found)
            if not self.suits_features():
                return False
        course.held, course.kept = census.held, census.kept
        opening = log.joined(census.opening)
        course.learn(opening, np.arange(len(opening)))
        course.notes[:] = fewer([*course.notes, *census.notes])
        census.enter(self.player)
        if counts:
            self.player.engine.machine.explorer.counts[SAMPLES] += census.explored
        self.merge()
        return True

    def summed(self, work: Work, shares: int | None = None) -> list[Any]:
        """Do the work on each partition, or on so many shares of them, and add the results."""
        job = functools.partial(self.plan.attend, self.course.policy, work, not self._sketched)
        total: list[Any] = []
        for arrays, sketcher in self.log.map(job, shares=shares):
            total = [a + b for a, b in zip(total, arrays, strict=True)] if total else arrays
            self.course.sketcher.absorb(sketcher)
        self._sketched = True
        return total


def _read_through(_: Player, lessons: Iterator[Lesson]) -> list[Any]:
    for _lesson in lessons:
        pass
    return []


def unguarded(player: Player) -> tuple[Any, Any]:
    """A player's model and its state, without the `Supported` that `train` has just put round it.

    That is still empty. One from an earlier `train` counts rewards, and so is left on.
    """
    model, state = player.engine.model, player.engine.machine.model
    if type(model) is Supported and not (state.gaps.untried.any() or state.gaps.numbers.any()):
        return model.model, state.inner
    return model, state
