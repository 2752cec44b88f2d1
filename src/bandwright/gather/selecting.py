"""Choose rows or columns of a table by an objective's name."""

import inspect
from collections.abc import Callable, Sized
from typing import Any

from bandwright.core.arrays import Integers
from bandwright.core.errors import InputError, suggestion
from bandwright.gather.greedy import maximise
from bandwright.gather.indexes import RowIndex
from bandwright.gather.objectives.base import Objective
from bandwright.gather.objectives.coverage import Coverage
from bandwright.gather.objectives.facility_location import FacilityLocation
from bandwright.gather.objectives.function import SetFunction
from bandwright.gather.objectives.information_gain import InformationGain
from bandwright.gather.objectives.log_determinant import LogDeterminant

OBJECTIVES: dict[str, Callable[..., Objective]] = {
    "facility-location": FacilityLocation,
    "coverage": Coverage,
    "log-determinant": LogDeterminant,
    "information-gain": InformationGain,
}


def select(
    features: Any,
    k: int | None = None,
    *,
    objective: str | Callable[[list[int]], float] = "facility-location",
    costs: Any = None,
    budget: float | None = None,
    chosen: Any = None,
    exclude: Any = None,
    method: str | None = None,
    seed: int | None = 0,
    **settings: Any,
) -> Integers:
    """The indices of the best rows, in the order chosen; of columns, for "information-gain".

    `objective` is one of `OBJECTIVES`, or a function from a list of row indices to their value.
    Then `features` may be just their number. `settings` go to the objective's class.
    The rest is as for `maximise`, which also gives gains and a bound.

    >>> select([[0.0], [1.0], [2.0], [10.0], [11.0], [12.0], [13.0]], k=2).tolist()
    [3, 1]
    """
    built = objective_for(objective, features, **settings)
    return maximise(
        built,
        k,
        costs=costs,
        budget=budget,
        chosen=chosen,
        exclude=exclude,
        method=method,
        seed=seed,
    ).indices


def objective_for(objective: Any, features: Any, **settings: Any) -> Objective:
    """Build an objective from its name or from a function."""
    if isinstance(objective, Objective | type):
        raise InputError("select takes a name or a function. Give an Objective to maximise.")
    build: Callable[..., Objective]
    arguments: list[Any]
    if callable(objective):
        size = features.shape[0] if getattr(features, "shape", ()) else features
        size = len(size) if isinstance(size, Sized) else size
        build, arguments, name = SetFunction, [objective, size], "a function"
    elif (name := str(objective).replace("_", "-").replace(" ", "-")) in OBJECTIVES:
        build, arguments = OBJECTIVES[name], [features]
    else:
        raise InputError(f"objective cannot be {objective!r:.40}. {suggestion(name, OBJECTIVES)}")
    known = list(inspect.signature(build).parameters)[len(arguments) :]
    for setting in settings:
        if setting not in known:
            raise InputError(f"{setting} does not apply to {name}. {suggestion(setting, known)}")
    if "labels" in known and settings.get("labels") is None:
        raise InputError(f"{name} needs labels, one for each row.")
    built = build(*arguments, **settings)
    if callable(objective):
        built.row_index = RowIndex(features)
    return built
