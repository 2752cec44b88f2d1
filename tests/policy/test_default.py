"""The default assembly, on problems whose best choices are known."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits
from support import teach

import bandwright as bw

DIGITS = load_digits(return_X_y=True)


def played(rows, rewards, recipe=bw.recipes.default):
    policy = recipe(range(rewards.shape[1]), seed=1)
    return policy, bw.simulate(policy, rows, rewards=rewards)


@pytest.fixture(scope="module")
def on_digits():
    return played(DIGITS[0], np.eye(10)[DIGITS[1]])


def test_it_makes_far_fewer_mistakes_than_a_linear_model_where_actions_compete(on_digits):
    linear = played(DIGITS[0], np.eye(10)[DIGITS[1]], bw.recipes.linucb)[1]
    assert 1 - on_digits[1].mean_reward < 0.75 * (1 - linear.mean_reward)


def test_every_eligible_action_keeps_a_chance(on_digits):
    assert min(min(on_digits[0].distribution(row).values()) for row in DIGITS[0][:50]) > 1e-7


def test_an_estimate_does_not_depend_on_which_others_are_eligible(on_digits):
    for row in DIGITS[0][:10]:
        whole = on_digits[0].expected_rewards(row)
        assert on_digits[0].expected_rewards(row, [7, 3]) == {7: whole[7], 3: whole[3]}


@pytest.mark.parametrize(("factor", "shift", "stretch"), [(512, 0, 1), (1, 1024, 1), (1, 0, 1024)])
def test_units_do_not_matter(on_digits, factor, shift, stretch):
    run = played(DIGITS[0] * stretch, shift + factor * np.eye(10)[DIGITS[1]])[1]
    assert np.mean(run.actions == DIGITS[1]) == pytest.approx(on_digits[1].mean_reward, abs=0.02)


def test_where_several_actions_pay_their_estimates_do_not_share_one_unit():
    random = np.random.default_rng(0)
    rows = random.normal(size=(6000, 1))
    chances = expit(2 * rows + [0.0, 0.1, 0.2])
    policy, _ = played(rows, 1.0 * (random.random(chances.shape) < chances))
    for value in (-1.0, 1.0):
        best = max(policy.expected_rewards(np.array([value])).values())
        assert best == pytest.approx(expit(2 * value + 0.1), abs=0.06)


def test_a_small_difference_is_found_under_a_large_shared_effect():
    random = np.random.default_rng(0)
    rows = random.normal(size=(5000, 4))
    means = 50 * rows[:, :1] + np.c_[rows[:, 1], -rows[:, 1]]
    run = played(rows, means + random.normal(size=means.shape))[1]
    assert np.mean(run.actions[-1000:] == means[-1000:].argmax(axis=1)) > 0.93


def test_an_action_that_pays_much_but_seldom_is_not_dropped_after_a_dry_spell():
    for seed in range(8):
        random = np.random.default_rng(seed)
        rewards = [10, 200] * (random.random((10_000, 2)) < [0.3, 0.04])
        rewards[:20, 1] = 200  # it has shown what it can pay
        run = played(random.normal(size=(10_000, 1)), 1.0 * rewards)[1]
        assert run.actions[-2000:].mean() > 0.8


def test_it_learns_text_among_thousands_of_words():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=1500)
    words = np.c_[
        random.integers(100, 5000, (1500, 12)), 20 * labels + random.integers(20, size=1500)
    ]
    rows = [{"text": " ".join(f"w{word}" for word in row)} for row in words]
    assert played(rows, np.eye(4)[labels])[1].rewards[-300:].mean() > 0.8


def test_a_new_action_is_scored_from_its_features_at_once():
    policy, random = bw.Policy(seed=1), np.random.default_rng(0)
    for i in range(1500):
        taste, sizes = random.normal(), random.normal(size=4)
        offer = {4 * i + k: {"size": size} for k, size in enumerate(sizes)}
        decision = policy.decide({"taste": taste}, offer)
        policy.learn(decision, taste * offer[decision.action]["size"])
        policy.retire(*offer)
    found = policy.expected_rewards({"taste": -1.0}, {"big": {"size": 1}, "small": {"size": -1}})
    assert found == pytest.approx({"big": -1, "small": 1}, abs=0.2)


def test_a_slate_learns_the_order_and_a_price_its_peak():
    policy, random = bw.Policy(actions=range(5), seed=1), np.random.default_rng(0)
    for _ in range(1500):
        slate = policy.decide_slate({}, 2)
        policy.learn(slate, [random.random() < 0.2 * d.action / (1 + d.slot) for d in slate])
    assert [decision.action for decision in policy.decide_slate({}, 2)] == [4, 3]
    prices = bw.Policy(actions=bw.Interval(0, 10), seed=1)
    assert teach(prices, lambda _, price: price * (10 - price))[-200:].mean() > 24
