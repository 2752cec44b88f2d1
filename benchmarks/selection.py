"""Facility location beside apricot-select, and on a million rows.

python benchmarks/selection.py peer|large|sampled
"""

import sys
import time
import tracemalloc

import numpy as np
from scipy.spatial.distance import cdist

import bandwright as bw

SHAPES = (2000, 16, 100), (10_000, 2, 100), (10_000, 32, 1000), (20_000, 32, 100), (8000, 784, 100)


def clusters(rows: int, columns: int) -> np.ndarray:
    """Twenty Gaussian clusters of unequal sizes."""
    random = np.random.default_rng(1)
    members = random.choice(20, rows, p=random.dirichlet(np.ones(20)))
    return random.normal(size=(rows, columns)) + 3 * random.normal(size=(20, columns))[members]


def apricot(points: np.ndarray, k: int) -> np.ndarray:
    """Its "euclidean" is the squared distance. Lazy is the quickest of its exact optimisers."""
    from apricot import FacilityLocationSelection

    return FacilityLocationSelection(k, metric="euclidean", optimizer="lazy").fit(points).ranking


def timed(job, *arguments, **settings):
    start = time.perf_counter()
    return job(*arguments, **settings), time.perf_counter() - start


def mean_distance(points: np.ndarray, picks: np.ndarray, metric: str = "euclidean") -> float:
    parts = np.array_split(points, len(points) // 10_000 + 1)
    return np.concatenate([cdist(part, points[picks], metric).min(axis=1) for part in parts]).mean()


def peer() -> None:
    apricot(clusters(100, 2), 2)
    print("| Rows x columns | k | apricot, s | Ours, s | Times as fast | Cost over apricot's |")
    for rows, columns, k in SHAPES:
        points = clusters(rows, columns)
        theirs, slow = timed(apricot, points, k)
        same, quick = timed(bw.gather.select, points, k, squared=True)
        ours, usual = timed(bw.gather.select, points, k)
        ratios = [
            mean_distance(points, picks, metric) / mean_distance(points, theirs, metric)
            for picks, metric in ((same, "sqeuclidean"), (ours, "euclidean"))
        ]
        print(
            f"| {rows:,} x {columns} | {k:,} | {slow:.2f} | {quick:.2f} ({usual:.2f}) | "
            f"{slow / quick:.1f} ({slow / usual:.1f}) | {ratios[0]:.4f} ({ratios[1]:.4f}) |",
            flush=True,
        )


def large() -> None:
    points = clusters(10**6, 16)
    picks, seconds = timed(bw.gather.select, points, 1000)
    print(f"1,000 of 1,000,000 rows x 16 columns: {seconds:.1f} s", flush=True)
    tracemalloc.start()
    bw.gather.select(points, 1000)
    print(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB beside {points.nbytes / 1e6:.0f} MB")
    drawn = np.random.default_rng(0).choice(len(points), 1000, replace=False)
    distances = [mean_distance(points, one) for one in (picks, drawn)]
    print("Mean distance {:.3f}; {:.3f} for random rows".format(*distances))


def sampled() -> None:
    points = clusters(120_000, 16)
    exact, usual = (bw.gather.select(points, 1000, sample=size) for size in (len(points), None))
    print(f"Sampled over exact: {mean_distance(points, usual) / mean_distance(points, exact):.4f}")


if __name__ == "__main__":
    bw.gather.select(clusters(100, 2), 2)
    {"peer": peer, "large": large, "sampled": sampled}[sys.argv[1]]()
