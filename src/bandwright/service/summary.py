"""Running totals over the settled decisions, for the status and the dashboard."""

import math
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from bandwright.offline.anytime import AnytimeLift
from bandwright.store.outcomes import Outcome

MOST_PERIODS, MOST_ACTIONS = 240, 10_000
LARGEST_BOUND = 1e6  # on a weight; past it, the interval is narrower without one
LIFT_BATCH = 512


class Tally(Struct, array_like=True, gc=False):
    """Counts of active picks: one for a decision, and one for each slot of a slate."""

    picks: int = 0
    rewarded: int = 0
    reward: float = 0.0

    def add(self, picks: int, rewarded: int, reward: float) -> None:
        self.picks += picks
        self.rewarded += rewarded
        self.reward += reward

    @property
    def mean(self) -> float | None:
        return self.reward / self.picks if self.picks else None

    @property
    def join_rate(self) -> float | None:
        return self.rewarded / self.picks if self.picks else None


class Summary(Struct):
    """Like a model, it is stored now and then and brought up to date from the log."""

    reached: int = 0
    total: Tally = msgspec.field(default_factory=Tally)
    inactive: int = 0
    shadowed: int = 0  # picks for which the baseline was returned
    matched: int = 0  # those of them that the model would have made too
    period: int = 1  # seconds; it doubles as the history grows
    periods: dict[int, Tally] = {}  # by start
    actions: dict[str, Tally] = {}
    lift: AnytimeLift | None = None
    lift_since: float = 0.0
    unadded: list[tuple[float, float]] = []  # rewards, and the baseline's weights

    def take(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.number > self.reached:
                self.reached = outcome.number
                if outcome.active:
                    self._count(outcome)
                else:
                    self.inactive += 1

    def _count(self, outcome: Outcome) -> None:
        rewards, period = outcome.rewards, self._period(outcome.time)
        for pick, reward, received in zip(outcome.picks, rewards, outcome.received, strict=True):
            rewarded = received is not None
            self.total.add(1, rewarded, reward)
            period.add(1, rewarded, reward)
            if (label := pick.label) not in self.actions and len(self.actions) < MOST_ACTIONS:
                self.actions[label] = Tally()
            if own := self.actions.get(label):
                own.add(1, rewarded, reward)
            if pick.preferred is not None:
                self.shadowed += 1
                self.matched += pick.preferred == pick.action
        if outcome.settings.mode == "online":
            self._compare(outcome, rewards[0])

    def _period(self, time: float) -> Tally:
        start = int(time) // self.period * self.period
        if start not in self.periods:
            while self.periods and start - min(self.periods) >= MOST_PERIODS * self.period:
                finer, self.periods, self.period = self.periods, {}, 2 * self.period
                for old, tally in finer.items():
                    merged = self.periods.setdefault(old - old % self.period, Tally())
                    merged.add(tally.picks, tally.rewarded, tally.reward)
                start -= start % self.period
            self.periods.setdefault(start, Tally())
        return self.periods[start]

    def _compare(self, outcome: Outcome, reward: float) -> None:
        """Only a slate's first slot counts: later probabilities depend on the earlier picks.

        The interval needs bounds on rewards and weights. When one breaks, it starts again.
        """
        pick, floor, lift = outcome.picks[0], outcome.settings.floor, self.lift
        if pick.baseline not in pick.among:
            return
        bound = len(pick.among) / floor if floor else math.inf
        low, high = lift.reward_range if lift else (0.0, 1.0)
        largest = (lift.largest_weight or math.inf) if lift else 0.0
        if not low <= reward <= high or bound > largest:
            wider = 2 * reward if reward < low else low, 2 * reward if reward > high else high
            largest = 2 * bound if bound > largest else largest
            self.lift = AnytimeLift(wider, 0.95, largest if largest <= LARGEST_BOUND else None)
            self.lift_since, self.unadded = outcome.time, []
        self.unadded.append((reward, (pick.action == pick.baseline) / pick.probability))
        if len(self.unadded) >= LIFT_BATCH:
            self.current_lift()

    def current_lift(self) -> AnytimeLift | None:
        """The served policy's mean reward, less that of always taking the baseline."""
        if self.lift and self.unadded:
            (rewards, weights), self.unadded = zip(*self.unadded, strict=True), []
            self.lift.add(rewards, 1.0, weights)
        return self.lift


def read_summary(text: str | None) -> Summary:
    return msgspec.json.decode(text, type=Summary) if text else Summary()
