"""The best plan of tests, by backward induction over every set of results."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bandwright.core.arrays import Floats, Integers
from bandwright.core.errors import InputError
from bandwright.features.values import is_number
from bandwright.gather.limits import whole
from bandwright.gather.objectives.base import Objective
from bandwright.gather.value.model import OutcomeModel, checked_dict

USUAL_WORK, MOST_WORK = 5e8, 5e9  # numbers computed: unasked, and for a depth that is asked for
MOST_CELLS = 5e7  # in one array
CALL = 1000  # the work that one call of NumPy is counted as
TIE = 1e-11  # of the range of utilities


class Worth(NamedTuple):
    """What a test adds to the expected utility: by its `information`, if the action follows at
    once and the test is free; and `net` of all costs, if the best plan follows."""

    information: float
    cost: float
    net: float


@dataclass(frozen=True)
class Advice:
    """Run `test` next or, if that is None, stop and take `action`, the best with what is known.

    `utility_now` is that action's expected utility, and `utility` that of the best plan of up to
    `depth` more tests, less their costs. If `exact`, no deeper plan is better.
    `perfect_information` is what knowing the outcome would add, which no tests can exceed.
    """

    test: Any
    action: Any
    utility_now: float
    utility: float
    perfect_information: float
    tests: dict[Any, Worth]
    chances: dict[Any, float]
    depth: int
    exact: bool


def next_test(
    model: OutcomeModel,
    utilities: Mapping[Any, Mapping[Any, float]],
    costs: Mapping[Any, float],
    known: Mapping[Any, Any] | None = None,
    *,
    depth: int | None = None,
) -> Advice:
    """Which test to run next, or which action to take, given the `known` results.

    `utilities[action][outcome]` and `costs[test]` are in one unit. A test with no cost is not on
    offer. The plan looks `depth` tests ahead: by default to the end, or as far as about a second
    allows. A depth of 1 is the myopic rule, which misses tests that pay only together.

    >>> scan = {"ill": {"+": 0.9, "-": 0.1}, "well": {"+": 0.1, "-": 0.9}}
    >>> model = OutcomeModel({"ill": 0.1, "well": 0.9}, {"scan": scan})
    >>> utilities = {"treat": {"ill": -20, "well": -20}, "wait": {"ill": -100, "well": 0}}
    >>> advice = next_test(model, utilities, {"scan": 1})
    >>> advice.test, round(advice.tests["scan"].information, 6), round(advice.utility, 6)
    ('scan', 5.4, -5.6)
    """
    table, (states, left) = _checked_utilities(model, utilities), model.states(known)
    prices = {model.test(name): cost for name, cost in checked_dict("costs", costs).items()}
    for name, cost in prices.items():
        if not is_number(cost) or not 0 <= cost < math.inf:
            raise InputError(f"The cost of {name!r} must be a number, 0 or more, not {cost!r:.40}.")
    chances = model.joint(states, [])
    expected, tie = chances @ table, TIE * np.ptp(table)
    regrets = table - table[:, [expected.argmax()]]  # so that acting now is worth 0
    perfect = float(chances @ regrets.max(axis=1))
    names = [name for name in left if name in prices]
    sizes = [len(model.tests[name].results) for name in names]
    depth = _checked_depth(depth, sizes, sum(table.shape), len(states))
    found = _plan(model, states, names, [float(prices[name]) for name in names], regrets, depth)
    tests = dict(zip(names, found, strict=True))
    net = max((worth.net for worth in found), default=0)
    leaders = [name for name in names if tests[name].net >= net - tie] if net > tie else []
    return Advice(
        test=max(leaders, key=lambda name: tests[name].information - prices[name], default=None),
        action=list(utilities)[expected.argmax()],
        utility_now=float(expected.max()),
        utility=float(expected.max() + (net if leaders else 0)),
        perfect_information=perfect,
        tests=tests,
        chances=model.chances(known),
        depth=depth,
        exact=depth == len(names) or all(worth.cost >= perfect for worth in found),
    )


class ValueOfTests(Objective):
    """For tests that must all be ordered at once: what their results would add to the expected
    utility, before costs. The items are `tests`, the model's that are not `known`.

    It is not submodular, since two tests can change an action that neither changes alone.
    """

    monotone = True

    def __init__(
        self,
        model: OutcomeModel,
        utilities: Mapping[Any, Mapping[Any, float]],
        known: Mapping[Any, Any] | None = None,
    ) -> None:
        self._model, self._table = model, _checked_utilities(model, utilities)
        self._states, self.tests = model.states(known)

    def __len__(self) -> int:
        return len(self.tests)

    def clear(self) -> None:
        self._members: list[Any] = []

    def gains(self, items: Integers) -> Floats:
        after = [self._utility([*self._members, self.tests[item]]) for item in items]
        gains = np.array(after) - self._utility(self._members)
        return np.where(gains > TIE * np.ptp(self._table), gains, 0)

    def add(self, item: int) -> None:
        self._members.append(self.tests[item])

    def value(self) -> float:
        return self._utility(self._members) - self._utility([])

    def _utility(self, names: list[Any]) -> float:
        cells = math.prod(len(self._model.tests[name].results) for name in names)
        if cells * sum(self._table.shape) > MOST_CELLS:
            raise InputError(f"{len(names)} tests have too many results together. Choose fewer.")
        return float(_acting(self._model.joint(self._states, names), self._table).sum())


def _plan(
    model: OutcomeModel,
    states: Floats,
    names: list[Any],
    costs: list[float],
    regrets: Floats,
    depth: int,
) -> list[Worth]:
    """Go from the largest sets of tests to single ones. A set holds, for each of its results,
    the chance times the value from there on, so that an expectation is a sum along one axis."""
    joints: dict[tuple[int, ...], Floats] = {
        tests: model.joint(states, [names[test] for test in tests])
        for tests in itertools.combinations(range(len(names)), depth)
    }
    values = {tests: _acting(joint, regrets) for tests, joint in joints.items()}
    for _ in range(depth - 1):
        larger, joints, masses = joints, {}, {}
        later, values = values, {}
        for tests, joint in larger.items():
            for axis, test in enumerate(tests):
                if (fewer := tests[:axis] + tests[axis + 1 :]) not in joints:
                    joints[fewer] = own = joint.sum(axis=axis)
                    masses[fewer], values[fewer] = own.sum(axis=-1), _acting(own, regrets)
                going_on = later[tests].sum(axis=axis) - costs[test] * masses[fewer]
                np.maximum(values[fewer], going_on, out=values[fewer])
    return [
        Worth(float(_acting(joints[at,], regrets).sum()), cost, float(values[at,].sum()) - cost)
        for at, cost in enumerate(costs)
    ]


def _acting(joint: Floats, table: Floats) -> Any:
    """For each set of results, its chance times the expected utility of the best action."""
    flat = table.T @ joint.reshape(-1, len(table)).T
    return flat.max(axis=0).reshape(joint.shape[:-1])


def _checked_depth(depth: int | None, sizes: list[int], width: int, states: int) -> int:
    """Count the work of each depth, from the number of sets of results of each size."""
    cells, work = np.ones(1), [0.0]
    for size in sizes:
        cells = np.convolve(cells, [1, size])[:40]
    for level in range(1, len(cells)):
        calls = float(math.comb(len(sizes), level)) * (level + width) * 5 * CALL
        work.append(work[-1] + calls + cells[level] * (5 * level + 20 * width + states / 20))
    if depth is None:
        return max(int(np.searchsorted(work, USUAL_WORK)) - 1, min(len(sizes), 1))
    most = max(int(np.searchsorted(work, MOST_WORK)) - 1, 1)
    if (depth := min(whole("depth", depth, 1), len(sizes))) > most:
        raise InputError(f"depth {depth} would take too long with these tests; {most} is the most.")
    return depth


def _checked_utilities(model: OutcomeModel, utilities: Any) -> Floats:
    """Outcomes x actions."""
    if not isinstance(model, OutcomeModel):
        raise InputError(f"model must be an OutcomeModel, not {model!r:.60}.")
    rows = []
    for action, row in checked_dict("utilities", utilities).items():
        rows.append(model.by_outcome(f"utilities[{action!r}]", row))
        if not all(is_number(one) and math.isfinite(one) for one in rows[-1]):
            raise InputError(f"utilities[{action!r}] must hold finite numbers, not {row!r:.80}.")
    return np.array(rows, np.float64).T
