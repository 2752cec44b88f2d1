"""Other libraries on a labelled table. Each returns its choices, and the seconds spent on them.

They are all given numbers standardised with hindsight, and categories already encoded.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

VW_STOCK = ""
VW_BEST = (
    "--cb_explore_adf --cb_type mtr --regcbopt --mellowness 0.001 -l 0.5"
    " --loss0 -1 --loss1 0 --cb_min_cost -1 --cb_max_cost 0"
)
VW_PAIRS, WIDEST_FOR_PAIRS = " -q ff -b 22", 64
BATCH = 50  # rows between updates, for the libraries that take milliseconds over each

Played = tuple[np.ndarray, float]


def encoded(contexts: pl.DataFrame) -> np.ndarray:
    numbers = pl.selectors.numeric().cast(pl.Float64)
    scaled = contexts.with_columns(((numbers - numbers.mean()) / numbers.std()).fill_nan(0))
    dummies = scaled.to_dummies(~pl.selectors.numeric(), drop_nulls=True)
    return dummies.cast(pl.Float64).fill_null(0).to_numpy(order="c")


def vw(flags: str, rows: np.ndarray, labels: np.ndarray) -> Played:
    """The faster of its text and its cache input."""
    import vowpalwabbit

    if flags and np.count_nonzero(rows) <= WIDEST_FOR_PAIRS * len(rows):
        flags += VW_PAIRS
    with tempfile.TemporaryDirectory() as folder:
        data, chosen, times = Path(folder, "data.vw"), Path(folder, "chosen"), []
        with data.open("w") as out:
            for label, row in zip(labels.tolist(), rows.tolist(), strict=True):
                print(label + 1, "|f", *(f"x{i}:{x:.5g}" for i, x in enumerate(row) if x), file=out)
        task = f"--quiet -d {data} -p {chosen} --cbify {labels.max() + 1} {flags}"
        for cache in ("", " -c", " -c"):
            start = time.perf_counter()
            vowpalwabbit.Workspace(task + cache).finish()
            times.append(time.perf_counter() - start)
        return np.loadtxt(chosen, dtype=int) - 1, min(times)


def gittins(rows: np.ndarray, labels: np.ndarray) -> Played:
    import gittins

    contexts = [{f"x{i}": x for i, x in enumerate(row) if x} for row in rows.tolist()]
    candidates, chosen = [(str(action), {}) for action in range(labels.max() + 1)], []
    start, state = time.perf_counter(), gittins.create(bits=18, horizon=3600.0)
    for context, label in zip(contexts, labels.tolist(), strict=True):
        record = gittins.decide(state, context, candidates, 0.0, "bench")
        gittins.learn(state, record.decision_id, float(record.chosen == label), 0.0)
        chosen.append(record.chosen)
    return np.array(chosen), time.perf_counter() - start


def in_batches(model, rows: np.ndarray, labels: np.ndarray, learn) -> Played:
    """Try each action once, and then decide and learn a batch at a time."""
    first, start = labels.max() + 1, time.perf_counter()
    chosen = np.arange(len(rows)) % first
    learn(model.fit, rows[:first], chosen[:first], chosen[:first] == labels[:first])
    for at in range(first, len(rows), BATCH):
        part = slice(at, at + BATCH)
        chosen[part] = model.predict(rows[part])
        learn(model.partial_fit, rows[part], chosen[part], chosen[part] == labels[part])
    return chosen, time.perf_counter() - start


def mabwiser(rows: np.ndarray, labels: np.ndarray) -> Played:
    from mabwiser.mab import MAB, LearningPolicy

    model = MAB(list(range(labels.max() + 1)), LearningPolicy.LinUCB(alpha=0.25), seed=1)
    rows = np.column_stack([np.ones(len(rows)), rows])
    return in_batches(model, rows, labels, lambda fit, x, a, r: fit(a, 1.0 * r, x))


def contextualbandits(rows: np.ndarray, labels: np.ndarray) -> Played:
    from contextualbandits.online import LinUCB

    model = LinUCB(int(labels.max()) + 1, alpha=0.25, random_state=1, njobs=1)
    return in_batches(model, rows, labels, lambda fit, x, a, r: fit(x, a, 1.0 * r))
