"""The learner's lease, and the deletion of old decisions."""

from bandwright.store.database import Database
from bandwright.store.policies import head_of, settings_of, snapshot_reach

LEASE_SECONDS = 5.0
PRUNED_AT_ONCE = 1000


def take_lease(db: Database, now: float, replica: str) -> bool:
    """Take or renew the right to learn, unless another replica holds it."""
    holder, ends = db.run("SELECT learner, lease_ends FROM bandwright")[0]
    if holder != replica and now < ends:
        return False
    db.run("UPDATE bandwright SET learner = ?, lease_ends = ?", replica, now + LEASE_SECONDS)
    return True


def holds_lease(db: Database, replica: str) -> bool:
    return db.local or bool(db.run("SELECT 1 FROM bandwright WHERE learner = ?", replica))


def give_up_lease(db: Database, replica: str) -> None:
    db.run("UPDATE bandwright SET learner = '', lease_ends = 0 WHERE learner = ?", replica)


def prune(db: Database, now: float, policy: int) -> bool:
    """Delete some decisions that are past retention, and say whether there may be more.

    A decision stays until both the snapshot and the summary have taken it in.
    """
    head = head_of(db, policy)
    days = settings_of(db, policy, head.revision).retention_days
    if days is None:
        return False
    summed = db.run("SELECT reached FROM summaries WHERE policy = ?", policy) or [(0,)]
    safe, cutoff = min(snapshot_reach(db, policy, head.version), summed[0][0]), now - days * 86400
    sql = "SELECT number, time FROM decisions WHERE policy = ? ORDER BY number LIMIT ?"
    last = count = 0
    for number, time in db.run(sql, policy, PRUNED_AT_ONCE):
        if number > safe or time >= cutoff:
            break
        last, count = number, count + 1
    db.run("DELETE FROM decisions WHERE policy = ? AND number <= ?", policy, last)
    db.run("DELETE FROM signals WHERE policy = ? AND decision BETWEEN 1 AND ?", policy, last)
    db.run("DELETE FROM signals WHERE policy = ? AND decision = 0 AND time < ?", policy, cutoff)
    return count == PRUNED_AT_ONCE
