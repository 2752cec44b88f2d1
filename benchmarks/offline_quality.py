"""Evaluate and train on uniform logs made from nine labelled sets, beside IPS, SNIPS and VW.

    python benchmarks/offline_quality.py FOLDER [--only evaluate|train|reductions|ensemble ...]

FOLDER holds NAME.parquet for each set, with a column named label. The right class pays 1.
Exits 1 if a target is missed.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bandwright as bw

SETS = "ecoli glass letter optdigits page-blocks pendigits satimage vehicle yeast".split()  # noqa: SIM905
VW_SETTINGS = [
    f"--cb_type mtr -q ff -l {rate} --passes 5 -c --holdout_off -b 22" for rate in (0.5, 0.1)
]
REDUCTIONS = {
    "Offset Tree": bw.OffsetTree(bw.Linear("logistic"), offset=0.5),
    "regression": bw.Regression(bw.Linear("logistic")),
    "importance weighting": bw.ImportanceWeighting(bw.Linear()),
}


def split(folder: Path, name: str, share: float, random) -> tuple:
    frame = pl.read_parquet(folder / f"{name}.parquet")
    labels = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    one, other = np.split(random.permutation(len(frame)), [int(len(frame) * share)])
    rows = frame.drop("label")
    return (rows[one], labels[one]), (rows[other], labels[other]), int(labels.max()) + 1


def logged(rows: pl.DataFrame, labels, count: int, random) -> tuple[bw.Log, np.ndarray]:
    taken = random.integers(count, size=len(rows))
    frame = rows.with_columns(action=taken, reward=taken == labels)
    options = {"context": rows.columns, "insist": rows.columns, "actions": range(count)}
    return bw.read_log(frame, probability=1 / count, **options), taken


def evaluating(folder: Path, name: str, repeats: int) -> dict[str, float]:
    """Root mean squared errors for the accuracy of a logistic regression."""
    random = np.random.default_rng(0)
    (known, answers), (rows, labels), count = split(folder, name, 1 / 2, random)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    target = model.fit(known.to_numpy(), answers).predict(rows.to_numpy())
    errors = []
    for _ in range(repeats):
        found = bw.evaluate(logged(rows, labels, count, random)[0], target).estimates
        errors.append(
            [found[one].value - np.mean(target == labels) for one in ("ips", "snips", "dr")]
        )
    return dict(
        zip(("IPS", "SNIPS", "default"), np.sqrt(np.mean(np.square(errors), 0)), strict=True)
    )


def error_of(policy: bw.Policy, rows: pl.DataFrame, labels) -> float:
    chances = map(policy.distribution, rows.iter_rows(named=True))
    return float(np.mean([max(one, key=one.get) for one in chances] != labels))


def vw_errors(train: tuple, test: tuple, taken, count: int) -> list[float]:
    """For each setting and each offset of the costs, on standardised features."""
    import vowpalwabbit

    scaler, found = StandardScaler().fit(train[0].to_numpy()), []
    lines, tests = (
        [
            "|f " + " ".join(f"x{at}:{value:.5g}" for at, value in enumerate(row) if value)
            for row in scaler.transform(rows.to_numpy())
        ]
        for rows, _ in (train, test)
    )
    for setting, offset in itertools.product(VW_SETTINGS, (0, 1)):
        with tempfile.TemporaryDirectory() as folder:
            rows = zip(taken, train[1], lines, strict=True)
            text = (f"{a + 1}:{offset - int(a == y)}:{1 / count} {line}\n" for a, y, line in rows)
            Path(folder, "log").write_text("".join(text))
            vw = vowpalwabbit.Workspace(f"-d {folder}/log --cb {count} --quiet {setting}")
            found.append(np.mean([vw.predict(line) - 1 for line in tests] != test[1]))
            vw.finish()
    return found


def training(folder: Path, name: str, repeats: int, *, reductions: bool) -> dict[str, float]:
    """Test errors. VW's is that of the setting that turns out best on this very set."""
    ours, theirs, seconds = [], [], []
    for seed in range(repeats):
        random = np.random.default_rng(100 + seed)
        train, test, count = split(folder, name, 2 / 3, random)
        (log, taken), start = logged(*train, count, random), time.perf_counter()
        models = REDUCTIONS.values() if reductions else [None]
        policies = [bw.train(log, model, seed=seed) for model in models]
        seconds.append(time.perf_counter() - start)
        ours.append([error_of(policy, *test) for policy in policies])
        theirs.append([0.0] if reductions else vw_errors(train, test, taken, count))
    if reductions:
        return dict(zip(REDUCTIONS, np.mean(ours, axis=0), strict=True))
    return {
        "VW": np.mean(theirs, axis=0).min(),
        "train": np.mean(ours),
        "seconds": np.mean(seconds),
    }


def selecting(folder: Path, name: str, repeats: int) -> dict[str, float]:
    """Test log losses with full labels: the ensemble's, and its best calibrated member's."""
    found = []
    for seed in range(repeats):
        (rows, labels), (tests, answers), count = split(
            folder, name, 2 / 3, np.random.default_rng(seed)
        )
        rows, labels, tests = rows[:2000].to_numpy(), labels[:2000], tests.to_numpy()
        model = bw.EnsembleSelectionClassifier(folds=3, seconds=None, random_state=seed)
        model.fit(rows, labels)
        best = min(model.losses_, key=model.losses_.get)
        alone = clone(model).set_params(library=[(best, model.library_[best])]).fit(rows, labels)
        spread = np.eye(count)[model.classes_]
        chances = (one.predict_proba(tests) @ spread for one in (alone, model))
        found.append([log_loss(answers, one, labels=range(count)) for one in chances])
    return dict(zip(("best member", "ensemble"), np.mean(found, axis=0), strict=True))


def table(rows: dict[str, dict[str, float]]) -> dict[str, float]:
    """Print the rows, and return each column's geometric mean."""
    names = list(next(iter(rows.values())))
    means = {n: statistics.geometric_mean(row[n] for row in rows.values()) for n in names}
    print(f"\n| Set | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for name, row in (rows | {"geometric mean": means}).items():
        print(f"| {name} | {' | '.join(f'{value:.3g}' for value in row.values())} |", flush=True)
    return means


def main() -> int:
    sections = ["evaluate", "train", "reductions", "ensemble"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--logs", type=int, default=200, help="to evaluate on, for each set")
    parser.add_argument("--splits", type=int, default=2, help="three times as many for small sets")
    given = parser.parse_args()
    folder, checks = given.folder, []
    sizes = {name: len(pl.read_parquet(folder / f"{name}.parquet")) for name in given.sets}
    splits = {name: given.splits * (3 if size < 2000 else 1) for name, size in sizes.items()}
    if "evaluate" in given.only:
        means = table({name: evaluating(folder, name, given.logs) for name in sizes})
        checks += [
            (f"RMSE over {n}'s", means["default"] / means[n], t)
            for n, t in (("IPS", 0.35), ("SNIPS", 1))
        ]
    if "train" in given.only:
        means = table(
            {name: training(folder, name, splits[name], reductions=False) for name in sizes}
        )
        checks.append(("test error over VW's", means["train"] / means["VW"], 0.8))
    if "reductions" in given.only:
        table({name: training(folder, name, splits[name], reductions=True) for name in sizes})
    if "ensemble" in given.only:
        means = table({name: selecting(folder, name, given.splits) for name in sizes})
        checks.append(
            ("log loss over the best member's", means["ensemble"] / means["best member"], 1)
        )
    for what, figure, target in checks:
        print(f"{what}: {figure:.3f}x, target <= {target}{' MISSED' * bool(figure > target)}")
    return int(any(figure > target for _, figure, target in checks))


if __name__ == "__main__":
    sys.exit(main())
