"""Vowpal Wabbit's text logs whose examples take several lines: `--cb_adf`, ccb and slates."""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import PADDING, Integers, NamedSparse
from bandwright.files.logs.contexts import as_dicts, some_contexts
from bandwright.files.logs.events import RANKED, SINGLE, TOTAL, Events, LogFile, first_fault
from bandwright.files.logs.examples import (
    Candidate,
    Gatherer,
    Label,
    Malformed,
    Slot,
    check_tag,
    parsed_index,
    parsed_label,
)
from bandwright.files.logs.vw_lines import END, FIRST, LABELLED, START, Scanned, examples_of, scan
from bandwright.files.logs.vw_text import error_at, left_out
from bandwright.files.source import NOT_UTF8, Source, shown
from bandwright.files.sparse.parser import Block, FeatureParser

LONGEST_EXAMPLE = 64 << 20
LAYOUTS = {"ccb": RANKED, "slates": TOTAL}
NO_LINE = -1
_ROLES = "shared", "action", "slot"
_KEYWORD = re.compile(r"^[ \t]*(shared|ccb|slates)\b", re.MULTILINE)


class Line(NamedTuple):
    """What a line says. Equal lines share one, with the number of the first."""

    number: int
    layout: str
    role: str
    label: Label | None  # of an action or a slot; a slate's shared line has only the cost
    allowed: tuple[int, ...]
    candidate: Candidate


def looks_multi_line(head: str) -> bool:
    """Whether a file starts with shared lines, or with groups of lines that have one label."""
    if _KEYWORD.search(head):
        return True
    groups = [
        [":" in line.partition("|")[0] for line in group.splitlines()]
        for group in re.split(r"\n\s*\n", "\n".join(head.splitlines()).strip())
    ]
    return max(map(sum, groups)) == 1 and any(len(g) > 1 and any(g) for g in groups)


class MultiLines(LogFile):
    costs = True

    def __init__(self, source: Source) -> None:
        self._source, self.name, self.notes = source, source.name, []
        keyword = _KEYWORD.search(source.head_text())
        self.layout = LAYOUTS.get(keyword[1], SINGLE) if keyword else SINGLE

    def pieces(self, *, contexts: bool = True) -> Iterator[Events]:
        parser, unlabelled = FeatureParser(vw=True), 0
        for block, scanned in self._blocks():
            examples, shapes = examples_of(block, scanned)
            _, firsts, kinds = np.unique(shapes, return_index=True, return_inverse=True)
            order = np.argsort(firsts)  # only the first example of each shape is read in full
            gatherer, tallies = self._gathered(block, scanned, examples[firsts[order]])
            kinds = np.argsort(order)[kinds]
            unlabelled += int(np.diff(tallies[:, 1])[kinds].sum())
            if gatherer.contexts:
                counts = np.diff(tallies[:, 0])[kinds]
                rows = np.arange(counts.sum()) + np.repeat(
                    tallies[kinds, 0] + counts - counts.cumsum(), counts
                )
                yield _events(parser, block, scanned, gatherer, rows, examples.repeat(counts, 0))
        self.notes = left_out(unlabelled, "example" if self.layout == SINGLE else "slot")

    def _blocks(self) -> Iterator[tuple[Block, Scanned]]:
        """Blocks of whole examples."""
        rest, start = b"", 0
        for buffer, size, offset in self._source.blocks():
            start, text = offset - len(rest), rest + buffer[:size]
            block, scanned = self._scanned(text, start)
            blank = np.flatnonzero(scanned.places[:, START] == scanned.places[:, END])
            lines = blank[-1] + 1 if len(blank) else 0
            cut = scanned.places[lines, START] if lines < len(scanned.places) else len(text)
            rest, start = text[cut:], start + cut
            if len(rest) > LONGEST_EXAMPLE:
                problem = (
                    f"an example may hold {LONGEST_EXAMPLE >> 20} MB. End each with a blank line."
                )
                raise error_at(block, problem, cut)
            yield block, Scanned(scanned.places[:lines], scanned.labels[:lines])
        if rest:
            yield self._scanned(rest + b"\n\n", start)

    def _scanned(self, text: bytes, offset: int) -> tuple[Block, Scanned]:
        array = np.frombuffer(bytearray(text + bytes(PADDING)), np.uint8)
        block = Block(self._source, array, len(text), offset)
        return block, scan(block)

    def _gathered(
        self, block: Block, scanned: Scanned, examples: Integers
    ) -> tuple[Gatherer, Integers]:
        """Also the running numbers of events and of unlabelled slots, from 0."""
        gatherer = Gatherer(self.layout, lambda problem, at: error_at(block, problem, at))
        text, tallies = block.text.tobytes(), [(0, 0)]
        known: dict[bytes, Line] = {}
        bodies: dict[bytes, int] = {}
        for first, after, _ in examples.tolist():
            example, places = [], scanned.places[first:after].tolist()
            try:
                for number, (start, label_end, body, end) in enumerate(places, first):
                    if (line := known.get(text[start:end])) is None:
                        same = bodies.setdefault(text[body:end], number)
                        line = _line(same, text[start:label_end], text[label_end:body], body < end)
                        known[text[start:end]] = line
                    example.append(line)
                _add(gatherer, example, start := places[0][START])
            except Malformed as problem:
                raise error_at(block, str(problem), start) from None
            tallies.append((len(gatherer.contexts), gatherer.unlabelled))
        return gatherer, np.array(tallies)


def _events(
    parser: FeatureParser,
    block: Block,
    scanned: Scanned,
    gatherer: Gatherer,
    rows: Integers,
    examples: Integers,
) -> Events:
    """Copy the gatherer's `rows`, each with the shared line and the label of its own example."""
    pairs, described = np.array(gatherer.contexts)[rows], np.array(gatherer.descriptions)
    pairs[:, 0] = np.where(pairs[:, 0] == NO_LINE, NO_LINE, examples[:, FIRST])
    lines = np.flatnonzero(np.bincount(np.append(pairs[pairs != NO_LINE], described)))
    parsed = parser.parse(scanned.features_of(block, lines))
    features = some_contexts(parsed, np.searchsorted(lines, described))
    events = gatherer.events(None, list(as_dicts(features, len(described)))).take(rows)
    plain = np.flatnonzero(examples[:, LABELLED] >= 0)
    _, costs, chances = scanned.labels[examples[plain, LABELLED]].T
    if fault := first_fault(chances, costs):
        raise error_at(block, fault[2], scanned.places[examples[plain[fault[0]], FIRST], START])
    events.probabilities[plain], events.rewards[plain] = np.minimum(chances, 1.0), 0.0 - costs
    places = np.where(pairs == NO_LINE, len(lines), np.searchsorted(lines, pairs))
    return dataclasses.replace(events, contexts=_summed(parsed, places))


def _line(number: int, head: bytes, tag: bytes, has_bar: bool) -> Line:
    try:
        words, name = head.decode().split(), tag.decode().strip().removeprefix("'") or None
    except UnicodeDecodeError:
        raise Malformed(NOT_UTF8) from None
    if not has_bar:
        raise Malformed(f"the line that starts with {shown(head, 20)} has no '|'.")
    if name and words in ([], ["ccb"], ["slates"], ["ccb", "slot"]):
        check_tag(name)
    layout, role, label, allowed, slot = SINGLE, "action", None, (), None
    if words and words[0] in LAYOUTS:
        if len(words) < 2 or words[1] not in _ROLES:
            raise Malformed(f"{words[0]!r} must be followed by shared, action or slot.")
        layout, role, words = LAYOUTS[words[0]], words[1], words[2:]
    elif words[:1] == ["shared"]:
        role, words = "shared", words[1:]
    if layout == TOTAL and role == "action":
        slot = parsed_index(words.pop(0) if words else "")
    elif layout == TOTAL and words:
        word = words.pop(0).partition(",")[0]
        label = parsed_label(f"0:{word}:1" if role == "shared" else word.replace(":", ":0:", 1))
    elif role == "slot":
        if words and ":" in words[0]:
            label = parsed_label(words.pop(0).partition(",")[0])
        allowed = tuple(map(parsed_index, words.pop(0).split(","))) if words else ()  # type: ignore[assignment]
    elif layout == SINGLE and role == "action" and words:
        word = words.pop(0)
        label = None if word.isdigit() else parsed_label(word, str)
    if words:
        raise Malformed(f"{shown(words[0])} is no part of a bandit label. Check --format.")
    return Line(number, layout, role, label, allowed, Candidate(name, number, slot))


def _add(gatherer: Gatherer, example: list[Line], place: int) -> None:
    layout = example[0].layout
    shared = example[0] if example[0].role == "shared" else None
    actions = [line for line in example if line.role == "action"]
    slots = [line for line in example if line.role == "slot"]
    if any(line.layout != layout for line in example):
        raise Malformed("this example mixes the lines of cb_adf, ccb and slates.")
    if len(actions) + len(slots) + bool(shared) < len(example):
        raise Malformed("only an example's first line may be shared. End each with a blank line.")
    common = shared.number if shared else NO_LINE
    if layout == SINGLE:
        labels = [line.label._replace(action=at) for at, line in enumerate(actions) if line.label]
        if len(labels) > 1:
            raise Malformed("this example has several labels. End each with a blank line.")
        chosen = [Slot((common, NO_LINE), labels[0] if labels else None)]
    else:
        chosen = [Slot((common, line.number), line.label, line.allowed) for line in slots]
    if layout == TOTAL:
        total = shared.label if shared else None
        chosen = [
            slot._replace(label=slot.label._replace(cost=total.cost) if total else None)
            if slot.label
            else slot
            for slot in chosen
        ]
    gatherer.add(layout, [line.candidate for line in actions], chosen, place)


def _summed(rows: NamedSparse, pairs: Integers) -> NamedSparse:
    """Add up each pair of rows. The row after the last is empty."""
    starts = np.append(rows.starts, rows.starts[-1])
    if (pairs[:, 1] == len(rows)).all():
        return some_contexts(dataclasses.replace(rows, starts=starts), pairs[:, 0])  # type: ignore[return-value]
    from scipy.sparse import csr_array

    shape = len(rows) + 1, max(len(rows.names), 1)
    matrix = csr_array((rows.values, rows.columns.astype(np.int64), starts), shape)
    both = matrix[pairs[:, 0]] + matrix[pairs[:, 1]]
    columns = both.indices.astype(np.uint32)
    return NamedSparse(rows.names, both.indptr.astype(np.int64), columns, both.data)
