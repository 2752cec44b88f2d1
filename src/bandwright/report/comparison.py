"""The page of a comparison."""

import os

from bandwright.core.errors import InputError
from bandwright.report.curves import as_image, colours, curve_chart
from bandwright.report.page import write_page
from bandwright.simulation.comparison import Comparison


def write_report(
    comparison: Comparison, path: str | os.PathLike[str], *, title: str = "Comparison"
) -> None:
    """Write what `compare` gave as one HTML file: its table, and learning curves with bands."""
    if not isinstance(comparison, Comparison):
        raise InputError(f"write_report takes what compare gave, not {comparison!r:.80}.")
    header, *cells = comparison.cells()
    write_page(
        path,
        "comparison.html",
        title=title,
        comparison=comparison,
        header=header,
        rows=zip(comparison.standings, cells, colours(comparison), strict=True),
        linear=as_image(curve_chart(comparison, logarithmic=False)),
        logarithmic=as_image(curve_chart(comparison, logarithmic=True)),
    )
