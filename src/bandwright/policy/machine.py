"""All that the round loop works on: the parts' states, the scalers, counts and scratch."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers, Singles, Slots
from bandwright.core.parts import Part
from bandwright.core.rounds import Offer, Outlook, RawRow, Row, Shape
from bandwright.core.state import State
from bandwright.features import scaler
from bandwright.features.scaler import Scaler
from bandwright.policy.choice import Choice


class Scratch(NamedTuple):
    inbox: Floats  # one call's message, followed by its choice
    raw: RawRow
    row: Row
    offer: Offer
    sizes: Integers  # the offer's actions and raw features
    outlook: Outlook
    probabilities: Floats
    values: Floats  # by position: what a unit of reward is worth, if the task is VALUED


class Machine(NamedTuple):
    model: State
    explorer: State
    scaler: Scaler
    action_scaler: Scaler
    counts: Integers
    rewards: Floats
    tallies: Floats  # by action slot: how many rewards it has had, and their sum
    scratch: Scratch


def new_machine(model: Part, explorer: Part, shape: Shape, inbox: int) -> Machine:
    """A machine that has learned nothing."""
    return Machine(
        model.start(shape),
        explorer.start(shape),
        scaler.new_scaler(shape.features),
        scaler.new_scaler(shape.action_features),
        np.zeros(3, np.int64),
        np.array([0.0, 0.0, 1.0]),
        np.zeros((shape.actions, 2)),
        new_scratch(shape, inbox),
    )


def new_scratch(shape: Shape, inbox: int) -> Scratch:
    """Working space for messages of up to `inbox` numbers. Untouched pages cost no memory."""
    longest_row, (_, actions, action_features) = shape.longest_row, shape

    def slots(size: int) -> Slots:
        return np.zeros(size, np.uint32)

    def singles(size: int) -> Singles:
        return np.zeros(size, np.float32)

    scaled = inbox + actions * action_features
    starts, raw_starts = np.zeros(actions + 1, np.int64), np.zeros(actions + 1, np.int64)
    raw = slots(inbox), np.zeros(inbox)
    return Scratch(
        np.zeros(inbox + 2 * actions + len(Choice._fields)),
        RawRow(slots(inbox), np.zeros(inbox)),
        Row(slots(longest_row), singles(longest_row)),
        Offer(slots(actions), starts, slots(scaled), singles(scaled), raw_starts, *raw),
        np.zeros(2, np.int64),
        Outlook(np.zeros(actions), np.zeros(actions), np.zeros(actions), slots(actions)),
        np.zeros(actions),
        np.zeros(actions),
    )
