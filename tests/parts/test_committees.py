from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import poisson

import bandwright as bw
from bandwright.core.rounds import find_leaders
from bandwright.reductions.base import REWARDS


class RecorderState(NamedTuple):
    """Always prefers the first action, and writes down what it is taught."""

    lessons: list

    def assess(self, round, outlook):
        outlook.scores[:] = [0.75, 0.25, 0.0, 0.0]
        return find_leaders(outlook.scores, outlook.leaders)

    def learn(self, round, feedback):
        self.lessons.append((round.learned, feedback.position, feedback.reward))


@dataclass(frozen=True)
class Recorder(bw.Model):
    gives = ("scores", REWARDS)

    def start(self, shape):
        return RecorderState([])


def lessons(policy):
    return [member.lessons for member in policy._player.engine.machine.model.committee.members]


def test_bagging_repeats_rounds_an_independent_poisson_number_of_times():
    policy = bw.Policy(bw.Bagging(Recorder(), 5), bw.Votes(), actions=range(4), seed=1)
    decision = policy.decide({})
    for _ in range(2000):
        policy.learn(decision, 1.0)
    first, *others = (np.bincount([t for t, *_ in one], minlength=2000) for one in lessons(policy))
    assert set(first) == {1}
    shares = np.bincount(np.ravel(others))[:4] / 8000
    assert shares == pytest.approx(poisson.pmf(range(4), 1), abs=0.025)
    assert np.corrcoef(others) == pytest.approx(np.eye(4), abs=5 / np.sqrt(2000))


def test_cover_teaches_doubly_robust_rewards_plus_a_bonus_for_neglected_actions():
    model = bw.OnlineCover(Recorder(), size=3, psi=0.5)
    policy = bw.Policy(model, bw.Floor(bw.Votes(), 0.8), actions=range(4), seed=1)
    decision = policy.decide({})
    for _ in range(25):
        policy.learn(decision, 2.0)
    wanted = np.array([0.75 + 0.5 * 0.1, 0.25 + 0.5, 0.5, 0.5])  # e = 1 / sqrt(4 x 25)
    wanted[decision.action] += (2.0 - [0.75, 0.25, 0, 0][decision.action]) / decision.probability
    first, *others = lessons(policy)
    assert first == [(t, decision.action, 2.0) for t in range(25)]
    for member in others:
        assert [reward for *_, reward in member[-4:]] == pytest.approx(wanted)


def test_the_first_of_the_stacked_copies_learns_just_as_a_lone_model():
    random = np.random.default_rng(0)
    bag, lone = bw.recipes.bagging(actions=range(9), seed=1), bw.recipes.linear(actions=range(9))
    for i in range(200):
        decision = bag.decide({"x": random.normal(), "kind": f"k{i // 10}"})
        reward = random.normal()
        for policy in (bag, lone):
            policy.learn(decision, reward)
    copies = bag._player.engine.machine.model.committee.members.learner.weights
    assert np.array_equal(copies[0], lone._player.engine.machine.model.learner.weights)
    assert len({copy.tobytes() for copy in copies}) == len(copies)


@pytest.mark.parametrize("name", ["bagging", "cover"])
def test_committees_learn_rewards_of_any_size(name):
    policy = getattr(bw.recipes, name)(actions=["a", "b"], seed=1)
    noise = np.random.default_rng(0).normal(size=(2000, 2))
    bw.simulate(policy, [{}] * 2000, rewards=noise + np.array([20, 300]))
    assert policy.distribution({})["b"] > 0.7
    assert policy.expected_rewards({})["b"] == pytest.approx(300, rel=0.05)


def test_misfits_are_refused():
    with pytest.raises(bw.AssemblyError, match="takes any reward"):
        bw.OnlineCover(bw.Regression(bw.Linear("logistic")))
    with pytest.raises(bw.AssemblyError, match="follows votes"):
        bw.recipes.bagging(actions=[1]).decide({}, values={1: 2.0})
