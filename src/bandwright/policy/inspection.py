"""What a policy has learned, measured from how it behaves."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.errors import InputError
from bandwright.policy import loop
from bandwright.policy.actions import Action, Menu, id_to_json
from bandwright.policy.choice import FIELDS
from bandwright.policy.decision import by_action
from bandwright.policy.player import Player
from bandwright.policy.policy import Policy, load
from bandwright.policy.probes import Probe, Prober
from bandwright.reductions.base import REWARDS

FEWEST_ROWS, MOST_ROWS = 16, 1000
CALLS, FOREIGN_CALLS = 40_000, 4_000  # about how often the model is asked, with few actions
FEW_ACTIONS, TOP_FEATURES = 50, 5


@dataclass(frozen=True)
class ActionSummary:
    """One action, or one (from, to) bin of a continuous range."""

    action: Action
    share: float  # of all the rewards learned
    mean_reward: float | None  # in the rounds that chose it
    estimate: float | None  # the model's expected reward, averaged over all contexts


@dataclass(frozen=True)
class ColumnSummary:
    """One column of the context."""

    column: str
    influence: float  # how often another row's value in this column changes the favourite action
    features: tuple[str, ...]  # its words, categories or items that matter most


@dataclass(frozen=True)
class Inspection:
    """What `inspect` returns. Actions come most played first, and columns most influential."""

    assembly: str
    rounds: int
    updates: int
    actions: list[ActionSummary]
    columns: list[ColumnSummary]
    probes: int  # how many made-up rows the estimates and influences rest on

    def to_json(self) -> dict[str, Any]:
        """The same, in values that JSON can hold."""
        actions = [vars(one) | {"action": id_to_json(one.action)} for one in self.actions]
        return dataclasses.asdict(self) | {"actions": actions}


def inspect(policy: Policy | str | os.PathLike[str]) -> Inspection:
    """Describe a policy or a saved file: its assembly, its actions, and what drives its choice.

    The model is shown made-up rows, with each column's usual values, so any assembly can be
    inspected and no real row is needed. The policy is left as it was.

    >>> policy = recipes.squarecb(actions=["app", "mail"], seed=1)
    >>> rows = [{"device": ["phone", "desk"][i % 2], "floor": i % 7} for i in range(500)]
    >>> _ = simulate(policy, rows, ["app", "mail"] * 250)
    >>> [(one.column, round(one.influence, 1)) for one in inspect(policy).columns]
    [('device', 0.5), ('floor', 0.0)]

    The influence is the permutation importance of Breiman (2001), taken on the choice.
    """
    if not isinstance(policy, Policy | str | os.PathLike):
        raise InputError(f"inspect takes a Policy or a saved one's path, not {policy!r:.80}.")
    policy = policy.copy() if isinstance(policy, Policy) else load(policy)
    player, facts = policy._player, (repr(policy), policy.rounds, policy.updates)
    menu = player.book.familiar(None)
    if menu is None:
        return Inspection(*facts, [], [], 0)
    player.load(menu)
    prober = Prober(player.engine.machine.scaler, player.encoder.vocabulary)
    calls = (FOREIGN_CALLS if player.engine.foreign else CALLS) / max(
        1.0, len(menu.ids) / FEW_ACTIONS
    )
    count = int(np.clip(calls / (2.0 * prober.length + 1.0), FEWEST_ROWS, MOST_ROWS))
    random = np.random.default_rng(0)
    probes = [prober.draw(random) for _ in range(count)]
    favourites, scores = [], np.zeros(len(menu.ids))
    for probe in probes:
        favourites.append(_favourites(player, menu, probe.pairs))
        scores += player.engine.machine.scratch.outlook.scores[: len(scores)] / count
    columns = _columns(player, menu, prober, probes, favourites)
    return Inspection(*facts, _actions(policy, menu, scores), columns, count)


def _favourites(player: Player, menu: Menu, *pieces: Floats) -> set[float]:
    """The positions that lead, in the row that these (slot, value) pairs make up."""
    message = b"".join([bytes(8), *(piece.tobytes() for piece in pieces)])
    player.load(menu, message)
    player.ask(message, loop.ASSESS)
    numbers, first = player.engine.numbers, len(message) // 8 + FIELDS
    return set(numbers[first : first + int(numbers[first - 1])])


def _change(before: set[float], after: set[float]) -> float:
    """The total variation between even draws from two sets of leaders."""
    return 1.0 - len(before & after) / max(len(before), len(after))


def _swaps(probe: Probe, donor: Probe) -> Iterator[tuple[int, tuple[Floats, ...]]]:
    """For each column in which two rows differ, the first with the second's entries there."""
    for column in np.union1d(probe.columns, donor.columns).tolist():
        (first, last), theirs = probe.span(column), donor.pairs[slice(*donor.span(column))]
        if theirs.tobytes() != probe.pairs[first:last].tobytes():
            yield column, (probe.pairs[:first], theirs, probe.pairs[last:])


def _columns(
    player: Player, menu: Menu, prober: Prober, probes: list[Probe], favourites: list[set[float]]
) -> list[ColumnSummary]:
    influences = np.zeros(len(prober.names))
    features: dict[int, Counter[int]] = {}
    for i, (probe, before) in enumerate(zip(probes, favourites, strict=True)):
        for column, pieces in _swaps(probe, probes[i - 1]):
            influences[column] += _change(before, _favourites(player, menu, *pieces)) / len(probes)
        for entry in np.flatnonzero(prober.widths[probe.columns] > 1).tolist():
            without = _favourites(player, menu, probe.pairs[:entry], probe.pairs[entry + 1 :])
            if without != before:
                counts = features.setdefault(int(probe.columns[entry]), Counter())
                counts[int(probe.pairs[entry, 0])] += 1
    names = {
        column: tuple(prober.feature(slot) for slot, _ in counts.most_common(TOP_FEATURES))
        for column, counts in features.items()
    }
    return [
        ColumnSummary(prober.names[column], float(influences[column]), names.get(column, ()))
        for column in np.argsort(-influences, kind="stable").tolist()
    ]


def _actions(policy: Policy, menu: Menu, scores: Floats) -> list[ActionSummary]:
    player, estimates = policy._player, REWARDS in policy.model.gives
    tallies = player.engine.machine.tallies[[action.slot for action in menu.actions]].tolist()
    summaries = [
        ActionSummary(
            action,
            count / max(1, policy.updates),
            total / count if count else None,
            score if estimates else None,
        )
        for (action, score), (count, total) in zip(
            by_action(menu, player.interval, scores.tolist()).items(), tallies, strict=True
        )
    ]
    return sorted(summaries, key=lambda one: -one.share)
