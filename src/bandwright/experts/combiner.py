"""Combine forecasts of a number, online."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandwright.core.arrays import Floats, Slots
from bandwright.core.copies import copy_at, stacked
from bandwright.core.dispatch import inline, kernel
from bandwright.core.errors import InputError, suggestion
from bandwright.core.numbers import real_array, real_number, whole_number
from bandwright.core.vectors import dot
from bandwright.experts.names import matched
from bandwright.experts.seated import Regret, Seated
from bandwright.experts.weights import (
    ALL,
    FALLING,
    KEEP,
    Weights,
    learn,
    new_weights,
    present,
    regret_bound,
)

MOST_FORECASTS = 1 << 20
SQUARED = -1.0  # in place of a quantile
LINEAR, USUAL_SPAN, FORECAST, LOSS = range(4)
WIDEST, CLIPPED, GAPPY = range(3)
OUTLIER = 8.0  # a member that forgets takes no span of losses as wider than so many usual ones
SPAN_MEMORY = 0.05


class Member(NamedTuple):
    """The settings of one set of weights."""

    linear: float  # how far it learns from gradients, and not from each forecast's own loss
    share: float = 0.0
    switches: int = 0
    half_life: float = math.inf


METHODS = {
    "auto": (
        Member(0.0),
        Member(1.0),
        Member(0.0, FALLING, 5, 64.0),
        Member(0.95, half_life=64.0),  # the rest keeps a hopeless forecast from being forgiven
        Member(0.95, half_life=1024.0),
    ),
    "hedge": (Member(0.0),),
    "gradient": (Member(1.0),),
    "share": (Member(0.0, FALLING, 5),),
}


def losses_of(quantile: float, error: Any) -> Any:
    """The loss of a forecast less its outcome, or of an array of those."""
    if quantile == SQUARED:
        return error * error
    return abs(error) + (1.0 - 2.0 * quantile) * error


loss_of = inline(losses_of)


@inline
def _slope(quantile: float, error: float) -> float:
    if quantile == SQUARED:
        return 2.0 * error
    return float(np.sign(error)) + (1.0 - 2.0 * quantile)


class CombinerState(NamedTuple):
    """A row is the forecasts and then the outcome; the point is the weights and then the result."""

    members: Weights  # stacked
    notes: Floats  # [LINEAR..., member]
    chair: Weights  # over the members
    numbers: Floats
    regrets: Floats  # by forecast, over the rounds that had it
    scratch_slots: Slots
    scratch_forecasts: Floats
    scratch_losses: Floats
    quantile: float

    def absorb(self, row: Floats, point: Floats, round: int) -> float:
        size, count, outcome = len(row) - 1, 0, row[len(row) - 1]
        for slot in range(size):
            count, point[slot] = count + (row[slot] == row[slot]), 0.0
        slots, forecasts = self.members.scratch_everyone[0], row[:size]
        if count < size:
            slots, forecasts = self.scratch_slots[:count], self.scratch_forecasts[:count]
            _gather(row, slots, forecasts)
        point[size] = _forecast(self, slots, forecasts, point) if count else math.nan
        loss = loss_of(self.quantile, point[size] - outcome)
        if loss == loss:
            self.numbers[GAPPY] += count < size
            for slot in range(size):
                regret = loss - loss_of(self.quantile, row[slot] - outcome)
                self.regrets[slot] += regret if regret == regret else 0.0
            for member in range(self.notes.shape[1]):
                _teach_member(self, member, slots, forecasts, outcome, round)
            if self.notes.shape[1] > 1:
                _teach_chair(self, round)
        return float(loss)


@inline
def _gather(row: Floats, slots: Slots, forecasts: Floats) -> None:
    slot = 0
    for position in range(len(slots)):
        while row[slot] != row[slot]:
            slot += 1
        slots[position], forecasts[position], slot = slot, row[slot], slot + 1


@inline
def _forecast(state: CombinerState, slots: Slots, forecasts: Floats, shares: Floats) -> float:
    """Note each member's forecast, add up the weights in `shares`, and return the result."""
    for member in range(state.notes.shape[1]):
        weights, say = copy_at(state.members, member), state.chair.chances[ALL, member]
        chances = weights.chances[present(weights, slots)]
        for position in range(len(slots)):
            shares[slots[position]] += say * chances[position]
        state.notes[FORECAST, member] = dot(forecasts, chances)
    return dot(state.notes[FORECAST], state.chair.chances[ALL])


@inline
def _teach_member(
    state: CombinerState, member: int, slots: Slots, forecasts: Floats, outcome: float, round: int
) -> None:
    weights, notes = copy_at(state.members, member), state.notes
    losses, error = state.scratch_losses[: len(slots)], notes[FORECAST, member] - outcome
    notes[LOSS, member], slope = loss_of(state.quantile, error), _slope(state.quantile, error)
    linear = notes[LINEAR, member]
    for position in range(len(slots)):
        off = forecasts[position] - outcome
        losses[position] = linear * slope * off + (1.0 - linear) * loss_of(state.quantile, off)
    if weights.numbers[KEEP] < 1.0:
        usual = notes[USUAL_SPAN, member]
        _, span = _narrow(losses, OUTLIER * usual if usual else math.inf)
        notes[USUAL_SPAN, member] += max(SPAN_MEMORY, 1.0 / round) * (span - usual)
    learn(weights, slots, losses, round)


@inline
def _teach_chair(state: CombinerState, round: int) -> None:
    """No round counts for more than the widest before it, which costs that one's span in all."""
    losses, numbers = state.notes[LOSS], state.numbers
    span, kept = _narrow(losses, numbers[WIDEST])
    numbers[WIDEST], numbers[CLIPPED] = max(span, numbers[WIDEST]), numbers[CLIPPED] + span - kept
    learn(state.chair, state.chair.scratch_everyone, losses, round)


@kernel
def _narrow(losses: Floats, widest: float) -> tuple[float, float]:
    """Scale losses so that they span no more than this. Returns the span before and after."""
    low, high = math.inf, -math.inf
    for loss in losses:
        low, high = min(low, loss), max(high, loss)
    for i in range(len(losses) if high - low > widest else 0):
        losses[i] = (losses[i] - low) * (widest / (high - low))
    return high - low, min(high - low, widest)


@dataclass(frozen=True)
class Combined:
    """By round: the combined forecast, the weights that made it, and its loss or else NaN."""

    forecasts: Floats
    weights: Floats
    losses: Floats
    report: Regret


class Combiner(Seated[Regret]):
    """Average forecasts of a number, with weights learned from the outcomes so far.

    `loss` is "squared", "absolute", or a quantile from 0 to 1 for twice the pinball loss. The
    `method` "hedge" competes with the best forecast, "gradient" with the best fixed average, and
    "share" with a best forecast that changes. "auto" runs Hedge over the first two and three that
    forget and shrug off outliers, so its regret too grows as sqrt(T) against either. A forecast
    that is NaN or None sits the round out. Each is judged on the rounds that had it.

    >>> combiner = Combiner(n_forecasts=2)
    >>> _ = combiner.run([[9.0, 13.0]] * 200, [10.0] * 200)
    >>> round(combiner.predict([19.0, 23.0]), 1)
    20.0

    Cesa-Bianchi and Lugosi (2006), chapter 2; Freund, Schapire, Singer and Warmuth (1997).
    """

    _given = "forecasts"
    _takes_gaps = True
    _extras = 1

    def __init__(
        self,
        n_forecasts: int,
        *,
        loss: str | float = "squared",
        method: str = "auto",
        rate: float | None = None,
    ) -> None:
        size = self._size = whole_number("n_forecasts", n_forecasts, 1, MOST_FORECASTS)
        if not isinstance(method, str) or method not in METHODS:
            raise InputError(f"There is no method {method!r}. {suggestion(str(method), METHODS)}")
        if rate is not None and method == "auto":
            raise InputError("The method 'auto' tunes its own rates. With a rate, choose another.")
        members = METHODS[method]
        notes = np.zeros((LOSS + 1, len(members)))
        notes[LINEAR] = [member.linear for member in members]
        weights = [
            new_weights(size, rate, one.share, one.switches, 0.5 ** (1.0 / one.half_life))
            for one in members
        ]
        state = CombinerState(
            stacked(weights),
            notes,
            new_weights(len(members), None),
            np.zeros(3),
            np.zeros(size),
            np.zeros(size, np.uint32),
            np.zeros(size),
            np.zeros(size),
            quantile_of(loss),
        )
        settings = {"n_forecasts": size, "loss": loss, "method": method, "rate": rate}
        super().__init__(state, size + 1, settings)

    def predict(self, forecasts: ArrayLike) -> float:
        """The combined forecast, or NaN if none was given. It changes nothing."""
        with self._lock:
            self._row[-1] = math.nan
            self._step(forecasts)
            return self._point.item(-1)

    def weights(self, forecasts: ArrayLike | None = None) -> Floats:
        """The weights that `predict` would give these forecasts; by default, with none missing."""
        with self._lock:
            self.predict(np.zeros(self._size) if forecasts is None else forecasts)
            return self._point[:-1].copy()

    def update(self, forecasts: ArrayLike, outcome: float | None) -> float:
        """Learn the outcome of some forecasts, and return the loss of their combination."""
        if not isinstance(outcome, float):
            outcome = float(real_array("The outcome", outcome))
        with self._lock:
            self._row[-1] = outcome
            return self._step(forecasts)

    def run(self, forecasts: ArrayLike, outcomes: ArrayLike) -> Combined:
        """`predict` and then `update` for each row. A missing outcome teaches nothing."""
        with self._lock:
            given, names = matched(forecasts, self.names)
            table = real_array("forecasts", given, None, self._size)
            rows = np.column_stack([table, real_array("outcomes", outcomes, len(table))])
            rounds, self.names = self._run(rows), names
            return Combined(
                rounds.points[:, -1], rounds.points[:, :-1], rounds.losses, self.report()
            )

    def _place(self, row: int | None, column: int) -> str:
        if column < self._size:
            return super()._place(row, column)
        return "The outcome" if row is None else f"outcomes, item {row} (counting from 0)"

    def _report(self) -> Regret:
        state = self._seat.state
        first = Weights(*(array[0] for array in state.members))
        bound = regret_bound(first, self.rounds)
        if len(state.chair.totals) > 1:
            bound += regret_bound(state.chair, self.rounds) + state.numbers[CLIPPED]
        best = int(state.regrets.argmax())
        loss = self._seat.loss[0] - state.regrets[best]
        return self._regret(best, loss, None if state.numbers[GAPPY] else bound)


def quantile_of(loss: str | float) -> float:
    """The quantile that a loss asks for, or SQUARED."""
    if not isinstance(loss, str):
        return real_number("A quantile loss", loss, 1e-6, 1.0 - 1e-6)
    if loss not in ("squared", "absolute"):
        raise InputError(f"The loss is 'squared', 'absolute' or a quantile like 0.9, not {loss!r}.")
    return SQUARED if loss == "squared" else 0.5
