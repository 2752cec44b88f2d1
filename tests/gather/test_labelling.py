import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bandwright as bw
from bandwright.gather import (
    Pool,
    Stream,
    ThresholdSearch,
    find_threshold,
    next_labels,
    threshold_rows,
)

STRATEGIES = "diverse", "margin", "committee"
LOGISTIC = LogisticRegression(tol=1e-3)


def halves(rows, seed=0):
    points = np.random.default_rng(seed).normal(size=(rows, 2))
    return points, np.where(points.sum(axis=1) > 0, "up", "down")


def first(labels, count):
    return dict(enumerate(labels[:count]))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("left_out", ["labelled", "excluded"])
def test_duplicates_in_a_batch(strategy, left_out):
    given = {"labels": {1: "a", 4: "b", 6: "a"}}
    if left_out == "excluded":
        given = {"labels": None, "exclude": [1, 4, 6]}
    given |= {"features": np.ones((8, 2)), "strategy": strategy, "classifier": LOGISTIC}
    assert sorted(next_labels(k=5, **given)) == [0, 2, 3, 5, 7]
    with pytest.raises(bw.InputError, match="only 5 of the 8 rows"):
        next_labels(k=6, **given)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_batch_takes_no_copy_while_other_rows_are_left(strategy):
    points = np.array([-3, 3, *[0.01] * 500, *[3] * 50, 1, 2, -1, -2], float)[:, None]
    picks = next_labels(points, {0: 0, 1: 1}, 5, strategy=strategy, classifier=LOGISTIC)
    assert sorted(points[picks, 0]) == [-2, -1, 0.01, 1, 2]


def test_margin_takes_the_rows_whose_best_two_classes_are_closest():
    points, labels = load_digits(return_X_y=True)
    chances = LOGISTIC.fit(points[:60] / 16, labels[:60]).predict_proba(points[60:] / 16)
    expected = 60 + np.argsort(np.diff(np.sort(chances)[:, -2:])[:, 0])[:7]
    picks = next_labels(points / 16, first(labels, 60), 7, strategy="margin", classifier=LOGISTIC)
    assert picks.tolist() == expected.tolist()


def test_chosen_labels_match_more_than_twice_as_many_random_ones():
    points, labels = load_digits(return_X_y=True)
    points, test = points / 16, np.arange(1797) % 3 == 0
    pool = Pool(points, classifier=LOGISTIC)
    for _ in range(10):
        rows = pool.next(20, exclude=test)
        pool.learn(rows, labels[rows])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~test))[:450]
    by_chance = LOGISTIC.fit(points[rows], labels[rows]).score(points[test], labels[test])
    assert np.mean(pool.predict(test) == labels[test]) >= by_chance


def test_with_no_labels_each_cluster_is_asked_about():
    clusters = np.repeat(np.arange(4), [200, 100, 50, 20])
    points = 20 * np.eye(4)[clusters] + np.random.default_rng(0).normal(size=(370, 4))
    assert sorted(clusters[next_labels(points, None, 4)]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("classifier", "strategy"),
    [
        (None, "diverse"),
        (bw.Linear(), "diverse"),
        ("Perceptron()", "margin"),
        ("SVC(kernel='linear')", "margin"),
        ("GaussianNB()", "committee"),
    ],
)
def test_any_classifier_asks_near_the_boundary(classifier, strategy):
    points, labels = halves(2000)
    pool = Pool(points, first(labels, 60), classifier=classifier, strategy=strategy)
    picks = pool.next(10)
    assert picks.tolist() == pool.next(10).tolist()
    assert np.median(np.abs(points[picks].sum(axis=1))) < 0.5  # half the median over all rows
    assert np.mean(pool.predict() == labels) > 0.9


def test_every_kind_of_table_and_blank_agrees():
    points, labels = halves(100)
    frame = pl.DataFrame(points, ["x", "y"])
    known = [*labels[:20], *[None] * 80]
    options = {"k": 3, "strategy": "margin", "classifier": LOGISTIC}
    expected = next_labels(frame, known, **options).tolist()
    numbers = np.array([{"up": 1.0, "down": 0.0, None: np.nan}[one] for one in known])
    blanks = numbers, pd.Series(known, dtype="string"), pl.Series(known), [x or " " for x in known]
    for blank in blanks:
        assert next_labels(frame.to_dicts(), blank, **options).tolist() == expected
    scaled = StandardScaler().fit_transform(points)
    assert next_labels(sparse.csr_array(scaled), known, **options).tolist() == expected
    options["classifier"] = make_pipeline(
        make_column_transformer(("passthrough", ["x", "y"])), LOGISTIC
    )
    assert next_labels(pd.DataFrame(scaled, columns=["x", "y"]), known, **options)[0] == expected[0]


@pytest.mark.parametrize("classifier", [None, "GaussianNB()"])
def test_free_text_needs_no_preparation(classifier):
    notes = [f"{['refund', 'thanks'][n % 2]} w{n // 2} v{n // 3}" for n in range(1500)]
    notes[700] = "refund thanks"
    labels = {n: n % 2 for n in range(40)}
    pool = Pool(pl.DataFrame({"note": notes}), labels, classifier=classifier, strategy="margin")
    assert pool.predict([900, 901]) == [0, 1]
    assert classifier or pool.next(1).tolist() == [700]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": ["a", None]}, "100 rows but 2 labels"),
        ({"labels": {100: "a"}}, "0 to 99"),
        ({"labels": np.linspace(0, 1, 100)}, "measurements"),
        ({"labels": np.zeros((100, 2))}, "one word or number"),
        ({"k": -1}, "whole number"),
        ({"strategy": "margins"}, "Did you mean 'margin'"),
        ({"classifier": "Ridge()"}, "scikit-learn classifier"),
        ({"classifier": "KNeighborsClassifier()"}, "failed on 2 labels"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(bw.InputError, match=message):
        next_labels(**{"features": halves(100)[0], "labels": {0: "a", 1: "b"}} | arguments)


def streamed(stream, points, labels):
    queries = []
    for point, label in zip(points.tolist(), labels, strict=True):
        queries.append(query := stream.consider(point))
        if query.ask:
            stream.learn(query, label)
    return queries


def test_a_streams_weights_are_unbiased():
    points, labels = halves(3000)
    labels[::10] = "up"
    stream = Stream(bw.Linear(), floor=0.1, seed=1)
    queries = streamed(stream, points, labels)
    chances, asked = np.array([(one.probability, one.ask) for one in queries]).T
    wrong = np.array([one.prediction for one in queries]) != labels
    assert stream.asked == asked.sum() < 1500
    assert chances.min() >= 0.1
    assert stream.error == pytest.approx(np.mean(wrong * asked / chances))
    for term in wrong, np.ones(3000):
        spread = np.sqrt(term @ (1 / chances - 1))
        assert abs(term @ (asked / chances) - term.sum()) < 3 * spread
    assert wrong.mean() < 0.15


def test_a_stream_learns_with_the_weights():
    """Asked about more often, the doubtful rows would otherwise hide how common each label is."""
    stream = Stream(LOGISTIC, seed=1)
    queries = [stream.consider({"x": 1}) for _ in range(60)]
    for at, query in enumerate(queries):
        query.probability = 0.1 if at % 3 == 0 else 1.0
        stream.learn(query, "rare" if at % 3 == 0 else "often")
    assert stream.predict({"x": 1}) == "rare"


def test_a_stream_learns_only_what_it_asked_for_and_only_once():
    stream, row = Stream(bw.Linear(), seed=1), {"x": 1.0}
    query = stream.consider(row)
    with pytest.raises(bw.InputError, match="blank"):
        stream.learn(query, None)
    stream.learn(query, "a")
    for other in query, Stream(bw.Linear()).consider(row):
        with pytest.raises(bw.InputError, match="only once"):
            stream.learn(other, "a")
    with pytest.raises(bw.InputError):
        stream.consider({"x": math.inf})
    assert (stream.rows, stream.classes, stream.predict(row)) == (1, ["a"], "a")


@pytest.mark.parametrize("error", [1e-2, 1e-6, 1e-12])
@pytest.mark.parametrize("true", [1e-12, 0.25, 0.7312, 1.0])
def test_a_noiseless_threshold_takes_log2_labels(error, true):
    found = find_threshold(lambda point: point >= true, tolerance=error)
    assert abs(found.estimate - true) <= error
    at_an_end = found.interval[0] == 0 or found.interval[1] == 1
    assert found.labels == math.ceil(math.log2(1 / error)) - 1 + at_an_end


@pytest.mark.parametrize("noise", [0.2, "unknown"])
def test_a_noisy_threshold_is_covered_at_near_the_channels_capacity(noise):
    random, hits, labels = np.random.default_rng(0), [], []
    for true in random.random(40):
        found = find_threshold(
            lambda point, true=true: (point >= true) != (random.random() < 0.2),
            tolerance=1e-4,
            noise=noise,
        )
        hits.append(abs(found.estimate - true) <= 1e-4)
        labels.append(found.labels)
    capacity = 1 + 0.2 * math.log2(0.2) + 0.8 * math.log2(0.8)
    assert np.mean(hits) >= 0.88
    assert np.mean(labels) < (2 if noise == "unknown" else 1.5) * math.log2(1e4) / capacity


def test_the_posterior_by_hand():
    search = ThresholdSearch(noise=0.2)
    search.learn(0.5, True)  # 0.8 of the mass is now below 0.5
    assert search.next() == pytest.approx(0.5 * 0.5 / 0.8)
    search = ThresholdSearch()
    search.learn(0.5, True)
    with pytest.raises(bw.InputError, match="Give the noise"):
        search.learn(0.7, False)
    assert (len(search), search.interval()) == (1, (0, 0.5))


@pytest.mark.parametrize("true", [-1, 0.5, 400.5, 1000])
def test_a_threshold_among_rows_takes_log2_labels(true):
    values = np.random.default_rng(0).permutation(2000) // 2
    above = {}
    while len((found := threshold_rows(values, above)).rows):
        above[int(found.rows[0])] = values[found.rows[0]] >= true
    assert found.labels <= 10
    below, over = values[values < true] * 1.0, values[values >= true] * 1.0
    assert found.interval == (below.max(initial=-np.inf), over.min(initial=np.inf))


def test_a_noisy_threshold_among_rows():
    random = np.random.default_rng(0)
    values = random.random(5000)
    labels, above = (values > 0.3) != (random.random(5000) < 0.1), {}
    for _ in range(15):
        found = threshold_rows(values, above, 4, noise=0.1)
        above |= {row: labels[row] for row in found.rows.tolist()}
    assert abs(found.estimate - 0.3) < 0.003
    with pytest.raises(bw.InputError, match="give the noise"):
        threshold_rows(values, labels)


@pytest.mark.parametrize("noise", [0.0, 0.1, "unknown"])
@pytest.mark.parametrize(
    "truth", [lambda v: v < 37.2, lambda v: v < 80, lambda v: True, lambda v: False]
)
def test_answers_that_fall_or_never_change_give_no_threshold(truth, noise):
    random = np.random.default_rng(0)

    def ask(point):
        return truth(point) != (noise != 0 and random.random() < 0.1)

    with pytest.raises(bw.InputError, match="negate it if it falls"):
        find_threshold(ask, 0, 100, tolerance=0.1, noise=noise)


def test_an_end_that_was_never_asked_about_bounds_nothing():
    assert find_threshold(lambda v: False, tolerance=0.01, most=2).interval == (0.75, math.inf)
