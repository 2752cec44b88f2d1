"""Counts, for each column of text, how many of its cells each reading can make sense of."""

from collections import Counter, defaultdict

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
    as_plain_number,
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
    cells = pl.all()
    numbers = batch.select(as_plain_number(cells))
    padded = batch.select(((cells >= "00") & (cells < "0:")).any()).row(0)  # a zero, then a digit
    huge = numbers.select((cells.abs() > LARGEST_VALUE).any()).row(0)
    return {
        written.name: read.count()
        for written, read, *doubts in zip(batch, numbers, padded, huge, strict=True)
        if not any(doubts) and _only_missing_lost(written, read)
    }


def _only_missing_lost(written: pl.Series, read: pl.Series) -> bool:
    if written.null_count() == read.null_count():
        return True
    return written.filter(read.is_null()).str.strip_chars().str.to_lowercase().is_in(MISSING).all()
