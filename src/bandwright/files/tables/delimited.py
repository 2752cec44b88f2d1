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
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from polars._plr import PyArrowCStreamReader

from bandwright.core.errors import InputError
from bandwright.files.source import NOT_UTF8, Source, gist, shown
from bandwright.files.tables.cells import HEAD_ROWS, Cells, find_header, names_any

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 20
LONGEST_ROW = 4 << 20
MOST_REJECTS = 100_000

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# The first rejected line that is not blank; or any, if the list was cut short.
_REJECTS = f"""
    select line, error_type::varchar, trim(csv_line, e' \\t\\r\\n'), error_message
    from (select *, regexp_matches(csv_line, '[^\\s,;|]') as filled from reject_errors)
    qualify filled or count(*) over () >= {MOST_REJECTS} order by filled desc, line limit 1
"""


@dataclass(frozen=True)
class _Layout:
    separator: str
    width: int
    title_lines: int
    awkward: bool  # DuckDB needs one kind of line end, no quotes in titles and a plain file name


def open_delimited(source: Source, expected: Sequence[str]) -> Cells:
    lines = io.StringIO(source.head_text(HEAD_BYTES), None).readlines()
    tables = {separator: _first_rows(lines, separator) for separator in SEPARATORS}
    separator = max(tables, key=lambda separator: _fit(tables[separator][0], expected))
    rows, starts = tables[separator]
    if not rows:
        raise source.error("the first row is too long for a header. Check its quotes or --format.")
    at, notes = find_header(rows, expected)
    name = source.path.as_posix()
    awkward = '"' in "".join(lines[: starts[at]]) or "\\" in name or not name.isprintable()
    layout = _Layout(separator, len(rows[at]), starts[at], awkward or _mixes_line_ends(source))
    return Cells(source, [name.strip() for name in rows[at]], partial(_read, source, layout), notes)


def _first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and how many lines lie above each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    with suppress(csv.Error):  # a huge cell; the rows above it will do
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            starts.append(reader.line_num)
    return rows, starts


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
def _readable(source: Source, layout: _Layout) -> Iterator[tuple[str, str]]:
    """A path for DuckDB and its compression: the file itself, or a tidy copy of an awkward one."""
    if not layout.awkward:
        yield source.path.as_posix(), "gzip" if source.gzipped else "none"
        return
    with tempfile.TemporaryDirectory(prefix="bandwright-") as folder:
        copy, blocks = Path(folder, "table"), source.plain_blocks()
        with copy.open("wb") as stream:
            below_titles = next(blocks).split(b"\n", layout.title_lines)[-1]
            stream.write(b"title\n" * layout.title_lines + below_titles)
            stream.writelines(blocks)
        yield copy.as_posix(), "none"


def _query(layout: _Layout, path: str, compression: str) -> str:
    """The header is read as a row, so that DuckDB checks it as strictly as any other."""
    columns = ", ".join(f"c{at}: 'varchar'" for at in range(layout.width))
    pattern = glob.escape(path).replace("'", "''")
    return f"""
        from read_csv('{pattern}', compression = '{compression}', hive_partitioning = false,
        auto_detect = false, header = false, skip = {layout.title_lines}, columns = {{{columns}}},
        delim = '{layout.separator}', quote = '"', escape = '"', strict_mode = true,
        max_line_size = {LONGEST_ROW}, buffer_size = {2 * LONGEST_ROW},
        store_rejects = true, rejects_limit = {MOST_REJECTS})
    """


def _read(source: Source, layout: _Layout) -> Iterator[pl.DataFrame]:
    try:
        with _readable(source, layout) as file, duckdb.connect(config=_SETTINGS) as database:
            database.execute("set enable_progress_bar = false")
            header = 1
            for batch in _batches(database.sql(_query(layout, *file))):
                yield batch.slice(header)
                header = max(header - batch.height, 0)
            if rejects := database.sql(_REJECTS).fetchall():
                raise _rejection(source, layout.width, *rejects[0])
    except (duckdb.Error, pl.exceptions.PolarsError, OSError) as error:
        problem = f"cannot be read as CSV ({gist(error)}). Check its quotes, or --format."
        raise source.error(problem) from error


def _batches(rows: duckdb.DuckDBPyRelation) -> Iterator[pl.DataFrame]:
    """Pull a query's rows on this thread, without pyarrow.

    This is the private reader behind `pl.scan_arrow_c_stream`. The public route reads on a thread
    that cannot be stopped, which aborts the interpreter if a file is left half read.
    """
    reader = PyArrowCStreamReader(rows)
    while (batch := reader.next_batch(None)) is not None:
        yield pl.DataFrame._from_pydf(batch)


def _rejection(
    source: Source, width: int, line: int, kind: str, text: str, message: str
) -> InputError:
    ragged = f"cells than the header's {width}. Correct it, and quote cells that hold a separator."
    problems = {
        "MISSING COLUMNS": f"{shown(text)} has fewer {ragged}",
        "TOO MANY COLUMNS": f"{shown(text)} has more {ragged}",
        "UNQUOTED VALUE": f'{shown(text)} has an unmatched quote. Write " in a quoted cell as "".',
        "INVALID ENCODING": NOT_UTF8,
        "LINE SIZE OVER MAXIMUM": f"the row is over {LONGEST_ROW >> 20} MB. Check its quotes.",
    }
    problem = problems.get(kind, f"{shown(message, 150)}. Correct the line, or check --format.")
    return source.error(problem, f"line {line:,}")
