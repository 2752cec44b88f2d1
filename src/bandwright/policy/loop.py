"""The round loop. One call, a batch, a read and a late reward all run this same compiled code."""

import math
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.dispatch import inline, kernel
from bandwright.core.rounds import (
    Clock,
    Feedback,
    Offer,
    Outlook,
    RawRow,
    Round,
    Row,
    find_leaders,
)
from bandwright.core.streams import DRAW, WITHIN_BIN, uniform
from bandwright.explorers.base import advance, distribution, observe, spread_evenly, uniform_share
from bandwright.features import scaler
from bandwright.features.chunks import Chunk, read_row
from bandwright.features.records import NEEDS_CARE, read_message
from bandwright.features.scaler import Scaler
from bandwright.learners.base import forget
from bandwright.policy.choice import Choice, draw_dense, draw_mixed, read_choice, write_choice
from bandwright.policy.machine import Machine, Scratch
from bandwright.reductions.base import NO_SCHEDULE, assess, due, learn, scales_features

ASSESS, DECIDE, LEARN, BATCH, LOAD_OFFER, FORGET, VALUED, LOGGED = (1 << bit for bit in range(8))
BAD_SCORES, BAD_DISTRIBUTION = -2, -3
SEED, DECIDED, LEARNED = range(3)
MEAN, SQUARES, SCALE = range(3)
NO_NOISE = np.zeros(0)


class Logged(NamedTuple):
    """Each row's own menu, if the rows differ, and room for what a LOGGED task's read finds."""

    messages: Floats  # of the menus, end to end
    bounds: Integers  # where each message starts, and where the last one ends
    menus: Integers  # by row
    chances: Floats  # by row and position
    scores: Floats


class Batch(NamedTuple):
    """Rows to play, with either the right position of each or a reward for every position.

    If the task is LOGGED, `results` instead comes filled with what was done and what it paid.
    Such a task reads, or with LEARN learns each row. With DECIDE too it replays: only a row on
    which it chooses the logged action counts, and the last result says which did.
    """

    chunk: Chunk
    rows: Integers  # each row's number in the arrays below
    right: Integers
    payoffs: Floats  # one row may stand for all
    results: Floats  # position, probability, reward and place within the bin
    logged: Logged
    noise: Floats = NO_NOISE  # by row: added to the payoff
    coins: bool = False  # if so, the reward is 1 where the noise is below the payoff, and else 0


@inline
def play(machine: Machine, batch: Batch, task: int, size: int, reward: float) -> int:
    """Do a task for `size` rows of the batch, or else for a message of that size in the inbox.

    Returns where the choice ends in the inbox, or a negative code for a refusal.
    """
    scratch = machine.scratch
    if task == FORGET:
        clear_slot(machine, size)
        return 0
    if task == LOAD_OFFER:
        return _load_offer(scratch.inbox[:size], scratch.offer, scratch.sizes)
    count = scratch.sizes[0]
    probabilities, leaders = scratch.probabilities[:count], scratch.outlook.leaders[:count]
    logged = -1  # the position that a logged row chose
    choice = Choice(0, 0.0, False, 0.0, 0.0, 0, 0)
    for i in range(size if task & BATCH else 1):
        if len(batch.logged.menus):
            count = _load_menu(batch, i, scratch)
            probabilities, leaders = scratch.probabilities[:count], scratch.outlook.leaders[:count]
        if task & LOGGED:
            logged = int(batch.results[0, batch.rows[i]])
        if task & BATCH:
            length = read_row(batch.chunk, i, scratch.raw) if len(batch.chunk.values) else 0
        elif size:
            length = read_message(scratch.inbox[:size], scratch.raw.slots, scratch.raw.values)
        else:
            length = 0
        if length == NEEDS_CARE:
            return NEEDS_CARE
        round = begin_round(machine, length, count)
        if task & ASSESS:
            choice = choose(machine, round, probabilities, task, logged)
            if choice.position < 0:
                return choice.position
        else:
            choice = read_choice(scratch.inbox[size:], leaders, probabilities)
        right = -1
        if task & LOGGED:
            choice = _meet_log(batch, batch.rows[i], scratch, choice, task)
            if choice.position != logged or not task & LEARN:
                continue
            reward = batch.results[2, batch.rows[i]]
        elif task & BATCH:
            at = batch.rows[i]
            right = batch.right[at] if len(batch.right) else -1
            reward = _payoff(batch, at, choice.position) if right < 0 else right == choice.position
            batch.results[0, at], batch.results[1, at] = choice.position, choice.probability
            batch.results[2, at], batch.results[3, at] = reward, choice.within_bin
        if task & LEARN:
            feedback = Feedback(
                choice.position,
                choice.probability,
                reward,
                choice.explored,
                choice.share,
                leaders[: choice.leaders],
                probabilities,
                right,
                bool(task & ASSESS),
            )
            end_round(machine, round, feedback)
    if task & (LEARN | LOGGED):
        return 0
    return size + write_choice(choice, leaders, probabilities, scratch.inbox[size:])


@inline
def clear_slot(machine: Machine, slot: int) -> None:
    """Forget an action."""
    forget(machine.model, slot)
    machine.tallies[slot, 0] = machine.tallies[slot, 1] = 0.0


@inline
def begin_round(machine: Machine, length: int, count: int) -> Round:
    """Scale the raw row of this length and the offer of this many actions, both in scratch."""
    scratch, counts, rewards = machine.scratch, machine.counts, machine.rewards
    raw = RawRow(scratch.raw.slots[:length], scratch.raw.values[:length])
    if scales_features(machine.model):
        length = scaler.scale(machine.scaler, raw, scratch.row.slots, scratch.row.values)
    else:
        length = 0
    row = Row(scratch.row.slots[:length], scratch.row.values[:length])
    offer = _scaled_offer(machine, count, scratch.sizes[1])
    return Round(row, raw, offer, counts[SEED], counts[LEARNED], rewards[MEAN], rewards[SCALE])


@inline
def _payoff(batch: Batch, at: int, position: int) -> float:
    payoff: float = batch.payoffs[min(at, len(batch.payoffs) - 1), position]
    if not len(batch.noise):
        return payoff
    noise: float = batch.noise[at]
    return 1.0 * (noise < payoff) if batch.coins else payoff + noise


@inline
def choose(machine: Machine, round: Round, probabilities: Floats, task: int, logged: int) -> Choice:
    """Assess a round and draw. `probabilities` is filled only for a dense distribution."""
    count, counts, room = len(probabilities), machine.counts, machine.scratch.outlook
    scores, spreads, votes = room.scores[:count], room.spreads[:count], room.votes[:count]
    leading = assess(machine.model, round, Outlook(scores, spreads, votes, room.leaders[:count]))
    if task & VALUED:
        leading = _weigh(machine.scratch.values[:count], room)
    if leading < 1:
        return Choice(BAD_SCORES, 0.0, False, 0.0, 0.0, 0, 0)
    clock = Clock(counts[DECIDED] + 1, count, round.reward_scale, round.seed)
    sample = due(machine.model, clock)
    if sample >= 0 and task & (LOGGED | DECIDE) != LOGGED:  # a log is judged by the usual round
        leading, room.leaders[0] = 1, sample
        for position in range(count):
            votes[position] = position == sample
    outlook = Outlook(scores, spreads, votes, room.leaders[:leading])
    share = uniform_share(machine.explorer, outlook, clock)
    luck = uniform(round.seed, DRAW, clock.round)
    if share < 0.0:
        distribution(machine.explorer, outlook, clock, probabilities)
        position, probability, explored = draw_dense(probabilities, outlook.leaders, luck)
    else:
        position, probability, explored = draw_mixed(share, outlook.leaders, count, luck)
    if position < 0:
        return Choice(BAD_DISTRIBUTION, 0.0, False, 0.0, 0.0, 0, 0)
    if sample != NO_SCHEDULE:
        explored = position == sample
    taught = task & (LOGGED | LEARN | DECIDE) == LOGGED | LEARN  # the log explored in its place
    if taught or (task & DECIDE and (logged < 0 or position == logged)):
        counts[DECIDED] += 1
        advance(machine.explorer, clock, explored or taught)
    within_bin = uniform(round.seed, WITHIN_BIN, clock.round)
    return Choice(position, probability, explored, share, within_bin, clock.round, leading)


@kernel
def _load_menu(batch: Batch, i: int, scratch: Scratch) -> int:
    """Offer the i-th row's menu, and return its number of actions."""
    menus, bounds = batch.logged.menus, batch.logged.bounds
    menu = menus[batch.rows[i]]
    if i == 0 or menu != menus[batch.rows[i - 1]]:
        message = batch.logged.messages[bounds[menu] : bounds[menu + 1]]
        _load_offer(message, scratch.offer, scratch.sizes)
    return int(scratch.sizes[0])


@kernel
def _meet_log(batch: Batch, at: int, scratch: Scratch, own: Choice, task: int) -> Choice:
    """Note what the policy would do on a logged row, and return the choice to learn from."""
    count, position, chance = scratch.sizes[0], int(batch.results[0, at]), batch.results[1, at]
    if task & DECIDE:
        batch.results[3, at] = own.position == position
        return own
    if task & LEARN:
        fill_as_logged(scratch.probabilities[:count], position, chance)
        return Choice(position, chance, chance < 1.0, -1.0, 0.0, own.round, own.leaders)
    chances = batch.logged.chances[at]
    for other in range(count):
        chances[other] = scratch.probabilities[other]
        batch.logged.scores[at, other] = scratch.outlook.scores[other]
    if own.share >= 0.0:
        spread_evenly(own.share, scratch.outlook.leaders[: own.leaders], chances[:count])
    return own


@inline
def fill_as_logged(probabilities: Floats, position: int, chance: float) -> None:
    """A log holds one probability, so the other actions share the rest."""
    for other in range(len(probabilities)):
        probabilities[other] = (1.0 - chance) / max(len(probabilities) - 1, 1)
    probabilities[position] = chance


@kernel
def _weigh(values: Floats, outlook: Outlook) -> int:
    """Scale the outlook by each value's share of the largest, and count the new leaders."""
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    for position in range(len(values)):
        share = values[position] / largest if largest else 0.0
        outlook.scores[position] *= share
        outlook.spreads[position] *= abs(share)
    return find_leaders(outlook.scores[: len(values)], outlook.leaders)


@inline
def end_round(machine: Machine, round: Round, feedback: Feedback) -> None:
    """Learn a round that `begin_round` gave."""
    rewards, (row, raw, offer, seed, learned, _, _) = machine.rewards, round
    _count_reward(machine.counts, rewards, feedback.reward)
    round = Round(row, raw, offer, seed, learned, rewards[MEAN], rewards[SCALE])
    machine.tallies[round.offer.actions[feedback.position], 0] += 1.0
    machine.tallies[round.offer.actions[feedback.position], 1] += feedback.reward
    learn(machine.model, round, feedback)
    observe(machine.explorer, feedback)
    if scales_features(machine.model):
        scaler.observe(machine.scaler, raw)
        scaler.settle(machine.scaler)
        if len(offer.raw_slots):
            _observe_offer(machine.action_scaler, offer)


@inline
def _count_reward(counts: Integers, rewards: Floats, reward: float) -> None:
    counts[LEARNED] += 1
    change = reward - rewards[MEAN]
    rewards[MEAN] += change / counts[LEARNED]
    rewards[SQUARES] += change * (reward - rewards[MEAN])
    if rewards[SQUARES] > 0.0:
        rewards[SCALE] = 2.0 * math.sqrt(rewards[SQUARES] / counts[LEARNED])


@kernel
def _load_offer(message: Floats, offer: Offer, sizes: Integers) -> int:
    """Read a count, that many slots, and then, if there is more, a size and message for each."""
    count, entries = int(message[0]), 0
    at = count + 1
    for position in range(count):
        offer.actions[position] = int(message[position + 1])
        if at < len(message):
            features = message[at + 1 : at + 1 + int(message[at])]
            length = read_message(features, offer.raw_slots[entries:], offer.raw_values[entries:])
            if length == NEEDS_CARE:
                return NEEDS_CARE
            at, entries = at + 1 + len(features), entries + length
        offer.starts[position + 1], offer.raw_starts[position + 1] = 0, entries
    sizes[0], sizes[1] = count, entries
    return 0


@inline
def _scaled_offer(machine: Machine, count: int, entries: int) -> Offer:
    """It takes the machine so that a loop in Python runs it in Python: slices cannot come back."""
    room = machine.scratch.offer
    scaling = entries > 0 and scales_features(machine.model)
    length = _scale_offer(machine.action_scaler, room, count) if scaling else 0
    return Offer(
        room.actions[:count],
        room.starts[: count + 1],
        room.slots[:length],
        room.values[:length],
        room.raw_starts[: count + 1],
        room.raw_slots[:entries],
        room.raw_values[:entries],
    )


@inline
def _raw_features(offer: Offer, position: int) -> RawRow:
    first, last = offer.raw_starts[position], offer.raw_starts[position + 1]
    return RawRow(offer.raw_slots[first:last], offer.raw_values[first:last])


@kernel
def _scale_offer(scales: Scaler, offer: Offer, count: int) -> int:
    at = 0
    for position in range(count):
        raw = _raw_features(offer, position)
        at += scaler.scale(scales, raw, offer.slots[at:], offer.values[at:])
        offer.starts[position + 1] = at
    return at


@kernel
def _observe_offer(scales: Scaler, offer: Offer) -> None:
    for position in range(len(offer.actions)):
        scaler.observe(scales, _raw_features(offer, position))
    scaler.settle(scales)
