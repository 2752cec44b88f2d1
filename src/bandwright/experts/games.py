"""Two players repeating a game, and how near their play comes to an equilibrium."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandwright.core.arrays import Floats
from bandwright.core.errors import InputError
from bandwright.core.numbers import finite_array, whole_number
from bandwright.experts.loop import CHOICE, SEED, Seat, enter, prepare
from bandwright.experts.player import Mixer, Player
from bandwright.experts.seated import Regret

PIECE = 1 << 16


@dataclass(frozen=True)
class Equilibrium:
    """How often each pair of actions was drawn, and each player's mean payoff.

    `correlated_gap` is the most that either would gain a round by swapping each of its actions for
    some other; it is 0 at a correlated equilibrium. `coarse_gap` is the most that either would
    gain by always playing one action.
    """

    rounds: int
    joint: Floats
    payoffs: tuple[float, float]
    correlated_gap: float
    coarse_gap: float


class Match(NamedTuple):
    rows: Seat
    columns: Seat
    row_losses: Floats  # [the column, its own action]
    column_losses: Floats  # [the row, its own action]
    meetings: Floats

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        first, second = self.rows.counts[CHOICE], self.columns.counts[CHOICE]
        self.meetings[first, second] += 1.0
        enter(self.rows, self.row_losses[second])
        enter(self.columns, self.column_losses[first])
        return 0.0

    def aim(self, point: Floats) -> None:
        prepare(self.rows)
        prepare(self.columns)


class _Referee(Player[None]):
    def _report(self) -> None:
        pass


def play_game(
    row_player: Mixer[Regret],
    column_player: Mixer[Regret],
    row_payoffs: ArrayLike,
    column_payoffs: ArrayLike | None = None,
    *,
    rounds: int,
) -> Equilibrium:
    """Let two players draw actions and learn, each from what it could have got against the other.

    Both tables are [row's action, column's action], and higher is better. With one table the game
    is zero-sum. The coarse gap goes to 0 for any two of Hedge, FixedShare and RegretMatching. With
    internal regret matching, so does the correlated gap.

    >>> shapley = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    >>> players = [experts.RegretMatching(3, internal=True, seed=seed) for seed in (1, 2)]
    >>> play_game(*players, shapley, shapley.T, rounds=100_000).correlated_gap < 0.01
    True
    """
    first, second = _seat(row_player), _seat(column_player)
    if first.counts[SEED] == second.counts[SEED]:
        raise InputError(
            "The two players share a seed, and so would draw alike. Give each its own."
        )
    shape = len(first.point), len(second.point)
    mine = finite_array("row_payoffs", row_payoffs, *shape)
    given = -mine if column_payoffs is None else column_payoffs
    theirs = finite_array("column_payoffs", given, *shape)
    rounds = whole_number("rounds", rounds, 1, 1 << 40)
    match = Match(first, second, -mine.T.copy(), -theirs, np.zeros(shape))
    referee, locks = _Referee(match, 0, {}), sorted([row_player._lock, column_player._lock], key=id)
    with locks[0], locks[1]:
        for done in range(0, rounds, PIECE):
            referee.run(np.zeros((min(PIECE, rounds - done), 0)))
    joint = match.meetings / rounds
    swaps = (
        joint @ mine.T,
        joint.T @ theirs,
    )  # [played, other]: the payoff of the other in its place
    return Equilibrium(
        rounds,
        joint,
        (float(swaps[0].trace()), float(swaps[1].trace())),
        max(float(swap.max(axis=1).sum() - swap.trace()) for swap in swaps),
        max(0.0, *(float(swap.sum(axis=0).max() - swap.trace()) for swap in swaps)),
    )


def _seat(player: Any) -> Seat:
    if not (isinstance(player, Mixer) and player._given in ("losses", "gradients")):
        raise InputError(f"A game needs players such as RegretMatching(3), not {player!r:.80}.")
    return player._seat
