"""The options of every `gather` command, and how each gives its result."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from bandwright.cli import terminal
from bandwright.cli.options import option
from bandwright.cli.tables import Destination
from bandwright.files.logs.opening import TABLES

if TYPE_CHECKING:
    import polars as pl

Format = Annotated[str | None, option("NAME", f"One of {', '.join(TABLES)}.")]
Ignore = Annotated[
    list[str] | None, option("COLUMN", "It is no feature, as an id is not. Repeatable.")
]


class Result:
    """Make it first, so that a bad --output is refused before the work."""

    def __init__(self, output: str | None, json: bool, inputs: Iterable[str]) -> None:
        self._json, self._destination = json, Destination(output, json and not output, inputs)

    def give(
        self, rows: "pl.DataFrame", summary: Mapping[str, Any], said: str, notes: Iterable[str] = ()
    ) -> None:
        """Write the table, and remark `said`. --json prints the summary with the "rows"."""
        if self._json and self._destination.output is None:
            for note in notes:
                terminal.remark(f"Note: {note}")
        else:
            self._destination.write(iter([rows]), notes)
        if self._json:
            terminal.print_json({**summary, "rows": json.loads(rows.write_json())})
        elif said:
            terminal.remark(said)
