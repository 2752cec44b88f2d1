"""Deciding, learning and simulating, on each kind of row."""

import random
from functools import partial

import numpy as np
import polars as pl
import vowpalwabbit

import bandwright as bw
from cases.harness import Race, bandwright, case, python
from cases.rows import (
    ACTIONS,
    KINDS,
    USUAL,
    labelled,
    vw,
    vw_calls,
    vw_command,
    vw_features,
    write_vw,
)

SQUARECB = "--cb_explore_adf --squarecb"
VW_BEST = "--cb_explore_adf --cb_type mtr --regcbopt --mellowness 0.001 -l 0.5"
SIZES = dict(zip(KINDS, (20_000, 400, 1500, 20_000), strict=True))
ALIKE = {  # VW's flags for the same kind of exploration, or its best
    "linear": "--epsilon 0.05",
    "bagging": "--bag 4",
    "cover": "--cover 4",
    "regcb": "--cb_explore_adf --regcb",
    "linucb": f"{VW_BEST} -q ff",
    "lints": f"{VW_BEST} -q ff",
    "default": f"{VW_BEST} -q ff",
}


def fresh(recipe: str, actions=range(ACTIONS)) -> bw.Policy:
    return getattr(bw.recipes, recipe)(actions=actions, seed=1)


def calls(recipe, flags, kind, size, folder):
    frame, labels = labelled(kind, size)
    rows, labels = frame.to_dicts(), labels.tolist()

    def ours():
        policy = fresh(recipe)
        for row, label in zip(rows, labels, strict=True):
            decision = policy.decide(row)
            policy.learn(decision, decision.action == label)

    yield Race(ours, partial(vw_calls, f"{flags} -q fa", vw_features(frame).to_list(), labels))


def peer(flags, frame, labels, folder, run=vw):
    path = write_vw(folder / "rows.vw", pl.Series(labels + 1), frame)
    return partial(run, f"-d {path} --cbify {ACTIONS} {flags}")


def batch(recipe, flags, kind, size, folder, convert=lambda frame: frame):
    frame, labels = labelled(kind, size)
    rows = convert(frame)
    yield Race(lambda: bw.simulate(fresh(recipe), rows, labels), peer(flags, frame, labels, folder))


def command(kind, suffix, size, folder):
    frame, labels = labelled(kind, size)
    theirs, path = peer(SQUARECB, frame, labels, folder, vw_command), folder / f"rows.{suffix}"
    if suffix != "vw":
        getattr(frame.with_columns(label=labels), f"write_{suffix}")(path)
    options = "--policy", "squarecb", "--shuffles", 1, "--no-baseline"
    yield Race(partial(bandwright, "simulate", path, *options), theirs)


for kind, size in SIZES.items():
    name, options = f"`squarecb`, {kind}", {"of": "rows", "peer": "VW"}
    case(name, "one call", size=size // 10, **options)(partial(calls, "squarecb", SQUARECB, kind))
    case(name, "batch", size=size, **options)(partial(batch, "squarecb", SQUARECB, kind))
    case(f"{name}, CSV", "command line", size=5 * size, **options)(partial(command, kind, "csv"))
for suffix in ("parquet", "vw"):
    case(f"`squarecb`, .{suffix} file", "command line", size=100_000, of="rows", peer="VW")(
        partial(command, USUAL, suffix)
    )
for name, convert in {"pandas": pl.DataFrame.to_pandas, "dicts": pl.DataFrame.to_dicts}.items():
    case(f"`squarecb`, {name}", "batch", size=20_000, of="rows", peer="VW")(
        partial(batch, "squarecb", SQUARECB, USUAL, convert=convert)
    )
for recipe, flags in ALIKE.items():
    size = 3000 if "-q" in flags else 10_000
    case(f"`{recipe}`", "batch", size=size, of="rows", peer="VW")(
        partial(batch, recipe, flags, USUAL)
    )
case("`default`", "one call", size=1000, of="rows", peer="VW")(
    partial(calls, "default", ALIKE["default"], USUAL)
)


@case("`squarecb`, 20 decisions", "one call", size=1000, of="actions", peer="VW")
def many_actions(size, folder):
    frame, _ = labelled(USUAL, 20)
    luck = np.random.default_rng(size)
    offers = {f"a{at}": {"price": x} for at, x in enumerate(luck.random(size).round(3).tolist())}
    lines = [f"|a {action} price:{features['price']}" for action, features in offers.items()]

    def ours():
        policy = fresh("squarecb", offers)
        for row in frame.iter_rows(named=True):
            policy.learn(policy.decide(row, offers), row["x0"] > 0)

    def theirs():
        workspace = vowpalwabbit.Workspace(f"--quiet {SQUARECB} -q fa")
        for line in vw_features(frame):
            example = [f"shared |f {line}", *lines]
            chances = workspace.predict(example)
            (at,) = random.choices(range(size), chances)
            example[at + 1] = f"0:-1:{chances[at]} {example[at + 1]}"
            workspace.learn(example)

    yield Race(ours, theirs)


@case("Offset Tree, 20,000 rows", "batch", size=1000, of="actions", peer="VW", needs=2)
def tree(size, folder):
    frame, _ = labelled(USUAL, 20_000)
    labels = np.random.default_rng(size).integers(size, size=len(frame))
    path = write_vw(folder / "rows.vw", pl.Series(labels + 1), frame)
    yield Race(
        lambda: bw.simulate(fresh("offset_tree_perceptron", range(size)), frame, labels),
        partial(vw, f"-d {path} --cbify {size} --epsilon 0.05") if size <= 1000 else None,
    )


@case("Slates of 3", "one call", size=500, of="slates", peer="VW")
def slates(size, folder):
    frame, labels = labelled(USUAL, size)
    rows, lines = frame.to_dicts(), vw_features(frame).to_list()

    def ours():
        policy = fresh("squarecb")
        for row, label in zip(rows, labels.tolist(), strict=True):
            slate = policy.decide_slate(row, 3)
            policy.learn(slate, [one.action == label for one in slate])

    def theirs():
        workspace = vowpalwabbit.Workspace("--quiet --ccb_explore_adf -q fa")
        for line, label in zip(lines, labels.tolist(), strict=True):
            head = [f"ccb shared |f {line}", *(f"ccb action |a {a}" for a in range(ACTIONS))]
            picks = [slot[0] for slot in workspace.predict(head + ["ccb slot |"] * 3)]
            workspace.learn(head + [f"ccb slot {a}:{-(a == label)}:{p} |" for a, p in picks])

    yield Race(ours, theirs)


@case("Continuous actions", "one call", size=1000, of="rows", peer="VW")
def continuous(size, folder):
    frame, labels = labelled(USUAL, size)
    rows, lines = frame.to_dicts(), vw_features(frame).to_list()

    def ours():
        policy = fresh("squarecb", bw.Interval(0, ACTIONS, bins=32))
        for row, label in zip(rows, labels.tolist(), strict=True):
            decision = policy.decide(row)
            policy.learn(decision, cost=abs(decision.action - label))

    def theirs():
        flags = f"--quiet --cats 32 --bandwidth 0.25 --min_value 0 --max_value {ACTIONS}"
        workspace = vowpalwabbit.Workspace(flags)
        for line, label in zip(lines, labels.tolist(), strict=True):
            action, density = workspace.predict(f"ca |f {line}")
            workspace.learn(f"ca {action}:{abs(action - label)}:{density} |f {line}")

    yield Race(ours, theirs)


@case("`compare`, two recipes and four shuffles", "batch", size=5000, of="rows", peer="VW")
def compare(size, folder):
    frame, labels = labelled(USUAL, size)
    policies = {name: fresh(name) for name in ("linear", "squarecb")}
    runs = [peer(flags, frame, labels, folder) for flags in (ALIKE["linear"], SQUARECB)]
    yield Race(
        lambda: bw.compare(policies, frame, labels, shuffles=4), lambda: [run() for run in runs * 4]
    )


@case("Save and load `squarecb`", "one call", size=5000, of="rows of ids", peer="VW")
def save_and_load(size, folder):
    frame, labels = labelled("8 columns of a million ids", size)
    bw.simulate(policy := fresh("squarecb"), frame, labels)
    path = write_vw(folder / "rows.vw", pl.Series(labels + 1), frame)
    workspace = vowpalwabbit.Workspace(f"--quiet -d {path} --cbify {ACTIONS} {SQUARECB}")

    def ours():
        policy.save(folder / "policy.bw")
        bw.load(folder / "policy.bw")

    def theirs():
        workspace.save(folder / "model.vw")
        vw(f"-i {folder / 'model.vw'}")

    yield Race(ours, theirs)


@case("`inspect` the default", "command line", size=1000, of="rows", baseline="importing Numba")
def inspect(size, folder):
    bw.simulate(policy := fresh("default"), *labelled(USUAL, size))
    policy.save(path := folder / "policy.bw")
    yield Race(partial(bandwright, "inspect", path), partial(python, "-c", "import numba"))


@case("Start, load and decide", "command line", size=1000, of="rows", baseline="importing Numba")
def start(size, folder):
    bw.simulate(policy := fresh("default"), *labelled(USUAL, size))
    policy.save(path := folder / "policy.bw")
    script = f"import bandwright; bandwright.load({str(path)!r}).decide()"
    yield Race(partial(python, "-c", script), partial(python, "-c", "import numba"))
