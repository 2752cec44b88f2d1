import itertools

import numpy as np
import polars as pl
import pytest

import bandwright as bw
from bandwright.gather import OutcomeModel, ValueOfTests, maximise, next_test

SCAN = {"ill": {"+": 0.9, "-": 0.1}, "well": {"+": 0.1, "-": 0.9}}
MODEL = OutcomeModel({"ill": 0.1, "well": 0.9}, {"scan": SCAN})
UTILITIES = {"treat": {"ill": -20, "well": -20}, "wait": {"ill": -100, "well": 0}}


def plans(tests, sizes, depth):
    """Every decision tree: an action, or a test and a tree for each of its results."""
    yield from range(2)
    for test in tests if depth else ():
        after = list(plans([one for one in tests if one != test], sizes, depth - 1))
        for branches in itertools.product(after, repeat=sizes[test]):
            yield test, branches


def earned(plan, world, utilities, costs):
    if isinstance(plan, int):
        return utilities[plan][world[-1]]
    return earned(plan[1][world[plan[0]]], world, utilities, costs) - costs[plan[0]]


@pytest.mark.parametrize("dependent", [False, True])
@pytest.mark.parametrize(("sizes", "depth"), [((2, 2, 2), 3), ((2, 3, 2), 2), ((3, 2, 4), 1)])
def test_the_advice_is_the_best_of_all_decision_trees(sizes, depth, dependent):
    every = list(plans(range(3), sizes, depth))
    for seed in range(1 if depth == 3 else 8):
        random = np.random.default_rng(seed)
        worlds = list(itertools.product(*map(range, (*sizes, 2))))
        if dependent:
            chances = random.dirichlet(np.full(len(worlds), 0.5))
            model = OutcomeModel.from_cases(worlds, 3, weights=chances)
        else:
            tables = [random.dirichlet(np.ones(size), 2) for size in sizes]
            chances = [0.5 * np.prod([tables[t][w[3], w[t]] for t in range(3)]) for w in worlds]
            tests = {t: {y: dict(enumerate(tables[t][y])) for y in (0, 1)} for t in range(3)}
            model = OutcomeModel({0: 0.5, 1: 0.5}, tests)
        utilities = (10 * np.eye(2) + random.random((2, 2))).tolist()
        costs = (random.random(3) * (0.2 if seed % 2 == 0 else 3)).tolist()
        best = {}
        for plan in every:
            value = np.dot(chances, [earned(plan, world, utilities, costs) for world in worlds])
            first = None if isinstance(plan, int) else plan[0]
            best[first] = max(best.get(first, -np.inf), value)
        table = {action: dict(enumerate(row)) for action, row in enumerate(utilities)}
        advice = next_test(model, table, dict(enumerate(costs)), depth=depth)
        assert advice.utility == pytest.approx(max(best.values())) == best[advice.test]
        assert advice.utility_now == pytest.approx(best[None])
        for test, worth in advice.tests.items():
            assert worth.net == pytest.approx(best[test] - best[None])
            assert -1e-9 <= worth.information <= advice.perfect_information + 1e-9


def test_one_test_by_hand():
    advice = next_test(MODEL, UTILITIES, {"scan": 1})
    assert (advice.test, advice.action, advice.exact) == ("scan", "wait", True)
    assert (advice.utility_now, advice.perfect_information) == pytest.approx((-10, 8))
    assert advice.tests["scan"] == pytest.approx((5.4, 1, 4.4))
    assert next_test(MODEL, UTILITIES, {"scan": 5.4}).test is None
    after = next_test(MODEL, UTILITIES, {"scan": 1}, {"scan": "+"})
    assert (after.test, after.action, after.utility) == (None, "treat", -20)


def test_two_tests_that_pay_only_together():
    worlds = [{"a": a, "b": b, "y": a ^ b} for a in (0, 1) for b in (0, 1)]
    model = OutcomeModel.from_cases(worlds, "y", weights=[1] * 4)
    utilities, costs = {0: {0: 1, 1: 0}, 1: {0: 0, 1: 1}}, {"a": 0.1, "b": 0.1}
    myopic = next_test(model, utilities, costs, depth=1)
    assert (myopic.test, myopic.exact) == (None, False)
    assert next_test(model, utilities, costs).utility == pytest.approx(0.8)
    assert next_test(model, utilities, costs, {"a": "1.0"}).test == "b"
    panel = maximise(ValueOfTests(model, utilities), 2)
    assert (panel.gains.tolist(), panel.bound) == ([0, 0.5], None)


def test_a_test_that_repeats_another_is_not_counted_twice():
    random = np.random.default_rng(0)
    ill = random.random(3000) < 0.3
    first, other = (ill ^ (random.random(3000) < 0.2) for _ in range(2))
    level = np.where(random.random(3000) < 0.3, np.nan, random.normal(3 * ill))
    cases = pl.DataFrame({"first": first, "copy": first, "other": other, "level": level, "y": ill})
    model = OutcomeModel.from_cases(cases, "y")
    truth = 0.3 * 0.8 / (0.3 * 0.8 + 0.7 * 0.2)
    assert model.chances({"first": True, "copy": True})[True] == pytest.approx(truth, abs=0.04)
    assert model.chances({"level": 5})[True] > 0.95 > 0.05 > model.chances({"level": "-2"})[True]
    utilities = {"yes": {True: 1, False: 0}, "no": {True: 0, False: 1}}
    advice = next_test(model, utilities, {"copy": 0.005, "other": 0.02}, {"first": True})
    assert advice.test == "other"
    assert advice.tests["copy"].information < 0.005


def test_many_tests_get_a_shallower_plan_or_a_quick_refusal():
    model = OutcomeModel({"ill": 0.1, "well": 0.9}, dict.fromkeys(range(200), SCAN))
    costs = dict.fromkeys(range(200), 1) | {77: 0.5}
    advice = next_test(model, UTILITIES, costs)
    assert (advice.test, advice.exact) == (77, False)
    with pytest.raises(bw.InputError, match="would take too long"):
        next_test(model, UTILITIES, costs, depth=50)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: OutcomeModel({"ill": 10, "well": 90}, {"scan": SCAN}), "add up to 100"),
        (lambda: OutcomeModel({"ill": 0.5, "wel": 0.5}, {"scan": SCAN}), "Did you mean 'wel'"),
        (lambda: next_test(MODEL, {"wait": {"ill": 0}}, {"scan": 1}), "outcome 'well'"),
        (lambda: next_test(MODEL, UTILITIES, {"scam": 1}), "Did you mean 'scan'"),
        (lambda: next_test(MODEL, UTILITIES, {"scan": -1}), "0 or more"),
        (lambda: next_test(MODEL, UTILITIES, {"scan": 1}, {"scan": "?"}), "no result of 'scan'"),
        (
            lambda: OutcomeModel({0: 1}, {"t": {0: {"a": 1, "b": 0}}}).chances({"t": "b"}),
            "no chance",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(bw.InputError, match=message):
        call()
