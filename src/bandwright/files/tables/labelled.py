"""A table with one column taken as the label and the rest as the context."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from bandwright.core.errors import listing
from bandwright.files.ahead import ahead
from bandwright.files.labelled import BYTES_PER_VALUE, Codes, LabelledFile
from bandwright.files.labels import Tally
from bandwright.files.source import shown
from bandwright.files.tables.cells import Cells, names_any
from bandwright.files.tables.survey import Survey

_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_ROW_NUMBERS = ("Unnamed: 0", "__index_level_0__")  # as pandas names its index


class LabelledTable(LabelledFile):
    def __init__(
        self,
        cells: Cells,
        label: str | None,
        ignore: Sequence[str],
        text: Sequence[str],
        decimal: str | None,
        date_order: str | None,
    ) -> None:
        self._cells, self._label = cells, _label_column(cells, label)
        self.notes = list(cells.notes)
        text = [cells.find(name, "--text") for name in text]
        self._survey = Survey(cells, self._context(ignore, text), text, decimal, date_order)
        self._spellings: dict[str, int] = {}
        tally = Tally(cells.source, f"column {shown(self._label)}", advice="Check --label.")
        last, stray = None, set[str]()
        for last in ahead(cells.batches(), 1):
            self._survey.add(last)
            tally.add(self._spelling_numbers(last))
            stray.update(name for name in self._unnamed if last[name].count())
        if last is None:
            raise cells.source.error("there are no rows below the header. Export it again.")
        self._check_for_total(last)
        self._survey.finish()
        labels = tally.finish(list(self._spellings))
        self.labels, self.label_counts, self._codes = labels.names, labels.counts, labels.codes
        self.size = BYTES_PER_VALUE * self._survey.values
        if stray:
            self.notes.append(f"Left out {listing(sorted(stray), 5)}, for want of a name.")
        self.notes += self._survey.notes + labels.notes

    def pieces(self) -> Iterator[tuple[pl.DataFrame, Codes]]:
        return ahead(self._convert(), 1)

    def whole(self) -> tuple[pl.DataFrame, Codes]:
        frames, codes = zip(*self._convert(), strict=True)
        return pl.concat(frames), np.concatenate(codes)

    def _context(self, ignore: Sequence[str], text: Sequence[str]) -> list[str]:
        cells = self._cells
        left_out = {cells.find(name, "--ignore") for name in ignore}
        if self._label in left_out:
            raise cells.source.error(f"--ignore names the label, {shown(self._label)}. Remove it.")
        left_out.add(self._label)
        unnamed = [*cells.unnamed, *(name for name in _ROW_NUMBERS if name in cells.names)]
        self._unnamed = [name for name in unnamed if name not in left_out and name not in text]
        columns = [name for name in cells.names if name not in left_out | set(self._unnamed)]
        if not columns:
            raise cells.source.error(
                "there is no column but the label to learn from. Check --ignore and the header."
            )
        return columns

    def _spelling_numbers(self, batch: pl.DataFrame) -> Codes:
        column = batch[self._label]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            problem = f"a label must be one word or number, not {shown(column.dtype)}."
            raise self._cells.source.error(f"{problem} Check --label.")
        written = column.cast(pl.String).fill_null("")
        distinct = written.unique()
        numbers = [self._spellings.setdefault(text, len(self._spellings)) for text in distinct]
        codes: Codes = written.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return np.array(numbers, np.int32)[codes]

    def _check_for_total(self, batch: pl.DataFrame) -> None:
        """Refuse a last row that says "Total" where no row near it does."""
        for column, cell in zip(batch, batch.row(-1), strict=True):
            is_total = isinstance(cell, str) and _TOTAL.fullmatch(cell) and not self._cells.typed
            if is_total and batch.height > 1 and (column == cell).sum() == 1:
                problem = f"{shown(cell)} marks a row of totals. Delete that row."
                raise self._cells.error(problem, self._survey.rows - 1, column.name)

    def _convert(self) -> Iterator[tuple[pl.DataFrame, Codes]]:
        for batch in self._cells.batches():
            spellings = self._spelling_numbers(batch)
            if len(self._spellings) > len(self._codes):
                raise self._cells.source.changed()
            codes = self._codes[spellings]
            if not (keep := codes >= 0).all():
                batch, codes = batch.filter(keep), codes[keep]
            if len(codes):
                yield self._survey.convert(batch), codes


def _label_column(cells: Cells, label: str | None) -> str:
    if label is None and not names_any(cells.names, ["label"]):
        raise cells.source.error(
            f"no column is named 'label'. Give --label one of {listing(cells.names, 30)}."
        )
    return cells.find("label" if label is None else label, "--label")
