"""FastCB: inverse gap weighting, relative to what the leader loses."""

from dataclasses import dataclass
from typing import NamedTuple

from bandwright.core.arrays import LARGEST_VALUE, Floats
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, Clock, Outlook, Shape
from bandwright.explorers.base import Explorer, give_rest_to_leaders

LEAST_LOSS = 1e-6  # of the rewards' scale


class FastCBState(NamedTuple):
    gamma: float
    growth: float
    best: float

    def distribution(self, outlook: Outlook, clock: Clock, out: Floats) -> None:
        top = outlook.scores[outlook.leaders[0]]
        loss = max(self.best - top, LEAST_LOSS * clock.reward_scale)
        gamma = self.gamma * clock.round**self.growth / loss
        for position in range(len(out)):
            out[position] = 1.0 / (len(out) + gamma * (top - outlook.scores[position]))
        give_rest_to_leaders(outlook, out)


@register
@dataclass(frozen=True)
class FastCB(Explorer):
    """Explore less where the leader is expected to lose little.

    An action's loss f is `best`, the highest possible reward, less its score. With K actions and
    leader b in round t, p[a] = f[b] / (K f[b] + gamma * t^growth * (f[a] - f[b])); the leaders
    share the rest. Every action has a positive chance. It suits a learner with logistic loss.

    >>> FastCB(gamma=4.0).distribution([0.8, 0.4])
    array([0.9, 0.1])

    Foster and Krishnamurthy (2021).
    """

    gamma: float = 100.0
    growth: float = 0.5
    best: float = 1.0

    needs = (SCORES,)

    def __post_init__(self) -> None:
        self.check_number("gamma", 0.0, 1e12)
        self.check_number("growth", 0.0, 1.0)
        self.check_number("best", -LARGEST_VALUE, LARGEST_VALUE)

    def start(self, shape: Shape) -> FastCBState:
        return FastCBState(self.gamma, self.growth, self.best)
