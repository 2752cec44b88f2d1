"""Evaluating, training and predicting from logs."""

import json
from functools import partial

import polars as pl
from estimators.bandits import gaussian, ips, snips
from sklearn.ensemble import HistGradientBoostingClassifier

import bandwright as bw
from cases.harness import Race, bandwright, case
from cases.rows import ACTIONS, USUAL, labelled, logged, vw, vw_command, vw_features, write_vw

CONTEXT = labelled(USUAL, 1)[0].columns
MTR, ADF = f"--cb {ACTIONS} --cb_type mtr", "--cb_adf --cb_type mtr -q fa"
BOOSTING = "one boosted model"


def outcomes(frame):
    label = pl.format("{}:{}:{}", pl.col("action") + 1, 0 - pl.col("reward"), "probability")
    return frame.select(label).to_series()


def as_vw(frame, folder):
    return write_vw(folder / "log.vw", outcomes(frame), frame[CONTEXT])


def as_multi_line(frame, folder):
    """Each action has a feature that changes from row to row."""
    with (path := folder / "log.vw").open("w") as out:
        rows = zip(vw_features(frame[CONTEXT]), outcomes(frame), frame["action"], strict=True)
        for row, (shared, outcome, taken) in enumerate(rows):
            print("shared |f", shared, file=out)
            for a in range(ACTIONS):
                print(f"{outcome * (a == taken)} |a id{a} stock:{(row + a) % 97}", file=out)
            print(file=out)
    return path


def as_dsjson(frame, folder):
    ids = list(range(1, ACTIONS + 1))
    offers = [{"a": {"id": f"a{action}"}} for action in ids]
    with (path := folder / "log.json").open("w") as out:
        for row in frame.iter_rows(named=True):
            taken, cost = row.pop("action"), -row.pop("reward")
            chance = row.pop("probability")
            event = {"_label_cost": cost, "_label_probability": chance, "_label_Action": taken + 1}
            event |= {"_labelIndex": taken, "a": sorted(ids, key=lambda a: a != taken + 1)}
            event |= {"c": {"f": row, "_multi": offers}, "p": [chance] * ACTIONS}
            print(json.dumps(event), file=out)
    return path


def boosting(frame):
    numbers = frame.select(pl.selectors.numeric() - pl.selectors.by_name("reward"))
    return partial(HistGradientBoostingClassifier().fit, numbers.to_numpy(), frame["reward"])


@case("`evaluate`, IPS and SNIPS", "batch", size=50_000, of="rows", peer="vw-estimators")
def weighting(size, folder):
    frame = logged(size)
    lists = frame["probability"].to_list(), frame["reward"].to_list(), list(frame["action"] == 3)

    def theirs():
        for part in (ips.Estimator(), snips.Estimator(), gaussian.Interval()):
            for example in zip(*lists, strict=True):
                part.add_example(*example)
            part.get()

    yield Race(lambda: bw.evaluate(bw.read_log(frame), 3, estimator="ips"), theirs)


@case("`evaluate`, the default", "batch", size=2000, of="rows", baseline=BOOSTING)
def doubly_robust(size, folder):
    frame = logged(size)
    yield Race(lambda: bw.evaluate(bw.read_log(frame, context=CONTEXT), 3), boosting(frame))


@case("`train`, the default", "batch", size=1000, of="rows", baseline=BOOSTING)
def ensemble(size, folder):
    frame = logged(size)
    yield Race(lambda: bw.train(bw.read_log(frame, context=CONTEXT), seed=1), boosting(frame))


@case("`train` with `linear`", "batch", size=50_000, of="rows", peer="VW")
def train(size, folder):
    frame = logged(size)
    yield Race(
        lambda: bw.train(bw.read_log(frame, context=CONTEXT), "linear", holdout=0, seed=1),
        partial(vw, f"-d {as_vw(frame, folder)} {MTR}"),
    )


def train_command(write, flags, size, folder):
    frame = logged(size)
    path = write(frame, folder)
    options = "--policy", "linear", "--holdout", 0, "-o", folder / "policy.bw"
    yield Race(
        partial(bandwright, "train", path, *options),
        partial(vw_command, f"-d {path} {flags} -f {folder / 'model.vw'}"),
    )


for name, write, flags, size in [
    ("VW text", as_vw, MTR, 100_000),
    ("multi-line VW text", as_multi_line, ADF, 10_000),
    ("dsjson", as_dsjson, f"{ADF} --dsjson", 10_000),
]:
    case(f"`train` with `linear`, {name}", "command line", size=size, of="rows", peer="VW")(
        partial(train_command, write, flags)
    )


def with_saved_policy(size, folder):
    """A log as Parquet, our policy's file, and VW's command that scores its own on the log."""
    frame, policy, model = logged(size), folder / "policy.bw", folder / "model.vw"
    bw.simulate(trained := bw.recipes.linear(range(ACTIONS), seed=1), *labelled(USUAL, 5000))
    trained.save(policy)
    vw(f"-d {as_vw(frame.head(5000), folder)} {MTR} -f {model}")
    frame.write_parquet(path := folder / "log.parquet")
    return path, policy, f"-d {as_vw(frame, folder)} -t -i {model}"


@case("`evaluate` a saved policy by IPS", "command line", size=100_000, of="rows", peer="VW")
def evaluate_command(size, folder):
    path, policy, flags = with_saved_policy(size, folder)
    ours = "evaluate", path, "--policy", policy, "--estimator", "ips"
    yield Race(partial(bandwright, *ours), partial(vw_command, flags))


@case("`predict`", "command line", size=100_000, of="rows", peer="VW")
def predict(size, folder):
    path, policy, flags = with_saved_policy(size, folder)
    yield Race(
        partial(bandwright, "predict", path, "--policy", policy, "-o", folder / "out.csv"),
        partial(vw_command, f"{flags} -p {folder / 'out.txt'}"),
    )
