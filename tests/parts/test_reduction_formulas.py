"""What each reduction tells its learner, heard by a learner written in plain Python."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from support import teach

import bandwright as bw
from bandwright.learners.base import ANY_TARGET, ESTIMATES, MARGINS


class ListenerState(NamedTuple):
    heard: list
    answers: dict

    def margin(self, round, head):
        return self.answers[head]

    def classify(self, round, head, label, weight):
        self.heard.append((head, label, weight))

    def estimate(self, round, outlook):
        outlook.scores[:] = [self.answers[head] for head in round.offer.actions]

    def regress(self, round, position, target, weight, fresh):
        self.heard.append((position, target, weight))


@dataclass(frozen=True)
class Listener(bw.Learner):
    answers: tuple
    heard: list

    gives = ESTIMATES, ANY_TARGET, MARGINS
    centres_itself = True

    def start(self, shape):
        return ListenerState(self.heard, dict(enumerate(self.answers)))


def told(model, answers, action, rewards, actions=4, **settings):
    """What the learner hears for the last reward of an action, with ε = 0.4."""
    learner = Listener(answers, [])
    policy = bw.Policy(model(learner, **settings), bw.EpsilonGreedy(0.4), actions=range(actions))
    for reward in rewards:
        while (decision := policy.decide()).action != action:
            pass
        learner.heard.clear()
        policy.learn(decision, reward)
    return pytest.approx(np.array(learner.heard).reshape(-1, 3))


# Head 1 is the root, over head 0 (actions 0 and 1) and head 2. Action 1 leads, with chance 0.7.
@pytest.mark.parametrize(
    ("form", "action", "reward", "expected"),
    [
        ("agnostic", 1, 1.0, [(0, 1, 0.5 / 0.7), (1, -1, 0.5 / 0.7)]),
        ("agnostic", 0, 1.0, [(0, -1, 5)]),
        ("agnostic", 2, 0.25, [(2, 1, 2.5), (1, -1, 2.5)]),
        ("agnostic", 2, 0.5, []),
        ("distribution", 2, 1.0, [(2, -1, 5 * 0.2), (1, 1, 5 * 0.8)]),
        ("realizable", 2, 0.0, [(2, 1, 1), (1, -1, 1)]),
    ],
)
def test_offset_tree(form, action, reward, expected):
    heard = told(bw.OffsetTree, (1.0, -1.0, -1.0), action, [reward], offset=0.5, form=form)
    assert np.reshape(expected, (-1, 3)) == heard


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        (bw.Regression, {}, [(0, 3, 1)]),
        (bw.Regression, {"weighted": True}, [(0, 3, 1 / (2 * 0.2))]),
        (bw.ImportanceWeighting, {}, [(0, 2 + (3 - 2) / 0.2, 1), (1, 2, 1)]),
        (bw.DoublyRobust, {}, [(0, 0.5 + (3 - 0.5) / 0.2, 1), (1, 0.8, 1), (0, 3, 1)]),
    ],
)
def test_regression_targets(model, settings, expected):
    assert np.array(expected) == told(model, (0.5, 0.8), 0, [1, 3], actions=2, **settings)


class PlainTree:
    """The paper's Offset Tree over perceptrons, with no thought for speed."""

    def __init__(self, actions):
        self.weights, self.actions = defaultdict(lambda: np.zeros(7)), tuple(range(actions))

    def halves(self, node):
        half = 2 ** ((len(node) - 1).bit_length() - 1)
        return node[:half], node[half:]

    def leaders(self, x, node):
        if len(node) == 1 or (margin := self.weights[node] @ x) == 0:
            return node
        return self.leaders(x, self.halves(node)[int(margin > 0)])

    def learn(self, x, node, action, gain):
        if len(node) == 1:
            return True
        side = 1 if action in self.halves(node)[1] else -1
        if not self.learn(x, self.halves(node)[side > 0], action, gain):
            return False
        if side * gain * (self.weights[node] @ x) <= 0:
            self.weights[node] += side * gain * x
        return side * (self.weights[node] @ x) > 0


@pytest.mark.parametrize("actions", [2, 5, 8, 11])
def test_the_tree_plays_as_a_plain_one(actions):
    model, random = bw.OffsetTree(offset=0.5, form="realizable"), np.random.default_rng(0)
    policy = bw.Policy(model, bw.EpsilonGreedy(0.5), actions=range(actions), seed=1)
    plain = PlainTree(actions)
    for bits in random.integers(2, size=(1000, 6)):
        x, decision = np.append(bits, 1), policy.decide(bits)
        assert tuple(decision.to_dict()["choice"]["leaders"]) == plain.leaders(x, plain.actions)
        paid = decision.action == bits[:4] @ [1, 2, 4, 8] % actions
        policy.learn(decision, paid)
        plain.learn(x, plain.actions, decision.action, 1 if paid else -1)


@pytest.mark.parametrize("variant", ["agnostic", "realizable", "stochastic"])
def test_the_tree_honours_eligibility_and_grows_without_forgetting(variant):
    policy = bw.recipes.offset_tree_perceptron(range(6), variant=variant, seed=1)
    teach(policy, dict.fromkeys(range(6), -5) | {4: 300}, 2000)
    policy.add_actions(range(6, 40))
    for eligible in (range(6), [1, 4], [4, 5]):
        chances = policy.distribution({}, eligible)
        assert (max(chances, key=chances.get), set(chances)) == (4, set(eligible))


def test_the_banditron_is_the_papers():
    random, weights = np.random.default_rng(0), np.zeros((4, 7))
    policy = bw.recipes.banditron(range(4), gamma=0.2, seed=1)
    for bits in random.integers(2, size=(500, 6)):
        x, decision = np.append(bits, 1), policy.decide(bits)
        scores = policy._player.engine.machine.scratch.outlook.scores[:4]
        assert scores == pytest.approx(weights @ x, abs=1e-3)
        leaders, paid = scores == scores.max(), decision.action == bits[0] + 2 * bits[1]
        chance = 0.2 / 4 + 0.8 * leaders[decision.action] / leaders.sum()
        assert decision.probability == pytest.approx(chance)
        policy.learn(decision, paid)
        weights[leaders] -= x / leaders.sum()
        weights[decision.action] += paid * x / chance


class WrapperState(NamedTuple):
    inner: object
    foreign: list

    def estimate(self, round, outlook):
        bw.learners.base.estimate(self.inner, round, outlook)

    def regress(self, *example):
        bw.learners.base.regress(self.inner, *example)


@dataclass(frozen=True)
class InPython(bw.Learner):
    gives = ESTIMATES, ANY_TARGET

    def start(self, shape):
        return WrapperState(bw.Linear().start(shape), [])


def test_the_loop_in_python_makes_the_compiled_loops_decisions(tmp_path):
    from bandwright.contract.rules import ACTIONS, in_batch, play, stream

    def policy(learner):
        return bw.Policy(bw.Regression(learner), bw.InverseGap(), actions=ACTIONS, seed=1)

    expected = in_batch(policy(bw.Linear()), *stream(100))
    assert play(policy(InPython()), *stream(100)) == expected
    assert in_batch(policy(InPython()), *stream(100)) == expected
    with pytest.raises(bw.PolicyFileError, match="Cannot save"):
        policy(InPython()).save(tmp_path / "policy.bw")
    assert not list(tmp_path.iterdir())
