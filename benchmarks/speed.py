"""Time the library beside Vowpal Wabbit and gittins, in one run, on one thread.

    python benchmarks/speed.py [--only simulate|calls|tree] [--scale 10]

Exits 1 if a target is missed.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gittins
import numpy as np
import vowpalwabbit
from shapes import SHAPES, VW_FLAGS, VW_INPUTS, Data, write_vw

import bandwright as bw

REPEATS = 3
ROWS = dict(zip(SHAPES, (100_000, 100_000, 100_000, 20_000), strict=True))

Result = tuple[str, float, str, float]  # what, figure, ">=" or "<=", target


def fastest(*jobs: Callable[[], float]) -> list[tuple[float, float]]:
    """Run the jobs in turn, several times; give each one's least seconds, and its result."""
    runs: list[list[tuple[float, float]]] = [[] for _ in jobs]
    for _ in range(REPEATS):
        for job, times in zip(jobs, runs, strict=True):
            start = time.perf_counter()
            result = job()
            times.append((time.perf_counter() - start, result))
    return [min(times) for times in runs]


def our_mistakes(recipe: str, data: Data) -> float:
    policy = getattr(bw.recipes, recipe)(actions=range(data.actions), seed=1)
    return 1 - bw.simulate(policy, data.contexts, data.labels).mean_reward


def vw_mistakes(flags: str) -> float:
    workspace = vowpalwabbit.Workspace(f"--quiet {flags}")
    mistakes = workspace.get_sum_loss() / workspace.get_weighted_examples()
    workspace.finish()
    return mistakes


def simulate(scale: float) -> Iterator[Result]:
    ratios: dict[str, list[float]] = {recipe: [] for recipe in VW_FLAGS}
    for name, make in SHAPES.items():
        rows = int(ROWS[name] * scale)
        data = make(rows, 1)
        with tempfile.TemporaryDirectory() as folder:
            write_vw(data, path := Path(folder, "data.vw"))
            for recipe, flags in VW_FLAGS.items():
                text = f"-d {path} --cbify {data.actions} {flags}"
                theirs = (partial(vw_mistakes, f"{text} {route}") for route in VW_INPUTS)
                ours, *both = fastest(partial(our_mistakes, recipe, data), *theirs)
                vw = [min(figures) for figures in zip(*both, strict=True)]
                ratios[recipe].append(vw[0] / ours[0])
                times = f"{ours[0] / rows * 1e9:,.0f} ns against {vw[0] / rows * 1e9:,.0f}"
                yield f"{recipe}, {name}: speed ({times})", ratios[recipe][-1], ">=", 3
                rates = f"{ours[1]:.3f} against {vw[1]:.3f}"
                yield f"{recipe}, {name}: mistakes ({rates})", ours[1] / vw[1], "<=", 1.05
    for recipe, found in ratios.items():
        yield f"{recipe}: speed, geometric mean", statistics.geometric_mean(found), ">=", 6


def our_calls(recipe: str, contexts: list[dict]) -> float:
    policy = getattr(bw.recipes, recipe)(actions=range(10), seed=1)
    for context in contexts:
        decision = policy.decide(context)
        policy.learn(decision, float(decision.action == 3))
    return 0.0


def vw_calls(recipe: str, lines: list[str]) -> float:
    """VW is spared turning the dict into text, and takes its quickest route for ε-greedy."""
    shared = recipe == "squarecb"
    flags = f"{VW_FLAGS[recipe]} -q sa" if shared else f"--cb_explore 10 {VW_FLAGS[recipe]}"
    workspace, actions = vowpalwabbit.Workspace(f"--quiet {flags}"), range(10)
    for line in lines:
        example = [f"shared |s {line}", *(f"|a {a}" for a in actions)] if shared else f"| {line}"
        chances = workspace.predict(example)
        action = random.choices(actions, chances)[0]
        label = f"{action + 1}:{float(action != 3)}:{chances[action]} "
        if shared:
            example[action + 1] = label + example[action + 1]
        workspace.learn(example if shared else label + example)
    workspace.finish()
    return 0.0


def gittins_calls(contexts: list[dict]) -> float:
    state, candidates = gittins.create(bits=18, horizon=3600.0), [(str(a), {}) for a in range(10)]
    for context in contexts:
        record = gittins.decide(state, context, candidates, 0.0, "bench")
        gittins.learn(state, record.decision_id, float(record.chosen == 3), 0.0)
    return 0.0


def calls(scale: float) -> Iterator[Result]:
    generator, count = random.Random(1), int(20_000 * scale)
    for kind, numbers in (("20 numbers", 20), ("12 numbers and 8 categories", 12)):
        contexts = [
            {
                f"f{i}": round(generator.random(), 4) if i < numbers else generator.choice("abcde")
                for i in range(20)
            }
            for _ in range(count)
        ]
        lines = [
            " ".join(f"{k}{'=' if isinstance(v, str) else ':'}{v}" for k, v in context.items())
            for context in contexts
        ]
        for recipe in VW_FLAGS:
            jobs = partial(our_calls, recipe, contexts), partial(vw_calls, recipe, lines)
            timed = fastest(*jobs, partial(gittins_calls, contexts))
            ours, vw, other = (seconds / count * 1e6 for seconds, _ in timed)
            what = f"{recipe}, decide and learn, {kind} ({ours:.1f} µs"
            yield f"{what} against VW's {vw:.1f})", vw / ours, ">=", 3.5
            yield f"{what} against gittins' {other:.1f})", other / ours, ">=", 2


def tree(scale: float) -> Iterator[Result]:
    rows, generator = int(200_000 * scale), np.random.default_rng(1)

    def job(variant: str, actions: int) -> Callable[[], float]:
        labels = generator.integers(actions, size=rows)
        contexts = generator.normal(size=(actions, 16))[labels] + generator.normal(size=(rows, 16))
        policy = bw.recipes.offset_tree_perceptron(range(actions), variant=variant, seed=1)
        return lambda: bw.simulate(policy.copy(), contexts, labels).mean_reward

    for variant in ("agnostic", "realizable", "stochastic"):
        few, many = (s / rows * 1e9 for s, _ in fastest(job(variant, 16), job(variant, 4096)))
        what = f"{variant} tree, 4,096 actions over 16 ({many:,.0f} ns against {few:,.0f})"
        yield what, many / few, "<=", 5


def main() -> int:
    sections = {section.__name__: section for section in (simulate, calls, tree)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, nargs="+", default=list(sections))
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the number of rounds")
    arguments, missed = parser.parse_args(), False
    for name in arguments.only:
        for what, figure, sign, target in sections[name](arguments.scale):
            met = figure >= target if sign == ">=" else figure <= target
            missed |= not met
            print(f"{what}: {figure:.2f}x, target {sign} {target}{'' if met else ' MISSED'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
