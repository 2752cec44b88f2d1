"""What an admin may do to a running service."""

import asyncio
import gc
from collections.abc import Callable
from typing import Any

from bandwright.core.errors import BandwrightError, StoreError
from bandwright.policy.contents import to_file
from bandwright.service import models
from bandwright.service.core import Service
from bandwright.service.host import Host
from bandwright.service.learner import latest
from bandwright.service.refusals import MOST_POLICIES, Refusal
from bandwright.store import policies
from bandwright.store.database import Database
from bandwright.store.policies import Start, Version, as_json


async def configure(service: Service, host: Host, changes: dict[str, Any]) -> None:
    if "default_reward" in changes:
        models.check_default(host.learner.policy, changes["default_reward"])
    await service.journal.run(lambda db, now: policies.revise(db, now, host.id, changes))
    await host.sync(leading=service.leading)


async def swap(
    service: Service, name: str, make: Callable[[], models.Wanted], actions: Any
) -> Host:
    """Put a new model in service. `make` runs on a thread."""
    async with service.changing:
        old = service.hosts.get(name)
        if old is None and len(service.hosts) >= MOST_POLICIES:
            raise Refusal(400, "TooManyPolicies", f"A store may hold {MOST_POLICIES} policies.")

        def prepare() -> Start:
            policy, source = make()
            models.check_default(policy, old.settings.default_reward if old else 0.0)
            origin = models.origin_of(source, actions or ())
            inherited = old.default_actions() if old and not policy.actions else None
            return models.starting(policy, origin, actions or inherited)

        return await _install(service, name, await asyncio.to_thread(prepare))


async def roll_back(service: Service, host: Host, version: int | None) -> None:
    """Serve an earlier version again, as it stood when it was replaced."""

    def prepare(db: Database) -> tuple[Start, Version]:
        *past, current = history = policies.versions(db, host.id)
        wanted = current.previous if version is None else version
        if wanted is None or not 1 <= wanted <= len(past):
            raise Refusal(409, "NoSuchVersion", "There is no such earlier version.")
        learner, end = latest(db, host.id, wanted), history[wanted].start
        if policies.oldest(db, host.id, end) <= learner.reached + 1:
            learner.catch_up(db, host.id, end)
        models.check_default(learner.policy, host.settings.default_reward)
        old, actions = past[wanted - 1], as_json(policies.actions_of(db, host.id, wanted))
        return Start(old.origin, old.assembly, actions, models.packed(learner.policy)), old

    async with service.changing:
        start, old = await host.read(prepare)
        await _install(service, host.name, start, restores=old)


async def retire(service: Service, host: Host, actions: list[str]) -> None:
    """Make a new version, which goes on from the current one without these actions."""

    def prepare(db: Database) -> tuple[Start, int]:
        head = policies.head_of(db, host.id)
        current = policies.versions(db, host.id)[head.version - 1]
        learner = latest(db, host.id, head.version)
        learner.catch_up(db, host.id, head.settled)
        learner.policy.retire(*actions)
        offered = policies.actions_of(db, host.id, head.version)
        left = as_json([one for one in offered if str(one[0]) not in actions])
        model = models.packed(learner.policy)
        return Start(current.origin, current.assembly, left, model), learner.reached

    async with service.changing:
        start, reached = await host.read(prepare)
        await _install(service, host.name, start, reached=reached)


async def _install(service: Service, name: str, start: Start, **how: Any) -> Host:
    await service.journal.run(lambda db, now: policies.add_version(db, now, name, start, **how))
    await service.open_hosts()
    await service.hosts[name].sync(leading=service.leading)
    _free_copies()
    return service.hosts[name]


async def model_file(host: Host) -> tuple[bytes, int]:
    """The model that this replica holds, and the last decision that it has taken in."""
    async with host.lock:
        learner = host.learner
        try:
            file = await asyncio.to_thread(lambda: to_file(models.without_floor(learner.policy)))
        except BandwrightError as error:
            raise StoreError(str(error)) from error
        _free_copies()
        return file, learner.reached


def _free_copies() -> None:
    """A policy that never ran refers to itself, and the collector would seldom get to it."""
    gc.collect(1)
