"""`bandwright gather select`."""

from typing import Annotated

from typer import Argument

from bandwright.cli.gather.shared import Format, Ignore, Result
from bandwright.cli.options import DateOrder, Decimal, Json, Seed, Sheet, Text, option
from bandwright.cli.tables import Output


def select(
    file: Annotated[str, Argument(metavar="FILE", help="A table with one item in each row.")],
    k: Annotated[int | None, option("N", "How many rows to choose.", "--k", "-k")] = None,
    ignore: Ignore = None,
    output: Output = None,
    seed: Seed = 0,
    json: Json = False,
    text: Text = None,
    format: Format = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
) -> None:
    """Choose the rows that best stand for a whole table."""
    from bandwright.gather import FacilityLocation, maximise
    from bandwright.gather.sheets import Spreadsheet

    result = Result(output, json, [file])
    table = Spreadsheet(
        file, text=text, format=format, decimal=decimal, date_order=date_order, sheet=sheet
    )
    found = maximise(FacilityLocation(table.features(ignore=ignore)), k, seed=seed)
    rows = table.rows(found.indices, {"gain": found.gains})
    said = f"Chose {len(rows):,} of {len(table):,} rows."
    result.give(rows, {"value": found.value, "bound": found.bound}, said, table.notes)
