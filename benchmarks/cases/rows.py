"""Seeded labelled tables of several kinds, and the same rows for Vowpal Wabbit (VW)."""

import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import vowpalwabbit

from cases.harness import Spent, python

ACTIONS = 8
Rows = tuple[pl.DataFrame, np.ndarray]


def _numbers(luck: np.random.Generator, labels: np.ndarray, columns: int) -> pl.DataFrame:
    centres = luck.normal(size=(ACTIONS, columns)) * 2 / np.sqrt(columns)
    values = (centres[labels] + luck.normal(size=(len(labels), columns))).round(3)
    return pl.DataFrame(values, [f"x{at}" for at in range(columns)])


def _ranks(luck: np.random.Generator, labels: np.ndarray, count: int, most: int) -> np.ndarray:
    """Zipf's law, shifted by the label."""
    return (most ** luck.random((len(labels), count))).astype(int) + 3 * labels[:, None]


def _categories(luck: np.random.Generator, labels: np.ndarray, count: int, most: int) -> dict:
    columns = _ranks(luck, labels, count, most).T
    return {f"c{at}": "v" + pl.Series(column).cast(pl.String) for at, column in enumerate(columns)}


def _mixed(luck, labels):
    return _numbers(luck, labels, 14).with_columns(**_categories(luck, labels, 6, 25))


def _wide(luck, labels):
    return _numbers(luck, labels, 1500)


def _text(luck, labels):
    words = np.char.add("w", _ranks(luck, labels, 300, 50_000).astype(str))
    return pl.DataFrame({"body": list(map(" ".join, words.tolist()))})


def _ids(luck, labels):
    return pl.DataFrame(_categories(luck, labels, 8, 10**6))


KINDS: dict[str, Callable] = {
    "14 numbers and 6 categories": _mixed,
    "1,500 columns": _wide,
    "text of 300 words": _text,
    "8 columns of a million ids": _ids,
}
USUAL = next(iter(KINDS))


def labelled(kind: str, rows: int) -> Rows:
    luck = np.random.default_rng(rows)
    labels = luck.integers(ACTIONS, size=rows)
    return KINDS[kind](luck, labels), labels


def logged(rows: int) -> pl.DataFrame:
    """A uniform log of the usual rows, in which the label pays."""
    frame, labels = labelled(USUAL, rows)
    taken = np.random.default_rng(1).integers(ACTIONS, size=rows)
    return frame.with_columns(action=taken, probability=1 / ACTIONS, reward=1.0 * (taken == labels))


def vw_features(frame: pl.DataFrame) -> pl.Series:
    """Each row as the text after VW's bar."""

    def written(name: str, kind: pl.DataType) -> pl.Expr:
        mark = ":" if kind.is_numeric() else "="
        return pl.col(name) if name == "body" else pl.format(f"{name}{mark}{{}}", name)

    words = [written(*column) for column in frame.schema.items()]
    return frame.select(pl.concat_str(words, separator=" ")).to_series()


def write_vw(path: Path, labels: pl.Series, frame: pl.DataFrame) -> Path:
    lines = labels.cast(pl.String) + " |f " + vw_features(frame)
    lines.to_frame().write_csv(path, include_header=False, quote_style="never")
    return path


def vw(flags: str) -> None:
    """VW's native loop, without the start of Python."""
    vowpalwabbit.Workspace(f"--quiet {flags}").finish()


def vw_command(flags: str) -> Spent:
    """The same as a whole process, as our commands are timed."""
    return python("-c", f"import vowpalwabbit as vw; vw.Workspace({f'--quiet {flags}'!r}).finish()")


def vw_calls(flags: str, lines: list[str], labels: list[int]) -> None:
    """Predict, draw and learn through VW's Python calls. It is spared making the text."""
    workspace, actions = vowpalwabbit.Workspace(f"--quiet {flags}"), range(ACTIONS)
    each = [f"|a {action}" for action in actions] if "adf" in flags else []
    for line, label in zip(lines, labels, strict=True):
        example = [f"shared |f {line}", *each] if each else f"|f {line}"
        chances = workspace.predict(example)
        (action,) = random.choices(actions, chances)
        outcome = f"{action + 1}:{-float(action == label)}:{chances[action]} "
        if each:
            example[action + 1] = outcome + example[action + 1]
        workspace.learn(example if each else outcome + example)
    workspace.finish()
