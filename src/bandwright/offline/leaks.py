"""Find the columns that still depend on the action once rows are weighted by 1 / p.

For a column known before the decision, 1[A = a] / p - 1 has mean zero whatever the column's
value, and so is uncorrelated with its rank. Where the logger never offered an action the mean is
-1 instead, so a column counts as late only if the mean is also above zero for some of its values.
"""

import functools
from statistics import NormalDist

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.files.logs.events import Events
from bandwright.offline.log import Log
from bandwright.offline.tables import by_field, quantile_bins, table_of

MOST_ROWS, MOST_CELLS = 400_000, 6_000_000
FEATURES, BINS = 12, 8  # tested in each column, and for each feature
FALSE_ALARMS, FALSE_EXCESSES = 0.001, 0.01


def dependent_columns(log: Log, *, excess_only: bool) -> list[str]:
    """The context's columns that the action depends on, given the probabilities."""
    width = max(len(log.context or ()), len(log.actions) if log.summary.listed else 1)
    events = log.sample(min(MOST_ROWS, MOST_CELLS // width))
    codes, inverse = log.codes(events.offers), 1 / events.probabilities
    taken, weights = codes[events.offers.entries(events.chosen)], (inverse, (inverse - 1) ** 2 - 1)
    scored = functools.partial(_scores, events, codes, len(log.actions), taken, weights)
    found = {
        field: np.array([scored(one) for _, one in features])
        for field, features in by_field(table_of(events), FEATURES)
        if field is not None
    }
    tests = len(log.actions) * sum(map(len, found.values()))
    return [
        field
        for field, scores in found.items()
        if scores[:, 0].max() > _critical(FALSE_ALARMS / 2, tests)
        and not (
            excess_only
            and scores[:, 1].max() < _critical(FALSE_EXCESSES, 2 * len(log.actions) * len(scores))
        )
    ]


def _critical(chance: float, tests: int) -> float:
    return -NormalDist().inv_cdf(chance / tests)


def _scores(
    events: Events,
    codes: Integers,
    actions: int,
    chosen: Integers,
    weights: tuple[Floats, Floats],
    values: Floats,
) -> tuple[float, float]:
    """The largest z-score of a trend with the rank, and of an excess at either end of the ranks."""
    bins, edges = quantile_bins(values, BINS)
    if (count := len(edges) + 1) == 1:
        return 0.0, 0.0
    cells = bins * actions + chosen
    taken, squares = (
        np.bincount(cells, one, count * actions).reshape(count, actions) for one in weights
    )
    sizes = np.bincount(bins, minlength=count)
    offered, floor = _offered(events, codes, bins, (count, actions))
    surplus, variance = taken - offered, squares + offered
    ranks = (np.cumsum(sizes) - sizes / 2) / len(values) - 0.5
    lower = np.tri(count)[:-1]
    tests = np.vstack([ranks, lower, 1 - lower])
    spread = np.sqrt(np.maximum(tests**2 @ variance, tests**2 @ floor))
    scores = tests @ surplus / np.maximum(spread, 1e-9)
    return float(np.abs(scores[0]).max()), float(scores[1:].max())


def _offered(
    events: Events, codes: Integers, bins: Integers, shape: tuple[int, int]
) -> tuple[Floats, Floats]:
    """By bin and action: the rows that offered it, and their variance under uniform logging."""
    offers, menus = events.offers, len(events.offers.menus)
    counts = np.bincount(bins * menus + offers.of_row if menus > 1 else bins)
    pairs, counts = np.flatnonzero(counts), counts[counts > 0]
    entries = offers.menus[pairs % menus]
    present = entries >= 0
    cells = ((pairs // menus)[:, None] * shape[1] + codes[entries])[present]
    lengths = present.sum(axis=1)
    offered, floor = (
        np.bincount(cells, np.repeat(weights, lengths), shape[0] * shape[1]).reshape(shape)
        for weights in (counts, counts * (lengths - 1))
    )
    return offered, floor  # type: ignore[return-value]
