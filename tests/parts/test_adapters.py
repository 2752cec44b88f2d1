import copy
from fractions import Fraction

import numpy as np
import pytest
import skops.io
from river import linear_model, neighbors, optim, preprocessing
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier, VotingRegressor
from sklearn.linear_model import (
    LinearRegression,
    PoissonRegressor,
    Ridge,
    SGDClassifier,
    SGDRegressor,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import LinearSVC

import bandwright as bw
from bandwright import contract
from bandwright.contract.rules import ACTIONS, in_batch, stream
from bandwright.core.notation import parse
from bandwright.core.parts import PARTS
from bandwright.core.rounds import RawRow, Round, Row, Shape
from bandwright.core.saved import read_saved, write_saved


def around(model):
    return bw.Policy(model, bw.EpsilonGreedy(0.2), actions=ACTIONS, seed=1)


def round_of(*values, learned=0):
    slots = np.arange(len(values) + 1, dtype=np.uint32)
    row, raw = Row(slots, np.float32([1, *values])), RawRow(slots[1:], np.float64(values))
    return Round(row, raw, None, 1, learned, 0.0, 1.0)


def taught(learner, rows, targets, weights):
    heads = learner.start(Shape(8, 8, 8)).heads
    for i, (row, target, weight) in enumerate(zip(rows, targets, weights, strict=True)):
        heads.learn(round_of(*row, learned=i), 0, target, weight)
    return heads[0]


class Mean(RegressorMixin, BaseEstimator):
    """Takes no weights."""

    def fit(self, rows, targets):
        self.mean_ = np.mean(targets)
        return self

    def predict(self, rows):
        return np.full(len(rows), self.mean_)


class RunningMean(Mean):
    def partial_fit(self, rows, targets):
        self.seen_ = [*getattr(self, "seen_", []), *targets]
        return self.fit(rows, self.seen_)


@pytest.mark.parametrize(
    "model",
    [
        bw.Regression(bw.ScikitLearn(SGDClassifier(loss="log_loss"))),
        bw.Regression(
            bw.ScikitLearn(
                MLPRegressor(hidden_layer_sizes=(8,), learning_rate_init=0.01), columns=32
            )
        ),
        bw.Regression(bw.ScikitLearn(RandomForestClassifier(1), growth=0.5)),
        bw.Regression(bw.ScikitLearn(PoissonRegressor(alpha=0.01), growth=0.5)),
        bw.OffsetTree(bw.ScikitLearn(MultinomialNB(), columns=32)),
        bw.OffsetTree(bw.ScikitLearn(LinearSVC())),
        bw.OffsetTree(bw.ScikitLearn(make_pipeline(MinMaxScaler(), KNeighborsClassifier(3)))),
        bw.Bagging(bw.Regression(bw.ScikitLearn(Ridge(), growth=0.5)), size=2),
    ],
    ids=repr,
)
def test_estimators_learn_and_resume_exactly_from_a_file(model, tmp_path):
    policy, (rows, labels) = around(model), stream(400)
    in_batch(policy, rows[:300], labels[:300])
    policy.save(tmp_path / "p.bw")
    loaded, made = bw.load(tmp_path / "p.bw"), in_batch(policy, rows[300:], labels[300:])
    assert in_batch(loaded, rows[300:], labels[300:]) == made
    assert np.mean([a == label for (a, _), label in zip(made, labels[300:], strict=True)]) > 0.6


def test_a_refit_is_the_weighted_fit_to_the_latest_rows_in_their_own_units():
    random = np.random.default_rng(0)
    rows, weights = random.normal([5e4, 0], [1e3, 1e-3], (401, 2)), random.uniform(1, 9, 401)
    targets = rows @ [0.01, 3e3] + random.normal(size=401)
    head = taught(bw.ScikitLearn(LinearRegression(), 100, growth=0.001), rows, targets, weights)
    truth = LinearRegression().fit(rows[-100:] * [1, 1e6], targets[-100:], weights[-100:])
    assert head.predict(round_of(*rows[0])) == pytest.approx(truth.predict(rows[:1] * [1, 1e6])[0])


def test_refits_follow_a_geometric_schedule_in_bounded_memory(monkeypatch):
    sizes, fit = [], Mean.fit
    monkeypatch.setattr(Mean, "fit", lambda self, x, y: sizes.append(len(x)) or fit(self, x, y))
    head = taught(bw.ScikitLearn(Mean(), 100, growth=1), [[1]] * 400, range(400), [1] * 400)
    assert sizes == [2, 4, 8, 16, 32, 64, 100, 100, 100]
    assert len(head.examples) < 200


def test_partial_fit_is_the_estimators_own():
    rows = np.float32(np.random.default_rng(0).normal(size=(30, 2))).astype(float)
    head = taught(bw.ScikitLearn(SGDRegressor(), columns=2), rows, rows[:, 0], [3.0] * 30)
    truth = SGDRegressor()
    for row in rows:
        truth.partial_fit([row], row[:1])
    assert head.predict(round_of(1, 2)) == truth.predict([[1, 2]])[0]


@pytest.mark.parametrize("estimator", [Mean(), RunningMean(), GaussianNB()], ids=repr)
def test_the_weighted_mean_is_kept_by_costing_and_by_rounding_targets(estimator):
    rows = np.random.default_rng(0).normal(size=(1200, 1))
    head = taught(bw.ScikitLearn(estimator, columns=1), rows, [0.9, 0.1] * 600, [4.0, 1.0] * 600)
    assert head.predict(round_of(0.7)) == pytest.approx((4 * 0.9 + 0.1) / 5, abs=0.05)


@pytest.mark.parametrize(
    "learner",
    [bw.ScikitLearn(KNeighborsRegressor()), bw.River(linear_model.LinearRegression())],
    ids=repr,
)
def test_rewards_may_be_any_number(learner):
    policy = bw.Policy(bw.Regression(learner), bw.EpsilonGreedy(1.0), actions=["a", "b"], seed=1)
    bw.simulate(policy, [{"x": i % 3} for i in range(600)], rewards=np.tile([-5.0, -1.0], (600, 1)))
    assert policy.expected_rewards({"x": 1}) == pytest.approx({"a": -5, "b": -1}, abs=0.3)


def test_nested_estimators_read_back_from_their_text():
    inner = make_pipeline(MinMaxScaler((-1, 1)), Ridge(alpha=np.float64(2)))
    part = bw.ScikitLearn(VotingRegressor([("it's", inner)], weights=[2]))
    read = parse(repr(part), PARTS)
    assert read == part != bw.ScikitLearn(VotingRegressor([("it's", inner)]))
    assert read.estimator.build(0).fit([[0], [1]], [0, 1]).predict([[1]]) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("Ridge(alpha=open('made', 'w'))", "no part or recipe 'open'"),
        ("Ridge().fit([[1]], [1])", "no part or recipe"),
        ("Pipeline([['r', Ridge()]], 'made', 'made')", "too many positional"),
        ("Pipeline([['r', Ridge()]], memory='made')", "memory cannot be set"),
        ("Rigde()", "Did you mean 'Ridge'"),
        (KMeans(), "a regressor or a classifier"),
        (Ridge, "a regressor or a classifier"),
    ],
)
def test_text_only_ever_builds_estimators(given, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bw.AssemblyError, match=message):
        bw.ScikitLearn(given)
    assert not list(tmp_path.iterdir())


def test_an_estimator_that_breaks_down_row_by_row_is_reported():
    with pytest.raises(bw.AssemblyError, match=r"predicts nan.*make_pipeline"):
        bw.simulate(around(bw.Regression(bw.ScikitLearn(GaussianNB()))), *stream(300))


@pytest.mark.parametrize("text", ["Ridge(alpha=-1)", "SGDRegressor(alpha=-1)"])
def test_a_bad_parameter_is_reported(text):
    with pytest.raises(bw.AssemblyError, match=r"cannot be fitted.*'alpha' parameter"):
        bw.simulate(around(bw.Regression(bw.ScikitLearn(text))), *stream(30))


@pytest.mark.parametrize(
    "learner",
    [
        bw.ScikitLearn(Mean()),
        bw.ScikitLearn(RunningMean()),
        bw.ScikitLearn(make_pipeline(FunctionTransformer(copy.copy), Ridge())),
        bw.River(neighbors.KNNRegressor()),
    ],
    ids=["outside", "outside, stepwise", "function", "river"],
)
def test_what_has_no_safe_format_runs_but_is_not_saved(learner, tmp_path):
    policy = around(bw.Regression(learner))
    bw.simulate(policy, *stream(20))
    with pytest.raises(bw.PolicyFileError, match="Cannot save"):
        policy.save(tmp_path / "p.bw")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: skops.io.dumps([[0, [Fraction(1), 1, 1.0]]]), "Untrusted types"),
        (lambda: skops.io.dumps([[0, [Ridge(), 1, 1.0]]]), "holds a Ridge"),
        (lambda: b"no archive", "not in skops' format"),
    ],
)
def test_a_file_with_other_contents_is_refused(data, message, tmp_path):
    around(bw.Regression(bw.ScikitLearn(SGDRegressor()))).save(tmp_path / "p.bw")
    header, arrays = read_saved(tmp_path / "p.bw")
    arrays["model.learner.heads"] = np.frombuffer(data(), np.uint8)
    write_saved(tmp_path / "p.bw", header, arrays)
    with pytest.raises(bw.PolicyFileError, match=message):
        bw.load(tmp_path / "p.bw")


def test_river_keeps_the_contract():
    assert contract.check(bw.River(linear_model.LogisticRegression())) is None


def test_a_river_pipeline_works_under_the_tree_and_is_inspected():
    learner = bw.River(
        preprocessing.MaxAbsScaler() | linear_model.LogisticRegression(optim.SGD(0.5))
    )
    policy = around(bw.OffsetTree(learner))
    assert bw.simulate(policy, *stream(600)).rewards[300:].mean() > 0.6
    assert bw.inspect(policy).columns[0].column == "hint"
    with pytest.raises(bw.AssemblyError, match="a River regressor or classifier"):
        bw.River(preprocessing.MaxAbsScaler())
