"""The JSON API."""

import re
from collections.abc import Callable
from typing import Any

from bandwright.core.errors import InputError
from bandwright.policy.actions import Interval
from bandwright.policy.contents import from_file
from bandwright.policy.notation import assemble
from bandwright.service import admin
from bandwright.service.actor import Question, Slot
from bandwright.service.messages import (
    Activate,
    Changes,
    Chosen,
    Decide,
    Decided,
    PolicyStatus,
    Receipt,
    Retire,
    Rewarded,
    RollBack,
    Status,
    Swap,
    given,
)
from bandwright.service.models import Wanted
from bandwright.service.routes import BINARY, Access, Call, Raw, Routes
from bandwright.service.status import policy_status
from bandwright.store.address import POLICY_NAME
from bandwright.store.records import Signal

routes = Routes()
POLICY = "/v1/policies/{policy}"


@routes.add("POST", "/v1/decide")
async def decide(call: Call, body: Decide) -> Decided:
    """Choose an action or a slate. The reply comes once the decision is stored."""
    host, actions = call.service.host(body.policy), body.actions
    own = host.catalogue if actions is None else dict(zip(map(str, actions), actions, strict=True))
    ids, slots = list(own), None
    if not ids and not host.actor.player.interval:
        raise InputError(f"The policy {host.name!r} started with no actions, so give `actions`.")
    if actions and len(ids) < len(actions):
        raise InputError("An action is listed twice. A number and its text are the same action.")
    if body.k is not None:
        if not ids:
            raise InputError("A slate needs distinct actions, and this policy's are continuous.")
        if body.k > len(ids):
            raise InputError(f"k must be from 1 to the {len(ids)} eligible actions, not {body.k}.")
        slots = [Slot(str(place), ids[place]) for place in range(body.k)]
    features = actions if isinstance(actions, dict) and any(actions.values()) else None
    question = Question(body.context, ids, features, slots, body.values, body.baseline)
    event_id, version, picks = await host.decide(question, body.event_id, body.deferred)
    if picks[0].point is not None:
        return Decided(event_id, picks[0].point, picks[0].density, version)
    slate = [Chosen(own[pick.action], pick.probability) for pick in picks] if slots else None
    return Decided(event_id, own[picks[0].action], picks[0].probability, version, slate)


@routes.add("POST", "/v1/reward")
async def reward(call: Call, body: Rewarded) -> Receipt:
    """Report what came of a decision."""
    host = call.service.host(body.policy)
    if body.reward_id is None and host.settings.aggregation == "sum":
        raise InputError("Rewards are summed, so give a `reward_id`. A retry then counts once.")
    fates = await host.signal([Signal(body.event_id, body.reward, body.slot, body.reward_id)])
    return Receipt(fates[0])


@routes.add("POST", "/v1/activate")
async def activate(call: Call, body: Activate) -> Receipt:
    """Say that a deferred decision was acted on."""
    return Receipt((await call.service.host(body.policy).signal([Signal(body.event_id)]))[0])


@routes.add("GET", "/v1/status")
async def status(call: Call) -> Status:
    """Counts, settings and versions of every policy."""
    hosts = list(call.service.hosts.values())
    return Status(call.service.leading, [await policy_status(host) for host in hosts])


@routes.add("GET", POLICY)
async def policy(call: Call) -> PolicyStatus:
    """Counts, settings and versions of one policy."""
    return await policy_status(call.service.host(call.policy))


@routes.add("PUT", POLICY, access=Access.ADMIN)
async def swap(call: Call, body: Swap) -> PolicyStatus:
    """Serve a fresh recipe or assembly under this name, which may be new."""
    if body.actions and body.interval:
        raise InputError("Give either `actions` or an `interval`, and not both.")
    ends = body.interval
    actions = Interval(ends.low, ends.high, ends.bins) if ends else body.actions
    return await _swap(call, lambda: Wanted(assemble(body.policy), body.policy), actions)


@routes.add("PUT", f"{POLICY}/model", access=Access.ADMIN)
async def upload(call: Call, body: bytes) -> PolicyStatus:
    """Serve a saved policy under this name, which may be new."""
    return await _swap(call, lambda: Wanted(from_file(body), body), None)


async def _swap(call: Call, make: Callable[[], Wanted], actions: Any) -> PolicyStatus:
    if not re.fullmatch(POLICY_NAME, call.policy):
        raise InputError("A policy's name is up to 64 ASCII letters, digits, _ and -.")
    return await policy_status(await admin.swap(call.service, call.policy, make, actions))


@routes.add("GET", f"{POLICY}/model", access=Access.ADMIN, media=BINARY)
async def download(call: Call) -> Raw:
    """The model as it stands, without the service's floor, as a file for `bw.load`."""
    file, reached = await admin.model_file(call.service.host(call.policy))
    return Raw(file, [(b"bandwright-learned", b"%d" % reached)])


@routes.add("POST", f"{POLICY}/rollback", access=Access.ADMIN)
async def roll_back(call: Call, body: RollBack) -> PolicyStatus:
    """Serve an earlier version again, as it stood when it was replaced."""
    host = call.service.host(call.policy)
    await admin.roll_back(call.service, host, body.version)
    return await policy_status(host)


@routes.add("POST", f"{POLICY}/retire", access=Access.ADMIN)
async def retire(call: Call, body: Retire) -> PolicyStatus:
    """Forget actions that have gone, and free their ids' places."""
    host = call.service.host(call.policy)
    await admin.retire(call.service, host, list(map(str, body.actions)))
    return await policy_status(host)


@routes.add("PATCH", f"{POLICY}/settings", access=Access.ADMIN)
async def configure(call: Call, body: Changes) -> PolicyStatus:
    """Change the named settings, for all replicas and across restarts."""
    host = call.service.host(call.policy)
    await admin.configure(call.service, host, given(body))
    return await policy_status(host)
