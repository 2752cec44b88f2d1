"""How a policy is doing."""

from bandwright.service.host import Host
from bandwright.service.messages import Lift, PastVersion, PolicyStatus
from bandwright.store import policies
from bandwright.store.records import Head


def reward_counts(head: Head) -> dict[str, int]:
    return {"joined": head.joined, "extra": head.extra, "late": head.late, "unknown": head.unknown}


async def policy_status(host: Host) -> PolicyStatus:
    """Counts come from the store. The rest is as fresh as this replica's model."""
    head, versions = await host.journal.run(
        lambda db, _: (policies.head_of(db, host.id), policies.versions(db, host.id))
    )
    summary, lift = host.summary, None
    if found := summary.current_lift():
        lift = Lift(found.estimate, *found.interval, found.rounds, summary.lift_since)
    return PolicyStatus(
        name=host.name,
        version=host.version,
        settings=host.settings,
        decisions=head.decided,
        waiting=head.decided - head.settled,
        learned=host.learner.reached,
        skipped=host.learner.skipped,
        inactive=summary.inactive,
        rewards=reward_counts(head),
        mean_reward=summary.total.mean,
        join_rate=summary.total.join_rate,
        match_rate=summary.matched / summary.shadowed if summary.shadowed else None,
        lift=lift,
        versions=[PastVersion(v.version, v.time, v.assembly, v.origin) for v in versions],
    )
