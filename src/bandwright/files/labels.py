"""From labels as they were written to the distinct labels that were meant."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from bandwright.core.arrays import Integers
from bandwright.core.errors import InputError
from bandwright.files.labelled import Codes
from bandwright.files.source import Source, counted, shown

MOST_LABELS = 100_000
MOST_FRACTIONAL_LABELS = 50
MOST_STRETCHES = 64
ROWS_TO_TELL_AN_ID = 200
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "?", "-", "--")

_NUMBER = re.compile(r"[+-]?(\d{1,40}(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?", re.ASCII)
_CODE = re.compile(r"0\d+|\d+[eE]\d+")  # 007 and 12E3 name things


@dataclass(frozen=True)
class Labels:
    names: list[str]
    counts: Integers  # stretches x names
    codes: Codes  # for each spelling, the index of its name, or -1 if it means "no label"
    notes: list[str]


class Tally:
    """Counts each spelling of a label along a file, in a bounded number of stretches."""

    def __init__(self, source: Source, *place: str, advice: str) -> None:
        self._source, self._place, self._advice = source, place, advice
        self._stretches: list[Integers] = []
        self._added, self._per_stretch = 0, 1

    def add(self, spellings: Codes) -> None:
        """Count the next rows, given the number of each row's spelling."""
        counts = np.bincount(spellings)
        if len(counts) > MOST_LABELS:
            raise self._error(f"there are more than {MOST_LABELS:,} distinct labels.")
        if self._added % self._per_stretch:
            counts = _stacked([self._stretches.pop(), counts]).sum(axis=0)
        self._stretches.append(counts)
        self._added += 1
        if self._added == MOST_STRETCHES * self._per_stretch:
            pairs = _stacked(self._stretches).reshape(MOST_STRETCHES // 2, 2, -1)
            self._stretches = list(pairs.sum(axis=1))
            self._per_stretch *= 2

    def finish(self, spellings: Sequence[str]) -> Labels:
        meant = meanings(spellings)
        names = sorted(set(meant) - {""}, key=_natural_order)
        index = {name: code for code, name in enumerate(names)}
        codes = np.array([index.get(name, -1) for name in meant], np.int32)
        written = _stacked(self._stretches)
        counts = np.zeros((len(written), len(names) + 1), np.int64)  # the last column: no label
        np.add.at(counts.T, codes[: written.shape[1]], written.T)
        counts, unlabelled = counts[:, :-1], int(counts[:, -1].sum())
        rows = int(counts.sum())
        self._check(names, rows)
        notes = [f"Left out {counted(unlabelled, 'row')} with no label."] if unlabelled else []
        return Labels(names, counts[counts.any(axis=1)], codes, notes + _doubts(names, rows))

    def _check(self, names: list[str], rows: int) -> None:
        if not names:
            raise self._error("no row has a label.")
        if len(names) == 1:
            raise self._error(f"every label is {shown(names[0])}, so there is nothing to choose.")
        fractions = [name for name in names if re.fullmatch(r"[+-]?\d*[.,]\d+(e.\d+)?", name)]
        if len(fractions) > MOST_FRACTIONAL_LABELS:
            raise self._error(
                f"{len(names):,} distinct labels such as {shown(fractions[0])} are measurements,"
                " not classes."
            )
        if len(names) == rows >= ROWS_TO_TELL_AN_ID:
            raise self._error(f"all {rows:,} labels differ, so they are ids, not classes.")

    def _error(self, problem: str) -> InputError:
        return self._source.error(f"{problem} {self._advice}", *self._place)


def _stacked(counts: list[Integers]) -> Integers:
    table = np.zeros((len(counts), max(map(len, counts), default=0)), np.int64)
    for row, found in zip(table, counts, strict=True):
        row[: len(found)] = found
    return table


def meanings(spellings: Sequence[str]) -> list[str]:
    """Tidy each spelling. Among numbers, 1, +1 and 1.0 are one label and NA is none ("")."""
    texts = [unicodedata.normalize("NFC", spelling.strip()) for spelling in spellings]
    present = [text for text in texts if text.lower() not in MISSING]
    if not present or not all(map(_NUMBER.fullmatch, present)):
        return texts
    return ["" if text.lower() in MISSING else _plain_number(text) for text in texts]


def _plain_number(text: str) -> str:
    number = Decimal(text)
    return str(int(number)) if number == int(number) and not _CODE.fullmatch(text) else text


def _natural_order(name: str) -> tuple[bool, Decimal, str]:
    return (False, Decimal(name), name) if _NUMBER.fullmatch(name) else (True, Decimal(), name)


def _doubts(names: list[str], rows: int) -> list[str]:
    """Remarks on labels that are taken as written but may be mistakes."""
    notes = []
    first: dict[str, str] = {}
    for name in names:
        loose = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := first.setdefault(loose, name)) != name:
            notes = [f"The labels {shown(other)} and {shown(name)} are kept apart."]
    if len(names) > max(rows // 2, 20):
        notes.append(f"There are {len(names):,} labels in only {rows:,} rows. Are they classes?")
    numbers = sum(bool(_NUMBER.fullmatch(name)) for name in names)
    if numbers >= 2 and len(names) == numbers + 1:
        notes.append(f"Every label is a number but {shown(names[-1])}, which is kept as a label.")
    return notes
