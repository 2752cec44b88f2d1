"""What a vocabulary has seen in each field, so that another spelling is not taken for news."""

import enum
import itertools
import re
from collections.abc import Collection, Iterable
from typing import Any

from bandwright.core.errors import InputError
from bandwright.features.values import Key, column_key
from bandwright.features.vocabulary import Vocabulary

_PLAIN_NUMBER = re.compile(r"\s*-?(0|[1-9]\d*)(\.\d+)?\s*")


class Kind(enum.Enum):
    NUMBER = "only plain numbers"
    TEXT = "only text"
    OTHER = "dates, lists, dicts or a mixture"


def field_of(key: Key) -> str | None:
    """The column that a feature comes from; None for a slate's slot."""
    if not isinstance(key, tuple):
        return str(key)
    return key[0][0] if key[0] else None


def _kind(key: Key) -> Kind:
    if not isinstance(key, tuple):
        return Kind.NUMBER
    return Kind.TEXT if len(key[0]) == 1 and isinstance(key[1], str) else Kind.OTHER


class Fields:
    """A view of a vocabulary, which keeps up as that grows."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._slots, self._read = vocabulary.slots, 0
        self._kinds: dict[str, Kind] = {}

    @property
    def kinds(self) -> dict[str, Kind]:
        """Each field's kind, in order of first appearance."""
        newest = list(itertools.islice(reversed(self._slots), len(self._slots) - self._read))
        for key in reversed(newest):
            if (name := field_of(key)) is not None:
                kind = _kind(key)
                self._kinds[name] = kind if self._kinds.get(name, kind) is kind else Kind.OTHER
        self._read = len(self._slots)
        return self._kinds

    def categories(self) -> dict[str, list[str]]:
        """The categories and words of each field that has held only text."""
        found: dict[str, list[Any]] = {n: [] for n, kind in self.kinds.items() if kind is Kind.TEXT}
        for key in self._slots:
            if isinstance(key, tuple) and key[0] and key[0][0] in found:
                found[key[0][0]].append(key[1])
        return found

    def check_numbers(self, numbers: Iterable[tuple[str, Any, float]]) -> None:
        """Refuse a number that is known only as a category, as 10001 for "10001"."""
        for name, _, number in numbers:
            if (
                column_key(name) not in self._slots
                and number.is_integer()
                and ((name,), text := str(int(number))) in self._slots
                and self.kinds[name] is Kind.TEXT
            ):
                raise InputError(
                    f"field {name!r} is the number {text}, but the policy knows it as the text "
                    f"{text!r}. Give it as text, or under a new name."
                )

    def check_text(self, name: str, text: str) -> None:
        """Refuse a number written as text, in a field that has held only numbers."""
        if (
            column_key(name) in self._slots
            and _PLAIN_NUMBER.fullmatch(text)
            and self.kinds[name] is Kind.NUMBER
        ):
            raise InputError(
                f"field {name!r} is the text {text!r:.40}, but the policy knows it as a number. "
                "Give it as a number, or under a new name."
            )

    def check_names(self, names: Collection[str]) -> None:
        """Refuse a row that has most of the known fields, and one in another letter case.

        Rows whose names are themselves words hold a small share of the known ones, and pass.
        """
        kinds = self.kinds
        if len(kinds) > 2 * len(names) or not (new := [n for n in names if n not in kinds]):
            return
        absent = {name.strip().casefold(): name for name in kinds if name not in names}
        for name in new:
            if meant := absent.get(name.strip().casefold()):
                raise InputError(f"it has a field {name!r}, which the policy knows as {meant!r}.")
