import math

import numpy as np
import pytest

import bandwright as bw

CLICKS, BIDS = {"a": 0.6, "b": 0.3, "c": 0.1}, {"a": 1.0, "b": 4.0, "c": 5.0}


def trained(rounds=4000, **options):
    policy, random = bw.recipes.squarecb(actions=list(CLICKS), seed=1), np.random.default_rng(0)
    made = []
    for _ in range(rounds):
        decision = policy.decide({}, **options)
        policy.learn(decision, random.random() < CLICKS[decision.action])
        made.append(decision.action)
    return policy, made


def test_ads_rank_by_bid_times_click_rate_while_the_click_is_learned():
    policy, made = trained(values=BIDS)
    assert made[2000:].count("b") > 1800
    rates = policy.expected_rewards({})
    assert rates["b"] == pytest.approx(0.3, abs=0.07)
    assert policy.expected_rewards({}, values=BIDS) == {a: BIDS[a] * rates[a] for a in BIDS}


def test_probabilities_are_those_of_the_scaled_scores():
    policy = bw.Policy(bw.Regression(), bw.InverseGap(10.0, growth=0.0), actions=list(BIDS), seed=1)
    for reward in (0, 1, 1, 0, 1, 0):  # a fair coin, so the rewards' scale is 1
        policy.learn(policy.decide({}), reward)
    scores = {a: r * BIDS[a] / 5.0 for a, r in policy.expected_rewards({}).items()}
    best = max(scores, key=scores.get)
    wanted = {a: 1 / (3 + 10 * (scores[best] - s)) for a, s in scores.items() if a != best}
    wanted[best] = 1 - sum(wanted.values())
    assert policy.distribution({}, values=BIDS) == pytest.approx(wanted)
    assert policy.decide({}, ["c", "a", "b"], values=BIDS).distribution == pytest.approx(wanted)
    assert policy.decide({}, values=BIDS).distribution == pytest.approx(wanted)


def test_the_unit_of_the_values_does_not_matter_and_they_last_one_call():
    policy, _ = trained(300)
    plain, cents = policy.distribution({}), {a: 100 * bid for a, bid in BIDS.items()}
    assert policy.distribution({}, values=cents) == pytest.approx(
        policy.distribution({}, None, BIDS)
    )
    assert policy.distribution({}, values=dict.fromkeys(BIDS, 7)) == plain
    assert policy.distribution({}, values=dict.fromkeys(BIDS, 0))["c"] == pytest.approx(1 / 3)
    assert policy.distribution({}) == plain


def test_values_follow_their_ids_through_new_actions_and_slates():
    policy = bw.recipes.linear(actions=["a", "b"], epsilon=0.0, seed=1)
    policy.learn(policy.decide({}), 1.0)  # every action is now thought to pay 1
    values = {"a": 2, "b": -1, "new": 3, "not eligible": 9, **dict.fromkeys(range(20), 0.5)}
    slate = policy.decide_slate({}, 2, [*range(20), "new", "b", "a"], values=values)
    assert [(d.action, d.probability) for d in slate] == [("new", 1.0), ("a", 1.0)]
    policy.learn([bw.Decision.from_dict(d.to_dict()) for d in slate], [1, 0])
    assert policy.updates == 3


def test_a_price_is_valued_by_a_function():
    policy = bw.recipes.squarecb(actions=bw.Interval(0, 10, bins=10), seed=1)
    random, prices = np.random.default_rng(0), []
    for _ in range(6000):
        decision = policy.decide({}, values=lambda price: price)
        policy.learn(decision, random.random() < 1 - decision.action / 10)
        prices.append(decision.action)
    assert 3.5 < np.median(prices[3000:]) < 6.5  # price x (1 - price / 10) peaks at 5
    with pytest.raises(bw.InputError, match="a function of the action"):
        policy.decide({}, values={0: 1.0})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": 1}, "none for the eligible 'z'"),
        ({"a": 1, "z": math.nan}, "action 'z' must be a number"),
        ({"a": 1, "z": math.inf}, "action 'z' must be a number"),
        ({"a": 1, "z": 10**400}, "action 'z' must be a number"),
        ({"a": "1", "z": 1}, "action 'a' must be a number"),
        ([1, 2], "a dict by id or a function"),
    ],
)
def test_bad_values_are_refused_and_change_nothing(values, message, tmp_path):
    policy, _ = trained(5)
    policy.save(tmp_path / "before")
    with pytest.raises(bw.InputError, match=message):
        policy.decide({"new column": "x"}, ["a", "z"], values=values)
    with pytest.raises(bw.InputError, match=message):
        policy.decide_slate({"new column": "x"}, 2, ["a", "z"], values=values)
    policy.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


def test_a_model_without_expected_rewards_is_refused():
    with pytest.raises(bw.AssemblyError, match=r"values= needs expected rewards.*would fit"):
        bw.recipes.banditron(actions=list(BIDS)).decide({}, values=BIDS)
