"""One policy on one stream."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bandwright import cluster, parallel
from bandwright.core.arrays import Floats
from bandwright.core.errors import InputError
from bandwright.features.tables import Table, as_table
from bandwright.policy import batch
from bandwright.policy.actions import Action, Interval
from bandwright.policy.batch import BatchPlayer
from bandwright.policy.player import Player
from bandwright.policy.policy import Policy
from bandwright.simulation.truth import Truth

if TYPE_CHECKING:
    import polars as pl


class Run:
    """What happened in each round of a simulation."""

    def __init__(self, results: Floats, ids: tuple[Action, ...], interval: Interval | None) -> None:
        self._results, self._ids, self._interval = results, ids, interval

    def __len__(self) -> int:
        return len(self.rewards)

    @functools.cached_property
    def actions(self) -> NDArray[Any]:
        """The chosen ids."""
        kinds = set(map(type, self._ids))
        plain = len(kinds) == 1 and issubclass(kinds.pop(), int | float | np.number)
        ids = np.array(self._ids) if plain else np.fromiter(self._ids, object)
        chosen: NDArray[Any] = ids[self._results[batch.POSITION].astype(np.int64)]
        if self._interval:
            return np.asarray(self._interval.point(chosen, self._results[batch.WITHIN_BIN]))
        return chosen

    @property
    def probabilities(self) -> Floats:
        """The chance that each chosen action had; for continuous actions, its density."""
        chances: Floats = self._results[batch.PROBABILITY]
        return chances / self._interval.width if self._interval else chances

    @property
    def rewards(self) -> Floats:
        """The reward of each chosen action."""
        rewards: Floats = self._results[batch.REWARD]
        return rewards

    @property
    def mean_reward(self) -> float:
        """The mean reward. With labels, one minus this is the mistake rate."""
        return float(self.rewards.mean())

    @functools.cached_property
    def log(self) -> "pl.DataFrame":
        """A frame of action, probability and reward, with a row for each context."""
        import polars as pl

        actions = self.actions
        if actions.dtype == object:
            text = all(isinstance(action, str) for action in self._ids)
            actions = pl.Series(actions.tolist(), dtype=pl.String if text else pl.Object)  # type: ignore[assignment]
        columns = {"action": actions, "probability": self.probabilities, "reward": self.rewards}
        return pl.DataFrame(columns)

    def __repr__(self) -> str:
        return f"Run(rounds={len(self):,}, mean_reward={self.mean_reward:.4g})"


def simulate(
    policy: Policy, contexts: Any, labels: Any = None, *, rewards: Any = None, client: Any = None
) -> Run:
    """Train a policy on the rows in their order, as a loop of `decide` and `learn` would.

    With `labels`, the row's label pays 1 and every other action 0. `rewards` is instead rounds x
    actions: an array in the order of `policy.actions`, or a frame with a column for each. If the
    run is refused or interrupted, the policy is as it was. With `client`, a Dask client or address,
    one of its workers plays the rows.

    >>> policy = recipes.linear(actions=["small", "large"], seed=1)
    >>> run = simulate(policy, [{"size": 1}, {"size": 9}] * 500, ["small", "large"] * 500)
    >>> run.mean_reward > 0.9
    True
    """
    check_policy(policy)
    table = as_table(contexts)
    truth = Truth(len(table), labels, rewards)
    with policy._lock:
        play = functools.partial(_played, policy._player.copy(), table, truth)
        policy._player, run = cluster.run(client, play)
    return run


def _played(player: Player, table: Table, truth: Truth) -> tuple[Player, Run]:
    games = BatchPlayer(player)
    known = truth.for_actions(list(player.book.known), games.menu.ids)
    results = games.play(table, np.arange(len(table)), known, lambda _: parallel.checkpoint())
    return player, Run(results, games.menu.ids, player.interval)


def check_policy(policy: object) -> None:
    """Refuse anything but a Policy."""
    if not isinstance(policy, Policy):
        raise InputError(f"{policy!r:.80} is not a Policy. Try bw.Policy(actions=[...]).")
