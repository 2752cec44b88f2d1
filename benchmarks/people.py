"""Made-up tables to link, each with every true link known."""

from typing import NamedTuple

import numpy as np
import polars as pl

SOUNDS = [a + b for a in [*"bdfghjklmnprstvwz", "br", "ch", "st"] for b in "aeiou"]


class Tables(NamedTuple):
    left: pl.DataFrame
    right: pl.DataFrame
    truth: set[tuple[int, int]]


def words(random, size, kinds):
    """Some words are far commoner than others, as names are."""
    stock = ["".join(random.choice(SOUNDS, random.integers(2, 5))) for _ in range(kinds)]
    chances = 1 / (np.arange(kinds) + 10)
    return np.array(stock, object)[random.choice(kinds, size, p=chances / chances.sum())]


def population(random, size, household):
    homes = random.integers(max(size // household, 1), size=size) if household > 1 else range(size)
    days = np.datetime64("1940-01-01") + random.integers(25_000, size=size)
    return {
        "given": words(random, size, 800),
        "family": words(random, size, 5000)[homes],
        "street": (words(random, size, 3000) + " road")[homes],
        "number": random.integers(1, 120, size).astype(str).astype(object)[homes],
        "town": words(random, size, 300)[homes],
        "born": days.astype(str).astype(object),
    }


def retyped(random, cells, noise):
    """Each cell may be mistyped, left empty or replaced."""
    cells, luck = cells.copy(), random.random(len(cells)) / noise
    for row in np.flatnonzero(luck < 0.6):
        text, at = cells[row], random.integers(len(cells[row]))
        cells[row] = text[:at] + random.choice(list(text)) + text[at + 1 :]
    cells[(luck > 0.6) & (luck < 0.8)] = None
    replaced = np.flatnonzero((luck > 0.8) & (luck < 1))
    cells[replaced] = random.choice(cells, len(replaced))
    return cells.tolist()


def people(size, *, shared=0.7, noise=0.25, household=1, repeats=(0, 0), columns=None, seed=0):
    """Two tables of `size` rows. `repeats` is the share of each that is in it a second time."""
    random, apart = np.random.default_rng(seed), round(size * (1 - shared))
    everyone, sides, tables = population(random, size + apart, household), [], []
    for start, again, slips in zip((0, apart), repeats, (noise / 5, noise), strict=True):
        rows = start + random.permutation(size)
        sides.append(rows := random.permutation(np.append(rows, rows[: round(size * again)])))
        cells = {name: retyped(random, everyone[name][rows], slips) for name in columns or everyone}
        tables.append(pl.DataFrame(cells))
    return Tables(*tables, _same(*sides))


def purchases(size, *, seed=0):
    """Offers to returning visitors, and purchases that follow some within a few hours."""
    random = np.random.default_rng(seed)
    visitors = random.integers(size // 3, size=size)
    postcodes = random.integers(10_000, 10_000 + size // 20, size)[visitors]
    devices = random.choice(["phone", "tablet", "desktop"], size)[visitors]
    times = np.datetime64("2025-03-01", "ms") + 1000 * random.integers(60 * 86_400, size=size)
    offers = pl.DataFrame({"postcode": postcodes, "device": devices, "shown": times})
    causes = random.choice(size, size // 5)
    lags = (1000 * random.exponential(7200, len(causes)).round()).astype("m8[ms]")
    bought = offers[causes].drop("shown").with_columns(bought=times[causes] + lags)
    return Tables(offers, bought, _same(np.arange(size), causes))


def _same(ours, theirs):
    sides = (pl.DataFrame({"who": rows}).with_row_index() for rows in (ours, theirs))
    return set(next(sides).join(next(sides), on="who").drop("who").rows())
