import itertools
import math

import numpy as np
import pytest

import bandwright as bw
from bandwright.gather import Coverage, FacilityLocation, LogDeterminant, SetFunction, maximise

SIZE, SHARE = 10, 1 - 1 / math.e


def problem(kind, seed):
    """An objective, and its value by an independent formula."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(SIZE, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    if kind == "facility location":
        objective = FacilityLocation(points)
        return objective, lambda s: (
            objective.reach - distances[s].min(axis=0, initial=objective.reach)
        ).sum()
    if kind == "log-determinant":
        matrix = np.eye(SIZE) + np.exp(-(distances**2) / 2) / 0.3
        objective = LogDeterminant(points, length_scale=1, noise=0.3)
        return objective, lambda s: np.linalg.slogdet(matrix[np.ix_(s, s)])[1]
    covers = random.random((SIZE, 25)) < 0.25

    def covered(items):
        return covers[items].any(axis=0).sum()

    if kind == "coverage":
        return Coverage(covers), covered
    return SetFunction(covered, SIZE, submodular=True, monotone=True), covered


def subsets(items, sizes):
    return (list(one) for size in sizes for one in itertools.combinations(items, size))


KINDS = pytest.mark.parametrize(
    "kind", ["facility location", "log-determinant", "coverage", "function"]
)


@KINDS
def test_greedy_is_near_the_optimum_and_its_bound_is_above(kind):
    for seed in range(12):
        (objective, value), k = problem(kind, seed), 1 + seed % 4
        best = max(map(value, subsets(range(SIZE), [k])))
        lazy, plain = (maximise(objective, k, method=method) for method in ("lazy", "plain"))
        picks = lazy.indices.tolist()
        assert picks == plain.indices.tolist()
        assert lazy.value == pytest.approx(value(picks), rel=1e-6)
        assert lazy.gains.sum() == pytest.approx(lazy.value, rel=1e-6)
        assert lazy.value >= SHARE * best
        assert best * (1 - 1e-6) <= lazy.bound <= lazy.value / SHARE
        assert best * (1 - 1e-6) <= plain.bound
        for step in range(k):
            most = max(value([*picks[:step], item]) for item in set(range(SIZE)) - {*picks[:step]})
            assert value(picks[: step + 1]) == pytest.approx(most, rel=1e-6)


@KINDS
def test_a_budget_with_items_chosen_and_excluded(kind):
    for seed in range(6):
        objective, value = problem(kind, seed)
        costs = np.random.default_rng(seed).choice([0, 0.5, 1, 2, 3, 9], SIZE)
        fitting = [one for one in subsets(range(2, SIZE), range(9)) if costs[one].sum() <= 4]
        best = max(value([0, *one]) for one in fitting)
        for method in ("lazy", "plain", "stochastic"):
            found = maximise(
                objective, costs=costs, budget=4, chosen=[0], exclude=[1], method=method
            )
            assert sorted(found.indices) in fitting
            assert found.cost == costs[found.indices].sum()
            assert found.value == pytest.approx(value([0, *found.indices]), rel=1e-6)
            assert found.value - value([0]) >= SHARE / 2 * (best - value([0]))
            assert found.bound is None or found.bound >= best * (1 - 1e-6)


def test_a_cheap_item_does_not_crowd_out_a_far_better_one():
    found = maximise(Coverage([{0}, set(range(1, 50))]), costs=[0.1, 10], budget=10)
    assert found.indices.tolist() == [1]


def test_a_budget_allows_for_rounding_and_buys_nothing_useless():
    sets = [{0}, {1}, {2}, {2}]
    assert len(maximise(Coverage(sets), costs=[0.1] * 4, budget=0.3).indices) == 3
    assert len(maximise(Coverage(sets), costs=[0.1] * 4, budget=9).indices) == 3
    assert len(maximise(Coverage(sets), 2, costs=[0.1] * 4, budget=9).indices) == 2


def test_shortcuts_save_evaluations_and_keep_the_value():
    objective = FacilityLocation(np.random.default_rng(0).normal(size=(1500, 3)))
    plain, lazy, sampled = (
        maximise(objective, 60, method=method) for method in ("plain", "lazy", "stochastic")
    )
    assert lazy.indices.tolist() == plain.indices.tolist()
    assert sampled.evaluations < lazy.evaluations < plain.evaluations / 5
    costs = [objective.distances(found.indices).sum() for found in (plain, sampled)]
    assert costs[1] < 1.04 * costs[0]
    again, other = (maximise(objective, 60, method="stochastic", seed=seed) for seed in (0, 1))
    assert again.indices.tolist() == sampled.indices.tolist() != other.indices.tolist()


def together(items):
    """Item 2 is worthless alone, and best beside item 0."""
    return sum([3, 2, 0, 1][item] for item in items) + 10 * ({0, 2} <= set(items))


def test_no_shortcut_or_bound_without_submodularity():
    found = maximise(SetFunction(together, 4, monotone=True), 2)
    assert (found.indices.tolist(), found.bound, found.gap) == ([0, 2], None, None)
    assert bw.gather.select(np.zeros((4, 1)), 2, objective=together).tolist() == [0, 2]
    for method in ("lazy", "stochastic"):
        with pytest.raises(bw.InputError, match="needs a submodular objective"):
            maximise(SetFunction(together, 4), 2, method=method)


def test_a_false_declaration_is_an_error_once_seen():
    with pytest.raises(bw.InputError, match="not submodular: the gain of item 2 rose from 0 to 10"):
        maximise(SetFunction(together, 4, submodular=True), 2, method="plain")
    with pytest.raises(bw.InputError, match="not monotone"):
        maximise(SetFunction(lambda items: -len(items), 4, monotone=True), 2)
    with pytest.raises(bw.InputError, match="must give a finite number"):
        maximise(SetFunction(lambda items: math.nan, 4), 2)


def test_the_bound_holds_for_a_cut_which_is_not_monotone():
    for seed in range(10):
        edges = np.triu(np.random.default_rng(seed).random((8, 8)) ** 4, 1)
        edges += edges.T

        def cut(items, edges=edges):
            return edges[items].sum() - edges[np.ix_(items, items)].sum()

        found = maximise(SetFunction(cut, 8, submodular=True), 4)
        assert found.bound >= max(map(cut, subsets(range(8), [4])))


@pytest.mark.parametrize("method", ["lazy", "plain", "stochastic"])
@pytest.mark.parametrize("objective", ["facility-location", "coverage", "log-determinant", len])
def test_duplicates_in_a_batch(objective, method):
    items, limits = np.ones((8, 3)), {"objective": objective, "method": method}
    limits |= {"exclude": [0, 3, 4]} | ({"submodular": True} if objective is len else {})
    assert sorted(bw.gather.select(items, k=5, **limits)) == [1, 2, 5, 6, 7]
    with pytest.raises(bw.InputError, match="only 5 to choose from"):
        bw.gather.select(items, k=6, **limits)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give k, or costs"),
        ({"k": 1.5}, "whole number"),
        ({"k": -1}, "whole number"),
        ({"k": 1, "costs": [1, 1, 1]}, "go together"),
        ({"costs": [1, -1, 1], "budget": 1}, r"costs\[1\] is -1"),
        ({"costs": [1, 1], "budget": 1}, r"shape \(3\)"),
        ({"costs": [1, 1, 1], "budget": math.nan}, "budget must be"),
        ({"k": 1, "chosen": [3]}, "from 0 to 2"),
        ({"k": 1, "exclude": [-1]}, "from 0 to 2"),
        ({"k": 1, "exclude": [True]}, "True or False for each"),
        ({"k": 1, "method": "lasy"}, "Did you mean 'lazy'"),
        ({"k": 1, "objective": "coverag"}, "Did you mean 'coverage'"),
        ({"k": 1, "labels": [0, 1, 0]}, "does not apply to facility-location"),
        ({"k": 1, "objective": "information-gain"}, "needs labels"),
    ],
)
def test_limits_that_make_no_sense_are_refused(arguments, message):
    with pytest.raises(bw.InputError, match=message):
        bw.gather.select(np.eye(3), **arguments)


@KINDS
def test_nothing_to_choose(kind):
    objective, value = problem(kind, 0)
    assert maximise(objective, 0, chosen=range(SIZE)).value == pytest.approx(value([*range(SIZE)]))
    assert maximise(objective, costs=np.ones(SIZE), budget=0).indices.tolist() == []
