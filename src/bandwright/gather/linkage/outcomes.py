"""Rewards for decisions, from outcomes that are linked to them only by probabilities."""

from typing import Any

import numpy as np
import polars as pl

from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError
from bandwright.files.source import shown
from bandwright.files.tables.cells import Cells, folded
from bandwright.gather.linkage.checks import CHECKS, first_changed
from bandwright.gather.linkage.columns import all_rows, as_cells


def attach_outcomes(
    decisions: Any, outcomes: Any, links: Any, *, reward: str | None = None
) -> pl.DataFrame:
    """The decisions with one more column, named as `reward` is, for `read_log` to take.

    `links` is what `link(decisions, outcomes, ...)` gave. A decision's reward is the sum over its
    links of probability x the outcome's `reward`, which is its expected reward, and 0 if it has
    no link. With no `reward`, each outcome counts 1, in a column named "reward". An outcome whose
    probabilities add up to more than 1 is shared in proportion, so it never counts twice.
    Links are refused if their checks show that rows have moved or changed since.

    >>> links = {"left": [0, 1], "right": [0, 0], "probability": [0.75, 0.25]}
    >>> offers, sales = {"offer": ["a", "b", "a"]}, {"spend": [40]}
    >>> attach_outcomes(offers, sales, links, reward="spend").rows()
    [('a', 30.0), ('b', 10.0), ('a', 0.0)]
    """
    frame, cells = all_rows(as_cells(decisions, "decisions")), as_cells(outcomes, "outcomes")
    name = "reward" if reward is None else cells.names[cells.find(reward, "reward")]
    if folded(name) in map(folded, frame.columns):
        raise InputError(f"The decisions already have a column {shown(name)}. Rename one of them.")
    amounts = np.ones(all_rows(cells).height) if reward is None else _numbers(cells, name)
    listed = as_cells(links, "links")
    ours = _rows(listed, "left", frame.height, "decisions")
    theirs = _rows(listed, "right", len(amounts), "outcomes")
    marks = all_rows(listed)
    sides = zip(
        CHECKS, (frame, all_rows(cells)), (ours, theirs), ("decisions", "outcomes"), strict=True
    )
    for check, table, rows, what in sides:
        if check in marks.columns and (at := first_changed(table, rows, marks[check])) is not None:
            raise InputError(
                f"Row {rows[at]:,} of the {what} (counting from 0) is not the row that was linked. "
                "Give the tables in the same order and with the compared columns, or link again."
            )
    chances = _numbers(listed, "probability")
    _refuse(listed, "probability", ~((chances >= 0) & (chances <= 1)), "must be from 0 to 1")
    repeated = ~pl.Series(ours * len(amounts) + theirs).is_first_distinct().to_numpy()
    _refuse(listed, "right", repeated, "repeats an earlier link")
    used = np.bincount(theirs, minlength=len(amounts)) > 0
    _refuse(cells, name, used & ~np.isfinite(amounts), "must be a finite number")
    shares = chances / np.bincount(theirs, chances).clip(1)[theirs]
    rewards = np.bincount(ours, shares * amounts[theirs], frame.height)
    return frame.with_columns(pl.Series(name, rewards, pl.Float64))


def _numbers(cells: Cells, name: str) -> Floats:
    key = cells.find(name, "A link's")
    column = all_rows(cells)[cells.names[key]]
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise cells.error(f"this must hold numbers, not {shown(column.dtype)}.", key)
    return column.cast(pl.Float64).to_numpy()


def _rows(links: Cells, name: str, size: int, what: str) -> Integers:
    rows = _numbers(links, name)
    problem = f"is no index of the {size:,} {what}. They must be the {name} table of the links"
    _refuse(links, name, ~((rows >= 0) & (rows < size) & (rows == np.floor(rows))), problem)
    return rows.astype(np.int64)


def _refuse(cells: Cells, name: str, wrong: Any, problem: str) -> None:
    if wrong.any():
        raise cells.error(f"this {problem}.", cells.find(name, "A link's"), int(wrong.argmax()))
