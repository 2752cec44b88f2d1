"""The order in time of labels such as Dec-24, Q4 2024, 12/2024 and Week 5."""

import re
from collections.abc import Sequence

import numpy as np

from bandwright.core.arrays import Integers

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
NUMBERS = {name[:size]: at for at, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
IN_A_YEAR = {"h": 2, "q": 4, "m": 12, "w": 53}
DAYS = 31  # places for each month

_GAP, _NAME = r"[-/.,' ]*", f"(?P<name>{'|'.join(NUMBERS)})"
_YEAR, _LONG_YEAR = r"(?:[fc]y ?)?(?P<year>\d{4}|\d\d?)", r"(?P<year>(?:19|20)\d\d)"
_PART = r"(?P<unit>h|q|qtr|quarter|m|month|w|wk|week) ?(?P<part>\d{1,3})"
_SPELLINGS = [
    re.compile(spelling)
    for spelling in (
        f"{_NAME}(?:{_GAP}{_YEAR})?",
        f"{_YEAR}{_GAP}{_NAME}",
        rf"{_PART}(?:(?!\d){_GAP}{_YEAR})?",
        f"(?P<part>[1-4])(?P<unit>[hq]){_GAP}{_YEAR}",
        f"{_YEAR}{_GAP}{_PART}",
        rf"(?P<part>\d\d?)[-/. ]{_LONG_YEAR}",
        rf"{_LONG_YEAR}[-/. ](?P<part>\d\d?)",
        r"[fc]y ?(?P<year>\d{4}|\d\d)",
    )
]


def _read(label: str) -> tuple[str, int, int] | None:
    """A unit, the number of the period, and the year or else -1."""
    text = label.strip().lower()
    if not (match := next(filter(None, (one.fullmatch(text) for one in _SPELLINGS)), None)):
        return None
    found = match.groupdict()
    year = int(found["year"] or -1)
    if "name" in found:
        return "name", NUMBERS[found["name"]], year
    return found.get("unit", "m")[0], int(found.get("part", 1)), year


def look_like_periods(labels: Sequence[str]) -> bool:
    """Whether most have a year or a month's name. W1 alone may well be a warehouse."""
    read = filter(None, map(_read, labels))
    return 2 * sum(unit == "name" or year >= 0 for unit, _, year in read) > len(labels)


def in_time(labels: Sequence[str]) -> Integers | None:
    """For each row, a number that grows with time; None if the labels do not settle that."""
    known = {}
    for label in dict.fromkeys(labels):
        if (period := _read(label)) is None:
            return None
        known[label] = period
    if len(kinds := {(unit, year >= 0) for unit, _, year in known.values()}) != 1:
        return None
    ((unit, dated),) = kinds
    parts, years = np.array([known[label][1:] for label in labels]).T
    cycle = max(IN_A_YEAR.get(unit, len(MONTHS)), int(parts.max()))
    if not dated:
        return _unwound(parts, cycle)
    times: Integers = _with_centuries(years) * cycle + parts
    if unit == "name" and 1 <= years.min() <= years.max() <= DAYS:
        return _months_or_days(times, _unwound(parts * DAYS + years, cycle * DAYS))
    return times


def _with_centuries(years: Integers) -> Integers:
    """Short years start after their widest gap, so 99 comes before 00."""
    if years.max() >= 100:
        return np.where(years < 100, years.max() + (years - years.max() + 50) % 100 - 50, years)
    seen = np.unique(years)
    first = seen[np.diff(seen, prepend=seen[-1] - 100).argmax()]
    return np.asarray((years - first) % 100)


def _unwound(places: Integers, cycle: int) -> Integers | None:
    """With no year, the rows must go one way round, by less than half a turn at a time."""
    for way in (1, -1):
        moves = way * np.diff(places, prepend=places[0]) % cycle
        if 2 * moves.max() < cycle:
            return np.asarray(way * moves.cumsum())
    return None


def _months_or_days(months: Integers, days: Integers | None) -> Integers | None:
    """Dec-24 is a month or a day. Take months that are evenly spaced, or else what runs one way."""
    gaps, moves = np.diff(np.unique(months)), np.sign(np.diff(months))
    if len(set(gaps)) <= 1 and (gaps <= len(MONTHS)).all():
        return months
    if moves.min() < 0 < moves.max():
        return days
    return months if days is None or (np.sign(np.diff(days)) == moves).all() else None
