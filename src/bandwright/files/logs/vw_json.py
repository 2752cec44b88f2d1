"""Vowpal Wabbit's JSON and dsjson logs, which Azure Personalizer exports too."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bandwright.core.arrays import LARGEST_VALUE
from bandwright.core.errors import InputError
from bandwright.files.logs.events import RANKED, SINGLE, TOTAL, Events, LogFile, unlisted
from bandwright.files.logs.examples import Candidate, Gatherer, Label, Malformed, Slot, listed_label
from bandwright.files.source import NOT_UTF8, Source, counted, shown

DEEPEST = 24
_SIGN = re.compile(r'"(_label(_\w+|Index)?|_multi)"\s*:')

Record = dict[str, Any]
Action = tuple[Candidate, Label | None]


def looks_like_vw(head: str) -> bool:
    return bool(_SIGN.search(head))


class JsonLines(LogFile):
    costs = True

    def __init__(self, source: Source) -> None:
        head = source.head_text(1 << 20)
        self._source, self.name, self.notes = source, source.name, []
        if '"_slots"' in head:
            self.layout = TOTAL if '"_slot_id"' in head else RANKED

    def pieces(self, *, contexts: bool = True) -> Iterator[Events]:
        line, unlabelled, skipped = 0, 0, 0
        for block in self._source.plain_blocks():
            gatherer, kinds = Gatherer(self.layout, self._error), set()
            known: dict[str, Action] = {}
            for text in block.split(b"\n")[:-1]:
                line += 1
                try:
                    record = _record(text) if text.strip() else None
                    if record is not None and record.get("_skipLearn") is True:
                        skipped += 1
                    elif record is not None:
                        kinds.add(_add(gatherer, record, line, known))
                    if kinds >= {True, False}:
                        raise Malformed("some examples list their actions in _multi, and some not.")
                except Malformed as problem:
                    raise self._error(str(problem), line) from None
            unlabelled += gatherer.unlabelled
            if gatherer.contexts:
                yield _events(gatherer, listed=True in kinds)
        self.notes = [
            f"Left out {counted(count, 'event')} {reason}."
            for count, reason in ((unlabelled, "with no label"), (skipped, "marked _skipLearn"))
            if count
        ]

    def _error(self, problem: str, line: int) -> InputError:
        return self._source.error(problem, f"line {line:,}")


def _events(gatherer: Gatherer, *, listed: bool) -> Events:
    features = [json.loads(text) for text in gatherer.descriptions]
    events = gatherer.events(gatherer.contexts, features)
    if listed:
        return events
    offers, entries = unlisted(events.offers.ids, len(events)), events.offers.entries(events.chosen)
    return Events(
        events.contexts, offers, entries, events.probabilities, events.rewards, None, events.copies
    )


class _Repeats(list[Any]):
    """The values of a key that an object has more than once."""


def _object(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        record = {}
        for key, value in pairs:
            record.setdefault(key, _Repeats()).append(value)
        record = {key: found if len(found) > 1 else found[0] for key, found in record.items()}
    return record


_decode = json.JSONDecoder(object_pairs_hook=_object).decode


def _record(text: bytes) -> Record:
    try:
        record = _decode(text.decode())
    except UnicodeDecodeError:
        raise Malformed(NOT_UTF8) from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise Malformed(f"{shown(text)} is not a JSON object. Write one whole object on each line.")
    return record


def _features(value: Any, depth: int = 0) -> Any:
    """As in VW, a key that starts with _ is no feature, and objects in a list share its name."""
    if not isinstance(value, (dict, list)):
        if type(value) in (int, float) and abs(value) > LARGEST_VALUE:
            raise Malformed(f"a feature is infinite or beyond {LARGEST_VALUE:g}. Correct it.")
        return value
    if depth > DEEPEST:
        raise Malformed(f"values are nested more than {DEEPEST} deep. Flatten them.")
    if isinstance(value, list):
        if not (value and all(isinstance(item, dict) for item in value)):
            return [_features(item, depth + 1) for item in value]
        value = _object([pair for item in value for pair in item.items()])
    return {
        key: item if type(item) is str else _features(item, depth + 1)
        for key, item in value.items()
        if key[:1] != "_" or key == "_text"
    }


def _field(record: Record, key: str, kind: Any, otherwise: Any = None) -> Any:
    value = record.get(key)
    if value is None:
        return otherwise
    if not isinstance(value, kind) or isinstance(value, bool | _Repeats):
        raise Malformed(f"{key} cannot be {shown(value)}.")
    if isinstance(value, int) and abs(value) > LARGEST_VALUE:
        raise Malformed(f"{key} is too large.")
    return value


def _items(record: Record, key: str, kind: Any) -> list[Any]:
    items = _field(record, key, list, [])
    return [
        one if kind is type(one) is dict else _field({key: one}, key, kind, kind()) for one in items
    ]


def _label(record: Record) -> Label | None:
    """VW takes a label as text, as an object, or in keys that start with `_label_`."""
    given = _field(record, "_label", str | dict, {})
    if isinstance(given, str):
        return listed_label(given.split())[0]
    keys = {key[7:]: value for key, value in record.items() if key[:7] == "_label_"}
    found = {f"_label_{key.lower()}": value for key, value in (given | keys).items()}
    if found.get("_label_probability") is None and found.get("_label_cost") is None:
        return None
    cost = float(_field(found, "_label_cost", int | float, 0))
    chance = float(_field(found, "_label_probability", int | float, "nan"))
    return Label(_field(found, "_label_action", int), cost, chance)


def _action(one: Record) -> Action:
    tag, slot = _field(one, "_tag", str | int), _field(one, "_slot_id", int)
    return Candidate(tag, json.dumps(_features(one)), slot), _label(one)


def _add(gatherer: Gatherer, record: Record, line: int, known: dict[str, Action]) -> bool | None:
    """Add an example, and say whether it listed its actions, if it had a label.

    Most logs offer the same actions again and again, so `known` keeps those that were read.
    """
    nested = isinstance(record.get("c"), dict) and "_multi" in record["c"]
    body = record["c"] if nested else record
    dropped = _field(record, "pdrop", int | float, 0) if nested else 0
    if not 0 <= dropped < 1:
        raise Malformed(f"pdrop is {dropped}, but an event in the log must have had a chance.")
    actions, context = _items(body, "_multi", dict), _features(body)
    found = [
        known.get(text := repr(one)) or known.setdefault(text, _action(one)) for one in actions
    ]
    candidates = [candidate for candidate, _ in found]
    layout, label = SINGLE, _label(record)
    if "_slots" in body:
        layout = TOTAL if any(one.slot is not None for one in candidates) else RANKED
        slots = _slots(record, body, context, label, layout)
    elif actions:
        own = [paid._replace(action=at) for at, (_, paid) in enumerate(found) if paid]
        if label and (place := _field(record, "_labelIndex", int)) is not None:
            own.append(label._replace(action=place))
        if len(own) > 1 or (label and not own):
            raise Malformed("an example with _multi needs one label, with its _labelIndex.")
        slots = [Slot(context, own[0] if own else None)]
    else:
        if label and label.action is None:
            raise Malformed("the label names no action. Add _label_Action.")
        candidates = [Candidate(label.action, "null")] if label else []
        slots = [Slot(context, label._replace(action=0) if label else None)]
    gatherer.add(layout, candidates, slots, line, 1 / (1 - dropped))
    return bool(actions) if slots and slots[0].label else None


def _slots(
    record: Record, body: Record, context: Record, total: Label | None, layout: str
) -> list[Slot]:
    """The first action and probability of each outcome are those of the slot's choice."""
    described, outcomes = _items(body, "_slots", dict), _items(record, "_outcomes", dict)
    if len(outcomes) > len(described):
        raise Malformed("there are more _outcomes than _slots.")
    slots = []
    for at, slot in enumerate(described):
        outcome = outcomes[at] if at < len(outcomes) else slot
        action, chance = (
            _field({key: [*found, None][0] if isinstance(found, list) else found}, key, kind)
            for key, kind in (("_a", int), ("_p", int | float))
            for found in [outcome.get(key)]
        )
        paid = total if layout == TOTAL else _label(outcome)
        known = paid is not None and action is not None and chance is not None
        label = Label(action, paid.cost, float(chance)) if paid and known else None
        own = {"_slot": features} if (features := _features(slot)) else {}
        slots.append(Slot(context | own, label, _items(slot, "_inc", int)))
    return slots
