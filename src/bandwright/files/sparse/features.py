"""The features of svmlight and VW lines, as compressed sparse rows.

A first step marks every separator in a block, 64 bytes at a time. The second walks the marks,
so that the processor can start on a feature before it has finished the one before.
"""

import numpy as np

from bandwright.core.arrays import LARGEST_VALUE, Floats, Integers, Slots
from bandwright.core.jit import routine
from bandwright.files.sparse.lines import BAR, COLON, HASH, SPACE
from bandwright.files.sparse.names import FULL, Table, find, key_of
from bandwright.files.sparse.numbers import MINUS, NINE, PLUS, ZERO, all_digits, number
from bandwright.files.sparse.problems import FINE, NOT_A_NUMBER, NOT_A_PAIR, TABLE_FULL, TOO_LARGE
from bandwright.files.sparse.words import Text, Word, between, byte, count_bits, inlined, lowest_bit

SPARE_MARKS = 128

_LOWER_CASE = Word(0x2020202020202020)
_QID = Word(int.from_bytes(b"qid", "little"))
_NAN, _INF, _INFINITY = (
    Word(int.from_bytes(name.ljust(8), "little")) for name in (b"nan", b"inf", b"infinity")
)


@routine
def mark_separators(text: Text, size: int, vw: bool, marks: Slots) -> int:
    """Write the place of each separator, and return a bound on the number of features."""
    count = colons = 0
    special = BAR if vw else HASH
    for at in range(0, size, 64):
        colon = between(text, at, COLON, COLON)
        bits = between(text, at, 0, SPACE) | colon | between(text, at, special, special)
        written = count
        count += count_bits(bits)
        colons += count_bits(colon)
        while bits:
            for extra in range(8):  # writing a few too many costs less than a branch for each
                marks[Word(written + extra)] = at + lowest_bit(bits)
                bits &= bits - Word(1)
            written += 8
    return count - colons


@inlined
def _mark(marks: Slots, index: int) -> int:
    return np.int64(marks[Word(index)])  # type: ignore[return-value]


@inlined
def _worded_value(text: Text, start: int, end: int, vw: bool) -> tuple[int, float]:
    """Judge a value that is no number: 0 if it is missing, NaN if it is a VW category."""
    first = byte(text, start)
    spelt = key_of(text, start + ((first == PLUS) | (first == MINUS)), end) | _LOWER_CASE
    if spelt == _NAN:
        return FINE, 0.0
    if spelt == _INF or spelt == _INFINITY:  # noqa: SIM109
        return TOO_LARGE, 0.0
    if not vw or start == end or PLUS <= first <= NINE:
        return NOT_A_NUMBER, 0.0
    return FINE, np.nan


@inlined
def _spell_position(text: Text, position: int) -> tuple[int, int]:
    """Write a number at the end of the padding, as the name of a feature that has none."""
    end = start = len(text) - 16
    while position or start == end:
        start -= 1
        text[start] = ZERO + position % 10
        position //= 10
    return start, end


@routine
def parse_features(
    text: Text,
    marks: Slots,
    line_starts: Integers,
    line_ends: Integers,
    vw: bool,
    names: Table,
    starts: Integers,
    columns: Slots,
    values: Floats,
) -> tuple[int, int]:
    """Fill `starts`, `columns` and `values`, and return a problem's code and place.

    Zeros and NaNs are left out, and the values of a feature repeated in a line are summed.
    """
    index = written = starts[0] = 0
    for row in range(len(line_starts)):
        row_start, line_end = written, line_ends[row]
        while _mark(marks, index) < line_starts[row]:
            index += 1
        space, scale, nameless = (0, 0, Word(0)), 1.0, 0
        end = _mark(marks, index)
        while end < line_end:
            opens_space = byte(text, end) == BAR
            start = token = end + 1
            index += 1
            end = name_end = _mark(marks, index)
            value = 1.0
            if byte(text, end) == COLON:
                index += 1
                end = _mark(marks, index)
                if byte(text, end) == COLON:
                    return NOT_A_NUMBER, token
                value = number(text, name_end + 1, end)
                if value != value:
                    problem, value = _worded_value(text, name_end + 1, end, vw and not opens_space)
                    if problem:
                        return problem, token
                    if value != value:
                        name_end, value = end, 1.0
            elif not opens_space:
                if start == end:
                    continue
                if not vw:
                    return NOT_A_PAIR, token
            if opens_space:
                space, scale, nameless = (start, name_end, key_of(text, start, name_end)), value, 0
                continue
            if start == name_end:
                if not vw:
                    return NOT_A_PAIR, token
                start, name_end = _spell_position(text, nameless)
                nameless += 1
            elif byte(text, start) == ZERO and all_digits(text, start + 1, name_end):
                while start < name_end - 1 and byte(text, start) == ZERO:
                    start += 1
            if not vw and key_of(text, start, name_end) == _QID:
                continue
            known = names.used[0]
            found = find(names, text, start, name_end, space)
            if found == FULL:
                return TABLE_FULL, token
            entry = names.entries[Word(found)]
            if not vw and entry["number"] > known and not all_digits(text, start, name_end):
                return NOT_A_PAIR, token
            column, last = entry["number"] - 1, entry["last"]
            value *= scale
            if Word(last - row_start) < Word(written - row_start) and columns[last] == column:
                value = values[last] = values[last] + value
            else:
                columns[Word(written)], values[Word(written)] = column, value
                entry["last"] = written
                written += value != 0
            if not abs(value) <= LARGEST_VALUE:
                return TOO_LARGE, token
        starts[row + 1] = written
    return FINE, 0
