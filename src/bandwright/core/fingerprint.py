"""A digest of all the code that a compiled assembly depends on."""

import hashlib
import types
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from bandwright.core.dispatch import is_ours

STABLE = {"bandwright", "builtins", "math", "numba", "numpy", "operator"}


class UnknownCodeError(Exception):
    """A part reaches something that cannot be recognised in another process."""


def assembly_digest(*details: Any) -> str | None:
    """Digest Numba types and the outside code they reach; None if that cannot be done safely."""
    try:
        text = "\n".join(_facts(details, (), set()))
    except UnknownCodeError:
        return None
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _facts(thing: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[str]:
    """Describe the loaded code, not its file, which may have been edited since the import."""
    thing = getattr(thing, "py_func", getattr(thing, "__wrapped__", thing))
    if isinstance(thing, numba.types.BaseTuple):
        yield from _facts((getattr(thing, "instance_class", None), *thing.types), (), seen)
    elif isinstance(thing, tuple):
        yield f"{len(thing)} items"
        for item in thing:
            yield from _facts(item, names, seen)
    elif isinstance(thing, np.ndarray):
        yield f"{thing.dtype} {thing.shape} {hashlib.sha256(thing.tobytes()).hexdigest()}"
    elif thing is None or isinstance(thing, int | float | str | np.generic | numba.types.Type):
        yield repr(thing)
    elif isinstance(thing, types.CodeType):
        yield f"{thing.co_code.hex()} {thing.co_names}"
        yield from _facts(thing.co_consts, (), seen)
    elif isinstance(thing, types.ModuleType):
        yield thing.__name__
        if thing.__name__.partition(".")[0] not in STABLE and id(thing) not in seen:
            used = tuple(vars(thing).get(name) for name in names)
            yield from _facts(used, names, seen | {id(thing)})
    else:
        yield from _definition_facts(thing, seen)


def _definition_facts(thing: Any, seen: set[int]) -> Iterator[str]:
    module = str(getattr(thing, "__module__", "__main__"))
    if module == "__main__" or not hasattr(thing, "__qualname__"):
        raise UnknownCodeError
    yield f"{module}.{thing.__qualname__} {getattr(thing, '_fields', '')}"
    if is_ours(thing) or module.partition(".")[0] in STABLE or id(thing) in seen:
        return
    seen = seen | {id(thing)}
    if isinstance(thing, type):
        for name, member in vars(thing).items():
            if isinstance(member, types.FunctionType) and not name.startswith("_"):
                yield from _facts((name, member), (), seen)
    elif isinstance(thing, types.FunctionType):
        names = tuple(_names(thing.__code__))
        cells = tuple(cell.cell_contents for cell in thing.__closure__ or ())
        used = tuple(thing.__globals__.get(name) for name in names)
        yield from _facts((thing.__code__, thing.__defaults__, cells, used), names, seen)
    else:
        raise UnknownCodeError


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
