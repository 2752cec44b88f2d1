import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bandwright as bw
from bandwright.core.rounds import Offer, Outlook, RawRow, Round, Row, Shape
from bandwright.learners.base import classify, estimate, margin, regress

SHAPE = Shape(16, 16, 8)
HEAD = 9


def round_of(x):
    """A round with this scaled row, in which only HEAD is eligible."""
    slots, starts = np.arange(len(x), dtype=np.uint32), np.zeros(2, np.int64)
    row, raw = Row(slots, np.array(x, np.float32)), RawRow(slots, np.array(x, np.float64))
    none = starts, slots[:0], row.values[:0], starts, slots[:0], raw.values[:0]
    return Round(row, raw, Offer(np.array([HEAD], np.uint32), *none), 0, 0, 0.0, 1.0)


def predicted(state, x):
    outlook = Outlook(np.zeros(1), np.zeros(1), np.zeros(1), np.zeros(1, np.uint32))
    estimate(state, round_of(x), outlook)
    return outlook.scores[0]


@pytest.mark.parametrize("averaged", [False, True])
def test_the_perceptron_is_the_textbooks(averaged):
    random, state = np.random.default_rng(0), bw.Perceptron(averaged).start(SHAPE)
    weights, history = np.zeros(5), []
    for x in random.integers(-3, 4, (300, 5)):
        label, weight = random.choice([-1.0, 1.0]), random.choice([0.5, 1.0, 4.0])
        classify(state, round_of(x), HEAD, label, weight)
        history.append(weights := weights + weight * label * x * (label * weights @ x <= 0))
        used = np.mean(history, axis=0) if averaged else weights
        assert margin(state, round_of(x), HEAD) == pytest.approx(used @ x, abs=1e-4)
    assert margin(state, round_of(x), HEAD - 1) == 0


def test_the_perceptron_keeps_novikoffs_bound():
    rows = np.random.default_rng(0).normal(size=(3000, 8))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    state, updates = bw.Perceptron().start(SHAPE), 0
    for x in rows[np.abs(rows[:, 0]) >= 0.2]:
        updates += np.sign(x[0]) * margin(state, round_of(x), HEAD) <= 0
        classify(state, round_of(x), HEAD, np.sign(x[0]), 1.0)
    assert 0 < updates <= (1 / 0.2) ** 2


def test_a_first_linear_step_by_hand():
    state = bw.Linear(rate=0.5).start(SHAPE)
    regress(state, round_of([1, 2]), 0, 10.0, 1.0, False)
    direction = np.array([1 / math.sqrt(1.001), 2 / math.sqrt(4.001)])
    reach = direction @ [1, 2]
    change = 10 * (1 - math.exp(-0.5 * reach / math.sqrt(5)))
    weights = [predicted(state, [1, 0]), predicted(state, [0, 1])]
    assert weights == pytest.approx(direction * change / reach, rel=1e-5)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@given(st.lists(st.tuples(st.floats(-8, 8), st.floats(0, 1), st.floats(0, 1e12)), max_size=8))
def test_no_weight_makes_a_prediction_pass_its_target(loss, examples):
    state = bw.Linear(loss).start(SHAPE)
    for value, target, weight in examples:
        before = predicted(state, [1, value])
        regress(state, round_of([1, value]), 0, target, weight, False)
        low, high = sorted([before, target])
        assert low - 1e-4 <= predicted(state, [1, value]) <= high + 1e-4


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_linear_finds_the_true_weights_under_noise(loss):
    random, truth = np.random.default_rng(0), np.array([0.5, -1.0, 0.0, 1.5])
    contexts = random.normal(size=(100_000, 4))
    link = (lambda z: z) if loss == "squared" else (lambda z: 1 / (1 + np.exp(-z)))
    means, noise = link(contexts @ truth), random.random(100_000)
    rewards = means + noise - 0.5 if loss == "squared" else noise < means
    policy = bw.Policy(bw.Regression(bw.Linear(loss)), bw.EpsilonGreedy(), actions=[0], seed=1)
    bw.simulate(policy, contexts, rewards=rewards[:, None])
    found = [policy.expected_rewards(row)[0] for row in contexts[:50]]
    assert found == pytest.approx(means[:50], abs=0.06)


def test_the_units_of_columns_and_rewards_change_no_decision():
    random = np.random.default_rng(0)
    contexts = random.normal(size=(2000, 3))
    rewards = contexts @ random.normal(size=(3, 4))

    def actions(contexts, rewards):
        policy = bw.recipes.squarecb(range(4), seed=1)
        return bw.simulate(policy, contexts, rewards=rewards).actions.tolist()

    plain = actions(contexts, rewards)
    assert actions(contexts * [2.0**-40, 1, 2.0**40], rewards) == plain
    assert actions(contexts, rewards * 2.0**30) == actions(contexts, rewards * 2.0**-30) == plain
