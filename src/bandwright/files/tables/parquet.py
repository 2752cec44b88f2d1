"""Parquet, read by Polars."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from bandwright.files.source import Source, gist
from bandwright.files.tables.cells import BATCH_CELLS, Cells
from bandwright.files.tables.values import count_values


def open_parquet(source: Source) -> Cells:
    with _explained(source):
        data = source.head(-1) if source.gzipped else source.path
        table = pl.scan_parquet(data, glob=False, hive_partitioning=False)
        schema = table.collect_schema()
        sample = table.head(64).collect() if any(t.is_nested() for t in schema.dtypes()) else None
    width = len(schema)
    if sample is not None and sample.height:
        sample.columns = [f"c{at}" for at in range(width)]
        width = count_values(sample) // sample.height

    def read() -> Iterator[pl.DataFrame]:
        with _explained(source):
            step = max(BATCH_CELLS // max(width, 16), 1)
            for start in range(0, table.select(pl.len()).collect().item(), step):
                yield table.slice(start, step).collect()

    return Cells(source, schema.names(), read, typed=True)


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        problem = f"this Parquet file is cut short or damaged ({gist(error)}). Copy it again."
        raise source.error(problem) from error
