"""Make a store agree with the options that the service was started with."""

from collections.abc import Callable, Mapping
from typing import Any

from bandwright.core.errors import InputError
from bandwright.policy.actions import Interval
from bandwright.policy.policy import Policy
from bandwright.service import models
from bandwright.service.learner import latest
from bandwright.service.models import Wanted, check_default
from bandwright.service.refusals import MOST_POLICIES
from bandwright.store import policies
from bandwright.store.address import DEFAULT_POLICY
from bandwright.store.database import Database
from bandwright.store.schema import create_or_check


def open_store(
    db: Database,
    wanted: Mapping[str, Wanted],
    actions: models.Offered,
    changes: dict[str, Any],
    *,
    replace: bool,
    remark: Callable[[str], None],
) -> None:
    """A policy that the store has already started from goes on, with all that it has learned."""
    create_or_check(db)
    known = {head.name: head for head in policies.heads(db)}
    if not wanted and not known:
        wanted = {DEFAULT_POLICY: Wanted(Policy(), "default")}
    if len({*known, *wanted}) > MOST_POLICIES:
        raise InputError(f"A store may hold {MOST_POLICIES} policies.")
    starts = {}
    for name, (policy, source) in wanted.items():
        origin = models.origin_of(source, actions)
        history = policies.versions(db, known[name].id) if name in known else []
        if history and not replace:
            if origin not in (one.origin for one in history):
                raise InputError(
                    f"{db.name} already serves {name!r}, as {history[-1].assembly}. Leave out "
                    "--policy and --actions to go on with that, or give --replace."
                )
            if history[-1].origin != origin:
                remark(f"Note: {name!r} was swapped since. It stays {history[-1].assembly}.")
        elif not history or history[-1].origin != origin:
            kept = history and policies.settings_of(db, known[name].id, known[name].revision)
            check_default(policy, changes.get("default_reward", kept.default_reward if kept else 0))
            starts[name] = models.starting(policy, origin, actions)
    for name, head in known.items():
        if name not in starts and "default_reward" in changes:
            check_default(latest(db, head.id, head.version).policy, changes["default_reward"])
        if actions and not wanted:
            if isinstance(actions, Interval):
                same = latest(db, head.id, head.version).policy.actions == actions
            else:
                offered = [one for one, _ in policies.actions_of(db, head.id, head.version)]
                same = list(map(str, offered)) == list(map(str, actions))
            if not same:
                raise InputError(f"{name!r} has other actions. Give --policy and --replace too.")
    with db.writing() as now:
        current = {head.name: head for head in policies.heads(db)}
        for name, start in starts.items():
            history = policies.versions(db, current[name].id) if name in current else []
            if not history or history[-1].origin != start.origin:  # or another replica just did
                policies.add_version(db, now, name, start)
        for head in policies.heads(db):
            policies.revise(db, now, head.id, changes)
