"""The errors that bandwright raises on purpose."""

import difflib
from collections.abc import Iterable


class BandwrightError(Exception):
    """The base of every error raised on purpose."""


class InputError(BandwrightError, ValueError):
    """A context, action, reward, option or data file cannot be used."""


class AssemblyError(BandwrightError, ValueError):
    """A part has a bad parameter, or two parts do not fit together."""


class PolicyFileError(BandwrightError):
    """A policy cannot be saved, or a saved one cannot be opened."""


class StoreError(BandwrightError):
    """The decision service's store cannot be opened, read or written."""


class ClusterError(BandwrightError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class ContractError(BandwrightError, AssertionError):
    """A part breaks a rule that every part must obey."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote the first few names for a message."""
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Offer the choice nearest to a misspelt word, or else list the choices."""
    known = list(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {listing(known)}." if known else "There are none to choose from."
