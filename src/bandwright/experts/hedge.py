"""Hedge, and the algorithms that are Hedge on other losses."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import SMALLEST_VALUE, Floats
from bandwright.core.errors import InputError
from bandwright.core.numbers import real_number, whole_number
from bandwright.core.vectors import least_of
from bandwright.experts.loop import copy
from bandwright.experts.names import matched
from bandwright.experts.player import Mixer, Played
from bandwright.experts.seated import MOST_DIMENSIONS, Regret
from bandwright.experts.weights import ALL, FALLING, Weights, learn, new_weights, regret_bound


class HedgeState(NamedTuple):
    weights: Weights
    records: Floats  # [switches, last expert]: the least loss of such a sequence of experts

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        for switches in range(len(self.records) - 1, 0, -1):
            fewer, own = least_of(self.records[switches - 1]), self.records[switches]
            for expert in range(len(row)):
                own[expert] = min(own[expert], fewer) + row[expert]
        for expert in range(len(row)):
            self.records[0, expert] += row[expert]
        return learn(self.weights, self.weights.scratch_everyone, row, round)

    def aim(self, point: Floats) -> None:
        copy(self.weights.chances[ALL], point)


class _Exponential(Mixer[Regret]):
    """A player on a HedgeState."""

    def _start(
        self,
        settings: dict[str, Any],
        rate: float | None,
        seed: int | None,
        fraction: float = 0.0,
        switches: int = 0,
    ) -> None:
        """The first setting is the number of experts."""
        name, count = next(iter(settings.items()))
        settings[name] = count = whole_number(name, count, 1, MOST_DIMENSIONS // (switches + 1))
        weights = new_weights(count, rate, fraction, switches)
        state = HedgeState(weights, np.zeros((switches + 1, count)))
        super().__init__(state, count, settings, seed=seed)

    def _report(self) -> Regret:
        weights, records = self._seat.state
        bound = regret_bound(weights, self.rounds, len(records) - 1)
        return self._regret(int(records[-1].argmin()), records[-1].min(), bound)


class Hedge(_Exponential):
    """Follow each expert in proportion to exp(-rate * its total loss).

    By default the rate tunes itself, so the losses may have any scale or offset and the horizon
    need not be known. With N experts and losses that span s[t] in round t, the regret is at most
    sqrt(ln N * sum(s²)) + (4/3 ln N + 2) max(s). It stops growing if one expert is clearly best.

    >>> hedge = Hedge(n_experts=2, rate=np.log(3))
    >>> hedge.update([1.0, 0.0])
    0.5
    >>> hedge.distribution()
    array([0.25, 0.75])

    Freund and Schapire (1997); de Rooij, van Erven, Grünwald and Koolen (2014).
    """

    def __init__(
        self, n_experts: int, *, rate: float | None = None, seed: int | None = None
    ) -> None:
        self._start({"n_experts": n_experts, "rate": rate}, rate, seed)


class FixedShare(_Exponential):
    """Hedge that spreads a `share` of its weight evenly each round, and so follows drift.

    Its regret is against the best sequence of experts with at most m `switches`, and grows as
    sqrt(m T ln(N T)). The report's `best` is that sequence's last expert. By default the share is
    1 / (t + 1) after round t, and the rate tunes itself.

    >>> follower = FixedShare(n_experts=2, switches=1)
    >>> follower.run([[0, 1]] * 500 + [[1, 0]] * 500).report.loss < 10
    True

    Herbster and Warmuth (1998); Cesa-Bianchi, Gaillard, Lugosi and Stoltz (2012).
    """

    def __init__(
        self,
        n_experts: int,
        *,
        switches: int = 5,
        share: float | None = None,
        rate: float | None = None,
        seed: int | None = None,
    ) -> None:
        switches = whole_number("switches", switches, 0, 10_000)
        settings = {"n_experts": n_experts, "switches": switches, "share": share, "rate": rate}
        fraction = FALLING if share is None else real_number("share", share, SMALLEST_VALUE, 0.999)
        self._start(settings, rate, seed, fraction, switches)


class ExponentiatedGradient(_Exponential):
    """Minimise convex losses over the simplex, by Hedge on each one's gradient at the point played.

    The report is of those linear losses. Its regret is at least the true one against every fixed
    mixture, so Hedge's bound holds for that too.

    >>> target = np.array([0.7, 0.2, 0.1])
    >>> descent = ExponentiatedGradient(3)
    >>> descent.run(lambda round, point: point - target, rounds=500).points[-1].round(2)
    array([0.7, 0.2, 0.1])

    Kivinen and Warmuth (1997). `Portfolio` and `Combiner` work out the gradients for you.
    """

    _given = "gradients"

    def __init__(
        self, dimensions: int, *, rate: float | None = None, seed: int | None = None
    ) -> None:
        self._start({"dimensions": dimensions, "rate": rate}, rate, seed)


class WeightedMajority(_Exponential):
    """Repeat a random expert's advice, and multiply the weight of each that was wrong by `beta`.

    If the best of N experts errs m times, the expected mistakes are at most
    (m ln(1 / beta) + ln N) / (1 - beta). By default beta tunes itself, as Hedge's rate does. The
    losses are 1 for a mistake and 0 otherwise.

    >>> majority = WeightedMajority(n_experts=3, seed=1)
    >>> majority.learn(["rain", "sun", "rain"], "sun")
    >>> majority.predict(["snow", "snow", "snow"])
    'snow'

    Littlestone and Warmuth (1994).
    """

    def __init__(
        self, n_experts: int, *, beta: float | None = None, seed: int | None = None
    ) -> None:
        rate = None if beta is None else -math.log(real_number("beta", beta, 1e-30, 0.999999))
        self._start({"n_experts": n_experts, "beta": beta}, rate, seed)

    def predict(self, advice: Sequence[Any]) -> Any:
        """The advice of this round's drawn expert. Advice is any label."""
        advice, _ = matched(advice, self.names, row=True)
        return self._advice([advice])[0, self.choose()]

    def learn(self, advice: Sequence[Any], outcome: Any) -> None:
        """End a round with the right answer."""
        with self._lock:
            advice, names = matched(advice, self.names, row=True)
            self.update(_mistakes(self._advice([advice]), [outcome])[0])
            self.names = names

    def follow(
        self, advice: Sequence[Sequence[Any]], outcomes: Sequence[Any]
    ) -> tuple[NDArray[Any], Played[Regret]]:
        """`predict` and `learn` for each row of advice. Returns the predictions and the play."""
        with self._lock:
            advice, names = matched(advice, self.names)
            table = self._advice(advice)
            played, self.names = self.run(_mistakes(table, outcomes)), names
        return table[np.arange(len(table)), played.choices], played

    def _advice(self, advice: Any) -> NDArray[Any]:
        table = _labels(advice)
        if table.ndim != 2 or table.shape[1] != self._width:
            raise InputError(f"Each round's advice must have {self._width} items, one an expert.")
        return table


def _labels(values: Any) -> NDArray[Any]:
    """Lists stay objects, since NumPy would turn the numbers among texts into text."""
    return np.asarray(values, object if isinstance(values, list | tuple) else None)


def _mistakes(advice: NDArray[Any], outcomes: Any) -> NDArray[np.bool_]:
    right = _labels(outcomes)
    if right.shape != (len(advice),):
        raise InputError(f"Give one outcome for each round of advice, {len(advice):,} in all.")
    if (missing := (right != right) | (right == np.array(None))).any():
        raise InputError(f"The outcome of round {missing.argmax()} (counting from 0) is missing.")
    return np.asarray(advice != right[:, None], bool)
