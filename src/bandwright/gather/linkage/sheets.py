"""Files that list pairs of rows, by the rows' ids or by their numbers from 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from bandwright.core.arrays import Integers
from bandwright.files.labels import meanings
from bandwright.files.source import counted, shown
from bandwright.files.tables.cells import Cells, folded
from bandwright.gather.linkage.checks import CHECKS, first_changed
from bandwright.gather.sheets import Spreadsheet

SIDES = "left", "right"
PAIR_COLUMNS = [f"{side}{end}" for side in SIDES for end in ("_row", "_id", "")]


class TwoTables:
    """Two files, each perhaps with a column of ids, which is never compared."""

    def __init__(
        self,
        paths: Sequence[str],
        ids: Sequence[str | None],
        sheets: Sequence[str | None],
        text: Sequence[str] | None = None,
        **reading: Any,
    ) -> None:
        self.tables = [
            Spreadsheet(paths[0], expected=[ids[0]], sheet=sheets[0], text=text, **reading),
            Spreadsheet(paths[1], expected=[ids[1]], sheet=sheets[1], **reading),
        ]
        self.id_names = [
            None if name is None else table.find(name, "--id")
            for table, name in zip(self.tables, ids, strict=True)
        ]
        self._ids = [self._read_ids(*pair) for pair in zip(self.tables, self.id_names, strict=True)]
        self._notes: list[str] = []

    @property
    def notes(self) -> list[str]:
        found = [f"{one.source.name}: {note}" for one in self.tables for note in one.notes]
        return found + self._notes

    def compared(self, side: int) -> Cells:
        """One table as it was written, without its ids."""
        table = self.tables[side]
        frame = table.written[table.others([self.id_names[side]])]
        return Cells(table.source, frame.columns, lambda: iter([frame.clone()]))

    def checked(self, paths: Sequence[str]) -> list[tuple[int, int, bool]]:
        """The verdicts in some files. A file with no `match` column lists only matches."""
        found: dict[tuple[int, int], bool] = {}
        for path in paths:
            sheet = Spreadsheet(path, expected=[*PAIR_COLUMNS, "match"])
            column = next((name for name in sheet.names if folded(name) == "match"), None)
            names, ends = self.pairs(sheet, [column])
            rest = [
                name for name in sheet.others([]) if folded(name) not in (*PAIR_COLUMNS, *CHECKS)
            ]
            if column is None and (rest := [name for name in rest if name not in names]):
                raise sheet.error("name the verdicts 'match', or else list only pairs.", rest[0])
            verdicts = given = np.ones(len(sheet), bool)
            if column is not None:
                verdicts = sheet.marks(column)
                given = sheet.typed([column], text=True).to_series().is_not_null().to_numpy()
            if blank := int((~given).sum()):
                self._notes.append(f"{sheet.source.name}: no verdict on {counted(blank, 'pair')}.")
            for row in np.flatnonzero(given).tolist():
                pair, verdict = (int(ends[0][row]), int(ends[1][row])), bool(verdicts[row])
                if found.setdefault(pair, verdict) != verdict:
                    problem = "this pair was given the other verdict before. Correct one."
                    raise sheet.error(problem, column or names[0], row)
        return [(*pair, verdict) for pair, verdict in found.items()]

    def pairs(
        self, sheet: Spreadsheet, used: Sequence[str | None]
    ) -> tuple[list[str], list[Integers]]:
        """The two columns that name a file's pairs, and the rows' indices."""
        known, free = {folded(name): name for name in sheet.names}, sheet.others(used)
        names, ends = [], []
        for at, side in enumerate(SIDES):
            own, other = (folded(self.id_names[one] or "") for one in (at, 1 - at))
            if not own and f"{side}_id" in known:
                problem = "name the tables' columns of ids with --id, as rows may have moved."
                raise sheet.error(problem, known[f"{side}_id"])
            wanted = [f"{side}_id", side, *[own] * (own != other)] if own else []
            name = next((known[one] for one in [*wanted, f"{side}_row"] if one in known), None)
            if name is None and own and len(free) == 2:
                name = free[1 - at] if folded(free[at]) == other != own else free[at]
            if name is None:
                raise sheet.source.error(
                    f"no column names the {side} rows. Give their numbers from 1 as {side}_row, "
                    f"or their ids as {side}_id, and then name the tables' ids with --id."
                )
            names.append(name)
            ends.append(self._indices(sheet, name, at))
            if CHECKS[at] in known and folded(name).endswith("_row"):
                self._check_unmoved(sheet, known[CHECKS[at]], at, ends[at])
        return names, ends

    def listed(self, found: pl.DataFrame, shown_columns: Sequence[tuple[str, str]]) -> pl.DataFrame:
        """Pairs of indices as a file lists them, with some columns of both tables side by side."""
        columns: dict[str, Any] = {f"{side}_row": found[side] + 1 for side in SIDES}
        for side, ids in zip(SIDES, self._ids, strict=True):
            if ids is not None:
                columns[f"{side}_id"] = ids.gather(found[side])
        columns |= found.drop(*SIDES, *CHECKS).to_dict()
        for pair in shown_columns:
            for side, table, name in zip(SIDES, self.tables, pair, strict=True):
                columns[f"{side}.{name}"] = table.written[name].gather(found[side])
        for check, ids in zip(CHECKS, self._ids, strict=True):
            if ids is None:
                columns[check] = found[check]
        return pl.DataFrame(columns)

    def _check_unmoved(self, sheet: Spreadsheet, name: str, side: int, rows: Integers) -> None:
        table = self.tables[side]
        if (at := first_changed(table.written, rows, sheet.written[name])) is not None:
            problem = (
                f"data row {rows[at] + 1:,} of {table.source.name} is not the row that was paired: "
                "the table has been sorted or edited. Give it as it was, or run link again. With "
                "--id, rows may move."
            )
            raise sheet.error(problem, name, at)

    @staticmethod
    def _read_ids(table: Spreadsheet, name: str | None) -> pl.Series | None:
        if name is None:
            return None
        ids = table.typed([name], text=True).to_series()
        if len(rows := (ids.is_null() | ~ids.is_first_distinct()).arg_true()):
            problem = "is missing" if ids[rows[0]] is None else f"{shown(ids[rows[0]])} is repeated"
            raise table.error(f"the id {problem}. Correct it, or check --id.", name, rows[0])
        return ids

    def _indices(self, sheet: Spreadsheet, name: str, side: int) -> Integers:
        ids, table = self._ids[side], self.tables[side]
        if ids is None or folded(name).endswith("_row"):
            rows = sheet.numbers([name])[:, 0]
            if len(wrong := np.flatnonzero((rows < 1) | (rows > len(table)) | (rows % 1 > 0))):
                problem = f"the rows of {table.source.name} are numbered 1 to {len(table):,}."
                raise sheet.error(problem, name, int(wrong[0]))
            return rows.astype(np.int64) - 1
        written = sheet.typed([name], text=True).to_series().fill_null("").to_list()
        places = {text: place for place, text in enumerate(ids)}
        if not places.keys() >= set(written):  # 1.0 is 1, and our CSV guards against formulas
            places = {text: place for place, text in enumerate(meanings(list(places)))} | places
            spellings = zip(written, meanings(written), strict=True)
            written = [a if a in places else b.removeprefix("'") for a, b in spellings]
        for row, text in enumerate(written):
            if text not in places:
                raise sheet.error(f"{shown(text)} is no id in {table.source.name}.", name, row)
        return np.array([places[text] for text in written], np.int64)
