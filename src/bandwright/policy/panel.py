"""Whole policies as the experts of EXP4. Each takes the steps of the one round loop."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Slots, signed
from bandwright.core.dispatch import inline, kernel, operation
from bandwright.core.errors import AssemblyError
from bandwright.core.lanes import padded
from bandwright.core.parts import check_fit, register
from bandwright.core.rounds import VOTES, Clock, Feedback, Offer, Outlook, Round, Shape
from bandwright.core.state import State
from bandwright.explorers.base import Explorer, advance, spread_evenly
from bandwright.explorers.upper_confidence import UpperConfidence
from bandwright.learners.base import ACTION_FEATURES, forget
from bandwright.learners.stack import Nobody
from bandwright.policy import loop
from bandwright.policy.machine import Machine, new_machine
from bandwright.reductions.arms.averages import Averages
from bandwright.reductions.arms.weighted_hedge import WeightedHedge
from bandwright.reductions.base import CHANCES, PLACES, Model, assess, learn

POSITION, AT_SLOT = range(2)


class Seating(NamedTuple):
    """A member's own slot for each of the panel's, since it may have learned elsewhere."""

    features: Slots
    actions: Slots
    action_features: Slots


class Advice(NamedTuple):
    """The members' distributions, as the raw features of an offer."""

    starts: Integers
    slots: Slots
    values: Floats  # [position, member], flat
    members: int


@operation
def poll(members: State, round: Round, advice: Advice, feedback: Feedback, teach: bool) -> bool:
    """Write each member's advice and then, if `teach`, let it learn. False if one fails."""
    return True


class Member(NamedTuple):
    machine: Machine
    seating: Seating
    scratch_order: Integers  # the panel's position for each of its own, and for each of its slots
    number: int
    takes_features: bool


class Members(NamedTuple):
    first: Member
    rest: State

    def poll(self, round: Round, advice: Advice, feedback: Feedback, teach: bool) -> bool:
        sound = _consult(self.first, round, advice, feedback, teach)
        return sound and poll(self.rest, round, advice, feedback, teach)

    def forget(self, head: int) -> None:
        loop.clear_slot(self.first.machine, signed(self.first.seating.actions[head]))
        forget(self.rest, head)


@kernel
def _consult(member: Member, round: Round, advice: Advice, feedback: Feedback, teach: bool) -> bool:
    machine, order, count = member.machine, member.scratch_order[POSITION], len(round.offer.actions)
    if not _seat(member, round):
        return False
    row, raw, offer, _, learned, mean, scale = loop.begin_round(machine, len(round.raw[0]), count)
    own = Round(row, raw, offer, round.seed, learned, mean, scale)
    chances = machine.scratch.probabilities[:count]
    choice = loop.choose(machine, own, chances, loop.ASSESS, -1)
    if choice.position < 0:
        return False
    leaders, chosen = machine.scratch.outlook.leaders[: choice.leaders], 0
    if choice.share >= 0.0:
        spread_evenly(choice.share, leaders, chances)
    for position in range(count):
        advice.values[order[position] * advice.members + member.number] = chances[position]
        chosen = position if order[position] == feedback.position else chosen
    if teach:
        chance, reward = feedback.probability, feedback.reward
        loop.fill_as_logged(chances, chosen, chance)
        machine.counts[loop.DECIDED] += 1
        advance(machine.explorer, Clock(choice.round, count, scale, round.seed), True)
        told = Feedback(chosen, chance, reward, chance < 1.0, -1.0, leaders, chances, -1, True)
        loop.end_round(machine, own, told)
    return True


@inline
def _seat(member: Member, round: Round) -> bool:
    """Copy the raw row and the offer into a member's scratch, under its own slots."""
    scratch, seating, order = member.machine.scratch, member.seating, member.scratch_order
    entries = scratch.sizes[1] = len(round.offer.raw_slots) * member.takes_features
    if max(entries, len(round.raw.slots)) > len(scratch.raw.slots):
        return False
    for i in range(len(round.raw.slots)):
        scratch.raw.slots[i] = seating.features[round.raw.slots[i]]
        scratch.raw.values[i] = round.raw.values[i]
    _seat_offer(round.offer, seating, order, scratch.offer, entries > 0)
    return True


@kernel
def _seat_offer(
    offer: Offer, seating: Seating, order: Integers, own: Offer, described: bool
) -> None:
    first, last, count, at = len(seating.actions), 0, 0, 0
    for position, action in enumerate(offer.actions):
        slot = signed(seating.actions[action])
        order[AT_SLOT, slot], first, last = position + 1, min(first, slot), max(last, slot)
    for slot in range(first, last + 1):
        if order[AT_SLOT, slot]:
            position, order[AT_SLOT, slot] = order[AT_SLOT, slot] - 1, 0
            own.actions[count], order[POSITION, count] = slot, position
            for entry in range(
                offer.raw_starts[position], offer.raw_starts[position + 1] * described
            ):
                own.raw_slots[at] = seating.action_features[offer.raw_slots[entry]]
                own.raw_values[at] = offer.raw_values[entry]
                at += 1
            count += 1
            own.starts[count], own.raw_starts[count] = 0, at


class PanelState(NamedTuple):
    hedge: State
    members: State
    scratch_advice: Advice
    frozen: bool

    def assess(self, round: Round, outlook: Outlook) -> int:
        none = Feedback(-1, 0.0, 0.0, False, 0.0, outlook.leaders, outlook.votes, -1, False)
        if not poll(self.members, round, self.scratch_advice, none, False):
            return 0
        return _assess(self.hedge, round, self.scratch_advice, outlook)

    def learn(self, round: Round, feedback: Feedback) -> None:
        if poll(self.members, round, self.scratch_advice, feedback, not self.frozen):
            _learn(self.hedge, round, self.scratch_advice, feedback)

    def forget(self, head: int) -> None:
        forget(self.members, head)


@inline
def _advised(round: Round, advice: Advice) -> Round:
    row, raw, (actions, starts, slots, values, _, _, _), seed, learned, mean, scale = round
    size = len(actions) * advice.members
    described = advice.starts[: len(actions) + 1], advice.slots[:size], advice.values[:size]
    offer = Offer(actions, starts, slots, values, *described)
    return Round(row, raw, offer, seed, learned, mean, scale)


@inline
def _assess(hedge: State, round: Round, advice: Advice, outlook: Outlook) -> int:
    """Like `_learn`, it lets a loop in Python reach `_advised`, whose slices cannot come back."""
    return assess(hedge, _advised(round, advice), outlook)


@inline
def _learn(hedge: State, round: Round, advice: Advice, feedback: Feedback) -> None:
    learn(hedge, _advised(round, advice), feedback)


@register
@dataclass(frozen=True)
class Panel(Model):
    """Take each member's distribution as advice, and let `hedge` learn whom to follow.

    A member is a model with the explorer at the same place in `explorers`. Unless `frozen`, it
    learns every round as it would from a log. Regret against the best member's advice is bounded
    as in `WeightedHedge`. `recipes.exp4` seats policies, with all that they have learned.

    >>> Panel([Averages(), Regression()], [Thompson(), InverseGap()])
    Panel([Averages(), Regression(Linear())], explorers=[Thompson(), InverseGap()])

    Auer, Cesa-Bianchi, Freund and Schapire (2002).
    """

    models: tuple[Model, ...] = (Averages(),)
    explorers: tuple[Explorer, ...] = (UpperConfidence(),)
    hedge: WeightedHedge = WeightedHedge()
    frozen: bool = False

    may_start_trained: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.check_parts("models", Model)
        self.check_parts("explorers", Explorer)
        self.check_choice("frozen", False, True)
        if not isinstance(self.hedge, WeightedHedge):
            self.refuse("hedge", "a WeightedHedge")
        if len(self.models) != len(self.explorers):
            self.refuse("explorers", f"one for each of the {len(self.models)} models")
        for model, explorer in zip(self.models, self.explorers, strict=True):
            check_fit(repr(explorer), model, Model, explorer.needs)
            (low, high), (least, most) = model.reward_range, self.reward_range
            if not self.frozen and (model.needs_labels or least < low or most > high):
                raise AssemblyError(
                    f"Panel: {model!r} cannot learn from rewards of {least:g} to {most:g}."
                )
        if len({PLACES in model.gives for model in self.models if _takes_features(model)}) > 1:
            self.refuse("models", "alike in whether the actions' features are their places")

    @property
    def gives(self) -> set[str]:
        theirs = {need for model in self.models for need in model.gives}
        return {VOTES, CHANCES} | {ACTION_FEATURES, PLACES} & theirs

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.hedge.reward_range

    @property
    def contextual(self) -> bool:  # type: ignore[override]
        return any(model.contextual for model in self.models)

    def start(self, shape: Shape) -> PanelState:
        members: State = Nobody()
        size = len(self.models)
        for number in reversed(range(size)):
            model, described = self.models[number], _takes_features(self.models[number])
            room = max(shape.longest_row, 2 * shape.actions * shape.action_features * described)
            machine = new_machine(model, self.explorers[number], shape, room)
            seating = Seating(*(np.arange(slots, dtype=np.uint32) for slots in shape))
            order = np.zeros((2, shape.actions), np.int64)
            members = Members(Member(machine, seating, order, number, described), members)
        slots = np.tile(np.arange(size, dtype=np.uint32), shape.actions)
        advice = Advice(size * np.arange(shape.actions + 1), slots, np.zeros(len(slots)), size)
        return PanelState(
            self.hedge.start(Shape(8, shape.actions, padded(size))),
            members,
            advice,
            bool(self.frozen),
        )


def _takes_features(model: Model) -> bool:
    return ACTION_FEATURES in model.gives
