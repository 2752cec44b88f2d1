"""Play every policy on every shuffle, on all cores."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.features.tables import Table
from bandwright.policy.batch import REWARD, BatchPlayer
from bandwright.policy.policy import Policy
from bandwright.simulation.trace import Trace

ORDERS, DRAWS = range(2)  # what a shuffle's random numbers are for
PATIENCE = 0.1  # seconds between reports of progress

Progress: TypeAlias = Callable[[int, int], object]  # rounds played, and rounds to play
Piece: TypeAlias = tuple[Table, Sequence[Integers | Floats]]  # with a truth for each policy


@dataclass(frozen=True)
class Schedule:
    """Each policy plays `rounds` rows, `shuffles` times, and all meet the same orders."""

    rounds: int
    shuffles: int
    seed: int
    in_order: bool = False
    streamed: bool = False

    def order(self, shuffle: int, before: int, rows: int) -> Integers:
        """The rows to play of a piece that has `before` rows before it."""
        if self.in_order:
            return np.arange(min(rows, self.rounds - before))
        random = np.random.default_rng([ORDERS, shuffle, before, self.seed])
        return random.permutation(rows)[: self.rounds - before]

    def policy_seed(self, shuffle: int) -> int:
        """The seed of every policy's own draws in a shuffle."""
        return int(np.random.default_rng([DRAWS, shuffle, 0, self.seed]).integers(1 << 63))


def play_trials(
    policies: Sequence[Policy], pieces: Iterable[Piece], schedule: Schedule, progress: Progress
) -> list[list[Trace]]:
    """A trace for each policy and shuffle. The policies are left as they were."""
    trials = [
        [Trial(p, schedule, shuffle) for shuffle in range(schedule.shuffles)] for p in policies
    ]
    total, before = len(policies) * schedule.shuffles * schedule.rounds, 0
    with _workers() as (pool, stop):
        for table, truths in pieces:
            if not before:
                _warm_up(policies, table, truths)
            waiting = {
                pool.submit(trials[which][shuffle].play, table, truths[which], before, stop)
                for shuffle, which in product(range(schedule.shuffles), range(len(policies)))
            }
            while waiting:
                done, waiting = wait(waiting, PATIENCE)
                for job in done:
                    job.result()
                progress(sum(trial.played for row in trials for trial in row), total)
            if (before := before + len(table)) >= schedule.rounds:
                break
    return [[trial.trace for trial in row] for row in trials]


class Trial:
    """One policy on one shuffle. Its copy of the policy lives only while it has rows to play."""

    def __init__(self, policy: Policy, schedule: Schedule, shuffle: int) -> None:
        self._policy, self._schedule, self._shuffle = policy, schedule, shuffle
        self._games: BatchPlayer | None = None
        self.trace, self.played = Trace(schedule.rounds), 0

    def play(
        self, table: Table, truth: Integers | Floats, before: int, stop: threading.Event
    ) -> None:
        """Play the next piece, unless told to stop."""

        def advance(rounds: int) -> None:
            self.played += rounds
            if stop.is_set():
                raise CancelledError

        games = self._games or _games(self._policy, self._schedule.policy_seed(self._shuffle))
        order = self._schedule.order(self._shuffle, before, len(table))
        start = time.thread_time()
        results = games.play(table, order, truth, advance)
        self.trace.seconds += time.thread_time() - start
        self.trace.add(results[REWARD][order])
        self._games = games if self.played < self._schedule.rounds else None


def _games(policy: Policy, seed: int) -> BatchPlayer:
    games = BatchPlayer(policy.copy(seed=seed)._player)
    games.player.engine.compile()
    return games


def _warm_up(policies: Sequence[Policy], table: Table, truths: Sequence[Integers | Floats]) -> None:
    """Compile, and meet any refusal, before the threads and their clocks start."""
    for policy, truth in zip(policies, truths, strict=True):
        _games(policy, 0).play(table, np.arange(1), truth)


@contextmanager
def _workers() -> Iterator[tuple[ThreadPoolExecutor, threading.Event]]:
    """A thread for each core, and the signal that ends their work after an error or Ctrl-C."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool, stop = ThreadPoolExecutor(cores, "bandwright-play"), threading.Event()
    try:
        yield pool, stop
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
