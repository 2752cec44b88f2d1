"""`bandwright predict`."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bandwright.cli import terminal
from bandwright.cli.options import DateOrder, Decimal, Seed, Sheet, option
from bandwright.cli.outputs import check_output
from bandwright.core.atomic import writing_atomically
from bandwright.core.errors import InputError
from bandwright.files.logs.opening import TABLES
from bandwright.policy.policy import checked_seed, load

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO

    import polars as pl

KINDS = {".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"


def predict(
    file: Annotated[str, Argument(metavar="FILE", help="Contexts: a table, or VW text.")],
    policy: Annotated[str, option("PATH", "A saved policy.")],
    output: Annotated[
        str | None,
        option(
            "PATH", f"A file ending in {', '.join(KINDS)}. Default: print CSV.", "--output", "-o"
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, option("COLUMN", "Copy it to the result, such as an id. Repeatable.")
    ] = None,
    explore: Annotated[
        bool, Option("--explore", help="Draw as the policy would. Default: take its favourite.")
    ] = False,
    seed: Seed = 0,
    json: Annotated[bool, Option("--json", help="Print a JSON list of rows.")] = False,
    format: Annotated[str | None, option("NAME", f"One of {', '.join(TABLES)}, vw.")] = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
) -> None:
    """Choose an action for each row of a file, and give its probability and expected reward."""
    from bandwright.offline.prediction import predictions

    kind = "json" if json else "csv"
    if output is not None:
        if json or Path(output).suffix.lower() not in KINDS:
            raise InputError(f"--output must end in {', '.join(KINDS)}, and takes no --json.")
        check_output("--output", output, [file, policy])
        kind = KINDS[Path(output).suffix.lower()]
    notes: list[str] = []
    reading = {"format": format, "decimal": decimal, "date_order": date_order, "sheet": sheet}
    frames = predictions(
        load(policy),
        file,
        explore=explore,
        seed=checked_seed(seed),
        keep=keep or (),
        notes=notes,
        **reading,
    )
    if output is None:
        sys.stdout.flush()
        _write(frames, kind, sys.stdout.buffer)
    else:
        with writing_atomically(Path(output)) as stream:
            _write(frames, kind, stream)
    for note in notes:
        terminal.remark(f"Note: {note}")
    if output is not None:
        terminal.remark(f"Wrote {output}")


def _write(frames: "Iterator[pl.DataFrame]", kind: str, stream: "IO[bytes]") -> None:
    if kind == "parquet":
        _write_parquet(frames, stream)
        return
    started = False
    for frame in frames:
        text = io.BytesIO()
        if kind == "csv":
            _harmless(frame).write_csv(text, include_header=not started)
        else:
            frame.write_json(text) if kind == "json" else frame.write_ndjson(text)
        written = text.getvalue()
        stream.write((b"," if started else b"[") + written[1:-1] if kind == "json" else written)
        started = True
    if kind == "json":
        stream.write(b"]\n" if started else b"[]\n")


def _write_parquet(frames: "Iterator[pl.DataFrame]", stream: "IO[bytes]") -> None:
    import pyarrow.parquet as pq

    if (first := next(frames, None)) is None:
        raise InputError("There are no rows to decide on.")
    with pq.ParquetWriter(stream, first.to_arrow().schema) as writer:
        writer.write_table(first.to_arrow())
        for frame in frames:
            writer.write_table(frame.to_arrow())


def _harmless(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Put an apostrophe before any text that a spreadsheet would take for a formula."""
    import polars as pl

    def quoted(text: pl.Series) -> pl.Series:
        risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
        return ("'" + text).zip_with(risky.fill_null(False), text)

    if nested := [column.name for column in frame if column.dtype.is_nested()]:
        raise InputError(f"CSV cannot hold the lists in {nested[0]!r}. Write .parquet or .jsonl.")
    texts = pl.String, pl.Categorical, pl.Enum
    columns = (quoted(one.cast(pl.String)) if one.dtype in texts else one for one in frame)
    return pl.DataFrame(dict(zip(quoted(pl.Series(frame.columns)), columns, strict=True)))
