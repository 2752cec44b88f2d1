"""Small logs whose truth is known."""

import numpy as np
import polars as pl

import bandwright as bw

PAYS = {
    "phone": {"app": 0.7, "mail": 0.2, "none": 0.3},
    "desk": {"app": 0.1, "mail": 0.6, "none": 0.3},
}
BEST = {"phone": "app", "desk": "mail"}
CONTEXT = ["device", "age"]


def offers(rows=2000, seed=0, chances=None):
    """`chances` gives the logger's distribution over app, mail and none for each device."""
    random = np.random.default_rng(seed)
    devices, actions = random.choice(list(PAYS), rows), np.array(list(PAYS["phone"]))
    table = np.array([chances[one] if chances else [1 / 3] * 3 for one in devices])
    taken = (table.cumsum(axis=1)[:, :-1] <= random.random((rows, 1))).sum(axis=1)
    means = [PAYS[device][action] for device, action in zip(devices, actions[taken], strict=True)]
    columns = {
        "device": devices,
        "age": random.uniform(18, 80, rows).round(2),
        "action": actions[taken],
        "probability": table[np.arange(rows), taken],
        "reward": (random.random(rows) < means).astype(int),
    }
    return pl.DataFrame(columns)


def offer_log(rows=2000, seed=0, chances=None, **options):
    return bw.read_log(offers(rows, seed, chances), context=CONTEXT, **options)


def best(context):
    return BEST[context["device"]]


def small_log(*rows, **options):
    """From rows of action, probability and reward."""
    frame = pl.DataFrame(rows, ["action", "probability", "reward"], orient="row")
    return bw.read_log(frame, **options)


def in_files(folder, frame, files, suffix="parquet"):
    """A folder that holds the rows, in order, in so many files."""
    folder.mkdir()
    for at, part in enumerate(frame.iter_slices(-(-len(frame) // files))):
        getattr(part, f"write_{suffix}")(folder / f"{at:02}.{suffix}")
    return folder


def figures(result):
    """Every number of an evaluation."""
    estimates = [np.hstack(one) for one in result.estimates.values()]
    return np.hstack([*estimates, result.effective_rows, result.mean_weight, result.rows])


def written(folder, text, name="log.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path
