"""The page of an evaluation. Its bars are plain boxes in the tables, placed by percentages."""

import math
import os
from collections.abc import Iterable
from typing import NamedTuple

from bandwright.offline.result import NAMES, Evaluation, Range, shown_number, shown_range
from bandwright.report.page import write_page

MOST_SHIFTS = 20


class Bar(NamedTuple):
    """An interval on a shared axis, in percent of its width."""

    left: float
    width: float
    point: float | None
    zero: float
    tone: str


def write_evaluation(result: Evaluation, path: str | os.PathLike[str], title: str) -> None:
    details, estimates = result.details, result.estimates
    header, *cells = result.cells()
    lifts = _bars(((one.lift, one.lift_interval) for one in estimates.values()), result.costs)
    segments = _bars(((one.lift, one.interval) for one in details.segments), result.costs)
    shifts = details.shifts[:MOST_SHIFTS]
    write_page(
        path,
        "evaluation.html",
        title=title,
        result=result,
        details=details,
        estimator=NAMES[result.estimator],
        header=header,
        estimates=zip(cells, [*lifts, None], strict=True),
        weights=zip(
            details.weights, map(_weight_name, (b.most for b in details.weights)), strict=True
        ),
        shifts=shifts,
        widest=max(max(one.baseline, one.policy, 1e-9) for one in shifts),
        segments=zip(details.segments, segments, strict=True),
        number=shown_number,
        span=shown_range,
    )


def _bars(lifts: Iterable[tuple[float, Range]], costs: bool) -> list[Bar]:
    found = list(lifts)
    ends = [0.0, *(end for _, interval in found for end in interval)]
    low, span = min(ends), max(ends) - min(ends) or 1.0

    def place(value: float) -> float:
        return round(2 + 96 * (value - low) / span, 2)

    bars = []
    for lift, (least, most) in found:
        tone = "unsure" if least <= 0 <= most else "good" if (least > 0) != costs else "bad"
        point = None if math.isnan(lift) else place(lift)
        bars.append(Bar(place(least), round(place(most) - place(least), 2), point, place(0), tone))
    return bars


def _weight_name(most: float) -> str:
    if most == 0:
        return "0"
    return f"up to {most:g}" if most <= 0.25 else f"over {most / 2:,g}, up to {most:,g}"
