"""Seeded, learnable data in the four shapes that the speed benchmarks use."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse

VW_FLAGS = {"linear": "--epsilon 0.05", "squarecb": "--cb_explore_adf --squarecb"}
# VW takes a numeric name as its own hash. That makes its cache quickest, but different actions'
# weights then collide. So its text run hashes names; its least time and fewest mistakes count.
VW_INPUTS = "--hash all", "-c"


class Data(NamedTuple):
    contexts: np.ndarray | scipy.sparse.csr_array
    labels: np.ndarray  # 0 to actions - 1
    actions: int


def dense(features: int, actions: int, present: float) -> Callable[[int, int], Data]:
    """A Gaussian cloud for each class, at four decimals, with a share of the values present."""

    def make(rows: int, seed: int) -> Data:
        centres = np.random.default_rng(features).normal(size=(actions, features))
        random = np.random.default_rng(seed)
        labels = random.integers(actions, size=rows)
        values = random.normal(size=(rows, features))
        values += (centres * 3 / np.sqrt(features * present))[labels]
        if present < 1:
            values *= random.random((rows, features), np.float32) < present
        return Data(values.round(4), labels, actions)

    return make


def sparse(words: int, actions: int, vocabulary: int = 40_000) -> Callable[[int, int], Data]:
    """Word counts with Zipf's law; one word in six follows the class's own ranking."""

    def make(rows: int, seed: int) -> Data:
        rankings = np.random.default_rng(words).integers(vocabulary, size=(actions, vocabulary))
        random = np.random.default_rng(seed)
        labels = random.integers(actions, size=rows)
        ranks = (20 * (vocabulary / 20) ** random.random((rows, words))).astype(np.int32) - 20
        ranks[:, ::6] = rankings[labels[:, None], ranks[:, ::6]]
        starts = np.arange(rows + 1) * words
        matrix = scipy.sparse.csr_array((np.ones(ranks.size), ranks.ravel(), starts))
        matrix.sum_duplicates()
        return Data(matrix, labels, actions)

    return make


SHAPES = {
    "16 dense x 26": dense(16, 26, 1.0),
    "54 dense x 7": dense(54, 7, 1.0),
    "70 sparse x 4": sparse(70, 4),
    "784 dense x 10": dense(784, 10, 0.5),  # half zeros, as in images
}


def write_vw(data: Data, path: Path, *, append: bool = False) -> None:
    """Write VW multiclass text, leaving out zeros and, as VW allows, values of 1."""
    with path.open("ab" if append else "wb") as out:
        for first in range(0, len(data.labels), 10_000):
            rows = slice(first, first + 10_000)
            entries = scipy.sparse.coo_array(data.contexts[rows])
            frame = pl.DataFrame({"row": entries.row, "name": entries.col, "value": entries.data})
            word = pl.when(value=1).then(pl.format("{}", "name"))
            word = word.otherwise(pl.format("{}:{}", "name", "value"))
            lines = frame.group_by("row", maintain_order=True).agg(text=word.str.join(" "))
            labels = pl.Series(data.labels[rows] + 1)[lines["row"]]
            lines = lines.with_columns(label=labels).select(pl.format("{} | {}", "label", "text"))
            lines.write_csv(out, include_header=False, quote_style="never")
