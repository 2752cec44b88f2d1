"""A policy's log as Parquet, in bounded memory."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from bandwright.core.atomic import writing_atomically
from bandwright.core.errors import InputError
from bandwright.store.database import Database, Row
from bandwright.store.outcomes import PAGE, Outcome, pages
from bandwright.store.policies import as_json, heads, named, oldest, settings_of
from bandwright.store.records import Head
from bandwright.store.schema import reading

ROWS_IN_GROUP = 16_384
_TIME = pa.timestamp("us", "UTC")
DECISIONS = pa.schema(
    {
        "event_id": pa.string(),
        "time": _TIME,
        "action": pa.string(),
        "probability": pa.float64(),
        "reward": pa.float64(),
        "context": pa.large_string(),
        "eligible": pa.large_string(),
        "slot": pa.int32(),
        "baseline": pa.string(),
        "rewarded": pa.bool_(),
        "active": pa.bool_(),
        "waiting": pa.bool_(),
        "mode": pa.string(),
        "version": pa.int32(),
    }
)
CONTINUOUS = pa.schema(
    field.with_type(pa.float64()) if field.name in ("action", "baseline") else field
    for field in DECISIONS
)
REWARDS = pa.schema(
    {
        "event_id": pa.string(),
        "time": _TIME,
        "slot": pa.int32(),
        "reward": pa.float64(),
        "reward_id": pa.string(),
        "fate": pa.string(),
    }
)


class Exported(NamedTuple):
    policy: str
    rows: int
    others: list[str]  # the store's other policies


def export(
    store: str | os.PathLike[str],
    output: str | os.PathLike[str],
    policy: str | None = None,
    *,
    rewards: bool = False,
) -> Exported:
    """Write a row for each decision or slot, or with `rewards` for each reward that was sent."""
    with reading(store) as db:
        if db.local and os.path.exists(output) and os.path.samefile(store, output):
            raise InputError(f"The output is the store {db.name} itself. Choose another path.")
        head = named(db, policy)
        numeric = not rewards and _is_continuous(db, head)
        schema = REWARDS if rewards else CONTINUOUS if numeric else DECISIONS
        rows = _reward_rows(db, head) if rewards else _decision_rows(db, head, numeric)
        count = _write(Path(output), schema, rows)
        return Exported(head.name, count, [one.name for one in heads(db) if one.id != head.id])


def _write(path: Path, schema: Any, rows: Iterator[Row]) -> int:
    count = 0
    with writing_atomically(path) as stream, pq.ParquetWriter(stream, schema) as writer:
        while group := list(itertools.islice(rows, ROWS_IN_GROUP)):
            writer.write_table(pa.table(list(map(list, zip(*group, strict=True))), schema=schema))
            count += len(group)
    return count


def _is_continuous(db: Database, head: Head) -> bool:
    """Whether there are decisions, and none was over a list of actions."""
    sql = (
        "SELECT 1 FROM decisions WHERE policy = ? AND number <= ?"
        " AND (slots IS NOT NULL OR picks NOT LIKE ?) LIMIT 1"
    )
    return head.decided > 0 and not db.run(sql, head.id, head.decided, '%"interval":[%')


def _decision_rows(db: Database, head: Head, numeric: bool) -> Iterator[Row]:
    """All that follow a waiting decision wait too: the early rewards are no fair sample."""
    cutoff, waiting = db.now() - settings_of(db, head.id, head.revision).reward_wait, False
    for outcome in itertools.chain.from_iterable(pages(db, head.id, 0, head.decided)):
        final = outcome.number <= head.settled or outcome.is_final(cutoff)
        waiting = waiting or not final
        yield from _slot_rows(outcome, final, waiting, float if numeric else repr)


def _slot_rows(
    outcome: Outcome, final: bool, waiting: bool, written: Callable[[float], Any]
) -> Iterable[Row]:
    rewards = outcome.rewards if final else outcome.received
    described = msgspec.json.decode(outcome.features) if outcome.features else None
    for place, pick in enumerate(outcome.picks):
        context, among = outcome.context, sorted(pick.among)
        action, baseline = pick.action, pick.baseline or None
        if pick.interval and pick.point is not None:
            action, among = written(pick.point), [":".join(map(repr, pick.interval))]
            baseline = None if pick.usual is None else written(pick.usual)
        yield (
            outcome.event_id,
            round(outcome.time * 1e6),
            action,
            pick.density,
            rewards[place] if outcome.active else None,
            as_json(pick.seen(msgspec.json.decode(context))) if pick.features else context,
            as_json({one: described.get(one, {}) for one in among} if described else among),
            None if pick.slot is None else place,
            baseline,
            outcome.received[place] is not None,
            outcome.active,
            waiting,
            outcome.settings.mode,
            outcome.version,
        )


def _reward_rows(db: Database, head: Head) -> Iterator[Row]:
    sql = (
        "SELECT event_id, time, slot, value, reward_id, fate FROM signals WHERE policy = ?"
        " AND decision >= ? AND decision < ? AND value IS NOT NULL ORDER BY decision, time"
    )
    starts = range(oldest(db, head.id, head.decided), head.decided + 1, PAGE)
    for first, end in [*((start, start + PAGE) for start in starts), (0, 1)]:
        for event_id, time, *rest in db.run(sql, head.id, first, end):
            yield event_id, round(time * 1e6), *rest
