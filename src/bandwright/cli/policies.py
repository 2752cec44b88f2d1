"""What `--policy` may be: a recipe, a saved file, or an assembly written as in Python."""

import os
import re
from collections.abc import Sequence

from bandwright.core.errors import AssemblyError, InputError, suggestion
from bandwright.policy import recipes
from bandwright.policy.actions import Action
from bandwright.policy.notation import assemble, makers
from bandwright.policy.policy import Policy, load

HELP = (
    f"A recipe ({', '.join(recipes.__all__)}), perhaps with arguments as in "
    "'banditron(gamma=0.01)'; a saved file; or an assembly such as "
    "'OffsetTree(Perceptron()), EpochGreedy(OccamBound())'."
)
_NAME = re.compile(r"(bw\.)?(recipes\.)?(\w+)")


def is_saved(text: str) -> bool:
    """Whether the text means a file. A recipe's name wins over a file of that name."""
    if name := _NAME.fullmatch(text.strip()):
        return name[3] not in makers() and os.path.exists(text)
    return os.path.exists(text) or not re.search(r"[(,]|^\s*$", text)


def resolve(text: str) -> Policy:
    """The policy that the text means. Unless it was saved, it has no actions yet."""
    if is_saved(text):
        if not os.path.exists(text):
            raise InputError(f"--policy {text!r}: there is no such file or recipe.")
        return load(text)
    if (name := _NAME.fullmatch(text.strip())) and name[3] not in makers():
        hint = suggestion(name[3], recipes.__all__)
        raise InputError(f"--policy {text!r}: there is no such recipe or file. {hint}")
    try:
        return assemble(text)
    except AssemblyError as error:
        raise AssemblyError(f"--policy {text!r:.80}: {error}") from None


def offer(policy: Policy, actions: Sequence[Action]) -> None:
    """Give the data's actions to a policy that has none of its own."""
    if not policy.actions:
        policy.add_actions(actions)
