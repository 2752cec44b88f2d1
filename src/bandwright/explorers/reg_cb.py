"""RegCB: confidence intervals from all the regressors that still fit."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import Floats
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, SPREADS, Clock, Outlook, Shape
from bandwright.explorers.base import Explorer, normalise


class RegCBState(NamedTuple):
    slack: float
    eliminate: bool

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        width = math.sqrt(self.slack * math.log(len(out) * clock.round))
        bar = -math.inf
        for position in range(len(out)):
            score, reach = outlook.scores[position], width * outlook.spreads[position]
            out[position] = score + reach
            bar = max(bar, score - reach if self.eliminate else out[position])
        for position in range(len(out)):
            out[position] = out[position] >= bar
        normalise(out)


@register
@dataclass(frozen=True)
class RegCB(Explorer):
    """Trust every regressor whose squared loss is within slack * ln(K t) noise units of the best.

    For least squares, their predictions fill score ± sqrt(slack * ln(K t)) * spread, with K
    actions in round t. It plays the highest upper end. With `eliminate`, it plays evenly among
    the actions whose upper end reaches the highest lower end. The others get 0; see `Floor`.

    >>> RegCB(slack=1.0, eliminate=True).distribution([1.0, 0.9, 0.0], spreads=0.1)
    array([0.5, 0.5, 0. ])

    Foster, Agarwal, Dudík, Luo and Schapire (2018); Bietti, Agarwal and Langford (2021).
    """

    slack: float = 0.2
    eliminate: bool = False

    needs = (SCORES, SPREADS)

    def __post_init__(self) -> None:
        self.check_number("slack", 0.0, 1e6, strict=True)
        self.check_choice("eliminate", False, True)

    def start(self, shape: Shape) -> RegCBState:
        return RegCBState(self.slack, bool(self.eliminate))
