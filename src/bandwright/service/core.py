"""The service: its policies, the work that goes on between calls, and an admin's changes."""

import asyncio
import gc
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Any

from bandwright.core.errors import BandwrightError, InputError, StoreError, suggestion
from bandwright.policy.policy import Policy
from bandwright.service import models
from bandwright.service.host import Host
from bandwright.service.journal import Journal
from bandwright.service.learner import latest
from bandwright.service.metrics import Metrics
from bandwright.service.refusals import MOST_POLICIES, Limits, Refusal
from bandwright.store import policies, upkeep
from bandwright.store.database import Database
from bandwright.store.policies import Start, Version, as_json
from bandwright.store.records import Head

LOOK_SECONDS = 0.5  # between looks at the lease, the settings and the snapshots
PRUNE_SECONDS = 10.0
SHORTEST_REST, LONGEST_REST = 0.002, 0.1  # of a learner that found nothing to do

log = logging.getLogger("bandwright.service")


class Service:
    """Make it on the event loop, over a store that has its tables and at least one policy."""

    def __init__(self, db: Database, limits: Limits) -> None:
        self.journal, self.limits, self.replica = Journal(db), limits, secrets.token_hex(8)
        self.hosts: dict[str, Host] = {}
        self.leading, self.metrics = db.local, Metrics(self)
        self._tasks: list[asyncio.Task[None]] = []
        self._admin, self._opening = asyncio.Lock(), asyncio.Lock()
        self._stopping = False

    def host(self, name: str) -> Host:
        if (host := self.hosts.get(name)) is None:
            hint = suggestion(name, self.hosts)
            raise Refusal(404, "UnknownPolicy", f"There is no policy named {name!r:.80}. {hint}")
        return host

    async def start(self) -> None:
        """Recover every policy, and begin the work between calls."""
        await self._open_hosts()
        self._repeat(self._keep_lease, LOOK_SECONDS)
        self._repeat(self._open_hosts, LOOK_SECONDS)

    async def stop(self) -> None:
        """Finish what is under way, store snapshots, and let another replica learn at once."""
        self._stopping = True
        while self._tasks:  # a step may still open a host, which adds more
            await self._tasks.pop()
        try:
            for host in self.hosts.values() if self.leading else ():
                await host.save()
            await self.journal.run(lambda db, _: upkeep.give_up_lease(db, self.replica))
        except (BandwrightError, OSError) as error:
            log.warning("No snapshot was stored, so the next start will replay more. %s", error)
        await self.journal.close()

    def _repeat(self, step: Callable[[], Awaitable[float | None]], seconds: float) -> None:
        """Take a step again and again. Unless it says how long to rest, rests grow to `seconds`."""

        async def steps() -> None:
            rest, last_fault = seconds, ""
            while not self._stopping:
                try:
                    wanted, last_fault = await step(), ""
                    rest = 2 * rest + SHORTEST_REST if wanted is None else wanted
                except Exception as error:
                    if not isinstance(error, Refusal) and repr(error) != last_fault:
                        log.error("%s", error, exc_info=not isinstance(error, BandwrightError))
                    rest, last_fault = seconds, repr(error)
                await asyncio.sleep(rest := min(rest, seconds))

        self._tasks.append(asyncio.create_task(steps()))

    async def _keep_lease(self) -> None:
        """A lone service renews it only after a fault, to find out whether it can write again."""
        if self.journal.db.local and self.journal.healthy:
            return
        held = await self.journal.run(lambda db, now: upkeep.take_lease(db, now, self.replica))
        if held != self.leading and not self.journal.db.local:
            log.warning("This replica now %s.", "learns" if held else "follows")
            self.leading = held

    async def _open_hosts(self) -> None:
        async with self._opening:
            for head in await self.journal.run(lambda db, _: policies.heads(db)):
                if head.name not in self.hosts:
                    await self._open(head)

    async def _open(self, head: Head) -> None:
        host, next_prune = Host(head, self.journal, self.limits, self.replica), 0.0

        async def look() -> None:
            nonlocal next_prune
            await host.sync(leading=self.leading)
            began = time.monotonic()
            if self.leading and host.settings.retention_days and began > next_prune:
                while await self.journal.run(lambda db, now: upkeep.prune(db, now, host.id)):
                    if time.monotonic() > began + LOOK_SECONDS:
                        return
                next_prune = began + PRUNE_SECONDS

        async def learn() -> float | None:
            return await host.learn() if self.leading else None

        await host.sync(leading=self.leading)
        self.hosts[head.name] = host
        self._repeat(look, LOOK_SECONDS)
        self._repeat(learn, LONGEST_REST)

    async def configure(self, host: Host, changes: dict[str, Any]) -> None:
        if "default_reward" in changes:
            check_default(host.learner.policy, changes["default_reward"])
        await self.journal.run(lambda db, now: policies.revise(db, now, host.id, changes))
        await host.sync(leading=self.leading)

    async def swap(self, name: str, make: Callable[[], models.Wanted], actions: Any) -> Host:
        """Put a new model in service. `make` runs on a thread."""
        async with self._admin:
            old = self.hosts.get(name)
            if old is None and len(self.hosts) >= MOST_POLICIES:
                raise Refusal(400, "TooManyPolicies", f"A store may hold {MOST_POLICIES} policies.")

            def prepare() -> Start:
                policy, source = make()
                check_default(policy, old.settings.default_reward if old else 0.0)
                origin = models.origin_of(source, actions or ())
                inherited = old.default_actions() if old and not policy.actions else None
                return models.starting(policy, origin, actions or inherited)

            return await self._install(name, await asyncio.to_thread(prepare))

    async def roll_back(self, host: Host, version: int | None) -> None:
        """Serve an earlier version again, as it stood when it was replaced."""

        def prepare(db: Database) -> tuple[Start, Version]:
            *past, current = history = policies.versions(db, host.id)
            wanted = current.previous if version is None else version
            if wanted is None or not 1 <= wanted <= len(past):
                raise Refusal(409, "NoSuchVersion", "There is no such earlier version.")
            learner, end = latest(db, host.id, wanted), history[wanted].start
            if policies.oldest(db, host.id, end) <= learner.reached + 1:
                learner.catch_up(db, host.id, end)
            check_default(learner.policy, host.settings.default_reward)
            old, actions = past[wanted - 1], as_json(policies.actions_of(db, host.id, wanted))
            return Start(old.origin, old.assembly, actions, models.packed(learner.policy)), old

        async with self._admin:
            start, old = await host.read(prepare)
            await self._install(host.name, start, restores=old)

    async def retire(self, host: Host, actions: list[str]) -> None:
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

        async with self._admin:
            start, reached = await host.read(prepare)
            await self._install(host.name, start, reached=reached)

    async def _install(self, name: str, start: Start, **how: Any) -> Host:
        await self.journal.run(lambda db, now: policies.add_version(db, now, name, start, **how))
        await self._open_hosts()
        await self.hosts[name].sync(leading=self.leading)
        _free_copies()
        return self.hosts[name]

    async def model_file(self, host: Host) -> tuple[bytes, int]:
        """The model that this replica holds, and the last decision that it has taken in."""
        async with host.lock:
            learner = host.learner
            try:
                file = await asyncio.to_thread(
                    lambda: models.to_file(models.without_floor(learner.policy))
                )
            except BandwrightError as error:
                raise StoreError(str(error)) from error
            _free_copies()
            return file, learner.reached


def _free_copies() -> None:
    """A policy that never ran refers to itself, and the collector would seldom get to it."""
    gc.collect(1)


def check_default(policy: Policy, reward: float) -> None:
    player = policy._player
    if not player.low <= reward <= player.high:
        raise InputError(f"The default reward is {reward:g}, but {player.range_in_words()}")
