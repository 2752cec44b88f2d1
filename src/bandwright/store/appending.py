"""Adding to the log. A reward's fate is fixed here, once, in the transaction that stores it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from bandwright.store.database import Database, marks
from bandwright.store.policies import settings_of
from bandwright.store.records import Entry, Fate, Head, Signal

NO_DECISION = 0
_ENTRIES = f"SELECT {', '.join(Entry._fields)} FROM decisions"


class _Target(NamedTuple):
    number: int
    time: float
    revision: int
    deferred: int
    slots: str | None


class _Earlier(NamedTuple):
    slot: int | None
    value: float | None
    reward_id: str | None
    fate: str


def stored_entries(db: Database, policy: int, ids: Sequence[str]) -> dict[str, Entry]:
    sql = f"{_ENTRIES} WHERE policy = ? AND event_id IN ({marks(ids)})"
    return {row[0]: Entry(*row) for row in db.run(sql, policy, *ids)}


def add_decisions(db: Database, now: float, head: Head, entries: Sequence[Entry]) -> list[Entry]:
    """Store those whose event ids are new, and return the stored entry for each."""
    policy, number, rows = head.id, head.decided, []
    stored = stored_entries(db, policy, [entry.event_id for entry in entries])
    for entry in entries:
        if stored.setdefault(entry.event_id, entry) is entry:
            number += 1
            rows.append((policy, number, now, *entry))
    if rows:
        db.insert("decisions", rows)
        db.run("UPDATE policies SET decided = ? WHERE id = ?", number, policy)
        if db.remembered.get((policy, "minute")) != (minute := int(now // 60)):
            mark = "INSERT INTO traffic VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            db.run(mark, policy, minute, head.decided)
            db.remembered[policy, "minute"] = minute
    return [stored[entry.event_id] for entry in entries]


def add_signals(db: Database, now: float, head: Head, signals: Sequence[Signal]) -> list[Fate]:
    """Store all but repeats, and return the fate of each."""
    policy, ids = head.id, [signal.event_id for signal in signals]
    sql = f"SELECT event_id, {', '.join(_Target._fields)} FROM decisions WHERE policy = ?"
    found = db.run(f"{sql} AND event_id IN ({marks(ids)})", policy, *ids)
    targets = {row[0]: _Target(*row[1:]) for row in found}
    current, rows, fates = settings_of(db, policy, head.revision), [], []
    places = [_place(signal, targets.get(signal.event_id)) for signal in signals]
    earlier = _earlier(db, policy, ids, [number for number, _ in places])
    for signal, (number, slot) in zip(signals, places, strict=True):
        target = targets[signal.event_id] if number else None
        before = earlier[number, signal.event_id]
        settings = settings_of(db, policy, target.revision) if target else current
        once = settings.aggregation == "first"
        fate: Fate
        if before and _repeats(signal, slot, before, once):
            fate = "repeated"
        elif target is None:
            fate = "unknown"
        elif signal.value is None and not target.deferred:
            fate = "repeated"
        elif now > target.time + current.reward_wait:
            fate = "late"
        elif before and once and signal.value is not None and _is_rewarded(slot, before):
            fate = "extra"
        else:
            fate = "late" if number <= head.settled else "joined"
        fates.append(fate)
        if fate != "repeated":
            before.append(kept := _Earlier(slot, signal.value, signal.reward_id, fate))
            rows.append((policy, number, now, signal.event_id, *kept))
    db.insert("signals", rows)
    for name, count in Counter(row[-1] for row in rows if row[-3] is not None).items():
        db.run(f"UPDATE policies SET {name} = {name} + ? WHERE id = ?", count, policy)
    return fates


def _place(signal: Signal, target: _Target | None) -> tuple[int, int | None]:
    """The decision's number and the slot's place. A slot that it lacks is in no decision."""
    slot = signal.slot
    if target and slot is None:
        return target.number, None
    names = msgspec.json.decode(target.slots) if target and target.slots else []
    if isinstance(slot, str):
        slot = names.index(slot) if slot in names else None
    return target.number if target and slot in range(len(names)) else NO_DECISION, slot


def _earlier(
    db: Database, policy: int, ids: list[str], numbers: list[int]
) -> defaultdict[tuple[int, str], list[_Earlier]]:
    """The stored signals of these decisions, and of the ids that have none."""
    sql = f"SELECT decision, event_id, {', '.join(_Earlier._fields)} FROM signals WHERE policy = ?"
    rows = []
    if known := list(filter(None, numbers)):
        rows += db.run(f"{sql} AND decision IN ({marks(known)})", policy, *known)
    if unknown := [one for one, number in zip(ids, numbers, strict=True) if not number]:
        rows += db.run(
            f"{sql} AND decision = 0 AND event_id IN ({marks(unknown)})", policy, *unknown
        )
    found = defaultdict(list)
    for row in rows:
        found[row[:2]].append(_Earlier(*row[2:]))
    return found


def _repeats(signal: Signal, slot: int | None, before: list[_Earlier], once: bool) -> bool:
    """With no id, an equal reward is a repeat only where rewards are not summed."""
    if signal.reward_id is not None:
        return any((one.slot, one.reward_id) == (slot, signal.reward_id) for one in before)
    same = any((one.slot, one.value) == (slot, signal.value) for one in before)
    return same and (once or signal.value is None)


def _is_rewarded(slot: int | None, before: list[_Earlier]) -> bool:
    """A reward with no slot is for all of them."""
    slots = {one.slot for one in before if one.fate == "joined" and one.value is not None}
    return bool(slots) if slot is None else not slots.isdisjoint((slot, None))
