"""Choosing rows, columns, sensors and tests."""

import numpy as np
import polars as pl
from apricot import MaxCoverageSelection
from scipy.spatial.distance import cdist
from selection import apricot, clusters
from sensors import recomputing, scattered
from sklearn.covariance import LedoitWolf
from sklearn.feature_selection import mutual_info_classif

import bandwright as bw
from cases.harness import Race, bandwright, case, python

PEER, PAIRS = "apricot-select", 100  # ten times the rows have a hundred times the pairs
READING = "reading the file"


def reading(path):
    return lambda: python("-c", f"import polars; polars.read_csv({str(path)!r})")


def saved(frame, path):
    pl.DataFrame(frame).write_csv(path)
    return path


def labelled(rows):
    points = clusters(rows, 20)
    return points, points[:, 0] + points[:, 1] > points[:, 2]


def readings(times, sites=100):
    random = np.random.default_rng(1)
    values = random.multivariate_normal(np.zeros(sites), scattered(sites), times)
    return np.where(random.random(values.shape) < 0.03, np.nan, values)


@case("Facility location", "batch", size=600, of="rows", peer=PEER, needs=PAIRS)
def facility_location(size, folder):
    points = clusters(size, 16)
    yield Race(lambda: bw.gather.select(points, 50, squared=True), lambda: apricot(points, 50))


@case("Facility location", "command line", size=600, of="rows", baseline=READING, needs=PAIRS)
def select_command(size, folder):
    path = saved(clusters(size, 16), folder / "rows.csv")
    yield Race(lambda: bandwright("gather", "select", path, "-k", 50), reading(path))


@case("Coverage", "batch", size=2000, of="sets", peer=PEER)
def coverage(size, folder):
    covers = 1.0 * (np.random.default_rng(1).random((size, 500)) < 0.02)
    yield Race(
        lambda: bw.gather.select(covers, 50, objective="coverage"),
        lambda: MaxCoverageSelection(50, optimizer="lazy").fit(covers),
    )


@case("Log-determinant", "batch", size=2000, of="rows", baseline="the kernel to 100 rows")
def log_determinant(size, folder):
    points = clusters(size, 16)
    yield Race(
        lambda: bw.gather.select(points, 100, objective="log-determinant"),
        lambda: np.exp(-cdist(points, points[:100])),
    )


@case("Information gain", "batch", size=1000, of="rows", baseline="scikit-learn, column by column")
def information_gain(size, folder):
    points, labels = labelled(size)
    yield Race(
        lambda: bw.gather.select(points, 5, objective="information-gain", labels=labels),
        lambda: mutual_info_classif(points, labels),
    )


@case("Information gain", "command line", size=3000, of="rows", baseline=READING)
def features_command(size, folder):
    points, labels = labelled(size)
    path = saved(pl.DataFrame(points).with_columns(label=labels), folder / "rows.csv")
    yield Race(lambda: bandwright("gather", "features", path, "-k", 5), reading(path))


@case("Sensor placement", "batch", size=80, of="sites", baseline="recomputing", needs=1000)
def placement(size, folder):
    covariance = scattered(size)
    yield Race(lambda: bw.gather.place_sensors(covariance, 20), lambda: recomputing(covariance, 20))


@case("A field from readings", "batch", size=100, of="times", baseline="Ledoit-Wolf, no gaps")
def estimation(size, folder):
    values = readings(size)
    filled = np.nan_to_num(values)
    yield Race(lambda: bw.gather.Field.from_readings(values), lambda: LedoitWolf().fit(filled))


@case("Sensor placement", "command line", size=100, of="times", baseline=READING)
def sensors_command(size, folder):
    path = saved(readings(size), folder / "readings.csv")
    yield Race(lambda: bandwright("gather", "sensors", path, "-k", 10), reading(path))


@case("Interpolation", "command line", size=200, of="times", baseline=READING)
def interpolate_command(size, folder):
    past, now = saved(readings(100), folder / "a.csv"), saved(readings(size, 10), folder / "b.csv")
    yield Race(lambda: bandwright("gather", "interpolate", now, "--past", past), reading(now))


@case("Value of information", "command line", size=1000, of="cases", baseline=READING)
def next_test_command(size, folder):
    points, labels = labelled(size)
    tests = pl.DataFrame(points[:, :8] > 0)
    path = saved(tests.with_columns(state=np.where(labels, "a", "b")), folder / "cases.csv")
    utilities = saved({"action": ["a", "b"], "a": [1, 0], "b": [0, 1]}, folder / "utilities.csv")
    costs = saved({"test": tests.columns, "cost": [0.01] * 8}, folder / "costs.csv")
    options = "--outcome", "state", "--utilities", utilities, "--costs", costs
    yield Race(lambda: bandwright("gather", "next-test", path, *options), reading(path))


@case("Value of information", "one call", size=10, of="calls", baseline="the myopic rule")
def next_test(size, folder):
    random, outcomes = np.random.default_rng(1), range(3)
    tests = {t: {y: dict(enumerate(random.dirichlet([2, 2]))) for y in outcomes} for t in range(6)}
    model = bw.gather.OutcomeModel(dict.fromkeys(outcomes, 1 / 3), tests)
    problem = (
        model,
        {a: {y: a == y for y in outcomes} for a in outcomes},
        dict.fromkeys(tests, 0.01),
    )
    yield Race(
        lambda: [bw.gather.next_test(*problem) for _ in range(size)],
        lambda: [bw.gather.next_test(*problem, depth=1) for _ in range(size)],
    )
