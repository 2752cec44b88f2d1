"""How often do `evaluate`'s default 95% intervals hold the truth?

    python benchmarks/interval_coverage.py [--logs 2000] [--rows 500 20000] [--model means]

Each setting draws its own logs. Two policies of equal value differ in every context, and the first
is judged against the second. Exits 1 if a target is missed.
"""

import argparse
import itertools
import sys

import numpy as np
import polars as pl

import bandwright as bw

LOGGERS = "uniform", "skewed", "learning"
RATES = {"0/1": 0.4, "1% clicks": 0.01, "revenue": 0.05}
BUYER = np.exp(0.5)  # the mean of a lognormal with sigma 1
LEAST, BATCHES = 0.01, 25


def chances_of_reward(actions: int, rate: float) -> np.ndarray:
    """By segment and action. Actions s and s + 1 pay alike in segment s, and more than the rest."""
    good = np.eye(actions) + np.roll(np.eye(actions), 1, axis=1)
    table = 1 + good * np.linspace(0.5, 1.5, actions)[:, None]
    return table * rate / table.mean()


def leaning(favourites: np.ndarray, actions: int) -> np.ndarray:
    return LEAST + np.eye(actions)[favourites] * (1 - actions * LEAST)


def draw_log(
    random, logger: str, reward: str, rows: int, actions: int
) -> tuple[pl.DataFrame, float]:
    """A log, and the logger's own value on it."""
    table = chances_of_reward(actions, RATES[reward])
    segments, luck = random.integers(actions, size=rows), random.random((2, rows))
    amounts = random.lognormal(0, 1, rows) if reward == "revenue" else np.ones(rows)
    policy = np.full((actions, actions), 1 / actions)
    if logger == "skewed":  # it favours the policy's action in half of the segments
        policy = leaning((np.arange(actions) + 2 * (np.arange(actions) % 2)) % actions, actions)
    sums, counts = np.zeros((2, actions, actions))
    parts, value = [], 0.0
    for batch in np.array_split(np.arange(rows), BATCHES if logger == "learning" else 1):
        seen = segments[batch]
        taken = (policy.cumsum(axis=1)[seen, :-1] < luck[0, batch, None]).sum(axis=1)
        paid = (luck[1, batch] < table[seen, taken]) * amounts[batch]
        parts.append((taken, policy[seen, taken], paid))
        value += (policy * table).sum() / actions * len(batch) / rows
        np.add.at(sums, (seen, taken), paid)
        np.add.at(counts, (seen, taken), 1)
        means = sums / (counts + 1) + 1e-9 * random.random(sums.shape)
        policy = 0.85 * leaning(means.argmax(axis=1), actions) + 0.15 * policy
    taken, chances, paid = map(np.concatenate, zip(*parts, strict=True))
    frame = pl.DataFrame(
        {"segment": segments, "action": taken, "probability": chances, "reward": paid}
    )
    return frame, value * (BUYER if reward == "revenue" else 1)


def measure(logger: str, reward: str, rows: int, logs: int, actions: int, options: dict) -> dict:
    random = np.random.default_rng([LOGGERS.index(logger), list(RATES).index(reward), rows])
    truth = np.diag(chances_of_reward(actions, RATES[reward])).mean()
    truth *= BUYER if reward == "revenue" else 1
    found, context = [], [] if options.get("model", "means") == "means" else ["segment"]
    for _ in range(logs):
        frame, logged = draw_log(random, logger, reward, rows, actions)
        log, segments = bw.read_log(frame, context=context, insist=context), frame["segment"]
        first, second = (np.eye(actions)[(segments.to_numpy() + step) % actions] for step in (0, 1))
        first, second = (
            pl.DataFrame(one, [str(a) for a in range(actions)]) for one in (first, second)
        )
        result = bw.evaluate(log, first, **options)
        paired = bw.evaluate(log, first, baseline=second, **options)
        (low, high), (least, most) = result.interval, result.lift_interval
        held = low <= truth <= high, least <= truth - logged <= most
        equal = paired.lift_interval[0] <= 0 <= paired.lift_interval[1], paired.verdict == "better"
        found.append((*held, *equal, high - low, result.value))
    *shares, widths, values = np.array(found).T
    names = "value", "lift", "paired", "better"
    width = np.median(widths) / (3.92 * np.nanstd(values))
    return dict(zip(names, np.mean(shares, axis=1), strict=True)) | {"width": width}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=2000)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 20_000])
    parser.add_argument("--loggers", nargs="+", choices=LOGGERS, default=LOGGERS)
    parser.add_argument("--actions", type=int, default=4)
    parser.add_argument("--model", default="means", help="means, linear or ensemble")
    parser.add_argument("--estimator", default="dr")
    given = parser.parse_args()
    options = {"model": given.model} if given.estimator == "dr" else {"estimator": given.estimator}
    print("| Rows | Logger | Reward | Value | Lift | Paired lift | False “better” | Width |")
    print("|---|---|---|---|---|---|---|---|")
    missed = False
    for rows, logger, reward in itertools.product(given.rows, given.loggers, RATES):
        found = measure(logger, reward, rows, given.logs, given.actions, options)
        width = found.pop("width")
        bad = min(found["value"], found["lift"], found["paired"]) < 0.93 or found["better"] > 0.04
        bad |= logger == "uniform" and rows >= 20_000 and width > 1.3
        cells = f"{rows:,}", logger, reward, *(f"{x:.1%}" for x in found.values()), f"{width:.2f}"
        print("|", " | ".join(cells), "|", "MISSED" * bool(bad), flush=True)
        missed |= bad
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
