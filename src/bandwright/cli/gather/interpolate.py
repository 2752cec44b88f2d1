"""`bandwright gather interpolate`."""

from typing import Annotated

from typer import Argument

from bandwright.cli.gather import fields
from bandwright.cli.gather.shared import Format, Result
from bandwright.cli.options import DateOrder, Decimal, Json, Sheet, option
from bandwright.cli.tables import Output
from bandwright.core.errors import listing


def interpolate(
    file: Annotated[
        str, Argument(metavar="FILE", help="A row for each time, and a column for each sensor.")
    ],
    past: Annotated[str | None, option("FILE", "Past readings of all the sites.")] = None,
    sites: fields.SitesFile = None,
    output: Output = None,
    json: Json = False,
    kernel: fields.Kernel = None,
    length_scale: fields.LengthScale = None,
    noise: fields.Noise = None,
    variance: fields.Variance = None,
    coordinate: fields.Coordinate = None,
    site: fields.Site = None,
    time: fields.Time = None,
    value: fields.Value = None,
    ignore: fields.NoSite = None,
    format: Format = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
) -> None:
    """Predict every site, with its uncertainty, from the readings of a few sensors."""
    import numpy as np
    import polars as pl

    result = Result(output, json, [path for path in (file, past, sites) if path is not None])
    reading = {"format": format, "decimal": decimal, "date_order": date_order, "sheet": sheet}
    settings = {
        "kernel": kernel,
        "length_scale": length_scale,
        "noise": noise,
        "variance": variance,
    }
    inputs = fields.Inputs(reading, site, time, value, ignore)
    inputs.open_sites(sites, coordinate)
    if past is None:
        new = inputs.readings(file)
        field = inputs.field(None, new.values, **settings)
    else:
        field = inputs.field(past, None, **settings)
        new = inputs.readings(file, field.names)
    found, read = field.predict(range(len(field)), new.values), ~np.isnan(new.values)
    times, places = np.divmod(np.arange(read.size), len(field))
    columns = {
        "site": pl.Series(field.names)[places],
        "prediction": pl.Series(found.mean.ravel(), nan_to_null=True),
        "uncertainty": pl.Series(found.uncertainty.ravel(), nan_to_null=True),
        "measured": read.ravel(),
    }
    stamps = {one.name + "_" * (one.name in columns): one[times] for one in new.times}
    rows = pl.DataFrame((stamps or {"row": pl.Series(times + 1)}) | columns)
    summary = {"times": len(read), "sites": len(field), "measured": int(read.sum())}
    said = f"Predicted {read.size - read.sum():,} readings from {read.sum():,}."
    notes = inputs.notes
    if len(unread := np.flatnonzero(~read.any(axis=1))):
        notes.append(f"{file}: times with no reading: {listing((unread + 1).tolist(), 5)}.")
    result.give(rows, summary, said, notes)
