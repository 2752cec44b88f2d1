"""Several policies on the same rows."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from bandwright import cluster
from bandwright.core.errors import InputError
from bandwright.explorers.epsilon_greedy import EpsilonGreedy
from bandwright.learners.perceptron import Perceptron
from bandwright.policy.actions import Action
from bandwright.policy.batch import BatchPlayer
from bandwright.policy.policy import Policy, checked_seed
from bandwright.reductions.banditron import FullLabel
from bandwright.simulation.comparison import Comparison
from bandwright.simulation.environments import visit
from bandwright.simulation.environments.base import Environment
from bandwright.simulation.environments.contest import USUAL_PASSES, compare_in
from bandwright.simulation.run import check_policy, refuse_with_environment, table_and_truth
from bandwright.simulation.trials import Progress, Schedule, play_trials, quietly
from bandwright.simulation.truth import Truth, coded

BASELINE = "full-label perceptron"
MOST_SHUFFLES = 1000
ROUND_COST = 16  # what a round costs besides its features, counted in feature values
SHUFFLES_UP_TO = {5_000_000: 10, 10_000_000: 5, 20_000_000: 3}  # by a pass's cost


def compare(
    policies: Mapping[str, Policy],
    contexts: Any = None,
    labels: Any = None,
    *,
    rewards: Any = None,
    shuffles: int | None = None,
    seed: int | None = 0,
    baseline: bool | None = None,
    rounds: int | None = None,
    in_order: bool = False,
    progress: Progress = quietly,
    client: Any = None,
) -> Comparison:
    """Play a copy of each policy on the same shuffles of the rows, on all cores.

    `labels` and `rewards` are as in `simulate`. `shuffles` is 10 for small data and falls to 1 for
    big data. `seed` settles the shuffles and the policies' draws. With labels, the full-label
    perceptron plays too, unless `baseline` is False. `rounds` cuts each shuffle short, and
    `in_order` keeps the rows' order. `progress` is told the rounds played and the rounds to play.
    With `client`, a Dask client or address, the rows are sent to its workers, which play them.
    In an environment, `shuffles` counts the passes, and the result holds each policy's regret.

    >>> sizes = ["small", "large"]
    >>> policies = {"careful": recipes.linear(sizes), "wild": recipes.linear(sizes, epsilon=1)}
    >>> compare(policies, [{"size": 1}, {"size": 9}] * 500, sizes * 500).winner
    'careful'
    """
    entrants = checked_policies(policies)
    if isinstance(contexts, Environment):
        refuse_with_environment(
            labels=labels, rewards=rewards, baseline=baseline, in_order=in_order
        )
        passes = USUAL_PASSES if shuffles is None else checked_shuffles(shuffles, 0, 0)
        schedule = Schedule(visit.checked_rounds(rounds, contexts), passes, checked_seed(seed))
        with cluster.working_on(client):
            return compare_in(entrants, contexts, schedule, progress)
    table, truth = table_and_truth(contexts, labels, rewards)
    if baseline and not truth.labelled:
        raise InputError("The baseline learns from labels, so it cannot run with rewards=.")
    rounds = checked_rounds(rounds, len(table))
    shuffles = checked_shuffles(shuffles, rounds, table.values.size / len(table))
    schedule = Schedule(rounds, shuffles, checked_seed(seed), in_order)
    truths = [_truth_for(policy, truth) for policy in entrants.values()]
    if truth.labelled and (baseline or baseline is None):
        add_baseline(entrants, coded(labels)[0])
        truths += [_truth_for(policy, truth) for policy in list(entrants.values())[len(truths) :]]
    with cluster.working_on(client):
        traces = play_trials(list(entrants.values()), lambda: [(table, truths)], schedule, progress)
    return Comparison(entrants, traces, schedule, labelled=truth.labelled)


def checked_policies(policies: Mapping[str, Policy]) -> dict[str, Policy]:
    """Copies of the policies as they are now, by name."""
    named = isinstance(policies, Mapping) and all(isinstance(name, str) for name in policies)
    if not (named and policies):
        raise InputError(f'Give the policies as {{"name": policy, ...}}, not {policies!r:.80}.')
    for policy in policies.values():
        check_policy(policy)
    return {name: policy.copy() for name, policy in policies.items()}


def add_baseline(policies: dict[str, Policy], labels: Sequence[Action]) -> None:
    """Enter the full-label perceptron, unless it is there already."""
    baseline = Policy(FullLabel(Perceptron()), EpsilonGreedy(0), actions=labels, seed=0)
    if repr(baseline) not in map(repr, policies.values()):
        if BASELINE in policies:
            raise InputError(f"{BASELINE!r} is the baseline's name. Choose another.")
        policies[BASELINE] = baseline


def checked_rounds(rounds: int | None, rows: int) -> int:
    """How many rounds a pass has: all the rows, unless fewer are asked for."""
    return rows if rounds is None else _count("rounds", rounds, rows, ", the number of rows")


def checked_shuffles(shuffles: int | None, rounds: int, row_length: float) -> int:
    """How many passes to make: by default, fewer the more each one costs."""
    if shuffles is not None:
        return _count("shuffles", shuffles, MOST_SHUFFLES)
    cost = rounds * (ROUND_COST + row_length)
    return next((count for most, count in SHUFFLES_UP_TO.items() if cost <= most), 1)


def action_ids(policy: Policy) -> Sequence[Action]:
    """A policy's actions, in the order of the positions that a batch uses."""
    return tuple(BatchPlayer(policy._player).menu.ids)


def _truth_for(policy: Policy, truth: Truth) -> Any:
    return truth.for_actions(list(policy._player.book.known), action_ids(policy))


def _count(name: str, value: Any, most: int, meaning: str = "") -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not 1 <= int(value) <= most
    ):
        raise InputError(
            f"{name} must be a whole number from 1 to {most:,}{meaning}, not {value!r}."
        )
    return int(value)
