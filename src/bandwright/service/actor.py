"""Deciding, on a copy of the model. So the model itself depends on nothing but the log."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bandwright.core.errors import InputError
from bandwright.policy import loop
from bandwright.policy.actions import Interval
from bandwright.policy.choice import all_probabilities, split_record
from bandwright.policy.decision import Decision
from bandwright.policy.player import Player
from bandwright.policy.policy import Policy, checked_seed
from bandwright.service.models import with_floor
from bandwright.store.records import SLOT_FIELD, Features, Pick

Described = Mapping[str, Features]


class Slot(NamedTuple):
    name: str
    baseline: str
    excluded: frozenset[str] = frozenset()
    features: Features | None = None


class Question(NamedTuple):
    """What a call asks. The first action is the baseline, unless there are slots."""

    context: Features
    actions: list[str]
    features: Described | None = None  # of the actions
    slots: Sequence[Slot] | None = None
    values: Mapping[str, float] | None = None
    usual: float | None = None  # the baseline of a continuous policy, which takes no actions


def offered(player: Player, ids: Sequence[str], features: Described | None) -> Any:
    """The actions as a policy takes them, with these features and none from an earlier call."""
    if features or player.book.encoder.vocabulary.size > 1:
        return {one: features.get(one, {}) if features else {} for one in ids}
    return ids


def distribution(pick: Pick) -> dict[str, float]:
    """The chance that each eligible action had."""
    record = [0, pick.probability, 0, pick.share, 0, 0, len(pick.leaders), *pick.leaders]
    chances = all_probabilities(record + pick.chances, len(pick.among))
    return dict(zip(pick.among, chances, strict=True))


class Actor:
    """Each one has a new seed, so that no restart or replica repeats another's draws."""

    def __init__(self, model: Policy, floor: float, rounds: int) -> None:
        self.floor, self.player = floor, with_floor(model, floor)._player
        counts = self.player.engine.machine.counts
        counts[loop.SEED], counts[loop.DECIDED] = checked_seed(None), max(rounds, model.rounds)

    @property
    def rounds(self) -> int:
        return int(self.player.engine.machine.counts[loop.DECIDED])

    def answer(self, question: Question, *, online: bool) -> list[Pick]:
        """A pick for each slot. Unless `online`, each is the baseline."""
        context, actions, _, slots, *_ = question
        if self.player.interval:
            return [self._point(question, self.player.interval, online)]
        if question.usual is not None:
            raise InputError("`baseline` is for continuous actions. List your usual action first.")
        if slots is None:
            return [self._pick(question, context, actions, None, actions[0], online)]
        picks: list[Pick] = []
        for place, slot in enumerate(slots):
            earlier = tuple(pick.action for pick in picks)
            barred = {*earlier, *slot.excluded, *_reserved(actions, slots, place)}
            left = [one for one in actions if one not in barred]
            seen = context | {SLOT_FIELD: slot.features} if slot.features else context
            picks.append(pick := self._pick(question, seen, left, earlier, slot.baseline, online))
            pick.slot, pick.features = slot.name, slot.features or None
        return picks

    def _pick(
        self,
        question: Question,
        context: Features,
        ids: list[str],
        earlier: tuple[str, ...] | None,
        baseline: str,
        online: bool,
    ) -> Pick:
        actions = offered(self.player, ids, question.features)
        decision = self.player.decide(context, actions, earlier, question.values)
        return _picked(decision, decision._menu.ids, baseline, online)

    def _point(self, question: Question, interval: Interval, online: bool) -> Pick:
        (low, high, bins), usual = (ends := ends_of(interval)), question.usual
        if question.actions or question.slots or question.values:
            raise InputError(
                f"This policy chooses a number from {low:g} to {high:g}, so a call can have no "
                "actions, slate or values."
            )
        if (usual is None and not online) or not (usual is None or low <= usual <= high):
            why = "" if online else " In this mode it is what the service returns."
            raise InputError(f"Give a `baseline` from {low:g} to {high:g}.{why}")
        baseline = "" if usual is None else str(interval.bin_of(usual))
        decision = self.player.decide(question.context, None, None, None)
        pick = _picked(decision, _numbers(bins), baseline, online)
        pick.interval, pick.point, pick.usual = ends, decision.action if online else usual, usual
        return pick


def ends_of(interval: Interval) -> tuple[float, float, int]:
    return interval.low, interval.high, interval.bins


@functools.lru_cache(maxsize=16)
def _numbers(bins: int) -> tuple[str, ...]:
    return tuple(map(str, range(bins)))


def _picked(decision: Decision, among: tuple[str, ...], baseline: str, online: bool) -> Pick:
    (position, probability, explored, share, *_), leaders, chances = split_record(decision._record)
    if not online:
        leaders = [among.index(baseline)]
        return Pick(baseline, 1.0, baseline, among, leaders, 0.0, preferred=among[position])
    return Pick(among[position], probability, baseline, among, leaders, share, chances, explored)


def _reserved(actions: list[str], slots: Sequence[Slot], place: int) -> list[str]:
    """The baselines of later slots that exclude so much that earlier picks could empty them."""
    return [
        slot.baseline
        for later, slot in enumerate(slots)
        if later > place and slot.excluded and len(set(actions) - slot.excluded) <= later
    ]
