"""Active learning and linkage."""

import numpy as np
import polars as pl
from labelling import CLASSIFIERS, ours, theirs
from linkage import SPLINK, known, splink_links
from people import people
from skactiveml.classifier import SklearnClassifier
from skactiveml.stream import VariableUncertainty
from sklearn.linear_model import SGDClassifier

import bandwright as bw
from cases.harness import Race, bandwright, case, python

READING = "reading the file"


def reading(path):
    return lambda: python("-c", "import polars, sys; polars.read_csv(sys.argv[1])", path)


def saved(frame, path):
    frame.write_csv(path)
    return path


def pool(rows, labelled=200):
    random = np.random.default_rng(1)
    points = random.normal(size=(rows, 20))
    labels = (points @ random.normal(size=(20, 4))).argmax(axis=1)
    return points, np.where(np.arange(rows) < labelled, labels, np.nan)


def table(folder, points, labels):
    frame = pl.DataFrame(points).with_columns(label=pl.Series(labels).fill_nan(None))
    return saved(frame, folder / "pool.csv")


@case("Rows to label", "batch", size=20_000, of="rows", peer="scikit-activeml")
def next_labels(size, folder):
    given = *pool(size), CLASSIFIERS["logistic"], 0, range(4)
    yield Race(lambda: ours("diverse")(*given), lambda: theirs("Falcun")(*given))


@case("Rows to label", "command line", size=5000, of="rows", baseline=READING)
def label_command(size, folder):
    path = table(folder, *pool(size))
    yield Race(lambda: bandwright("gather", "label", path), reading(path))


@case("Streaming labels", "one call", size=100, of="rows", peer="scikit-activeml")
def stream(size, folder):
    points, labels = pool(size, size)

    def with_ours():
        stream = bw.gather.Stream(bw.Linear(), seed=1)
        for point, label in zip(points.tolist(), labels, strict=True):
            if (query := stream.consider(point)).ask:
                stream.learn(query, label)

    def with_theirs():
        strategy = VariableUncertainty(budget=0.3, random_state=1)
        model = SklearnClassifier(SGDClassifier("log_loss"), classes=range(4))
        model.partial_fit(points[:8], labels[:8])
        for point, label in zip(points[:, None], labels[:, None], strict=True):
            strategy.update(point, asked := strategy.query(point, model))
            if len(asked):
                model.partial_fit(point, label)

    yield Race(with_ours, with_theirs)


@case("Threshold", "batch", size=20_000, of="rows", baseline="sorting the values", needs=12)
def threshold(size, folder):
    values = np.random.default_rng(1).random(size)
    above = dict(enumerate(values[:50] > 0.3))
    yield Race(lambda: bw.gather.threshold_rows(values, above, noise=0.1), values.argsort)


@case("Linkage", "batch", size=1000, of="rows", peer="Splink")
def link(size, folder):
    matches = known(tables := people(size), 0)
    yield Race(
        lambda: bw.gather.link(tables.left, tables.right, matches),
        lambda: splink_links(tables, matches, *SPLINK["people"]),
    )


@case("Linkage", "command line", size=500, of="rows", baseline=READING)
def link_command(size, folder):
    tables = people(size)
    left, right = saved(tables.left, folder / "a.csv"), saved(tables.right, folder / "b.csv")
    pairs = pl.DataFrame(np.array(known(tables, 0)) + 1, ["left_row", "right_row"])
    matches = saved(pairs, folder / "matches.csv")
    yield Race(
        lambda: bandwright("gather", "link", left, right, "--matches", matches), reading(left)
    )


@case("Attaching outcomes", "batch", size=50_000, of="links", baseline="a Polars sum by group")
def attach(size, folder):
    rows = np.arange(size)
    links = pl.DataFrame({"left": rows, "right": rows // 2, "probability": np.full(size, 0.5)})
    offers, sales = pl.DataFrame({"offer": rows % 3}), pl.DataFrame({"spend": rows[::2]})
    yield Race(
        lambda: bw.gather.attach_outcomes(offers, sales, links, reward="spend"),
        lambda: links.group_by("left").sum(),
    )
