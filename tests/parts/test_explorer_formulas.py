import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import teach

import bandwright as bw

SCORES = st.lists(st.floats(-1e6, 1e6) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=20)


@pytest.mark.parametrize(
    ("explorer", "scores", "expected"),
    [
        (bw.Softmax(1.0), [0, 1, 2], [0.090031, 0.244728, 0.665241]),
        (bw.Softmax(1e-3), [1e9, 0], [1, 0]),
        (bw.InverseGap(10), [0.2, 0.5, 0.9], [0.1, 0.142857, 0.757143]),
        (bw.InverseGap(0), [0.2, 0.5], [0.5, 0.5]),
        (bw.EpsilonGreedy(0.1), [1, 1, 0, 0], [0.475, 0.475, 0.025, 0.025]),
        (bw.EpsilonGreedy(0.2), [0, 1], [0.1, 0.9]),
    ],
    ids=repr,
)
def test_by_hand(explorer, scores, expected):
    assert explorer.distribution(scores) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("explorer", "floor"), [(bw.Softmax(), 0), (bw.InverseGap(), 1e-9), (bw.EpsilonGreedy(), 0.05)]
)
@given(SCORES)
def test_a_distribution_that_keeps_the_ranking(explorer, floor, scores):
    chances, order = explorer.distribution(scores), np.argsort(scores)
    assert math.fsum(chances) == pytest.approx(1, abs=1e-12)
    assert chances.min() >= floor / len(scores)
    assert np.diff(chances[order]).min(initial=0) >= -1e-15
    assert explorer.distribution(scores[::-1]) == pytest.approx(chances[::-1])


def test_inverse_gap_grows_with_the_round_and_ignores_the_rewards_scale():
    policy = bw.recipes.squarecb(["a", "b", "c"], gamma=2, seed=1)
    rewards = teach(policy, {"a": 0, "b": 200, "c": 500}, 99)
    scores = policy.expected_rewards()
    gap = (scores["c"] - scores["a"]) / (2 * rewards.std())
    assert policy.distribution()["a"] == pytest.approx(1 / (3 + 2 * 10 * gap))


def test_bounds_by_hand():
    nats = 10 * math.log(2) + math.log(20)
    assert bw.OccamBound(10, 0.05).gap(1000, 4) == pytest.approx(math.sqrt(4 * nats / 2000))
    assert bw.RealizableBound(10, 0.05).gap(1000, 4) == pytest.approx(4 * nats / 1000)
    assert bw.OccamBound().gap(0) == bw.RealizableBound(100).gap(3) == 1


def test_bounds_fail_no_more_often_than_delta():
    random, samples, hypotheses = np.random.default_rng(0), 200, 2**6
    seen = random.binomial(samples, 0.5, (4000, hypotheses)) / samples
    assert 0 < np.mean((0.5 - seen).max(axis=1) > bw.OccamBound(6, 0.1).gap(samples)) <= 0.1
    mistakes = random.binomial(samples, bw.RealizableBound(6, 0.1).gap(samples), seen.shape)
    assert 0.05 < np.mean(mistakes.min(axis=1) == 0) <= 0.1


def explored(explorer, rounds):
    policy, flags = bw.Policy(bw.OffsetTree(), explorer, actions=range(4), seed=1), []
    for _ in range(rounds):
        policy.learn(decision := policy.decide(), decision.action == 2)
        flags.append(decision.explored)
    return np.array(flags)


def test_an_epoch_is_one_uniform_round_in_every_one_over_gap():
    expected = []
    for samples in range(60):
        expected += [True] + [False] * (math.floor(max(1, samples / (4 * math.log(2)))) - 1)
    assert explored(bw.EpochGreedy(bw.RealizableBound()), len(expected)).tolist() == expected


@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize(
    ("bound", "power"), [(bw.OccamBound(), 2 / 3), (bw.RealizableBound(), 0.5)]
)
def test_the_exploring_share_falls_at_the_stated_rate(bound, power, stochastic):
    flags = explored(bw.EpochGreedy(bound, stochastic), 64_000)
    assert math.log(flags.sum() / flags[:4000].sum(), 16) == pytest.approx(power, abs=0.05)
