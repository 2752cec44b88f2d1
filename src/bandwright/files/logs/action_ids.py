"""From actions as a table spells them to their ids."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from bandwright.files.labels import meanings

_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


def action_ids(spellings: Iterable[Any], *, typed: bool) -> dict[Any, Any]:
    """Each spelling's id, or "" if it is blank.

    Text loses the spaces round it. Unless the file has types, whole numbers become ints.
    """
    found = list(spellings)
    if typed:
        return {one: _tidied(one) for one in found}
    meant = meanings(["" if one is None else str(one) for one in found])
    whole = all(_WHOLE.fullmatch(text) for text in meant if text)
    return {
        one: int(text) if whole and text else text for one, text in zip(found, meant, strict=True)
    }


def _tidied(value: Any) -> Any:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else unicodedata.normalize("NFC", str(value).strip())


def loosely(action: Any) -> str:
    """An id without what people vary by mistake: case, spaces, unseen marks and a full stop."""
    words = unicodedata.normalize("NFKC", str(action)).casefold().split()
    return "".join(filter(str.isprintable, " ".join(words))).removesuffix(".")


def look_alikes(ids: Iterable[Any]) -> tuple[Any, Any] | None:
    """Two ids that may well be one."""
    first: dict[str, Any] = {}
    for action in ids:
        if (other := first.setdefault(loosely(action), action)) != action:
            return other, action
    return None


def in_order(ids: Iterable[Any]) -> list[Any]:
    """Numbers by size, and then the rest as text."""
    return sorted(ids, key=lambda a: (0, a, "") if isinstance(a, int | float) else (1, 0, str(a)))
