"""Information costs money, so choose the most useful piece: what to label, measure or link next."""

from bandwright.gather.greedy import Selection, maximise
from bandwright.gather.labelling.pool import Pool, next_labels
from bandwright.gather.labelling.stream import Query, Stream
from bandwright.gather.labelling.threshold import (
    Threshold,
    ThresholdSearch,
    find_threshold,
    threshold_rows,
)
from bandwright.gather.linkage.calibration import Calibration
from bandwright.gather.linkage.linker import Linker, link
from bandwright.gather.linkage.outcomes import attach_outcomes
from bandwright.gather.objectives.base import Objective
from bandwright.gather.objectives.facility_location import FacilityLocation
from bandwright.gather.selecting import select

__all__ = [
    "Calibration",
    "FacilityLocation",
    "Linker",
    "Objective",
    "Pool",
    "Query",
    "Selection",
    "Stream",
    "Threshold",
    "ThresholdSearch",
    "attach_outcomes",
    "find_threshold",
    "link",
    "maximise",
    "next_labels",
    "select",
    "threshold_rows",
]
