"""Linear learners, merged by averaging what each share of the log did to each weight.

A share's say in a weight is its evidence about it: for `Linear` its summed squared gradients
(Agarwal, Chapelle, Dudík and Langford 2014), and for `Perceptron` its examples if it moved that
weight at all (McDonald, Hall and Mann 2010). So what only one share met is not watered down.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from bandwright.core.lanes import WIDTH
from bandwright.core.parts import walk
from bandwright.core.state import State, carry_over
from bandwright.features import scaler
from bandwright.learners.linear import Linear, LinearState
from bandwright.learners.perceptron import Perceptron, PerceptronState
from bandwright.offline.merging.method import Lesson, Method, unguarded
from bandwright.policy import loop
from bandwright.policy.logged import LogPlayer
from bandwright.policy.player import Player
from bandwright.reductions.bagging import Bagging
from bandwright.reductions.banditron import Banditron
from bandwright.reductions.offset_tree import OffsetTree
from bandwright.reductions.regression import Regression
from bandwright.reductions.unbiased import DoublyRobust, ImportanceWeighting

LEARNERS = {Linear, Perceptron}
REDUCTIONS = {Regression, ImportanceWeighting, DoublyRobust, OffsetTree, Banditron, Bagging}
FEWEST_ROWS, MOST_SHARES = 1 << 18, 16
FEWEST_MEETINGS, NEGLIGIBLE = 50, 0.05
ENDLESS = 1 << 44  # after so many rows, no further one moves a running mean or renews a scale


class Averaging(Method):
    opening_rows = 1 << 17

    def suits_model(self) -> bool:
        parts = set(map(type, walk(unguarded(self.player)[0])))
        self._shares = min(self.log.partitions, len(self.log) // FEWEST_ROWS, MOST_SHARES)
        return self._shares > 1 and parts <= LEARNERS | REDUCTIONS

    def suits_features(self) -> bool:
        """An average of half-learned weights is half-learned too, so each share must meet all but
        the rarest features often enough with each action."""
        meetings = self.census.features.rarest(NEGLIGIBLE) * len(self.log) / len(self.log.actions)
        self._shares = min(self._shares, int(meetings / FEWEST_MEETINGS))
        return self._shares > 1

    def merge(self) -> None:
        shares, seed = self._shares, self.course.lots.seed
        totals = iter(self.summed(functools.partial(_learn_share, seed), shares))
        for learner in _learners(self.player.engine.machine.model):
            (_apply_linear if type(learner) is LinearState else _apply_perceptron)(learner, totals)
        self.course.notes.append(f"Learned {shares} shares of the rows apart, and averaged them.")


def _learners(state: State) -> Iterator[Any]:
    if isinstance(state, LinearState | PerceptronState):
        yield state
    elif isinstance(state, tuple):
        for item in state:
            yield from _learners(item)


def _learn_share(seed: int, player: Player, lessons: Iterator[Lesson]) -> list[Any]:
    start, teacher, machine = player.engine.copy(), LogPlayer(player), player.engine.machine
    machine.rewards[loop.SQUARES] *= ENDLESS / machine.counts[loop.LEARNED]
    for scales in machine.scaler, machine.action_scaler:
        scales.counts[[scaler.ROWS, scaler.SAMPLED]] = ENDLESS + 1
    for events, table, offers, rows in lessons:
        first = int(events.rows[0])  # type: ignore[index]
        player.engine.machine.counts[loop.LEARNED] = ENDLESS + first  # each row's own resampling
        order = np.random.default_rng([seed, first]).permutation(rows)
        teacher.learn(table, offers, (events.chosen, events.probabilities, events.rewards), order)
    learned = carry_over(player.engine.machine.model, start.model.start(start.shape), move=True)
    return [
        array
        for old, new in zip(_learners(start.machine.model), _learners(learned), strict=True)
        for array in (_linear_changes if type(old) is LinearState else _perceptron_changes)(
            old, new
        )
    ]


def _mean(sums: Any, says: Any) -> Any:
    return sums / np.where(says > 0, says, 1)


def _linear_changes(old: LinearState, new: LinearState) -> Iterator[Any]:
    for change in new.weights - old.weights, new.shared_weights - old.shared_weights:
        yield change[..., :WIDTH].astype(float) * change[..., WIDTH:]
        yield change[..., WIDTH:]
    yield new.totals - old.totals


def _apply_linear(state: LinearState, totals: Iterator[Any]) -> None:
    for weights in state.weights, state.shared_weights:
        changes, says = next(totals), next(totals)
        weights[..., :WIDTH] += _mean(changes, says)
        weights[..., WIDTH:] += says
    state.totals[:] += next(totals)


def _by_weight(by_head: Any) -> Any:
    return by_head.reshape(*by_head.shape[:-1], -1, 1, WIDTH)


def _perceptron_changes(old: PerceptronState, new: PerceptronState) -> Iterator[Any]:
    examples = new.examples - old.examples
    says = _by_weight(examples) * (new.weights != old.weights)
    yield from (examples, says, says * (new.weights - old.weights))
    if old.averaged:
        yield says * _mean(new.dated, _by_weight(new.examples))


def _apply_perceptron(state: PerceptronState, totals: Iterator[Any]) -> None:
    state.examples[:] += next(totals)
    says = next(totals)
    state.weights[:] += _mean(next(totals), says)
    if state.averaged:
        dated = _mean(next(totals), says) * _by_weight(state.examples)
        np.copyto(state.dated, dated, where=says > 0)
