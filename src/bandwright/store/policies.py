"""A store's policies: their settings, versions and snapshots."""

from typing import Any, NamedTuple

import msgspec

from bandwright.core.errors import InputError, suggestion
from bandwright.store.address import DEFAULT_POLICY
from bandwright.store.database import Database
from bandwright.store.records import Features, Head, Settings

_HEADS = f"SELECT {', '.join(Head._fields)} FROM policies"


class Version(NamedTuple):
    """A model that was put in service. It learns the decisions after number `start`."""

    version: int
    time: float
    start: int
    previous: int | None  # where a rollback leads
    origin: str
    assembly: str


class Start(NamedTuple):
    """What a new version is made of."""

    origin: str
    assembly: str
    actions: str  # JSON: the id and features of each action that is eligible by default
    model: bytes


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def heads(db: Database) -> list[Head]:
    return [Head(*row) for row in db.run(f"{_HEADS} ORDER BY id")]


def head_of(db: Database, policy: int) -> Head:
    return Head(*db.run(f"{_HEADS} WHERE id = ?", policy)[0])


def named(db: Database, name: str | None) -> Head:
    """The policy of this name; for None the only one, or else the default one."""
    found = {head.name: head for head in heads(db)}
    name = name or (next(iter(found)) if len(found) == 1 else DEFAULT_POLICY)
    if name not in found:
        raise InputError(f"{db.name} has no policy named {name!r}. {suggestion(name, found)}")
    return found[name]


def oldest(db: Database, policy: int, decided: int) -> int:
    """The number of the first decision that retention has left, or else of the next one."""
    return db.run("SELECT min(number) FROM decisions WHERE policy = ?", policy)[0][0] or decided + 1


def settings_of(db: Database, policy: int, revision: int) -> Settings:
    if (settings := db.remembered.get((policy, revision))) is None:
        sql = "SELECT settings FROM revisions WHERE policy = ? AND revision = ?"
        settings = msgspec.json.decode(db.run(sql, policy, revision)[0][0], type=Settings)
        db.remembered[policy, revision] = settings
    return settings


def revise(db: Database, now: float, policy: int, changes: dict[str, Any]) -> None:
    """Change some settings. Earlier revisions stay, since decisions refer to them."""
    revision = head_of(db, policy).revision
    before = settings_of(db, policy, revision)
    if (after := msgspec.structs.replace(before, **changes)) != before:
        db.insert("revisions", [(policy, revision + 1, now, as_json(after))])
        db.run("UPDATE policies SET revision = ? WHERE id = ?", revision + 1, policy)


def versions(db: Database, policy: int) -> list[Version]:
    sql = f"SELECT {', '.join(Version._fields)} FROM versions WHERE policy = ? ORDER BY version"
    return [Version(*row) for row in db.run(sql, policy)]


def add_version(
    db: Database,
    now: float,
    name: str,
    start: Start,
    *,
    reached: int | None = None,
    restores: Version | None = None,
) -> int:
    """Put a model in service under a name, which may be new, and return the policy's id.

    It will learn the decisions after number `reached`, by default all that are not yet settled.
    """
    known = heads(db)
    if (head := next((one for one in known if one.name == name), None)) is None:
        head = Head(len(known) + 1, name, 0, 1, 0, 0, 0, 0, 0, 0)
        db.insert("policies", [head])
        db.insert("revisions", [(head.id, 1, now, as_json(Settings()))])
    previous = restores.previous if restores else head.version or None
    kept = oldest(db, head.id, head.decided) - 1
    first = head.settled if reached is None else max(reached, kept)
    db.insert("versions", [(head.id, head.version + 1, now, first, previous, *start)])
    db.run("UPDATE policies SET version = ? WHERE id = ?", head.version + 1, head.id)
    return head.id


def actions_of(db: Database, policy: int, version: int) -> list[tuple[Any, Features]]:
    """The id and features of each action that is eligible when a call names none."""
    sql = "SELECT actions FROM versions WHERE policy = ? AND version = ?"
    return msgspec.json.decode(db.run(sql, policy, version)[0][0], type=list[tuple[Any, Features]])


def first_model(db: Database, policy: int, version: int) -> tuple[int, bytes]:
    """A version's `start`, and its model as it was put in service."""
    sql = "SELECT start, model FROM versions WHERE policy = ? AND version = ?"
    return db.run(sql, policy, version)[0]


def snapshot(db: Database, policy: int, version: int) -> tuple[int, bytes] | None:
    """The last decision that a version's snapshot has taken in, and the snapshot."""
    sql = "SELECT reached, model FROM snapshots WHERE policy = ? AND version = ?"
    return next(iter(db.run(sql, policy, version)), None)


def snapshot_reach(db: Database, policy: int, version: int) -> int:
    """The last decision that a version will never need to read again."""
    sql = "SELECT {} FROM {} WHERE policy = ? AND version = ?"
    found = db.run(sql.format("reached", "snapshots"), policy, version)
    return int((found or db.run(sql.format("start", "versions"), policy, version))[0][0])


def save_snapshot(db: Database, policy: int, version: int, reached: int, model: bytes) -> None:
    db.run(
        "INSERT INTO snapshots VALUES (?, ?, ?, ?) ON CONFLICT (policy, version) DO UPDATE"
        " SET reached = excluded.reached, model = excluded.model"
        " WHERE snapshots.reached <= excluded.reached",
        *(policy, version, reached, model),
    )


def summary(db: Database, policy: int) -> str | None:
    found = db.run("SELECT summary FROM summaries WHERE policy = ?", policy)
    return found[0][0] if found else None


def save_summary(db: Database, policy: int, reached: int, text: str) -> None:
    db.run(
        "INSERT INTO summaries VALUES (?, ?, ?) ON CONFLICT (policy) DO UPDATE"
        " SET reached = excluded.reached, summary = excluded.summary"
        " WHERE summaries.reached <= excluded.reached",
        *(policy, reached, text),
    )
