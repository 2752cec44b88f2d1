"""Decimal numbers, read eight digits at a time."""

import numpy as np

from bandwright.files.sparse.words import Text, Word, byte, inlined, lowest_bit, word

PLUS, MINUS, POINT, ZERO, NINE, LETTER_E = b"+-.09e"
LOWER_CASE = 0x20
LONGEST_NUMBER = 300

_EACH_BYTE = 0x0101010101010101
_ZEROS, _LOW_BITS, _PAST_NINE, _TOP_BITS = (Word(b * _EACH_BYTE) for b in (ZERO, 0x7F, 0x76, 0x80))
_POWERS = np.array([float(f"1e{power}") for power in range(309)])
_SIGNS = np.array([1.0, -1.0])


@inlined
def _eight_digits(text: Text, at: int) -> tuple[int, int]:
    """The value and the number of the digits at a place, eight at most."""
    digits = word(text, at) ^ _ZEROS
    count = lowest_bit((((digits & _LOW_BITS) + _PAST_NINE) | digits) & _TOP_BITS) >> 3
    half = Word(32 - 4 * count)  # in two steps, since a shift by 64 is undefined
    digits = digits << half << half
    twos = (digits * Word(1 + (10 << 8)) >> Word(8)) & Word(0x00FF00FF00FF00FF)
    fours = (twos * Word(1 + (100 << 16)) >> Word(16)) & Word(0x0000FFFF0000FFFF)
    return np.int64(fours * Word(1 + (10_000 << 32)) >> Word(32)), count  # type: ignore[return-value]


@inlined
def _append_digits(text: Text, at: int, value: float) -> tuple[float, int]:
    while True:
        digits, count = _eight_digits(text, at)
        value = value * _POWERS[Word(count)] + digits
        at += count
        if count < 8:
            return value, at


@inlined
def _sign(text: Text, at: int) -> tuple[float, int]:
    first = byte(text, at)
    return 1.0 - 2.0 * (first == MINUS), at + ((first == MINUS) | (first == PLUS))


@inlined
def _short_number(text: Text, start: int, end: int) -> float:
    """The usual case without loops: at most 8 digits on each side of the point. Else NaN."""
    negative = byte(text, start) == MINUS
    at = start + negative
    digits, count = _eight_digits(text, at)
    at += count
    if at == end and count:
        return float(-digits if negative else digits)
    fraction, places = _eight_digits(text, at + 1)
    if byte(text, at) != POINT or at + 1 + places != end or not places:
        return np.nan
    value = (digits * _POWERS[Word(places)] + fraction) / _POWERS[Word(places)]
    return float(value * _SIGNS[Word(negative)])


@inlined
def _any_number(text: Text, start: int, end: int) -> float:
    sign, first = _sign(text, start)
    value, at = _append_digits(text, first, 0.0)
    digits, power = at - first, 0
    if byte(text, at) == POINT:
        point = at + 1
        value, at = _append_digits(text, point, value)
        digits, power = digits + at - point, point - at
    if byte(text, at) | LOWER_CASE == LETTER_E:
        direction, first = _sign(text, at + 1)
        exponent, at = _append_digits(text, first, 0.0)
        power += int(direction * min(exponent, 1000.0))
        digits *= at > first
    if at != end or not 0 < digits <= LONGEST_NUMBER:
        return np.nan
    if power < -308:
        return 0.0
    scale = _POWERS[Word(min(abs(power), 308))]
    return float(sign * (value / scale if power < 0 else value * scale))


@inlined
def number(text: Text, start: int, end: int) -> float:
    """The number spelt by `text[start:end]`, or NaN if that is not a number.

    It is correctly rounded up to 15 digits and powers of ten up to 22, and close beyond.
    """
    if end - start == 1:
        digit = byte(text, start) - ZERO
        return float(digit) if 0 <= digit <= 9 else np.nan
    if end - start <= 10:
        value = _short_number(text, start, end)
        if value == value:
            return value
    return _any_number(text, start, end)


@inlined
def all_digits(text: Text, start: int, end: int) -> bool:
    at = start
    while ZERO <= byte(text, at) <= NINE:
        at += 1
    return start < end == at
