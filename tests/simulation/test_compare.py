import contextlib
import signal
import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import polars as pl
import pytest
import scipy.stats

import bandwright as bw
from bandwright import parallel
from bandwright.simulation.compare import BASELINE, checked_shuffles
from bandwright.simulation.trials import Schedule

ACTIONS = ["a", "b", "c"]


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    codes = random.integers(3, size=600)
    return np.eye(3)[codes] + random.normal(0, 0.3, (600, 3)), np.array(ACTIONS)[codes]


def linear(epsilon=0.05):
    return bw.recipes.linear(ACTIONS, epsilon=epsilon, seed=1)


def figures(result):
    return result.table.drop("seconds_per_round").rows()


def test_figures_are_those_of_separate_simulations_on_the_same_shuffles(data):
    contexts, labels = data
    policies = {"linear": linear(), "banditron": bw.recipes.banditron(ACTIONS[::-1])}
    result = bw.compare(policies, contexts, labels, shuffles=4, seed=7)
    schedule = Schedule(600, 4, 7)
    for name, policy in policies.items():
        rewards = []
        for shuffle in range(4):
            order = schedule.order(shuffle, 0, 600)
            copy = policy.copy(seed=schedule.policy_seed(shuffle))
            rewards.append(bw.simulate(copy, contexts[order], labels[order]).rewards)
        means = np.mean(rewards, axis=1)
        interval = scipy.stats.ttest_1samp(means, 0).confidence_interval()
        row = result.table.filter(policy=name).select("mean_reward", "low", "high", "mistake_rate")
        assert row.row(0) == pytest.approx((means.mean(), *interval, 1 - means.mean()))
        curve = result.curves.filter(policy=name)
        so_far = np.mean(rewards, axis=0).cumsum() / np.arange(1, 601)
        assert curve["mean_reward"].to_numpy() == pytest.approx(so_far[curve["round"] - 1])
        assert policy.rounds == 0


def test_the_seed_settles_everything(data):
    first, again, other = (bw.compare({"p": linear()}, *data, seed=seed) for seed in (1, 1, 2))
    assert figures(first) == figures(again) != figures(other)


def test_each_pass_draws_its_own_random_numbers(data):
    row = bw.compare({"p": linear(1)}, *data, in_order=True).standings[0]
    assert row.low < 1 / 3 < row.high


def test_the_baseline_is_marked_and_never_wins(data):
    result = bw.compare({"half": linear(0.5), "blind": linear(1)}, *data)
    assert result.table["policy"].to_list() == ["half", "blind", BASELINE]
    assert result.table["baseline"].to_list() == [False, False, True]
    assert result.table["mean_reward"].arg_max() == 2
    assert result.winner == "half"
    assert f"{BASELINE} (baseline)" in repr(result)
    assert len(bw.compare({"p": linear()}, *data, baseline=False).table) == 1


def test_equal_policies_seldom_yield_a_winner(data):
    policies = {"one": linear(1), "two": bw.recipes.banditron(ACTIONS[::-1], gamma=1)}
    results = [
        bw.compare(policies, *data, shuffles=3, seed=seed, baseline=False) for seed in range(40)
    ]
    undecided = [result for result in results if result.winner is None]
    assert len(undecided) >= 34
    assert undecided[0].verdict.startswith("No winner")


def test_a_policy_under_two_names_does_not_tie_with_itself(data):
    result = bw.compare({"one": linear(), "same": linear(), "blind": linear(1)}, *data)
    assert result.winner == "one"
    assert result.notes == ["'same' is the same policy as 'one'."]


def test_one_pass_names_no_winner_and_says_what_its_interval_covers(data):
    result = bw.compare({"good": linear(), "blind": linear(1)}, *data, shuffles=1)
    row = result.standings[0]
    wilson = scipy.stats.binomtest(round(row.mean_reward * 600), 600).proportion_ci(method="wilson")
    assert (row.low, row.high) == pytest.approx(tuple(wilson))
    assert result.winner is None
    assert "not how differently another pass might have learned" in repr(result)


def test_rewards_on_any_scale_have_no_baseline_or_mistake_rate(data):
    contexts, labels = data
    rewards = pl.DataFrame({a: np.where(labels == a, 500.0, -20.0) for a in ACTIONS[::-1]})
    result = bw.compare({"p": linear()}, contexts, rewards=rewards, shuffles=1, in_order=True)
    copy = linear().copy(seed=Schedule(600, 1, 0).policy_seed(0))
    paid = bw.simulate(copy, contexts, rewards=rewards).rewards
    expected = paid.mean(), *scipy.stats.ttest_1samp(paid, 0).confidence_interval()
    assert result.table.select("mean_reward", "low", "high").rows() == [pytest.approx(expected)]
    assert "mistake_rate" not in result.table.columns


def test_a_single_reward_has_no_interval():
    result = bw.compare({"p": linear()}, [{"x": 1}], rewards=[[2, 2, 2]], shuffles=1)
    assert result.cells()[1][:3] == ["p", "2", "none"]


def test_rounds_cut_each_shuffle_short_and_progress_adds_up(data):
    told = []
    result = bw.compare(
        {"p": linear()}, *data, shuffles=3, rounds=50, progress=lambda *now: told.append(now)
    )
    assert result.curves["round"].max() == 50
    assert told[-1] == (300, 300)


def test_bigger_data_gets_fewer_shuffles():
    assert [checked_shuffles(None, rows, 50) for rows in (2000, 10**5, 10**6)] == [10, 5, 1]


def test_ctrl_c_stops_the_threads_before_their_work_is_done(monkeypatch, request):
    """A pass is held at its first chunk until the main thread has met the interrupt."""
    from bandwright.simulation.trials import Trial

    trials, play, waiting = [], Trial.play, threading.Event()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))

    def held(trial, **piece):
        trials.append(trial)
        if trial is trials[0]:
            waiting.wait(30)  # a pool does not join a thread whose start was interrupted
            signal.raise_signal(signal.SIGINT)
        with contextlib.suppress(CancelledError):
            for _ in range(3000):
                parallel.checkpoint()
                time.sleep(0.01)
        play(trial, **piece)

    monkeypatch.setattr(Trial, "play", held)
    data = np.ones((50_000, 1)), ["a"] * 50_000
    with pytest.raises(KeyboardInterrupt):
        bw.compare({"p": linear()}, *data, baseline=False, progress=lambda *_: waiting.set())
    assert 0 < max(trial.played for trial in trials) < 5000
    assert not [thread for thread in threading.enumerate() if "bandwright-work" in thread.name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"policies": {}}, "Give the policies as"),
        ({"policies": [1]}, "Give the policies as"),
        ({"policies": {"p": "linear"}}, "is not a Policy"),
        ({"policies": {"p": bw.recipes.linear()}}, "knows no actions"),
        ({"policies": {"p": bw.recipes.linear(["a", "b"])}}, "labels hold 'c'"),
        ({"policies": {BASELINE: linear()}}, "baseline's name"),
        ({"shuffles": 0}, "shuffles must be"),
        ({"shuffles": 2.5}, "shuffles must be"),
        ({"rounds": 601}, "from 1 to 600"),
        ({"seed": -1}, "seed must be"),
        ({"labels": ["a"]}, "600 contexts and 1 labels"),
        ({"labels": None, "rewards": np.ones((600, 3)), "baseline": True}, "learns from labels"),
        ({"labels": None, "rewards": np.full((600, 3), np.nan)}, "pays nan"),
        ({"contexts": np.eye(600, 1, -500) * 1e200}, "row 500"),
    ],
)
def test_refusals(data, change, message):
    arguments = {"policies": {"p": linear()}, "contexts": data[0], "labels": data[1]}
    with pytest.raises(bw.InputError, match=message):
        bw.compare(**arguments | change)
