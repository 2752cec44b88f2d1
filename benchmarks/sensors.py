"""Sensor placement: its error on real readings, and its speed.

python benchmarks/sensors.py DATA   # a folder with spatial/
python benchmarks/sensors.py        # the speed
"""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import bandwright as bw

COUNTS, DRAWS = (5, 10, 15), 300
CRITERIA = "mutual-information", "entropy", "variance"


def error(field, sensors, future) -> float:
    """The RMSE at the sites with no sensor."""
    misses = field.predict(sensors, future[:, sensors]).mean - future
    return np.sqrt(np.nanmean(np.delete(misses, sensors, axis=1) ** 2))


def row(name: str, past, future, **places) -> None:
    field, random = bw.gather.Field.from_readings(past, **places), np.random.default_rng(0)
    draws = [random.permutation(len(field)) for _ in range(DRAWS)]
    usual = [np.median([error(field, draw[:k], future) for draw in draws]) for k in COUNTS]
    cells = [name, f"{np.mean(usual):.4g}"]
    for criterion in CRITERIA:
        sensors = bw.gather.place_sensors(field, max(COUNTS), criterion=criterion)
        errors = [error(field, sensors[:k], future) for k in COUNTS]
        cells.append(f"{np.mean(np.divide(errors, usual)):.3f}")
    sensors = bw.gather.place_sensors(field, 10)
    mean, uncertainty = field.predict(sensors, future[:, sensors])
    judged = (uncertainty > 0) & ~np.isnan(future)
    inside = (abs(mean - future) < 1.96 * uncertainty)[judged].mean()
    print("|", " | ".join([*cells, f"{inside:.0%}"]), "|", flush=True)


def quality(folder: Path) -> None:
    def read(name: str, other: str):
        frame = pl.read_csv(folder / "spatial" / name, infer_schema=False).drop(other)
        return frame.cast(pl.Float64, strict=False).to_numpy()

    light = read("cmu_light_readings.csv", "split")
    print("| Readings | Random RMSE |", " | ".join(CRITERIA), "| Inside 95% intervals |")
    for name, readings, train, places in (
        ("Light", light, 601, read("cmu_light_sensors.csv", "id")),
        ("Ozone", read("ozone_readings.csv", "date"), 60, read("ozone_stations.csv", "id")),
    ):
        for way, rows in (("", readings), (", time reversed", readings[::-1])):
            row(name + way, rows[:train], rows[train:])
            mapped = {"coordinates": places, "degrees": name == "Ozone"}
            row(f"{name}{way}, with coordinates", rows[:train], rows[train:], **mapped)


def recomputing(covariance, k: int) -> list[int]:
    """Every gain afresh at each step, though with one inverse for all sites and not one each."""
    chosen: list[int] = []
    for _ in range(k):
        rest = np.setdiff1d(np.arange(len(covariance)), chosen)
        across, own = covariance[np.ix_(chosen, rest)], covariance[np.ix_(chosen, chosen)]
        left = covariance[rest, rest] - (across * np.linalg.solve(own, across)).sum(axis=0)
        precisions = np.linalg.inv(covariance[np.ix_(rest, rest)]).diagonal()
        chosen.append(int(rest[(left * precisions).argmax()]))
    return chosen


def scattered(sites: int):
    """The covariance of random places in a square."""
    places = np.random.default_rng(1).random((sites, 2))
    return bw.gather.Field.from_coordinates(places, length_scale=0.2).covariance


def speed() -> None:
    covariance, picks = scattered(2000), []
    for job in (bw.gather.place_sensors, recomputing):
        start = time.perf_counter()
        picks.append(list(job(covariance, 50)))
        print(f"{job.__name__}: {time.perf_counter() - start:.2f} s")
    print("The same sites:", picks[0] == picks[1])


if __name__ == "__main__":
    quality(Path(sys.argv[1])) if sys.argv[1:] else speed()
