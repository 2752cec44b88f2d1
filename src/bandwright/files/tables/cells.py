"""A table's cells as its file holds them, under tidy column names."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from bandwright.core.errors import InputError, listing, suggestion
from bandwright.files.source import Source, counted, shown

MOST_COLUMNS = 20_000
HEAD_ROWS = 100  # the header must be among these
BATCH_CELLS = 2_000_000
KEPT_BYTES = 128 << 20  # a smaller table is read only once


@dataclass
class Cells:
    source: Source
    header: Sequence[str]
    read: Callable[[], Iterator[pl.DataFrame]]  # batches with one schema, in the header's order
    notes: list[str] = field(default_factory=list)
    typed: bool = False  # whether the file's own types are final, so that text is never a number

    def __post_init__(self) -> None:
        check_width(self.source, len(self.header))
        written = [unicodedata.normalize("NFC", name.strip()) or name for name in self.header]
        self.names = [name or f"column {at}" for at, name in enumerate(written, 1)]
        self.unnamed = [name for name, was in zip(self.names, written, strict=True) if not was]
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise self.source.error(f"{count} columns are named {shown(name)}. Rename them.")
        self._kept: list[pl.DataFrame] | None = None

    def find(self, name: str, option: str) -> str:
        """The column that a user means, whatever the letter case and the spaces round it."""
        if name in self.names:
            return name
        alike = [known for known in self.names if folded(known) == folded(name)]
        if len(alike) == 1:
            return alike[0]
        if alike:
            raise self.source.error(f"{option} {shown(name)} may mean {listing(alike)}. Give one.")
        hint = suggestion(name, self.names)
        raise self.source.error(f"{option} {shown(name)} names no column. {hint}")

    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows below the header that are not empty."""
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[pl.DataFrame] = []
        size = 0
        for batch in self.read():
            batch.columns = self.names
            batch = _without_empty_rows(batch)
            size += int(batch.estimated_size()) + 16 * batch.height * batch.width
            if size > KEPT_BYTES:
                kept.clear()
            for part in batch.iter_slices(max(BATCH_CELLS // batch.width, 1)):
                if size <= KEPT_BYTES:
                    kept.append(part)
                yield part
        if size <= KEPT_BYTES:
            self._kept = kept

    def error(self, problem: str, row: int, column: str) -> InputError:
        """An error about one cell, given the index of its row."""
        return self.source.error(problem, f"data row {row + 1:,}", f"column {shown(column)}")

    def first(self, column: str, where: pl.Expr) -> tuple[int, str]:
        """The index and text of the first cell for which a condition on `cell` holds."""
        before = 0
        for batch in self.batches():
            cells = batch[column].str.strip_chars().to_frame("cell")
            if len(found := cells.select(where).to_series().arg_true()):
                return before + found[0], cells["cell"][found[0]]
            before += batch.height
        raise self.source.changed()


def check_width(source: Source, columns: int) -> None:
    if not 0 < columns <= MOST_COLUMNS:
        raise source.error(
            f"there are {columns:,} columns, but a table must have 1 to {MOST_COLUMNS:,}."
            " Save very wide data as svmlight or VW text."
        )


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def names_any(row: Sequence[str], expected: Sequence[str]) -> bool:
    return not {folded(name) for name in expected}.isdisjoint(map(folded, row))


def find_header(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> tuple[int, list[str]]:
    """The index of the header among a table's first rows, and a note on any title above it.

    The header fills over half of the columns, and no full row lies above it. Of the rows that
    fit, it is the first to name an expected column, or else the first.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    most = max(filled)
    fitting = [at for at in range(filled.index(most) + 1) if 2 * filled[at] >= most > 0] or [0]
    header = next((at for at in fitting if names_any(rows[at], expected)), fitting[0])
    titles = sum(map(bool, filled[:header]))
    return header, [f"Skipped {counted(titles, 'row')} above the header."] if titles else []


def _without_empty_rows(batch: pl.DataFrame) -> pl.DataFrame:
    empty = pl.repeat(True, batch.height, eager=True)
    for column in batch.iter_columns():
        text = column.dtype == pl.String
        empty &= (column.str.strip_chars() == "").fill_null(True) if text else column.is_null()
        if not empty.any():
            return batch
    return batch.filter(~empty)
