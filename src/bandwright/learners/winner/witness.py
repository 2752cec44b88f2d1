"""What a witness is: a learner that gives `OneWinner` signs of which action is the right one."""

import math
from typing import ClassVar, NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline, kernel, operation
from bandwright.core.parts import Part
from bandwright.core.rounds import Round
from bandwright.core.state import State

SIGNS = 2  # how many kinds of sign a witness may give


class Witness(Part):
    """Its state implements `testify`, `witness` and `fade`."""

    kind: ClassVar[str] = "witness"


class Outcome(NamedTuple):
    """Whether the chosen action paid, and how often a wrong and a right action are thought to."""

    position: int
    paid: bool
    low: float
    high: float


@operation
def testify(state: State, round: Round, signs: Floats, doubts: Floats) -> None:
    """Write signs[kind, position], on the scale of log-odds, and add any deviation to `doubts`.

    The signs arrive as zeros. Nothing else but scratch may change.
    """
    raise NotImplementedError("this witness's state has no method testify")


@operation
def witness(state: State, round: Round, outcome: Outcome) -> None:
    """Learn an outcome. The last call was `testify` on this same round."""
    raise NotImplementedError("this witness's state has no method witness")


@kernel
def contrast(chances: Floats, position: int) -> float:
    """Return one position's log-odds, and turn the chances into its slope in each score."""
    rest = 1e-30
    for i in range(len(chances)):
        rest += chances[i] * (i != position)
    odds = math.log(chances[position] / rest)
    for i in range(len(chances)):
        chances[i] = -chances[i] / rest if i != position else 1.0
    return odds


@inline
def likelihood(outcome: Outcome, right: bool) -> float:
    """The outcome's chance, were the chosen action the right one, or were it not."""
    pays = outcome.high if right else outcome.low
    return pays if outcome.paid else 1.0 - pays


@inline
def clarity(outcome: Outcome) -> float:
    """How much an outcome can tell: 1 if exactly the right action pays, near 0 if any may."""
    return (outcome.high - outcome.low) ** 2 / (outcome.high * (1.0 - outcome.low))


@inline
def evidence(outcome: Outcome, chance: float) -> tuple[float, float]:
    """The outcome's score and Fisher information for the log-odds that the action was right."""
    pays = outcome.low + (outcome.high - outcome.low) * chance
    slope = (outcome.high - outcome.low) * chance * (1.0 - chance)
    noise = pays * (1.0 - pays)
    return slope * (outcome.paid - pays) / noise, slope * slope / noise
