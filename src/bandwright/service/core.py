"""The service: its policies, and the work that goes on between calls."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable

from bandwright.core.errors import BandwrightError, suggestion
from bandwright.service.host import Host
from bandwright.service.journal import Journal
from bandwright.service.metrics import Metrics
from bandwright.service.refusals import Limits, Refusal
from bandwright.store import policies, upkeep
from bandwright.store.database import Database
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
        self.changing, self._opening = asyncio.Lock(), asyncio.Lock()
        self._stopping = False

    def host(self, name: str) -> Host:
        if (host := self.hosts.get(name)) is None:
            hint = suggestion(name, self.hosts)
            raise Refusal(404, "UnknownPolicy", f"There is no policy named {name!r:.80}. {hint}")
        return host

    async def start(self) -> None:
        """Recover every policy, and begin the work between calls."""
        await self.open_hosts()
        self._repeat(self._keep_lease, LOOK_SECONDS)
        self._repeat(self.open_hosts, LOOK_SECONDS)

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

    async def open_hosts(self) -> None:
        """Begin to serve each of the store's policies that is new to this replica."""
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
