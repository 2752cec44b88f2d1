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
from bandwright.gather.objectives.coverage import Coverage
from bandwright.gather.objectives.facility_location import FacilityLocation
from bandwright.gather.objectives.function import SetFunction
from bandwright.gather.objectives.information_gain import InformationGain
from bandwright.gather.objectives.log_determinant import LogDeterminant
from bandwright.gather.selecting import select
from bandwright.gather.sensors.field import Field, Placement, Prediction, place_sensors
from bandwright.gather.value.model import OutcomeModel
from bandwright.gather.value.planning import Advice, ValueOfTests, next_test

__all__ = [
    "Advice",
    "Calibration",
    "Coverage",
    "FacilityLocation",
    "Field",
    "InformationGain",
    "Linker",
    "LogDeterminant",
    "Objective",
    "OutcomeModel",
    "Placement",
    "Pool",
    "Prediction",
    "Query",
    "Selection",
    "SetFunction",
    "Stream",
    "Threshold",
    "ThresholdSearch",
    "ValueOfTests",
    "attach_outcomes",
    "find_threshold",
    "link",
    "maximise",
    "next_labels",
    "next_test",
    "place_sensors",
    "select",
    "threshold_rows",
]
