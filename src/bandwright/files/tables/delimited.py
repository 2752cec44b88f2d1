"""CSV and TSV, read by DuckDB with every cell as text.

DuckDB's sniffer is not used: it passes over the rows above a ragged one without a word, and it
takes half a second on 800 columns.
"""

import csv
import glob
import io
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from bandwright.core.errors import InputError
from bandwright.files.source import LONGEST_LINE, NOT_UTF8, Source, gist, shown
from bandwright.files.tables.cells import HEAD_ROWS, Cells, find_header, names_any

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 20

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_REJECTS = """
    select line, error_type::varchar, trim(csv_line, e' \\t\\r\\n'), error_message
    from reject_errors where regexp_matches(csv_line, '[^\\s,;|]') order by line limit 1
"""


def open_delimited(source: Source, expected: Sequence[str]) -> Cells:
    head = source.head_text(HEAD_BYTES)
    tables = {separator: _first_rows(head, separator) for separator in SEPARATORS}
    separator = max(tables, key=lambda separator: _fit(tables[separator], expected))
    if not (rows := tables[separator]):
        raise source.error(
            "the first row is too long to be a header. Check its quotes or --format."
        )
    at, notes = find_header(rows, expected)
    header = [name.strip() for name in rows[at]]
    read = partial(_read, source, separator, at, len(header), _mixes_line_ends(source))
    return Cells(source, header, read, notes)


def _first_rows(head: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a huge cell; the rows above it will do
        for row in csv.reader(io.StringIO(head, None), delimiter=separator, skipinitialspace=True):
            rows.append(row)
            if len(rows) == HEAD_ROWS:
                break
    return rows


def _fit(rows: list[list[str]], expected: Sequence[str]) -> tuple[bool, int, int]:
    """A separator fits if it frees an expected name, and cuts many rows to the same width."""
    split = [row for row in rows if len(row) > 1]
    width, count = Counter(map(len, split)).most_common(1)[0] if split else (0, 0)
    return any(names_any(row, expected) for row in split), count, width


def _mixes_line_ends(source: Source) -> bool:
    feeds = returns = pairs = 0
    for buffer, size, _ in source.blocks():
        if buffer.find(b"\r", 0, size) < 0:
            feeds += size > 0
            continue
        feeds += buffer.count(b"\n", 0, size)
        returns += buffer.count(b"\r", 0, size)
        pairs += buffer.count(b"\r\n", 0, size)
    return returns > 0 and not feeds == returns == pairs


@contextmanager
def _readable(source: Source, mixed: bool) -> Iterator[tuple[str, str]]:
    """A path and its compression for DuckDB, which needs one kind of line end and a plain name."""
    name = source.path.as_posix()
    if not mixed and name.isprintable() and "\\" not in name:
        yield name, "gzip" if source.gzipped else "none"
        return
    with tempfile.TemporaryDirectory(prefix="bandwright-") as folder:
        copy = Path(folder, "table")
        with copy.open("wb") as stream:
            stream.writelines(source.plain_blocks())
        yield copy.as_posix(), "none"


def _read(
    source: Source, separator: str, titles: int, width: int, mixed: bool
) -> Iterator[pl.DataFrame]:
    try:
        with (
            _readable(source, mixed) as (path, compression),
            duckdb.connect(config=_SETTINGS) as db,
        ):
            db.execute("set enable_progress_bar = false")
            columns = ", ".join(f"c{at}: 'varchar'" for at in range(width))
            pattern = glob.escape(path).replace("'", "''")
            rows = db.sql(
                f"""from read_csv('{pattern}', columns = {{{columns}}}, delim = '{separator}',
                auto_detect = false, header = true, skip = {titles}, quote = '"', escape = '"',
                compression = '{compression}', hive_partitioning = false, strict_mode = true,
                max_line_size = {LONGEST_LINE}, buffer_size = {LONGEST_LINE},
                store_rejects = true, rejects_limit = 100000)"""
            )
            yield from pl.scan_arrow_c_stream(rows).collect_batches(chunk_size=1 << 16)
            if rejects := db.sql(_REJECTS).fetchall():
                raise _rejection(source, width, *rejects[0])
    except (duckdb.Error, pl.exceptions.PolarsError, OSError) as error:
        problem = f"cannot be read as CSV ({gist(error)}). Check its quotes, or --format."
        raise source.error(problem) from error


def _rejection(
    source: Source, width: int, line: int, kind: str, text: str, message: str
) -> InputError:
    ragged = f"cells than the header's {width}. Correct it, and quote cells that hold a separator."
    problems = {
        "MISSING COLUMNS": f"{shown(text)} has fewer {ragged}",
        "TOO MANY COLUMNS": f"{shown(text)} has more {ragged}",
        "UNQUOTED VALUE": f'{shown(text)} has an unmatched quote. Write " in a quoted cell as "".',
        "INVALID ENCODING": NOT_UTF8,
    }
    problem = problems.get(kind, f"{shown(message, 150)}. Correct the line, or check --format.")
    return source.error(problem, f"line {line:,}")
