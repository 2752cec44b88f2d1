import itertools

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import bandwright as bw
from bandwright.learners.ensemble import calibration
from bandwright.learners.ensemble.selection import select, squared_loss


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        bw.EnsembleSelectionClassifier([LogisticRegression(), GaussianNB()], folds=2),
        bw.EnsembleSelectionRegressor([Ridge(), DummyRegressor()], folds=2),
    ],
    ids=["classifier", "regressor"],
)
def test_it_passes_scikit_learns_own_checks(estimator):
    assert {one["status"] for one in check_estimator(estimator)} <= {"passed", "skipped"}


def test_selection_comes_near_the_best_mix_on_a_grid():
    random = np.random.default_rng(0)
    truth = random.normal(size=400)
    loss = squared_loss(truth + random.normal(size=(4, 400)) * [[1], [1.2], [2], [9]], truth)
    mixes = (np.array(one) for one in itertools.product(range(7), repeat=4) if any(one))
    least = min(loss(mix / mix.sum()) for mix in mixes)
    assert loss(select(4, loss, random, bags=1)) < 1.02 * least
    assert loss(select(4, loss, random)) < 0.8 * min(map(loss, np.eye(4)))


def test_the_ensemble_beats_each_member_on_new_rows():
    x, y = make_friedman1(1200, 5, noise=1, random_state=0)
    library = [Ridge(), KNeighborsRegressor(), DecisionTreeRegressor(random_state=0)]
    models = [bw.EnsembleSelectionRegressor(library, random_state=0), *library]
    mixed, *alone = (one.fit(x[:400], y[:400]).score(x[400:], y[400:]) for one in models)
    assert mixed > max(alone)


@pytest.mark.parametrize(
    ("metric", "chosen"), [(None, "mean"), ("neg_mean_absolute_error", "median")]
)
def test_the_metric_decides(metric, chosen):
    y = np.random.default_rng(0).lognormal(0, 1.5, 500)
    library = [(name, DummyRegressor(strategy=name)) for name in ("mean", "median")]
    model = bw.EnsembleSelectionRegressor(library, metric=metric, calibration=None, random_state=0)
    assert model.fit(np.zeros((500, 1)), y).weights_[chosen] > 0.8


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration_tames_an_overconfident_member(method):
    x, y = make_classification(3000, 30, n_redundant=25, flip_y=0.2, random_state=0)
    models = (
        bw.EnsembleSelectionClassifier([GaussianNB()], calibration=c, metric="roc_auc")
        for c in (method, None)
    )
    tame, raw = (
        log_loss(y[2000:], m.fit(x[:2000], y[:2000]).predict_proba(x[2000:])) for m in models
    )
    assert tame < 0.7 * raw


def test_platts_method_recovers_a_sigmoid():
    random = np.random.default_rng(0)
    scores = random.normal(size=20_000)
    targets = (random.random(20_000) < 1 / (1 + np.exp(1 - 2 * scores))) * 1.0
    line = calibration.platt(scores, targets, of_chances=False).line
    assert (line.slope, line.intercept) == pytest.approx((2, -1), abs=0.08)


@pytest.mark.parametrize("kind", [bw.EnsembleSelectionClassifier, bw.EnsembleSelectionRegressor])
def test_the_default_library_is_tried_until_the_time_is_up(kind):
    x, y = make_classification(40, 4, class_sep=2, random_state=0)
    assert list(kind(seconds=0).fit(x, y).weights_) == ["linear"]
    model = kind(seconds=None, folds=2, random_state=0).fit(x, y)
    assert (len(model.weights_), model.score(x, y) > 0.7) == (9, True)
