import datetime as dt
import json
import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from support import state_of, teach

import bandwright as bw
from bandwright.features.values import feature_name, features
from bandwright.features.vocabulary import Vocabulary

MONDAY = {"f": 19_723.5, "f weekday=1": 1, "f month=1": 1, "f hour=12": 1}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2.5, {"f": 2.5}),
        (True, {"f": 1}),
        *[(gap, {}) for gap in (None, math.nan, 0, 1e-200, "", "  ", [], Decimal("NaN"))],
        (" Oslo ", {"f=Oslo": 1}),
        ("e\u0301", {"f=\u00e9": 1}),
        ("San Jose", {"f=San Jose": 1, "f=san": 1, "f=jose": 1}),
        ("San\xa0Jose", {"f=San Jose": 1, "f=san": 1, "f=jose": 1}),
        ("To be, or not to be", {"f=to": 2, "f=be": 2, "f=or": 1, "f=not": 1}),
        (dt.datetime(2024, 1, 1, 12), MONDAY),
        ("2024-01-01T12:00:00+05:00", MONDAY),
        ("2024-13-45", {"f=2024-13-45": 1}),
        (dt.timedelta(minutes=2), {"f": 120}),
        ([0.5, 0, -1], {"f.0": 0.5, "f.2": -1}),
        (["x", "y", "x"], {"f=x": 2, "f=y": 1}),
        ({"a": {"b": 3}, "c": "d"}, {"f.a.b": 3, "f.c=d": 1}),
    ],
    ids=ascii,
)
def test_a_value_has_these_features(value, expected):
    assert {feature_name(key): amount for key, amount in features(("f",), value)} == expected


def test_delimiters_never_merge_features_even_through_a_log():
    contexts = [{"c": text} for text in ("San Jose", "San_Jose", "09:30", "x|y")]
    contexts += [{"a=b": "c"}, {"a": "b=c"}, {"a.b": 1}, {"a": {"b": 1}}]
    policy = bw.recipes.linear(["only"], seed=1)
    for i in range(4000):
        logged = json.dumps(policy.decide(contexts[i % 8]).to_dict())
        policy.learn(bw.Decision.from_dict(json.loads(logged)), i % 8)
    found = [policy.expected_rewards(context)["only"] for context in contexts]
    assert found == pytest.approx(range(8), abs=0.1)


@pytest.mark.parametrize(
    "wild", [math.inf, -1e200, 10**5000, Decimal("Infinity"), 1j, b"x", object()], ids=type
)
def test_an_unusable_value_is_refused_by_row_and_field(wild):
    policy = bw.recipes.linear(["ab"], seed=1)
    teach(policy, {"ab": 1}, 5, [{"x": 1.0, "y": 2.0}])
    before = state_of(policy)
    for context in ({"x": 1.0, "y": wild}, {"new": "thing", "y": wild}):
        with pytest.raises(bw.InputError, match="field 'y'"):
            policy.decide(context)
        with pytest.raises(bw.InputError, match=r"row 1 .*field 'y'"):
            bw.simulate(policy, [{"z": 1}, context], ["ab"] * 2)
    assert state_of(policy) == before


@pytest.mark.parametrize("route", [np.array, scipy.sparse.csr_array, pl.DataFrame])
def test_a_wild_number_in_a_table_is_refused_with_nothing_learned(route):
    policy, matrix = bw.recipes.linear([0, 1], seed=1), np.ones((5000, 3))
    before, matrix[4500, 2] = state_of(policy), 1e200
    with pytest.raises(bw.InputError, match=r"row 4500 .*2' is 1e\+200"):
        bw.simulate(policy, route(matrix), [0] * 5000)
    assert state_of(policy) == before


def test_limits_are_refused():
    policy, loop = bw.recipes.linear([0]), {}
    loop["self"] = loop
    with pytest.raises(bw.InputError, match="more than 32 deep"):
        policy.decide(loop)
    with pytest.raises(bw.InputError, match="131,072"):
        policy.decide({"vector": np.ones(200_000)})
    with pytest.raises(bw.InputError, match="both named '1'"):
        policy.decide({1: 1, "1": 2})


def test_a_full_vocabulary_shares_its_last_quarter():
    vocabulary = Vocabulary(16)
    slots = [vocabulary.add(f"name {i}") for i in range(1000)]
    assert slots[:11] == list(range(1, 12))
    assert set(slots[11:]) == {12, 13, 14, 15}
    assert [vocabulary.find(f"name {i}") for i in range(1000)] == slots
    assert (len(vocabulary.slots), vocabulary.size) == (11, 16)


def prediction_error(contexts, targets):
    policy = bw.recipes.linear(["only"], seed=1)
    bw.simulate(policy, contexts, rewards=targets[:, None])
    found = [policy.expected_rewards(row)["only"] for row in contexts[-200:]]
    return np.sqrt(np.mean((found - targets[-200:]) ** 2)) / targets[-200:].std()


@pytest.mark.parametrize("trouble", ["units", "offset", "early outlier", "drift"])
def test_a_moving_scaler_leaves_least_squares_accurate(trouble):
    contexts = np.random.default_rng(0).normal(size=(20_000, 3))
    if trouble == "drift":
        contexts *= np.linspace(1, 2, 20_000)[:, None]
    targets = contexts @ [1.0, -2.0, 0.5]
    if trouble == "early outlier":
        contexts[0, 0] = 1e20
    contexts = contexts * [1e-9, 1, 1e9] if trouble == "units" else contexts
    assert prediction_error(contexts + 1e6 * (trouble == "offset"), targets) < 0.01


def test_a_late_decision_is_scaled_as_of_when_it_is_learned():
    def learned(late):
        policy = bw.recipes.linear(["only"], seed=1)
        decision = policy.decide({"x": 500.0})
        teach(policy, lambda context, _: context["x"], 100, [{"x": x} for x in (1, 300, 900)])
        policy.learn(decision if late else policy.decide({"x": 500.0}), -50)
        return policy.expected_rewards({"x": 500.0})

    assert learned(late=True) == learned(late=False)
