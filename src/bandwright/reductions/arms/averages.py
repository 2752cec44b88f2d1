"""Each arm's mean reward, and how far off it may be."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bandwright.core.arrays import LARGEST_REWARD, Floats, Slots, signed
from bandwright.core.dispatch import inline, kernel
from bandwright.core.parts import register
from bandwright.core.rounds import SCORES, SPREADS, Feedback, Outlook, Round, Shape, find_leaders
from bandwright.reductions.arms.base import UNTRIED, note_leader
from bandwright.reductions.arms.divergence import highest_mean
from bandwright.reductions.arms.tallies import (
    FADED,
    HIGHEST,
    LOWEST,
    MEAN,
    ROOT,
    SQUARES,
    TOTAL,
    TRIED,
    UNIT,
    WEIGHT,
    Tallies,
    clear_arm,
    count_reward,
    new_tallies,
)
from bandwright.reductions.base import MARKS_UNTRIED, REWARDS, Ranged

SPREAD_NAMES = None, "hoeffding", "kl", "normal", "beta"
NONE, HOEFFDING, KL, NORMAL, BETA = range(5)
FIRST, FIXED, LEARNED = range(3)  # how an untried arm stands
LEVELS = {"hoeffding": 4.0, "kl": 1.0}
LONGEST_WINDOW = 10_000_000
LOG_STEPS = 64  # for "kl", ln t is rounded up to so many steps a unit, and idle arms keep a bound

ASKED_MEAN, ASKED_DIVERGENCE, ANSWER = range(3)


class AveragesState(NamedTuple):
    tallies: Tallies
    scratch_bounds: Floats  # [slot, field]: the last that `highest_mean` was asked, and gave
    spread: int
    level: float
    noise: float  # 0 if it is learned
    low: float
    high: float
    fresh: int
    threshold: float

    def scales_features(self) -> bool:
        return False

    def assess(self, round: Round, outlook: Outlook) -> int:
        arms, whole, slots = self.tallies.arms, self.tallies.whole, round.offer.actions
        faded, best, leading = FADED * whole[UNIT], -math.inf, 0
        usual = self.threshold if self.fresh == FIXED else round.reward_mean
        for position in range(len(slots)):
            arm = arms[slots[position]]
            score = outlook.scores[position] = arm[MEAN] if arm[WEIGHT] > faded else usual
            best, leading = note_leader(outlook.leaders, position, score, best, leading)
        if self.spread == HOEFFDING:
            _hoeffding_radii(self, round, outlook.spreads)
        elif self.spread == KL:
            _kl_radii(self, round, outlook)
        elif self.spread == NORMAL:
            _standard_errors(self, slots, outlook.spreads)
        elif self.spread == BETA:
            _beta_moments(self, slots, outlook)
            return find_leaders(outlook.scores, outlook.leaders)
        return leading

    def learn(self, round: Round, feedback: Feedback) -> None:
        count_reward(self.tallies, signed(round.offer.actions[feedback.position]), feedback.reward)

    def forget(self, head: int) -> None:
        clear_arm(self.tallies, head)


@inline
def _beta_moments(state: AveragesState, slots: Slots, outlook: Outlook) -> None:
    share = 1.0 / state.tallies.whole[UNIT]
    for position in range(len(slots)):
        count, mean = state.tallies.arms[slots[position], WEIGHT] * share, outlook.scores[position]
        outlook.spreads[position] = 0.0
        if count > FADED or state.fresh == FIRST:
            mean = outlook.scores[position] = (mean * count + 1.0) / (count + 2.0)
            outlook.spreads[position] = math.sqrt(mean * (1.0 - mean) / (count + 3.0))


@inline
def _standard_errors(state: AveragesState, slots: Slots, spreads: Floats) -> None:
    whole, untried = state.tallies.whole, UNTRIED if state.fresh == FIRST else 0.0
    prior, share = ((whole[HIGHEST] - whole[LOWEST]) / 2) ** 2, 1.0 / whole[UNIT]
    for position in range(len(slots)):
        arm = state.tallies.arms[slots[position]]
        count = arm[WEIGHT] * share
        variance = state.noise**2 * count if state.noise else arm[SQUARES] * share + prior
        spreads[position] = math.sqrt(variance) / count if count > FADED else untried


@inline
def _doubt(state: AveragesState, usual: float) -> tuple[float, float]:
    """level ln t, and the spread of an untried arm."""
    whole = state.tallies.whole
    rounds, tried = whole[TOTAL] / whole[UNIT], max(whole[TRIED], 1.0)
    nats = math.log(max(1.0, rounds) if state.fresh == FIRST else 1.0 + rounds / tried)
    nats = state.level * (math.ceil(nats * LOG_STEPS) / LOG_STEPS if state.spread == KL else nats)
    if state.fresh == LEARNED:
        return nats, _radius(state.spread, state.low, state.high, usual, nats / tried)
    return nats, UNTRIED if state.fresh == FIRST else 0.0


@kernel
def _radius(spread: int, low: float, high: float, mean: float, divergence: float) -> float:
    if spread == HOEFFDING:
        return (high - low) * math.sqrt(divergence / 2)
    share = max(0.0, (mean - low) / (high - low))
    return (high - low) * (highest_mean(share, divergence) - share)


@inline
def _hoeffding_radii(state: AveragesState, round: Round, spreads: Floats) -> None:
    (nats, untried), unit = _doubt(state, round.reward_mean), state.tallies.whole[UNIT]
    reach = (state.high - state.low) * math.sqrt(nats * unit / 2)
    for position in range(len(spreads)):
        arm = state.tallies.arms[round.offer.actions[position]]
        spreads[position] = reach * arm[ROOT] if arm[WEIGHT] > FADED * unit else untried


@inline
def _kl_radii(state: AveragesState, round: Round, outlook: Outlook) -> None:
    (nats, untried), unit = _doubt(state, round.reward_mean), state.tallies.whole[UNIT]
    for position, slot in enumerate(round.offer.actions):
        arm, kept = state.tallies.arms[slot], state.scratch_bounds[slot]
        tried, divergence = arm[WEIGHT] > FADED * unit, nats * unit / arm[WEIGHT]
        if tried and (kept[ASKED_MEAN] != arm[MEAN] or kept[ASKED_DIVERGENCE] != divergence):
            kept[ASKED_MEAN], kept[ASKED_DIVERGENCE] = arm[MEAN], divergence
            kept[ANSWER] = _radius(KL, state.low, state.high, arm[MEAN], divergence)
        outlook.spreads[position] = kept[ANSWER] if tried else untried


@register
@dataclass(frozen=True)
class Averages(Ranged):
    """Each arm's mean reward, whatever the context. After t rewards, n of them the arm's own:

    - `spread="normal"` is its standard error, for any scale of rewards. Unless the `noise` is
      given, the variance is the arm's own, with half the range seen so far as one more deviation.
    - `"hoeffding"` is (high - low) sqrt(level ln t / 2n), and `"kl"` reaches to the largest q with
      n kl(mean, q) <= level ln t. Each fails with a chance of about t^-level. The `level` is by
      default 4 and 1, as in UCB1 and KL-UCB.
    - `"beta"` gives the mean and deviation of Beta(1 + rewards, 1 + n - rewards).

    For restless arms, a reward's weight halves every `half_life` rewards, or only the last `window`
    count. An untried arm scores the mean of all rewards, with a boundless spread. For mortal arms
    it instead scores the number `fresh`, with none; or with `fresh="learned"`, the untried arms
    stand as one that has had a reward for each arm tried. t is then the rewards for each arm tried.

    >>> policy = Policy(Averages(), Thompson(), actions=["a", "b"], seed=1)
    >>> for action, reward in [("a", -5), ("b", 20), ("b", 30)]:
    ...     policy.learn(policy.decide(actions=[action]), reward)
    >>> policy.expected_rewards()
    {'a': -5.0, 'b': 25.0}

    Auer, Cesa-Bianchi and Fischer (2002); Garivier and Cappé (2011); Garivier and Moulines (2011);
    Chakrabarti, Kumar, Radlinski and Upfal (2008).
    """

    spread: str | None = "normal"
    level: float | None = None
    noise: float | None = None
    low: float = 0.0
    high: float = 1.0
    half_life: float | None = None
    window: int | None = None
    fresh: float | str | None = None

    contextual: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.check_choice("spread", *SPREAD_NAMES)
        self.check_range()
        bounded = self.spread in LEVELS
        if self.level is not None:
            self.check_number("level", 0.0, 1e6)
        if self.noise is not None:
            self.check_number("noise", 1e-30, LARGEST_REWARD)
        if self.half_life is not None:
            self.check_number("half_life", 1.0, 1e15)
        if self.window is not None:
            self.check_count("window", 1, LONGEST_WINDOW)
        if isinstance(self.fresh, str):
            self.check_choice("fresh", "learned")
        elif self.fresh is not None:
            self.check_number("fresh", *self.reward_range)
        for name, idle in {
            "level": self.level is not None and not bounded,
            "low": self.low != 0.0 and not bounded,
            "high": self.high != 1.0 and not bounded,
            "noise": self.noise is not None and self.spread != "normal",
            "fresh": self.fresh == "learned" and not bounded,
        }.items():
            if idle:
                self.refuse(name, f"left out with spread={self.spread!r}")
        if self.half_life and self.window:
            self.refuse("window", "left out if there is a half_life")

    @property
    def gives(self) -> set[str]:
        marks = self.spread not in (None, "beta") and self.fresh is None
        return {SCORES, REWARDS, *[SPREADS] * bool(self.spread), *[MARKS_UNTRIED] * marks}

    @property
    def reward_range(self) -> tuple[float, float]:
        anything = self.spread in (None, "normal")
        return (-LARGEST_REWARD, LARGEST_REWARD) if anything else super().reward_range

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls(half_life=50), cls("kl", window=100, fresh="learned")]

    def start(self, shape: Shape) -> AveragesState:
        fixed = isinstance(self.fresh, float)
        return AveragesState(
            new_tallies(shape.actions, self.half_life, self.window),
            np.zeros((shape.actions, 3)),
            SPREAD_NAMES.index(self.spread),
            LEVELS.get(self.spread or "", 0.0) if self.level is None else self.level,
            self.noise or 0.0,
            self.low,
            self.high,
            FIRST if self.fresh is None else FIXED if fixed else LEARNED,
            self.fresh if isinstance(self.fresh, float) else 0.0,
        )
