"""The options that describe a field, for `sensors` and `interpolate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from bandwright.cli.options import option
from bandwright.core.errors import InputError

if TYPE_CHECKING:
    from bandwright.core.arrays import Floats
    from bandwright.gather.sensors.field import Field
    from bandwright.gather.sensors.tables import Readings, Sites
    from bandwright.gather.sheets import Spreadsheet

SitesFile = Annotated[
    str | None, option("FILE", "A row for each site: its name, and x and y, or lon and lat.")
]
Coordinate = Annotated[
    list[str] | None, option("COLUMN", "A coordinate in --sites by another name. Repeatable.")
]
Site = Annotated[str | None, option("COLUMN", "The sites' names, in --sites or with --value.")]
Time = Annotated[str | None, option("COLUMN", "With --value: when each was read. Default: time.")]
Value = Annotated[
    str | None, option("COLUMN", "The readings, if there is one in each row, with a time and site.")
]
NoSite = Annotated[list[str] | None, option("NAME", "A column or a site to leave out. Repeatable.")]
Kernel = Annotated[
    str | None,
    option("NAME", "With no past readings: exponential, matern32 (default), matern52 or rbf."),
]
LengthScale = Annotated[float | None, option("LENGTH", "The kernel's; km for lon and lat.")]
Noise = Annotated[float | None, option("SHARE", "The share of a site's variance that is its own.")]
Variance = Annotated[float | None, option("SIZE", "A site's variance, under the kernel.")]


@dataclass
class Inputs:
    """Opens a command's tables, and keeps them for their notes."""

    reading: dict[str, Any]
    site: str | None
    time: str | None
    value: str | None
    ignore: list[str] | None

    def __post_init__(self) -> None:
        self.tables: list[Spreadsheet] = []
        self.sites: Sites | None = None

    @property
    def notes(self) -> list[str]:
        return [note for table in self.tables for note in table.notes]

    def open_sites(self, path: str | None, axes: list[str] | None) -> None:
        from bandwright.gather.sensors.tables import read_sites

        if self.time and not self.value:
            raise InputError("--time goes with --value, for a table with one reading in each row.")
        if path is None:
            if axes or (self.site and not self.value):
                raise InputError(f"{'--coordinate' if axes else '--site'} needs --sites.")
            return
        table = self._open(path, [self.site, *(axes or ("x", "lat"))])
        shared = self.value and not table.has(self.site or "")
        self.sites = read_sites(table, None if shared else self.site, axes)

    def readings(self, path: str, names: list[str] | None = None) -> "Readings":
        """With a column for each of the `names`, or else for each of the sites, if any."""
        from bandwright.gather.sensors.tables import aligned, long_readings, wide_readings

        names = names or (self.sites.names if self.sites else None)
        table = self._open(path, [self.value] if self.value else names or [])
        if self.value:
            columns = self.time or "time", self.site or "site", self.value
            found = long_readings(table, *columns, self.ignore)
        else:
            found = wide_readings(table, names, self.ignore)
        return found._replace(values=aligned(found, names, table), sites=names) if names else found

    def field(self, past: str | None, survey: "Floats | None", **kernel: Any) -> "Field":
        """From past readings or, with none, from the sites' coordinates."""
        from bandwright.gather.sensors.field import Field

        sites, kernel = self.sites, {k: v for k, v in kernel.items() if v is not None}
        places: Any = {"coordinates": sites.coordinates, "degrees": sites.degrees} if sites else {}
        if past is not None:
            if kernel or survey is not None:
                flag = next(iter(kernel), "survey").replace("_", "-")
                raise InputError(f"--{flag} is for when there are no past readings. Leave it out.")
            readings = self.readings(past)
            return Field.from_readings(readings.values, names=readings.sites, **places)
        if sites is None:
            raise InputError("Give a table of past readings, or --sites with coordinates, or both.")
        if sites.coordinates is None:
            raise sites.table.source.error(
                "no columns are x and y, or lon and lat. See --coordinate."
            )
        return Field.from_coordinates(names=sites.names, survey=survey, **places, **kernel)

    def _open(self, path: str, expected: list[Any]) -> "Spreadsheet":
        from bandwright.gather.sheets import Spreadsheet

        self.tables.append(Spreadsheet(path, expected=expected, **self.reading))
        return self.tables[-1]
