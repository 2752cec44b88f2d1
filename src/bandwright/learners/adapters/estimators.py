"""Heads around a scikit-learn estimator: one that steps, and one that is refitted."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwright.core.arrays import Floats, Slots
from bandwright.core.errors import AssemblyError
from bandwright.core.rounds import Round
from bandwright.features.scaler import CLIP
from bandwright.learners.adapters.blueprint import Blueprint
from bandwright.learners.adapters.heads import StepwiseHead

ENOUGH = 50  # examples, of each class if there are classes; a fit that fails with fewer just waits

Example = tuple[Slots, Floats, float, float]  # a raw row, its target and its weight


def _predicted(estimator: Any, row: Floats, classifies: bool) -> float:
    with np.errstate(all="ignore"):
        if classifies and hasattr(estimator, "predict_proba"):
            return float(estimator.predict_proba(row)[0, 1])
        if classifies and hasattr(estimator, "decision_function"):
            return (1.0 + math.tanh(estimator.decision_function(row).item() / 2.0)) / 2.0
        return float(estimator.predict(row).item())


def _failure(blueprint: Blueprint, error: Exception) -> AssemblyError:
    return AssemblyError(f"{blueprint.text} cannot be fitted. scikit-learn says: {error}")


class PartialFit(StepwiseHead):
    """Its input has a fixed width, so features beyond `columns` share places."""

    def __init__(self, blueprint: Blueprint, columns: int) -> None:
        super().__init__(blueprint.manners)
        self.blueprint, self.columns = blueprint, columns

    def _dense(self, round: Round) -> Floats:
        slots, values = round.row.slots[1:], round.row.values[1:].astype(float)
        if self.blueprint.counts_only:
            slots, values = round.raw.slots, round.raw.values.clip(0.0)
        return np.bincount((slots - 1) % self.columns, values, self.columns).astype(float)[None]

    def predict(self, round: Round) -> float:
        if self.model is None:
            return math.nan
        found = _predicted(self.model, self._dense(round), self.manners.classifies)
        if not math.isfinite(found) and self.count >= ENOUGH:
            raise AssemblyError(
                f"{self.blueprint.text} predicts {found} after learning row by row. Inside "
                "make_pipeline(...) it would be refitted in batches."
            )
        return found

    def step(self, round: Round, target: float, weight: float) -> None:
        model = self.blueprint.build(round.seed) if self.model is None else self.model
        options: dict[str, Any] = {"sample_weight": [weight]} if self.manners.weighs else {}
        if self.manners.classifies:
            options["classes"] = [0, 1]
        try:
            model.partial_fit(self._dense(round), [target], **options)
        except ValueError as error:
            raise _failure(self.blueprint, error) from error
        self.model = model

    def packed(self) -> list[Any]:
        """All that it has learned."""
        return [self.model, self.count, self.heaviest]

    def unpack(self, packed: list[Any]) -> None:
        """Undo `packed`."""
        self.model, self.count, self.heaviest = packed[0], int(packed[1]), float(packed[2])
        if self.model is not None and type(self.model) is not type(self.blueprint.build(0)):
            raise ValueError(f"it holds a {type(self.model).__name__}, not {self.blueprint.text}")


class Fit:
    """An estimator fitted to raw rows, with the columns and scales that those rows gave."""

    def __init__(
        self, blueprint: Blueprint, examples: list[Example], columns: int, seed: int
    ) -> None:
        rows, slots, values, targets, weights = _joined(examples)
        self.classifies, self.estimator = blueprint.manners.classifies, None
        self.mean = float(np.average(targets, weights=weights))
        targets, weights = blueprint.manners.suit(
            targets, weights / weights.max(), seed, len(slots)
        )
        kept = weights > 0.0
        self.spread = float(targets[kept].std())
        if self.spread == 0.0 or not len(slots):
            return
        names, counts = np.unique(slots, return_counts=True)
        self.slots = np.sort(names[np.argsort(-counts, kind="stable")[:columns]])
        table = self._table(len(examples), rows, slots, values)
        numeric = ((table != 0.0) & (table != 1.0)).any(axis=0)
        self.centres, self.sizes = table.mean(axis=0) * numeric, table.std(axis=0) * numeric
        self.sizes[self.sizes <= 1e-12 * np.abs(self.centres)] = 1.0
        self.origin = 0.0 if blueprint.positive else self.mean
        targets = targets if self.classifies else (targets - self.origin) / self.spread
        self._fit(blueprint, seed, self._scaled(table)[kept], targets[kept], weights[kept])

    def _fit(
        self, blueprint: Blueprint, seed: int, table: Floats, targets: Any, weights: Floats
    ) -> None:
        options = {"sample_weight": weights / weights.mean()} if blueprint.manners.weighs else {}
        try:
            estimator = blueprint.build(seed).fit(table, targets, **options)
            _predicted(estimator, table[:1], self.classifies)
        except ValueError as error:
            examples = np.bincount(targets).min() if self.classifies else len(targets)
            if examples >= ENOUGH or isinstance(error, TypeError):  # as is a bad parameter
                raise _failure(blueprint, error) from error
        else:
            self.estimator = estimator

    def _table(self, count: int, rows: NDArray[Any], slots: Slots, values: Floats) -> Floats:
        places = np.searchsorted(self.slots, slots).clip(max=len(self.slots) - 1)
        known, table = self.slots[places] == slots, np.zeros((count, len(self.slots)))
        table[rows[known], places[known]] = values[known]
        return table

    def _scaled(self, table: Floats) -> Floats:
        return np.asarray((table - self.centres) / self.sizes).clip(-CLIP, CLIP)

    def predict(self, slots: Slots, values: Floats) -> float:
        """The estimator's prediction; without one, the mean target."""
        if self.estimator is None:
            return self.mean
        row = self._scaled(self._table(1, np.zeros(len(slots), int), slots, values))
        found = _predicted(self.estimator, row, self.classifies)
        return found if self.classifies else self.origin + self.spread * found


def _joined(examples: list[Example]) -> list[NDArray[Any]]:
    """The row, slot and value of every entry, then each row's target and weight."""
    slots, values, targets, weights = zip(*examples, strict=True)
    rows = np.repeat(np.arange(len(slots)), [len(one) for one in slots])
    return [rows, np.concatenate(slots), np.concatenate(values), *np.array([targets, weights])]


class Refit:
    """It keeps the examples of its last fit, and those that came since."""

    def __init__(self, blueprint: Blueprint, columns: int, buffer: int, growth: float) -> None:
        self.blueprint, self.columns, self.buffer, self.growth = blueprint, columns, buffer, growth
        self.examples: list[Example] = []
        self.fitted = self.seed = 0

    def predict(self, round: Round) -> float:
        return self.fit.predict(*round.raw)

    def learn(self, round: Round, target: float, weight: float) -> None:
        example = round.raw.slots.copy(), round.raw.values.copy(), target, weight
        if len(self.examples) + 1 < (1.0 + self.growth) * self.fitted:
            self.examples.append(example)
        else:
            self._refit([*self.examples, example][-self.buffer :], int(round.seed))

    def _refit(self, examples: list[Example], seed: int) -> None:
        self.fit = Fit(self.blueprint, examples, self.columns, seed)
        self.examples, self.fitted, self.seed = examples, len(examples), seed

    def packed(self) -> list[Any]:
        """Its examples, but no estimator: a fitted tree from a file could index out of bounds."""
        return [self.fitted, self.seed, *_joined(self.examples)]

    def unpack(self, packed: list[Any]) -> None:
        """Undo `packed`, by fitting again."""
        fitted, seed, rows, slots, values, targets, weights = packed
        cuts = np.searchsorted(rows, range(1, len(targets)))
        pieces = np.split(slots, cuts), np.split(values, cuts), targets.tolist(), weights.tolist()
        examples = list(zip(*pieces, strict=True))
        self._refit(examples[:fitted], int(seed))
        self.examples = examples
