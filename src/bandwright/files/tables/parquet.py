"""Parquet, read by PyArrow, which refuses damage that makes Polars' own reader abort."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from bandwright.files.source import Source, gist
from bandwright.files.tables.cells import BATCH_CELLS, Cells
from bandwright.files.tables.values import count_values

SAMPLE_ROWS = 64
BUFFER_BYTES = 64 << 10  # for each column, so that a row group is never held whole


def row_groups(source: Source) -> list[int]:
    """How many rows each of a file's row groups has. It must not be gzipped."""
    with _opened(source, None) as file:
        return [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]


def open_parquet(source: Source, groups: list[int] | None = None) -> Cells:
    """The whole file, or only some of its row groups."""
    unzipped = source.head(-1) if source.gzipped else None
    with _opened(source, unzipped) as file:
        names, sample = file.schema_arrow.names, next(_frames(file, SAMPLE_ROWS), None)
    width = count_values(sample) // sample.height if sample is not None and sample.height else 0

    def read() -> Iterator[pl.DataFrame]:
        with _opened(source, unzipped) as file:
            yield from _frames(file, max(BATCH_CELLS // max(width, 16), 1), groups)

    return Cells(source, names, read, typed=True)


def _frames(file: Any, rows: int, groups: list[int] | None = None) -> Iterator[pl.DataFrame]:
    for batch in file.iter_batches(rows, groups):
        batch.validate(full=True)
        if any("\ufffd" in str(kind) for kind in batch.schema.types):
            raise ValueError("a nested field's name is not UTF-8")
        yield pl.DataFrame(batch.rename_columns([f"c{at}" for at in range(batch.num_columns)]))


@contextmanager
def _opened(source: Source, unzipped: bytes | None) -> Iterator[Any]:
    try:
        with pa.BufferReader(unzipped) if unzipped else pa.OSFile(str(source.path)) as stream:
            yield pq.ParquetFile(
                stream, buffer_size=BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, ValueError) as error:
        problem = f"this Parquet file is cut short or damaged ({gist(error)}). Copy it again."
        raise source.error(problem) from error
