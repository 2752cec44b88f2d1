"""Information costs money, so choose the most useful piece: what to label, measure or link next."""

from bandwright.gather.greedy import Selection, maximise
from bandwright.gather.objectives.base import Objective
from bandwright.gather.objectives.facility_location import FacilityLocation
from bandwright.gather.selecting import select

__all__ = [
    "FacilityLocation",
    "Objective",
    "Selection",
    "maximise",
    "select",
]
