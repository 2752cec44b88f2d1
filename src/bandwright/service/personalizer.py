"""Azure Personalizer's calls, as an adapter over the same core."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bandwright.core.errors import InputError, listing
from bandwright.service import admin
from bandwright.service.actor import Question, Slot, distribution
from bandwright.service.host import Host
from bandwright.service.messages import ActionId, Changes, Id, given
from bandwright.service.refusals import LONGEST_ID, MOST_ACTIONS, MOST_SLOTS
from bandwright.service.routes import Access, Call, Routes
from bandwright.store.address import DEFAULT_POLICY
from bandwright.store.records import Features, Reward, Share, Signal

routes = Routes()
ROOT = "/personalizer/v1.0"
_PATH = re.compile(r"/*(?:/policies/([^/]+))?/+personalizer(?:/v1\.[01](?:-preview[.\d]*)?)?(/.*)")
_MODES = {"online": "Online", "apprentice": "Apprentice", "logging": "LoggingOnly"}
_AGGREGATIONS = {"first": "earliest", "sum": "sum"}

FeatureList = list[Features | None] | None
GivenId = Annotated[str, Meta(max_length=LONGEST_ID, pattern=r"^[^\x00]*$")] | None


def canonical(path: str) -> tuple[str, str]:
    """A path of any style as version 1.0 spells it, and the policy that its prefix names."""
    found = _PATH.fullmatch(path)
    return (ROOT + found[2], found[1] or DEFAULT_POLICY) if found else (path, DEFAULT_POLICY)


class Camel(Struct, rename="camel", gc=False):
    pass


class RankableAction(Camel):
    id: ActionId
    features: FeatureList = None


class RankRequest(Camel):
    actions: Annotated[list[RankableAction], Meta(min_length=1, max_length=MOST_ACTIONS)]
    context_features: FeatureList = None
    excluded_actions: list[str] | None = None
    event_id: GivenId = None
    defer_activation: bool | None = None


class RankedAction(Camel):
    id: str
    probability: float


class RankResponse(Camel):
    ranking: list[RankedAction]
    event_id: str
    reward_action_id: str


class SlotRequest(Camel):
    id: ActionId
    baseline_action: ActionId
    features: FeatureList = None
    excluded_actions: list[str] | None = None


class MultiSlotRankRequest(RankRequest, kw_only=True):
    slots: Annotated[list[SlotRequest], Meta(min_length=1, max_length=MOST_SLOTS)]


class SlotResponse(Camel):
    id: str
    reward_action_id: str


class MultiSlotRankResponse(Camel):
    slots: list[SlotResponse]
    event_id: str


class RewardRequest(Camel):
    value: Reward


class SlotReward(Camel):
    slot_id: ActionId
    value: Reward


class MultiSlotRewardRequest(Camel):
    reward: Annotated[list[SlotReward], Meta(min_length=1, max_length=MOST_SLOTS)]


class ServiceConfiguration(Camel):
    reward_wait_time: datetime.timedelta | None = None
    default_reward: Reward | None = None
    reward_aggregation: str | None = None
    exploration_percentage: Share | None = None
    log_retention_days: int | None = None
    learning_mode: str | None = None
    log_mirror_enabled: bool | None = None


class CurrentConfiguration(Camel):
    reward_wait_time: str
    default_reward: float
    reward_aggregation: str
    exploration_percentage: float
    log_retention_days: int
    learning_mode: str
    log_mirror_enabled: bool = False
    model_export_frequency: str = "PT1S"
    model_retrain_days: int = 0
    is_auto_optimization_enabled: bool = False


@routes.add("POST", f"{ROOT}/rank", status=201)
async def rank(call: Call, body: RankRequest) -> RankResponse:
    """Personalizer's Rank. The chosen action comes first, and excluded ones last."""
    host, question = call.service.host(call.policy), _question(body)
    event_id, _, (pick,) = await host.decide(question, body.event_id, bool(body.defer_activation))
    chances = distribution(pick)
    ranking = [RankedAction(one.id, chances.get(one.id, 0.0)) for one in body.actions]
    ranking.sort(key=lambda one: (one.id != pick.action, one.id not in chances, -one.probability))
    return RankResponse(ranking, event_id, pick.action)


@routes.add("POST", f"{ROOT}/multislot/rank", status=201)
async def rank_slots(call: Call, body: MultiSlotRankRequest) -> MultiSlotRankResponse:
    """Personalizer's multi-slot Rank."""
    host, question = call.service.host(call.policy), _question(body)
    slots = [
        Slot(s.id, s.baseline_action, frozenset(s.excluded_actions or ()), merged(s.features))
        for s in body.slots
    ]
    _refuse_repeats("slot id", (slot.name for slot in slots))
    _refuse_repeats("baselineAction", (slot.baseline for slot in slots))
    for slot in slots:
        if slot.baseline not in question.actions or slot.baseline in slot.excluded:
            raise InputError(
                f"Slot {slot.name!r}: its baselineAction must be among the actions, and not "
                "excluded."
            )
    question = question._replace(slots=slots)
    event_id, _, picks = await host.decide(question, body.event_id, bool(body.defer_activation))
    chosen = [SlotResponse(slot.name, pick.action) for slot, pick in zip(slots, picks, strict=True)]
    return MultiSlotRankResponse(chosen, event_id)


@routes.add("POST", ROOT + "/events/{event_id}/reward", status=204)
async def reward_event(call: Call, body: RewardRequest) -> None:
    """Personalizer's Reward."""
    await call.service.host(call.policy).signal([_signal(call, body.value, None)])


@routes.add("POST", ROOT + "/multislot/events/{event_id}/reward", status=204)
async def reward_slots(call: Call, body: MultiSlotRewardRequest) -> None:
    """Personalizer's multi-slot Reward."""
    signals = [_signal(call, one.value, one.slot_id, at) for at, one in enumerate(body.reward)]
    await call.service.host(call.policy).signal(signals)


@routes.add("POST", ROOT + "/multislot/events/{event_id}/activate", status=204)
@routes.add("POST", ROOT + "/events/{event_id}/activate", status=204)
async def activate_event(call: Call) -> None:
    """Personalizer's Activate."""
    await call.service.host(call.policy).signal([Signal(_event_id(call))])


@routes.add("GET", f"{ROOT}/configurations/service")
async def configuration(call: Call) -> CurrentConfiguration:
    """The settings, under Personalizer's names."""
    return _configuration(call.service.host(call.policy))


@routes.add("PUT", f"{ROOT}/configurations/service", access=Access.ADMIN)
async def reconfigure(call: Call, body: ServiceConfiguration) -> CurrentConfiguration:
    """Change the settings that are given. Those for Azure's own machinery have no effect."""
    if body.log_mirror_enabled:
        raise InputError("The service does not mirror its log. Use bandwright export.")
    wait, days = body.reward_wait_time, body.log_retention_days
    named = {
        "reward_wait": None if wait is None else wait.total_seconds(),
        "default_reward": body.default_reward,
        "aggregation": _ours("rewardAggregation", body.reward_aggregation, _AGGREGATIONS),
        "mode": _ours("learningMode", body.learning_mode, _MODES),
        "floor": body.exploration_percentage,
        "retention_days": days,
    }
    named = {name: value for name, value in named.items() if value is not None}
    try:
        changes = msgspec.convert(named | ({"retention_days": None} if days == -1 else {}), Changes)
    except msgspec.ValidationError:
        raise InputError(
            "rewardWaitTime must be above 0 and at most 366 days, and logRetentionDays must be -1 "
            "or from 1 to 100,000."
        ) from None
    host = call.service.host(call.policy)
    await admin.configure(call.service, host, given(changes))
    return _configuration(host)


def _configuration(host: Host) -> CurrentConfiguration:
    settings = host.settings
    days = settings.retention_days
    return CurrentConfiguration(
        _duration(settings.reward_wait),
        settings.default_reward,
        _AGGREGATIONS[settings.aggregation],
        settings.floor,
        -1 if days is None else -int(-days // 1),
        _MODES[settings.mode],
    )


def _duration(seconds: float) -> str:
    """ISO 8601 in the largest units, as Azure writes it: PT10M and not PT600S."""
    span = datetime.timedelta(seconds=seconds)
    hours, rest = divmod(span.seconds, 3600)
    parts = {"H": hours, "M": rest // 60, "S": rest % 60 + span.microseconds / 1e6}
    clock = "".join(f"{n:f}".rstrip("0").rstrip(".") + unit for unit, n in parts.items() if n)
    return f"P{span.days}D{'T' * bool(clock)}{clock}" if span.days else f"PT{clock or '0S'}"


def _ours(field: str, word: str | None, theirs: dict[str, str]) -> str | None:
    for ours, spelling in theirs.items():
        if word is None or word.lower() in (ours, spelling.lower()):
            return word and ours
    raise InputError(f"{field} must be one of {listing(theirs.values())}, not {word!r:.40}.")


def _question(body: RankRequest) -> Question:
    _refuse_repeats("action", (one.id for one in body.actions))
    excluded = set(body.excluded_actions or ())
    features = {one.id: merged(one.features) for one in body.actions if one.id not in excluded}
    if not features:
        raise InputError("Every action is excluded.")
    described = features if any(features.values()) else None
    return Question(merged(body.context_features), list(features), described)


def merged(parts: FeatureList) -> Features:
    """A list of feature objects as one. A name that comes again gets a number, so none is lost.

    >>> merged([{"user": {"age": 31}}, {"user": {"city": "Oslo"}}, {"tag": "a"}, {"tag": "b"}])
    {'user': {'age': 31, 'city': 'Oslo'}, 'tag': 'a', 'tag#2': 'b'}
    """
    if parts and len(parts) == 1:
        return parts[0] or {}
    whole: Features = {}
    repeats: Counter[str] = Counter()
    for part in filter(None, parts or ()):
        for name, value in part.items():
            old, free = whole.get(name), name
            if type(old) is dict and type(value) is dict and old.keys().isdisjoint(value.keys()):
                old.update(value)
                continue
            while free in whole:
                repeats[name] += 1
                free = f"{name}#{repeats[name] + 1}"
            whole[free] = value
    return whole


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    listed = list(names)
    if len(set(listed)) < len(listed):
        raise InputError(f"The {what} {Counter(listed).most_common(1)[0][0]!r} is given twice.")


def _event_id(call: Call) -> str:
    try:
        return str(msgspec.convert(call.event_id, Id))
    except msgspec.ValidationError:
        raise InputError(f"An event's id has up to {LONGEST_ID} characters, and no NUL.") from None


def _signal(call: Call, value: float, slot: str | None, place: int = 0) -> Signal:
    """Azure's clients send the same request id with each retry."""
    request = call.headers.get(b"x-ms-client-request-id", b"")[:LONGEST_ID].decode("latin-1")
    return Signal(_event_id(call), value, slot, f"{request} {place} {value}" if request else None)
