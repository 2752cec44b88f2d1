"""Seat policies on a panel, with all that they have learned."""

from collections.abc import Mapping, Sequence
from typing import Any

from bandwright.core.arrays import Slots
from bandwright.core.errors import AssemblyError, InputError
from bandwright.core.state import carry_over
from bandwright.explorers.votes import Votes
from bandwright.features.records import RecordEncoder
from bandwright.features.vocabulary import Vocabulary
from bandwright.policy.actions import Actions, Interval
from bandwright.policy.panel import Members, Panel
from bandwright.policy.player import Player
from bandwright.policy.policy import Policy
from bandwright.reductions.arms.weighted_hedge import WeightedHedge


def seat(
    experts: Sequence[Policy],
    hedge: WeightedHedge,
    actions: Actions | None,
    seed: int | None,
    *,
    frozen: bool,
) -> Policy:
    """A policy over copies of the experts. By default its actions are all of theirs."""
    if not isinstance(experts, list | tuple) or not all(isinstance(e, Policy) for e in experts):
        raise AssemblyError(f"experts must be a list of policies, not {experts!r:.80}.")
    panel = Panel(
        tuple(e.model for e in experts), tuple(e.explorer for e in experts), hedge, frozen
    )
    policy, theirs = Policy(panel, Votes(), seed=seed), [e.copy()._player for e in experts]
    player = policy._player
    player.encoder = _merged(player.encoder, [one.encoder for one in theirs])
    player.book.encoder = _merged(player.book.encoder, [one.book.encoder for one in theirs])
    unwanted = _gather_actions(player, theirs, actions)
    player.engine.fit(player.shape)
    player.engine.adopt(player.engine.machine._replace(model=_filled(player, theirs)))
    player.trained_on = [sketch for one in theirs for sketch in one.trained_on]
    if unwanted:
        player.retire(unwanted)
    return policy


def _merged(own: RecordEncoder, theirs: Sequence[RecordEncoder]) -> RecordEncoder:
    keys = dict.fromkeys(key for one in theirs for key in one.vocabulary.slots)
    vocabulary = Vocabulary(own.vocabulary.limit, keys)
    if vocabulary.size != len(keys) + 1:
        raise InputError(f"The experts know {len(keys):,} features, too many for one policy.")
    return RecordEncoder(vocabulary)


def _gather_actions(player: Player, theirs: Sequence[Player], actions: Any) -> list[Any]:
    """Give a slot to every action of anyone's, and return those that were not asked for."""
    kinds = {one.interval for one in theirs if one.book.known}
    if actions is not None:
        player.add_actions(actions)
        kinds.add(player.interval)
    if len(kinds) > 1:
        raise InputError("The experts and the policy need the same Interval, or lists of actions.")
    asked, interval = set(player.book.known), next(iter(kinds), None)
    if isinstance(interval, Interval) and actions is None:
        player.add_actions(interval)
    for one in () if interval else theirs:
        known = player.book.known
        if new := {
            action: entry.features
            for action, entry in one.book.known.items()
            if action not in known or (entry.features and not known[action].features)
        }:
            player.add_actions(new)
    player.book.free = list(range(len(player.book.known), max(o.book.slots for o in theirs)))
    return [] if actions is None else [one for one in player.book.known if one not in asked]


def _filled(player: Player, theirs: Sequence[Player]) -> Any:
    """The panel's state, with each member's learning and slots."""
    state = player.engine.machine.model
    seated, chain = [], state.members
    for one in theirs:
        member, chain = chain
        for out, own, known in zip(member.seating, _slots(player), _slots(one), strict=True):
            _match(out, {own[key]: slot for key, slot in known.items()})
        seated.append(member._replace(machine=carry_over(one.engine.machine, member.machine)))
    for member in reversed(seated):
        chain = Members(member, chain)
    return state._replace(members=chain)


def _slots(player: Player) -> tuple[Mapping[Any, int], ...]:
    actions = {action: entry.slot for action, entry in player.book.known.items()}
    return player.encoder.vocabulary.slots, actions, player.book.encoder.vocabulary.slots


def _match(out: Slots, pairs: dict[int, int]) -> None:
    """Write a permutation that has these pairs, and keeps the order of the rest."""
    taken = set(pairs.values())
    spare = (slot for slot in range(len(out)) if slot not in taken)
    out[:] = [pairs[slot] if slot in pairs else next(spare) for slot in range(len(out))]
