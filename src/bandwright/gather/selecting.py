"""Choose rows of a table."""

from typing import Any

from bandwright.core.arrays import Integers
from bandwright.gather.greedy import maximise
from bandwright.gather.objectives.facility_location import FacilityLocation


def select(features: Any, k: int | None = None, **limits: Any) -> Integers:
    """The indices of the rows that best stand for all, in the order chosen.

    >>> select([[0.0], [1.0], [2.0], [10.0], [11.0], [12.0], [13.0], [14.0]], k=2).tolist()
    [3, 1]
    """
    return maximise(FacilityLocation(features), k, **limits).indices
