"""A table of means."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwright.core.arrays import Floats
from bandwright.core.dispatch import inline
from bandwright.core.parts import register
from bandwright.core.rounds import Outlook, Round, Shape
from bandwright.learners.base import ANY_TARGET, ESTIMATES, Learner

WEIGHT, MEAN = range(2)
EVERY_ROW = 0  # the constant's slot


class LookupState(NamedTuple):
    cells: Floats  # [feature, head, WEIGHT or MEAN]

    def estimate(self, round: Round, outlook: Outlook) -> None:
        for position in range(len(outlook.scores)):
            head, total, found = round.offer.actions[position], 0.0, 0
            for slot in round.raw.slots:
                total += self.cells[slot, head, MEAN]
                found += self.cells[slot, head, WEIGHT] > 0.0
            overall = self.cells[EVERY_ROW, head]
            otherwise = overall[MEAN] if overall[WEIGHT] else round.reward_mean
            outlook.scores[position] = total / found if found else otherwise

    def regress(
        self, round: Round, position: int, target: float, weight: float, fresh: bool
    ) -> None:
        if weight > 0.0:
            head = round.offer.actions[position]
            _add(self.cells[EVERY_ROW, head], target, weight)
            for slot in round.raw.slots:
                _add(self.cells[slot, head], target, weight)

    def forget(self, head: int) -> None:
        for slot in range(len(self.cells)):
            self.cells[slot, head, WEIGHT] = self.cells[slot, head, MEAN] = 0.0


@inline
def _add(cell: Floats, target: float, weight: float) -> None:
    cell[WEIGHT] += weight
    cell[MEAN] += (target - cell[MEAN]) * (weight / cell[WEIGHT])


@register
@dataclass(frozen=True)
class Lookup(Learner):
    """Predict an action's mean target so far in the context's category. It is exact, and quick.

    With several categories or words it averages their means, and with none that the action was
    tried in, it gives the action's overall mean. It cannot use the size of a number.

    >>> Regression(Lookup())
    Regression(Lookup())

    Sutton and Barto (1998).
    """

    centres_itself = True
    gives = (ESTIMATES, ANY_TARGET)

    def start(self, shape: Shape) -> LookupState:
        return LookupState(np.zeros((shape.features, shape.actions, 2)))
