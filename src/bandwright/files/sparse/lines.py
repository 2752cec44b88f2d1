"""The quick pass over a block: where each line's features lie, and what its label is."""

from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.bytewise import Text, Word, between, byte, inlined, lowest_bit
from bandwright.core.jit import routine
from bandwright.core.names import FULL, Table, find, head_of
from bandwright.files.labelled import Codes
from bandwright.files.sparse.numbers import number
from bandwright.files.sparse.problems import FINE, NO_BAR, NOT_ONE_CLASS, NOT_TEXT, TABLE_FULL

TAB, LINE_FEED, RETURN, SPACE, HASH, QUOTE, COMMA, COLON, BAR = b"\t\n\r #',:|"
_SHARED = Word(int.from_bytes(b"shared", "little"))


class Lines(NamedTuple):
    """Room for the labelled lines of a block."""

    starts: Integers  # of the features
    ends: Integers
    spellings: Codes  # the number of the label's spelling
    counts: Integers  # lines that are labelled, unlabelled, and weighted


def room_for_lines(size: int) -> Lines:
    most = size // 2 + 1
    starts, ends = np.empty((2, most), np.int64)
    return Lines(starts, ends, np.empty(most, np.int32), np.zeros(3, np.int64))


@inlined
def next_stop(text: Text, at: int, stop: int) -> int:
    """The place of the next `stop`, line end or other control character but a tab."""
    while True:
        controls = between(text, at, 0, SPACE - 1) & ~between(text, at, TAB, TAB)
        found = controls | between(text, at, stop, stop)
        if found:
            return at + int(lowest_bit(found))
        at += 64


@inlined
def next_word(text: Text, at: int, end: int) -> tuple[int, int]:
    while at < end and byte(text, at) <= SPACE:
        at += 1
    start = at
    while at < end and byte(text, at) > SPACE:
        at += 1
    return start, at


@inlined
def before_tag(text: Text, start: int, bar: int) -> int:
    """Where a VW label ends. A last word that touches the bar or starts with ' is a tag."""
    end = bar
    while end > start and byte(text, end - 1) <= SPACE:
        end -= 1
    last = end
    while last > start and byte(text, last - 1) > SPACE:
        last -= 1
    return last if end == bar or byte(text, last) == QUOTE else end


@inlined
def _is_one_class(text: Text, start: int, end: int) -> bool:
    for at in range(start, end):
        if byte(text, at) == COLON or byte(text, at) == COMMA or byte(text, at) == BAR:
            return False
    return bool(head_of(text, start, end) != _SHARED)


@routine
def scan_lines(text: Text, size: int, vw: bool, labels: Table, lines: Lines) -> tuple[int, int]:
    """Fill `lines`, and return a problem's code and place."""
    rows = unlabelled = weighted = following = 0
    while following < size:
        start = following
        end = next_stop(text, start, LINE_FEED if vw else HASH)
        following = next_stop(text, end, LINE_FEED) if byte(text, end) == HASH else end
        if byte(text, following) != LINE_FEED and byte(text, following) != RETURN:
            return NOT_TEXT, following
        following += 1
        first, last = next_word(text, start, end)
        if first == end:
            continue
        body = last
        if vw:
            body = next_stop(text, first, BAR)
            if body == end:
                return NO_BAR, first
            if body != last + 1 or byte(text, first) == QUOTE:  # more than "label |"
                head = before_tag(text, first, body)
                if head == first:
                    unlabelled += 1
                    continue
                weight_start, weight_end = next_word(text, last, head)
                weight = number(text, weight_start, weight_end) if weight_start < head else 1.0
                if not weight >= 0 or next_word(text, weight_end, head)[0] < head:
                    return NOT_ONE_CLASS, first
                weighted += weight != 1
        if not _is_one_class(text, first, last):
            return NOT_ONE_CLASS, first
        spelling = find(labels, text, first, last, (0, 0, 0))
        if spelling == FULL:
            return TABLE_FULL, first
        lines.starts[rows], lines.ends[rows] = body, end
        lines.spellings[rows] = spelling - 1
        rows += 1
    lines.counts[0], lines.counts[1], lines.counts[2] = rows, unlabelled, weighted
    return FINE, 0
