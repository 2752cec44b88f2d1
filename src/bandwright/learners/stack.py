"""Several learners as one, each weighted by how well it has predicted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import operation
from bandwright.core.parts import register
from bandwright.core.rounds import SPREADS, Outlook, Round, Shape
from bandwright.core.state import State
from bandwright.learners.base import (
    ACTION_FEATURES,
    ANY_TARGET,
    ESTIMATES,
    FADES,
    Learner,
    consult,
    fade,
    forget,
    new_opinion,
    regress,
)
from bandwright.learners.bayesian_ridge import BayesianRidge
from bandwright.learners.blending import Blend, new_blend, reweigh
from bandwright.learners.kernel_ridge import KernelRidge
from bandwright.learners.linear import Linear
from bandwright.learners.moments import MEAN, add_target

Lesson = tuple[int, float, float, bool]  # the arguments of `regress`, from the position on


@operation
def poll(members: State, round: Round, outlook: Outlook, mean: float, weights: Floats) -> None:
    """Add each member's estimates to the outlook, in proportion to its weight."""


@operation
def teach(members: State, round: Round, lesson: Lesson, mean: float, guesses: Floats) -> None:
    """Write each member's guess at a target, and then let it learn the target."""


class Nobody(NamedTuple):
    unused: int = 0

    def fade(self, head: int, keep: float) -> None:
        pass

    def forget(self, head: int) -> None:
        pass


class Members(NamedTuple):
    """A learner, and the rest of the stack."""

    first: State
    rest: State
    scratch: Floats
    centred: bool  # the first learns targets less their mean

    def poll(self, round: Round, outlook: Outlook, mean: float, weights: Floats) -> None:
        consult(self.first, round, self.scratch)
        for position in range(len(outlook.scores)):
            score = self.scratch[0, position] + mean * self.centred
            outlook.scores[position] += weights[0] * score
            outlook.spreads[position] += weights[0] * self.scratch[1, position]
        poll(self.rest, round, outlook, mean, weights[1:])

    def teach(self, round: Round, lesson: Lesson, mean: float, guesses: Floats) -> None:
        position, target, weight, fresh = lesson
        if not fresh:
            consult(self.first, round, self.scratch)
        guesses[0] = self.scratch[0, position] + mean * self.centred
        regress(self.first, round, position, target - mean * self.centred, weight, True)
        teach(self.rest, round, lesson, mean, guesses[1:])

    def fade(self, head: int, keep: float) -> None:
        fade(self.first, head, keep)
        fade(self.rest, head, keep)

    def forget(self, head: int) -> None:
        forget(self.first, head)
        forget(self.rest, head)


class StackState(NamedTuple):
    members: State
    blend: Blend
    targets: Floats

    def estimate(self, round: Round, outlook: Outlook) -> None:
        for position in range(len(outlook.scores)):
            outlook.scores[position] = outlook.spreads[position] = 0.0
        poll(self.members, round, outlook, self.targets[MEAN], self.blend.weights)

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        if weight > 0.0:
            add_target(self.targets, target, weight)
            lesson = position, target, weight, fresh
            teach(self.members, round, lesson, self.targets[MEAN], self.blend.scratch_guesses)
            reweigh(self.blend, target)

    def fade(self, head: int, keep: float) -> None:
        fade(self.members, head, keep)

    def forget(self, head: int) -> None:
        forget(self.members, head)


@register
@dataclass(frozen=True)
class Stack(Learner):
    """Average several learners, trusting each as far as it has predicted new targets well.

    Every member guesses each target before it learns it. The weights are those, none negative and
    summing to 1, whose average guess has had the least squared error, recent rounds counting most.
    A stack takes action features if any member does, and gives spreads if all do.

    >>> Regression(Stack([Linear(), KernelRidge()]))
    Regression(Stack([Linear(), KernelRidge()]))

    Wolpert (1992); Breiman (1996).
    """

    members: Sequence[Learner] = (BayesianRidge(), KernelRidge())

    centres_itself = True

    def __post_init__(self) -> None:
        self.check_parts("members", Learner, ESTIMATES)

    @property
    def gives(self) -> Collection[str]:
        each = [set(member.gives) for member in self.members]
        common = {ESTIMATES, SPREADS, ANY_TARGET, FADES}.intersection(*each)
        return common | {ACTION_FEATURES} & set().union(*each)

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls([Linear(), KernelRidge()])]

    def start(self, shape: Shape) -> StackState:
        members: State = Nobody()
        for member in self.members[::-1]:
            members = Members(
                member.start(shape), members, new_opinion(shape), member.wants_centred
            )
        return StackState(members, new_blend(len(self.members)), np.zeros(3))
