import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import multivariate_normal

import bandwright as bw
from bandwright.gather import Field
from bandwright.gather.sensors.estimation import Gappy, Moments


def landscape(sites, times, seed=0):
    """Places, their true covariance, and readings."""
    random = np.random.default_rng(seed)
    places = random.random((sites, 2))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    covariance = 9 * np.exp(-distances / 0.4) + np.diag(random.uniform(0.2, 1, sites))
    return places, covariance, random.multivariate_normal(50 + places[:, 0], covariance, times)


def by_formula(criterion, covariance, sensors):
    rest = np.setdiff1d(range(len(covariance)), sensors)
    own, others, whole = (
        np.linalg.slogdet(covariance[np.ix_(s, s)])[1] / 2
        for s in (sensors, rest, range(len(covariance)))
    )
    if criterion == "variance":
        across = covariance[sensors]
        return np.trace(across.T @ np.linalg.solve(across[:, sensors], across)) / len(covariance)
    return own if criterion == "entropy" else own + others - whole


@pytest.mark.parametrize("criterion", ["mutual-information", "entropy", "variance"])
def test_each_sensor_is_the_best_by_the_definition(criterion):
    covariance, sensors = landscape(24, 1)[1], [5]
    found = Field(covariance).place(18, criterion=criterion, chosen=[5], exclude=[0, 1])
    for site in found.indices:
        free = sorted(set(range(2, 24)) - set(sensors))
        assert site == max(free, key=lambda y: by_formula(criterion, covariance, [*sensors, y]))
        sensors.append(site)
    if criterion != "entropy":
        assert found.value == pytest.approx(by_formula(criterion, covariance, sensors))
    assert (found.bound is None) == (criterion == "variance")


def test_the_bound_on_mutual_information_is_above_the_optimum():
    for seed in range(4):
        covariance = landscape(9, 1, seed)[1]
        sets = map(list, itertools.combinations(range(9), 3))
        best = max(by_formula("mutual-information", covariance, one) for one in sets)
        assert Field(covariance).place(3).bound >= best


def test_a_singular_covariance_and_identical_sites():
    readings = landscape(30, 10)[2]
    assert len(set(bw.gather.place_sensors(np.cov(readings.T), k=20))) == 20
    for covariance in (np.ones((8, 8)), np.zeros((8, 8))):
        assert sorted(bw.gather.place_sensors(covariance, 5, exclude=[0, 3, 4])) == [1, 2, 5, 6, 7]


def test_filling_gaps_matches_the_conditional_normal():
    _, covariance, readings = landscape(5, 6)
    readings[[0, 0, 1, 2, 2], [1, 3, 0, 0, 4]] = np.nan
    found = Gappy(readings).completed(Moments(np.full(5, 50.0), covariance))
    fit, doubt = 0, np.zeros((5, 5))
    for row, offsets in zip(readings - 50, found.offsets, strict=True):
        seen = ~np.isnan(row)
        weights = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen])
        assert offsets == pytest.approx(row[seen] @ weights)
        doubt += covariance - covariance[:, seen] @ weights
        normal = multivariate_normal(cov=covariance[np.ix_(seen, seen)])
        fit += 2 * normal.logpdf(row[seen]) + seen.sum() * np.log(2 * np.pi)
    assert found.doubt == pytest.approx(doubt)
    assert found.fit == pytest.approx(fit)


def test_gaps_that_follow_other_readings_bias_nothing():
    places, covariance, readings = landscape(6, 3000)
    partner = covariance[0, 1:].argmax() + 1
    readings[readings[:, partner] > 50, 0] = np.nan
    field = Field.from_readings(readings)
    assert np.nanmean(readings[:, 0]) < 50 + places[0, 0] - 0.8
    assert field.mean == pytest.approx(50 + places[:, 0], abs=0.3)
    assert field.covariance == pytest.approx(covariance, abs=1.2)


@pytest.mark.parametrize("mapped", [False, True])
def test_a_short_gappy_history_gives_good_sensors_and_honest_uncertainty(mapped):
    places, _, readings = landscape(60, 440)
    past, future, random = readings[:40].copy(), readings[40:], np.random.default_rng(0)
    past[random.random(past.shape) < 0.2], past[:, 3] = np.nan, np.nan
    field = Field.from_readings(past, coordinates=places if mapped else None)

    def error(sensors):
        return np.sqrt(np.mean((field.predict(sensors, future[:, sensors]).mean - future) ** 2))

    sensors = bw.gather.place_sensors(field, 8)
    others = [error(random.choice(60, 8, replace=False)) for _ in range(20)]
    assert error(sensors) < np.median(others)
    mean, uncertainty = field.predict(sensors, future[:, sensors])
    inside = abs(mean - future) <= 1.96 * uncertainty
    assert 0.89 < np.delete(inside, sensors, axis=1).mean() < 0.98
    assert inside[:, 3].mean() > 0.8


def test_the_unit_of_the_readings_changes_nothing():
    readings = landscape(15, 30)[2]
    readings[::4, 2], readings[:, 7] = np.nan, 3.0
    one, other = Field.from_readings(readings), Field.from_readings(readings * 1e-9 + 1e-3)
    assert other.covariance * 1e18 == pytest.approx(one.covariance, abs=1e-4)
    assert one.place(5).indices.tolist() == other.place(5).indices.tolist()


def test_with_no_mean_predictions_are_ordinary_kriging():
    places, _, readings = landscape(12, 1)
    field, sensors = Field.from_coordinates(places, variance=4), [2, 5, 7, 9]
    system = np.pad(field.covariance[np.ix_(sensors, sensors)], (0, 1), constant_values=1)
    system[-1, -1], sides = 0, np.vstack([field.covariance[sensors], np.ones(12)])
    weights = np.linalg.solve(system, sides)
    mean, uncertainty = field.predict(sensors, readings[0, sensors])
    assert mean == pytest.approx(readings[0, sensors] @ weights[:-1])
    assert uncertainty**2 == pytest.approx(4 - (weights * sides).sum(axis=0), abs=1e-9)
    free = Field.from_coordinates(places)
    small, large = (free.predict(sensors, readings[0, sensors] * unit) for unit in (1, 100))
    assert large.uncertainty == pytest.approx(100 * small.uncertainty)


def test_a_variance_found_from_the_readings_gives_the_right_uncertainty():
    field = Field.from_coordinates(landscape(12, 1)[0])
    truth = np.random.default_rng(0).multivariate_normal(np.ones(12), 25 * field.covariance, 4000)
    mean, uncertainty = field.predict(range(8), truth[:, :8])
    assert np.std((mean - truth)[:, 8:] / uncertainty[:, 8:]) == pytest.approx(1, abs=0.05)
    assert np.isnan(field.predict([0, 1], [3, 3]).uncertainty[2:]).all()


def test_a_survey_gives_the_kernel_its_length():
    places = landscape(80, 1)[0]
    truth = Field.from_coordinates(places, kernel="exponential", length_scale=0.1).covariance
    survey = np.random.default_rng(0).multivariate_normal(np.full(80, 7), truth, 10)
    fitted = Field.from_coordinates(places, kernel="exponential", survey=survey)
    assert fitted.covariance == pytest.approx(truth, abs=0.15)


def test_degrees_wrap_round_the_globe():
    places = [[179.5, 0], [-179.5, 0], [178.5, 0]]
    field = Field.from_coordinates(
        places, degrees=True, kernel="exponential", length_scale=111.19, noise=0
    )
    assert field.covariance[0, 1:] == pytest.approx(np.exp(-1), abs=1e-3)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_go_by_name(frame):
    columns = dict(zip("abcd", landscape(4, 30)[2].T, strict=True))
    field = Field.from_readings(frame(columns))
    assert field.place(2, exclude={"a"}, chosen="c").sensors[0] == 2
    turned = field.predict(["a", "c"], frame({"c": [60.0], "a": [40.0]})).mean[0]
    assert turned == pytest.approx(field.predict([0, 2], [40, 60]).mean)
    with pytest.raises(bw.InputError, match="but the sensors are 'a', 'c'"):
        field.predict(["a", "c"], frame({"b": [60.0], "a": [40.0]}))
    places = frame({"Lat": [60.0, 61.0], "Lon": [10.0, 12.0]})
    assert Field.from_coordinates(places, degrees=True).coordinates[0].tolist() == [10, 60]
    with pytest.raises(bw.InputError, match="column 'day' holds no numbers"):
        Field.from_readings(frame(columns | {"day": np.arange(30).astype("M8[ms]")}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Field(np.ones((5, 3))), "square and symmetric"),
        (lambda: Field([[1, 0.5], [0.1, 1]]), "square and symmetric"),
        (lambda: Field([[1, 2], [2, 1]]), "not positive semidefinite"),
        (lambda: Field([[1, np.nan], [np.nan, 1]]), r"covariance\[0, 1\] is nan"),
        (lambda: Field.from_readings(np.ones((9, 3))), "never change"),
        (lambda: Field.from_readings(np.eye(2)), "at least 3 rows"),
        (lambda: Field.from_readings([[1, np.inf]] * 3), r"readings\[0, 1\] is inf"),
        (lambda: Field.from_coordinates([[0, 120], [1, 1]], degrees=True), "latitude"),
        (lambda: Field.from_coordinates(np.zeros((10_001, 2))), "the most is 10,000"),
        (lambda: Field(np.eye(3)).predict([0, 0], [1, 2]), "each site once"),
        (lambda: Field(np.eye(3)).predict([0, 1], [1, 2, 3]), "2 in a row"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(bw.InputError, match=message):
        call()
