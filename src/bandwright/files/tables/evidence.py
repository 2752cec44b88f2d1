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
        """Count the columns that hold nothing but plain numbers, and return the others."""
        start = batch.head(8)
        likely = _unharmed(start, start.cast(pl.Float64, strict=False))
        if not likely:
            return batch.columns
        text = batch[likely]
        numbers = text.cast(pl.Float64, strict=False)
        plain = set(_unharmed(text, numbers))
        if plain:
            padded = text.select(pl.all().str.contains(ZERO_PADDED).any()).row(0)
            tame = numbers.select((pl.all().abs() <= LARGEST_VALUE).all()).row(0)
            plain -= {n for n, p, t in zip(likely, padded, tame, strict=True) if p or not t}
        for name in plain:
            filled = batch.height - batch[name].null_count()
            self.counts[name].update({"filled": filled, ".": filled, "plain": filled})
        return [name for name in batch.columns if name not in plain]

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


def _unharmed(text: pl.DataFrame, numbers: pl.DataFrame) -> list[str]:
    pairs = zip(text, numbers, strict=True)
    return [before.name for before, after in pairs if before.null_count() == after.null_count()]
