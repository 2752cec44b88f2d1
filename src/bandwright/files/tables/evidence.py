"""Counts, for each column of text, how many of its cells each reading can make sense of."""

from collections import Counter, defaultdict

import numpy as np
import polars as pl

from bandwright.core.arrays import LARGEST_VALUE
from bandwright.files.labels import MISSING
from bandwright.files.tables.readings import (
    AMOUNT,
    DATE_LIKE,
    ISO,
    NUMBER_LIKE,
    READINGS,
    ZERO_PADDED,
    end_to_end,
)

CELL = pl.col("cell")
FILLED = ~CELL.str.to_lowercase().is_in(MISSING)


class Evidence:
    """With `thorough` off, a batch of plain numbers is not tried with decimal commas."""

    def __init__(self, thorough: bool) -> None:
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.unusual: set[str] = set()  # columns that may hold more than plain numbers
        self.thorough = thorough

    def add(self, batch: pl.DataFrame) -> None:
        rest = batch.columns if self.thorough else self._add_plain_numbers(batch)
        if not rest:
            return
        self.unusual.update(rest)
        cells = (
            pl.concat(batch[name].to_frame("cell").with_columns(name=pl.lit(name)) for name in rest)
            .group_by("name", "cell")
            .len()
            .with_columns(CELL.str.strip_chars())
        )
        cells = cells.filter(FILLED)
        truths = READINGS["boolean"](CELL).is_not_null()
        patterns = {"amount": AMOUNT, "padded": ZERO_PADDED, "iso": ISO}
        tests = {name: CELL.str.contains(pattern) for name, pattern in patterns.items()}
        self._count(cells, tests | {"filled": CELL.is_not_null(), "boolean": truths})
        if (numbers := cells.filter(CELL.str.contains(NUMBER_LIKE))).height:
            huge = pl.any_horizontal(pl.col(".", ",").abs() > LARGEST_VALUE)
            commas = CELL.str.contains(",") & pl.col(",").is_not_null()
            self._count_both(numbers, ".", ",", {"huge": huge, "commas": commas})
        if (dates := cells.filter(CELL.str.contains(DATE_LIKE))).height:
            self._count_both(dates, "dmy", "mdy", {"timed": CELL.str.contains(":")})

    def _add_plain_numbers(self, batch: pl.DataFrame) -> list[str]:
        """Count the columns that hold only plain numbers and missing values; return the others."""
        plain = _plain_columns(batch.head(8))  # a quick way to rule out most columns of text
        plain = _plain_columns(batch[list(plain)]) if plain else {}
        for key, filled in plain.items():
            self.counts[key].update({"filled": filled, ".": filled, "plain": filled})
        return [key for key in batch.columns if key not in plain]

    def _count_both(
        self, cells: pl.DataFrame, one: str, other: str, tests: dict[str, pl.Expr]
    ) -> None:
        cells = cells.with_columns(READINGS[name](CELL).alias(name) for name in (one, other))
        read = {name: pl.col(name).is_not_null() for name in (one, other)}
        self._count(cells, tests | read | {f"{one} differs": pl.col(one) != pl.col(other)})

    def _count(self, cells: pl.DataFrame, tests: dict[str, pl.Expr]) -> None:
        weights = cells.select("name", **{key: test * pl.col("len") for key, test in tests.items()})
        for name, *counts in weights.group_by("name").sum().iter_rows():
            self.counts[name].update(dict(zip(tests, counts, strict=True)))


def _plain_columns(batch: pl.DataFrame) -> dict[str, int]:
    """How many numbers each plain column holds."""
    cells, shape = end_to_end(batch), (batch.width, batch.height)
    numbers = cells.cast(pl.Float64, strict=False).to_numpy().reshape(shape)
    padded = ((cells >= "00") & (cells < "0:")).fill_null(False)  # a zero, then a digit
    doubts = (padded.to_numpy().reshape(shape) | (np.abs(numbers) > LARGEST_VALUE)).any(axis=1)
    read = ~np.isnan(numbers)
    return {
        written.name: count
        for written, own, count, doubt in zip(
            batch, read, read.sum(1).tolist(), doubts, strict=True
        )
        if not doubt and (count == written.count() or _only_missing(written.filter(~own)))
    }


def _only_missing(cells: pl.Series) -> bool:
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING).all()
