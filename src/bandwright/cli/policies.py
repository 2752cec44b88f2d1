"""What `--policy` may be: a recipe, a saved file, or an assembly written as in Python."""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from bandwright.core.errors import AssemblyError, InputError, suggestion
from bandwright.core.notation import parse
from bandwright.core.parts import PARTS
from bandwright.explorers.base import Explorer
from bandwright.policy import recipes
from bandwright.policy.actions import Action
from bandwright.policy.policy import Policy, load

HELP = (
    f"A recipe ({', '.join(recipes.__all__)}), perhaps with arguments as in "
    "'banditron(gamma=0.01)'; a saved file; or an assembly such as "
    "'OffsetTree(Perceptron()), EpochGreedy(OccamBound())'."
)
_FROM_THE_COMMAND = "actions", "seed"
_NAME = re.compile(r"(bw\.)?(recipes\.)?(\w+)")


def is_saved(text: str) -> bool:
    """Whether the text means a file. A recipe's name wins over a file of that name."""
    if name := _NAME.fullmatch(text.strip()):
        return name[3] not in _makers() and os.path.exists(text)
    return os.path.exists(text) or not re.search(r"[(,]|^\s*$", text)


def resolve(text: str) -> Policy:
    """The policy that the text means. Unless it was saved, it has no actions yet."""
    if is_saved(text):
        if not os.path.exists(text):
            raise InputError(f"--policy {text!r}: there is no such file or recipe.")
        return load(text)
    makers = _makers()
    if (name := _NAME.fullmatch(text.strip())) and name[3] not in makers:
        hint = suggestion(name[3], recipes.__all__)
        raise InputError(f"--policy {text!r}: there is no such recipe or file. {hint}")
    try:
        return _as_policy(parse(text, makers))
    except AssemblyError as error:
        raise AssemblyError(f"--policy {text!r:.80}: {error}") from None


def offer(policy: Policy, actions: Sequence[Action]) -> None:
    """Give the data's actions to a policy that has none of its own."""
    if not policy.actions:
        policy.add_actions(actions)


def _as_policy(built: Any) -> Policy:
    if isinstance(built, Policy):
        return built
    if isinstance(built, Explorer):
        return Policy(explorer=built)
    parts = built if isinstance(built, tuple) else (built,)
    if not 1 <= len(parts) <= 2 or parts[0] is None:
        raise AssemblyError("An assembly is a model, then an explorer.")
    return Policy(*parts)


def _makers() -> dict[str, Callable[..., Any]]:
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
