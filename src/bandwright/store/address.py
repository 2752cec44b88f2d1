"""Telling where a store is, without opening it."""

import os
import re

APPLICATION_ID = b"bndw"  # in a SQLite file's header
DEFAULT_STORE, DEFAULT_POLICY = "bandwright.db", "default"
POLICY_NAME = "[A-Za-z0-9_-]{1,64}"


def is_url(store: str) -> bool:
    return store.startswith(("postgresql://", "postgres://"))


def shown(store: str) -> str:
    """The store's name for messages. A URL loses its user, password and options."""
    return re.sub(r"(?s)\?.*", "", re.sub(r"(?s)://.*@", "://", store)) if "://" in store else store


def store_in(source: object) -> tuple[str, str | None] | None:
    """The store and the policy that `STORE` or `STORE#POLICY` means; None for any other thing."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if not isinstance(source, str | os.PathLike):
        return None
    whole = os.fspath(source)
    named = re.fullmatch(f"(.+)#({POLICY_NAME})", whole)
    store, policy = named.groups() if named and not os.path.exists(whole) else (whole, None)
    return (store, policy) if is_url(store) or _is_store_file(store) else None


def _is_store_file(path: str) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and header[68:] == APPLICATION_ID
