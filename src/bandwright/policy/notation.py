"""A fresh policy from a recipe or an assembly written as in Python."""

import inspect
from collections.abc import Callable
from typing import Any

from bandwright.core.errors import AssemblyError
from bandwright.core.notation import parse
from bandwright.core.parts import PARTS
from bandwright.explorers.base import Explorer
from bandwright.policy import recipes
from bandwright.policy.policy import Policy

_FROM_THE_COMMAND = "actions", "seed"


def assemble(text: str) -> Policy:
    """The policy that the text describes, with no actions yet. No file is ever opened."""
    return _as_policy(parse(text, makers()))


def _as_policy(built: Any) -> Policy:
    if isinstance(built, Policy):
        return built
    if isinstance(built, Explorer):
        return Policy(explorer=built)
    parts = built if isinstance(built, tuple) else (built,)
    if not 1 <= len(parts) <= 2 or parts[0] is None:
        raise AssemblyError("An assembly is a model, then an explorer.")
    return Policy(*parts)


def makers() -> dict[str, Callable[..., Any]]:
    wholes = {name: getattr(recipes, name) for name in recipes.__all__} | {"Policy": Policy}
    return {**PARTS, **{name: _restricted(maker) for name, maker in wholes.items()}}


def _restricted(maker: Callable[..., Policy]) -> Callable[..., Policy]:
    """The maker without the parameters that the command sets, so that none is silently lost."""

    def make(*arguments: Any, **keywords: Any) -> Policy:
        return maker(*arguments, **keywords)

    parameters = inspect.signature(maker).parameters
    kept = [parameters[name] for name in parameters if name not in _FROM_THE_COMMAND]
    make.__signature__ = inspect.Signature(kept)  # type: ignore[attr-defined]
    return make
