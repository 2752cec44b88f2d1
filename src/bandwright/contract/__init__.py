"""The rules that every part obeys, as checks that anyone can run on a part of their own."""

from collections.abc import Callable

from bandwright.contract import rules
from bandwright.contract.hosts import host
from bandwright.core.dispatch import checking_bounds
from bandwright.core.errors import AssemblyError, ContractError
from bandwright.core.parts import PARTS, Part
from bandwright.policy.policy import Policy

__all__ = ["check", "examples"]


def examples() -> list[Part]:
    """The example settings of every registered part."""
    return [example for part in PARTS.values() for example in part.examples()]


def check(part: Part | type[Part]) -> None:
    """Run a part, or each example of a class, inside an assembly that checks every array index.

    Raises a ContractError that names the first rule broken.
    """
    if isinstance(part, type) and issubclass(part, Part):
        for example in part.examples():
            check(example)
        return
    if not isinstance(part, Part):
        raise AssemblyError(f"{part!r} is not a learner, model, explorer or bound.")
    with checking_bounds():
        make = host(part)
        for rule in rules.RULES:
            _apply(rule, part, make)


def _apply(rule: rules.Rule, part: Part, make: Callable[..., Policy]) -> None:
    try:
        fault = rule(part, make)
    except Exception as error:
        raise ContractError(f"{part!r} failed on: {rule.__doc__} It raised {error!r}") from error
    if fault:
        raise ContractError(f"{part!r} breaks the rule: {rule.__doc__} {fault}")
