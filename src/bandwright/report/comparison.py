"""The page of a comparison."""

import os

from bandwright.report.curves import as_image, colours, curve_chart
from bandwright.report.page import write_page
from bandwright.simulation.comparison import Comparison
from bandwright.simulation.environments.contest import RegretComparison


def write_comparison(comparison: Comparison, path: str | os.PathLike[str], title: str) -> None:
    """Its table, and learning curves with bands."""
    header, *cells = comparison.cells()
    write_page(
        path,
        "comparison.html",
        title=title,
        comparison=comparison,
        regret=isinstance(comparison, RegretComparison),
        header=header,
        rows=zip(comparison.standings, cells, colours(comparison), strict=True),
        linear=as_image(curve_chart(comparison, logarithmic=False)),
        logarithmic=as_image(curve_chart(comparison, logarithmic=True)),
    )
