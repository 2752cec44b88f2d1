"""Bayesian ridge and logistic regression on fixed features, merged exactly through their sums."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bandwright.core.lanes import padded
from bandwright.features.chunks import Chunker, longest_row, wild_value
from bandwright.learners.bayesian_ridge import BayesianLogistic, BayesianRidge
from bandwright.learners.ridge import sums
from bandwright.learners.ridge.examples import ROWS
from bandwright.learners.ridge.link import LOGISTIC
from bandwright.learners.ridge.state import RidgeState
from bandwright.offline.merging.census import pooled
from bandwright.offline.merging.method import Lesson, Method, unguarded
from bandwright.policy.player import Player
from bandwright.reductions.regression import Regression

MOST_PASSES = 10
SETTLED = 0.1, 0.5  # the two `shifts`, in log-odds; what is left is about half their square
LONGEST_STEP = 2.0
REHEARSED_ROWS, REHEARSED_CELLS = 200_000, 4_000_000


class RidgeSums(Method):
    """The logistic link takes a Newton step on each pass over the log, until one is small. So that
    few are needed, they start from the fit to a sample."""

    opening_rows = ROWS * 7 // 8  # so that they all stay in the ring

    def rehearsal_rows(self) -> int:
        bends = unguarded(self.player)[0].learner.may_bend and self.log.summary.two_valued
        width = len(self.log.context) if self.log.context else 64
        return min(REHEARSED_ROWS, REHEARSED_CELLS // width, len(self.log) // 4) if bends else 0

    def suits_model(self) -> bool:
        model = unguarded(self.player)[0]
        plain = type(model) is Regression and not model.weighted
        ridge = plain and type(model.learner) in (BayesianRidge, BayesianLogistic)
        return ridge and not model.learner.terms

    def suits_features(self) -> bool:
        """Only the full covariance has sufficient sums."""
        player, vocabulary = self.player, self.player.encoder.vocabulary.copy()
        self.census.features.slots_in(vocabulary)
        described = player.book.encoder.vocabulary.slots or any(self.census.actions.values())
        return not described and vocabulary.size <= padded(unguarded(player)[0].learner.full)

    def merge(self) -> None:
        player, census, summary = self.player, self.census, self.log.summary
        ridge, (low, high) = unguarded(player)[1].learner, summary.extremes[[0, -1]]
        slots = [player.book.known[one].slot for one, paid in census.tallies.items() if paid[0]]
        targets = [low, high] if summary.two_valued else [low, high, (low + high) / 2]
        ends = census.features.ends(player.encoder.vocabulary)
        sums.expect(ridge, np.array(slots, np.int64), ends, targets)
        ridge.targets[:] = pooled(ridge.targets, census.rewards)
        own = ridge.examples.products.copy(), ridge.examples.totals.copy()
        if census.rehearsal and ridge.link[LOGISTIC]:
            lessons = list(self.plan.lessons([self.log.joined(census.rehearsal)], []))
            _fit(ridge, own, lambda: _sum_up(player, iter(lessons)))
        if not _fit(ridge, own, lambda: self.summed(_sum_up)):
            self.course.notes.append(f"The fit was still moving after {MOST_PASSES} passes.")


def _fit(ridge: RidgeState, own: tuple[Any, Any], summed: Callable[[], list[Any]]) -> bool:
    """Fit to its own sums and those of more rows, and say whether that has settled."""
    arrays, means = (ridge.examples.products, ridge.examples.totals), ridge.belief.means
    for _ in range(MOST_PASSES):
        before = means.copy()
        for array, old, new in zip(arrays, own, summed(), strict=True):
            array[:] = old + new
        sums.refit(ridge)
        shifts = sums.shifts(ridge, before)
        if not ridge.link[LOGISTIC] or (np.max(shifts, axis=1) <= SETTLED).all():
            return True
        shares = LONGEST_STEP / np.max(shifts, axis=0).clip(LONGEST_STEP)
        means[:] = before + shares[:, None] * (means - before)
    return False


def _sum_up(player: Player, lessons: Iterator[Lesson]) -> list[Any]:
    summer = sums.new_summer(unguarded(player)[1].learner)
    chunker, known = Chunker(player.encoder.vocabulary), player.book.known
    for events, table, offers, rows in lessons:
        slots = np.array([known[action].slot for action in offers.ids])
        slots, longest = slots[offers.entries(events.chosen)], longest_row(table) + 1
        keys = slots[rows].astype(np.min_scalar_type(slots.max()))  # short keys sort by radix
        for some, chunk in chunker.chunks(table, rows[np.argsort(keys, kind="stable")]):
            if summer.add(chunk, slots[some], events.rewards[some], longest) < 0:
                raise wild_value(table, some, chunk)
    return [summer.examples.products, summer.examples.totals]
