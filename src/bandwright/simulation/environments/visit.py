"""One policy's pass through an environment, a stretch at a time, in the one round loop."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bandwright import parallel
from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError, listing
from bandwright.core.jit import routine
from bandwright.features.tables import as_table
from bandwright.features.values import column_key
from bandwright.policy import batch
from bandwright.policy.actions import Action, Interval, Menu
from bandwright.policy.batch import BatchPlayer
from bandwright.policy.engine import NO_BATCH, NO_LOG
from bandwright.policy.loop import Batch, Logged
from bandwright.policy.player import Player
from bandwright.simulation.environments.base import Environment, Stretch

WORLD, NOISE = 2, 3  # what a pass's random numbers are for
MOST_ROUNDS = 10**12
REACH = 40.0  # deviations, beyond which normal noise never goes


class Played(NamedTuple):
    """What happened in a stretch, by round."""

    results: Floats  # as `BatchPlayer.play` gives, by position in `ids`
    ids: tuple[Action, ...]
    expected: Floats  # the chosen action's mean reward
    regret: Floats  # since the pass began


def checked_rounds(rounds: Any, environment: Environment) -> int:
    """The rounds of a pass."""
    if rounds is None:
        return environment.rounds
    whole = isinstance(rounds, numbers.Integral) and not isinstance(rounds, bool)
    if not (whole and 1 <= rounds <= MOST_ROUNDS):
        raise InputError(f"rounds must be a whole number from 1 to 10**12, not {rounds!r}.")
    return int(rounds)


def admit(player: Player, environment: Environment) -> Environment:
    """Give the environment's actions to a player with none; refuse one that cannot play there."""
    actions, name = environment.actions, type(environment).__name__
    if player.needs_labels:
        raise InputError(f"{player.engine.model!r} needs labels, which {name} does not have.")
    if isinstance(actions, Mapping) and player.book.refusal:
        actions = list(actions)
    if not player.book.known:
        player.add_actions(actions)
    own, continuous = player.interval, isinstance(actions, Interval)
    if own and continuous and (own.low, own.high) == (actions.low, actions.high):
        return environment.binned(own)
    if own or continuous or player.book.known.keys() != set(actions):
        raise InputError(
            f"The actions of {name} are {actions if continuous else listing(actions, 5)}, but the "
            f"policy's are {own or listing(player.book.known, 5)}. Build it with no actions."
        )
    player.add_actions(actions)  # for their features
    return environment


def visit(player: Player, environment: Environment, rounds: int, seed: int) -> Iterator[Played]:
    """Train a player that no other thread is using. A seed gives every player the same world."""
    environment = admit(player, environment)
    world, luck = (np.random.default_rng([purpose, seed]) for purpose in (WORLD, NOISE))
    games, deviation = BatchPlayer(player), environment.deviation
    ids: Sequence[Action] = (
        range(player.interval.bins) if player.interval else list(environment.actions)
    )
    columns, behind, left = _columns(ids, games.menu), np.zeros(1), rounds
    for stretch in environment.stretches(rounds, world):
        if stretch.actions is not None and list(stretch.actions) != ids:
            games.menu = _renewed(player, ids := list(stretch.actions))
            columns = _columns(ids, games.menu)
        stretch = _by_position(_checked(stretch, len(ids), left, player, environment), columns)
        count = stretch.rounds
        noise = luck.random(count) if deviation is None else luck.normal(0.0, deviation, count)
        results = _play(games, stretch, noise, coins=deviation is None)
        means = stretch.means if stretch.values is None else stretch.means * stretch.values
        rivals = means.max(axis=1, keepdims=True) if stretch.rivals is None else stretch.rivals
        rivals, (expected, regret) = np.array(rivals, np.float64, order="C"), np.empty((2, count))
        if left == rounds:
            behind = np.zeros(rivals.shape[1])
        if not len(behind) == rivals.shape[1] > 0:
            raise InputError("Every Stretch of a pass needs the same rivals.")
        _account(results[batch.POSITION], means, rivals, behind, expected, regret)
        left -= count
        yield Played(results, games.menu.ids, expected, regret)
    if left:
        raise InputError(
            f"{type(environment).__name__} gave {rounds - left:,} of {rounds:,} rounds."
        )


@routine
def _account(
    positions: Floats,
    means: Floats,
    rivals: Floats,
    behind: Floats,
    expected: Floats,
    regret: Floats,
) -> None:
    """Add to how far the choices are behind each rival, and note the furthest in each round."""
    for row in range(len(positions)):
        expected[row] = own = means[min(row, len(means) - 1), np.uint32(positions[row])]
        furthest = -np.inf
        for rival in range(len(behind)):
            behind[rival] += rivals[min(row, len(rivals) - 1), rival] - own
            furthest = max(furthest, behind[rival])
        regret[row] = furthest


def _columns(ids: Sequence[Action], menu: Menu) -> Integers:
    column = {action: at for at, action in enumerate(ids)}
    return np.array([column[action] for action in menu.ids])


def _renewed(player: Player, ids: list[Action]) -> Menu:
    living = set(ids)
    if gone := [action for action in player.book.known if action not in living]:
        player.retire(gone)
    return player.book.menu(player.book.check(ids), register=True)


def _checked(stretch: Stretch, arms: int, left: int, player: Player, world: Environment) -> Stretch:
    """Kernels trust these shapes, and the range of the rewards."""
    name, count, means = type(world).__name__, stretch.rounds, np.asarray(stretch.means, np.float64)
    values, advice, rivals = stretch.values, stretch.advice, stretch.rivals
    if not (
        1 <= count <= left
        and means.shape in ((1, arms), (count, arms))
        and np.isfinite(means).all()
        and (values is None or (np.shape(values) == (arms,) and np.isfinite(values).all()))
        and (advice is None or (np.ndim(advice) == 3 and np.shape(advice)[::2] == (count, arms)))
        and (rivals is None or (np.ndim(rivals) == 2 and len(rivals) in (1, count)))
    ):
        raise InputError(
            f"{name} gave a Stretch that does not fit {arms:,} actions and its rounds."
        )
    ends = np.array([0.0, 1.0] if world.deviation is None else [means.min(), means.max()])
    ends += np.array([-REACH, REACH]) * (world.deviation or 0.0)
    paid = ends if values is None or player.takes_values else np.outer(ends, values)
    if paid.min() < player.low or paid.max() > player.high:
        pays = "normal noise" if world.deviation else f"{paid.min():g} to {paid.max():g}"
        raise InputError(f"{name} pays {pays}, but {player.range_in_words()}")
    return stretch._replace(means=means)


def _by_position(stretch: Stretch, columns: Integers) -> Stretch:
    values, advice = (
        None if one is None else np.take(one, columns, axis=-1)
        for one in (stretch.values, stretch.advice)
    )
    return stretch._replace(means=stretch.means.take(columns, axis=1), values=values, advice=advice)


def _play(games: BatchPlayer, stretch: Stretch, noise: Floats, *, coins: bool) -> Floats:
    player, count, values = games.player, stretch.rounds, stretch.values
    table = as_table(np.zeros((count, 0)) if stretch.contexts is None else stretch.contexts)
    if len(table) != count:
        raise InputError(f"A Stretch of {count:,} rounds has {len(table):,} contexts.")
    menus = NO_LOG
    if stretch.advice is not None and not player.book.refusal:
        menus = _advised_menus(player, games.menu, stretch.advice)
    results = np.empty((4, count))
    rows = Batch(
        NO_BATCH.chunk,
        np.arange(count),
        NO_BATCH.right,
        stretch.means,
        results,
        menus,
        noise,
        coins,
    )
    if values is not None and not player.takes_values:
        drawn = noise[:, None] < stretch.means if coins else noise[:, None] + stretch.means
        rows, values = rows._replace(payoffs=1.0 * drawn * values, noise=NO_BATCH.noise), None
    games.run(table, rows, lambda _: parallel.checkpoint(), values)
    if values is not None:
        results[batch.REWARD] *= values[results[batch.POSITION].astype(np.intp)]
    return results


def _advised_menus(player: Player, menu: Menu, advice: Floats) -> Logged:
    """Each row's menu as `Menu.message` would hold it, with a feature for each expert."""
    rows, experts, arms = advice.shape
    slots = [player.book.encoder.vocabulary.add(column_key(f"expert {e}")) for e in range(experts)]
    described = np.empty((rows, arms, 2 + 2 * experts))
    described[:, :, : 2 + experts] = 1 + 2 * experts, experts, *slots
    described[:, :, 2 + experts :] = advice.transpose(0, 2, 1)
    heads = np.tile([arms, *(action.slot for action in menu.actions)], (rows, 1))
    messages = np.hstack([heads, described.reshape(rows, -1)])
    bounds = messages.shape[1] * np.arange(rows + 1)
    return NO_LOG._replace(messages=messages.ravel(), bounds=bounds, menus=np.arange(rows))
