"""Environments, regret, and each algorithm's theorem at a small size."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from guarantees import claims, mean_regret, slope, uniform

import bandwright as bw
from bandwright.cli import main
from bandwright.policy.notation import assemble
from bandwright.report.curves import curve_chart
from bandwright.simulation.environments import BUILT_IN

recipes, worlds = bw.recipes, bw.environments
ROUNDS = 50_000
SEEDS = {"mortal": 1, "zooming": 3, "exp4": 5, "exp3, fixed gamma": 150}  # the others take 10
CLAIMS = claims(ROUNDS, zooming_level=0.5)


@pytest.mark.parametrize("name", CLAIMS)
def test_mean_regret_is_under_a_bound_that_uniform_play_breaks(name):
    make, environment, bound = CLAIMS[name]
    regret = mean_regret(make, environment, ROUNDS, SEEDS.get(name, 10))
    assert regret < bound < mean_regret(uniform, environment, ROUNDS, 1)


@pytest.mark.parametrize(("name", "power"), [("exp3", 1 / 2), ("psim", 1 / 3)])
def test_regret_grows_at_the_theorems_rate(name, power):
    found = slope(getattr(recipes, name), power, [1000, 8000, 64_000], 15)
    assert found == pytest.approx(1 - power, abs=0.1)


def test_regret_sums_the_gaps_whatever_the_order_of_the_policys_actions():
    means = {"a": 0.2, "b": 0.9, "c": 0.5}
    policy = bw.Policy(bw.Averages(None), bw.EpsilonGreedy(1), actions=["c", "a", "b"], seed=1)
    run = bw.simulate(policy, worlds.Bernoulli(means), rounds=70_000)
    assert run.regret == pytest.approx(np.cumsum([0.9 - means[arm] for arm in run.actions]))
    assert policy.expected_rewards() == pytest.approx(means, abs=0.01)
    assert policy.updates == len(run.log) == 70_000


def test_normal_noise_has_its_deviation_and_a_second_run_has_new_luck():
    policy, world = uniform(1), worlds.Gaussian([-7], deviation=3)
    first, second = (bw.simulate(policy, world, rounds=20_000).rewards for _ in "ab")
    assert (first.mean(), first.std()) == pytest.approx((-7, 3), abs=0.07)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
    assert (bw.simulate(uniform(1), world, rounds=20_000).rewards == first).all()


def test_recorded_advice_is_played_as_a_loop_would_and_judged_in_hindsight():
    random = np.random.default_rng(0)
    rewards, advice = random.random((300, 3)), random.dirichlet([0.3] * 3, (300, 4))
    run = bw.simulate(recipes.exp4(seed=1), worlds.Recorded(rewards, advice))
    policy = recipes.exp4(seed=1)
    for t, row in enumerate(advice):
        offer = {a: {f"expert {e}": x for e, x in enumerate(row[:, a])} for a in range(3)}
        policy.learn(decision := policy.decide(actions=offer), rewards[t, decision.action])
        assert (decision.action, decision.probability) == pytest.approx(run.log.row(t)[:2])
    experts = (advice * rewards[:, None]).sum(axis=2).cumsum(axis=0)
    assert run.regret == pytest.approx(experts.max(axis=1) - run.rewards.cumsum())


def test_arms_need_no_contexts():
    rewards = np.random.default_rng(0).random((200, 3))
    bare, empty = (
        bw.simulate(recipes.ucb1(range(3), seed=1), c, rewards=rewards) for c in (None, [{}] * 200)
    )
    recorded = bw.simulate(recipes.ucb1(seed=1), worlds.Recorded(rewards))
    assert bare.log.equals(empty.log)
    assert bare.log.equals(recorded.log)


def test_mortal_arms_live_their_lifetime_and_leave_no_trace():
    world, policy = worlds.Mortal(arms=20, lifetime=200), uniform(1)
    run = bw.simulate(policy, world, rounds=4000)
    assert len(policy.actions) == policy._player.book.slots == 20
    assert max(policy.actions) == pytest.approx(20 + 20 * 4000 / 200, rel=0.15)
    assert set(run.actions[-10:]) <= set(policy.actions)
    assert run.regret[-1] / 4000 == pytest.approx(20 / 21 - 1 / 2, abs=0.04)


@dataclass(frozen=True)
class Bids(worlds.Environment):
    """The second ad is clicked less, and earns more."""

    actions = (0, 1)

    def stretches(self, rounds, random):
        yield worlds.Stretch(rounds, np.array([[0.8, 0.4]]), values=np.array([0.25, 1.0]))


@pytest.mark.parametrize("name", ["ucb1", "beta_thompson", "exp3"])
def test_bids_count_whether_or_not_a_policy_takes_values(name):
    policy = getattr(recipes, name)([1, 0], seed=1)
    run = bw.simulate(policy, Bids(), rounds=20_000)
    assert run.mean_reward == pytest.approx(0.4, abs=0.02)
    assert run.regret[-1] == pytest.approx(0.2 * (run.actions == 0).sum())
    if name != "exp3":
        clicks = policy.expected_rewards()
        assert clicks[0] > clicks[1] == pytest.approx(0.4, abs=0.02)


def test_a_continuums_regret_is_against_its_peak_in_the_policys_own_bins():
    policy = uniform(1)
    policy.add_actions(bw.Interval(2, 4, bins=2))
    run = bw.simulate(policy, worlds.Continuum(lambda x: x / 4, 2, 4), rounds=100)
    assert run.regret == pytest.approx(np.where(run.actions < 3, 0.375, 0.125).cumsum())


@pytest.mark.parametrize(
    ("name", "better", "worse"),
    [
        ("adversarial", "exp3", "ucb1"),
        ("advice", "exp4", "exp3"),
        ("continuum", "zooming", "ucb1"),
        ("metric", "zooming", "ucb1"),
        ("restless", "sliding_window_ucb", "beta_thompson"),
        ("mortal", "mortal", "kl_ucb"),
        ("sponsored_search", "beta_thompson", "exp3"),
    ],
)
def test_each_family_wins_in_its_own_world(name, better, worse):
    rounds = {"restless": 60_000, "adversarial": 60_000, "mortal": 6000}.get(name, 15_000)
    policies = {text: assemble(text) for text in (better, worse)}
    result = bw.compare(policies, BUILT_IN[name](), rounds=rounds, shuffles=2)
    regrets = dict(result.table["policy", "regret"].iter_rows())
    assert regrets[better] < 0.8 * regrets[worse]


def test_a_comparison_holds_regret_with_its_interval_and_draws_it(tmp_path):
    policies = {"blind": uniform(0), "ucb1": recipes.ucb1()}
    result = bw.compare(policies, worlds.Bernoulli([0.2, 0.8]), rounds=2000, shuffles=20)
    blind = result.standings[1]
    assert (result.winner, policies["ucb1"].actions) == ("ucb1", [])
    assert blind.regret_low < 600 < blind.regret_high < blind.regret_low + 20
    assert blind.mean_reward == pytest.approx(0.8 - blind.regret / 2000)
    assert result.curves.row(-1)[-3:] == (blind.regret, blind.regret_low, blind.regret_high)
    chart = curve_chart(result, logarithmic=True).to_dict()
    assert chart["layer"][1]["encoding"]["y"]["scale"]["type"] == "log"
    assert json.dumps(blind.regret) in json.dumps(chart)


def test_the_command_plays_an_environment(tmp_path, capsys):
    page = tmp_path / "regret.html"
    common = ["simulate", "bernoulli([0.5, 0.5])", "--rounds", "500", "--shuffles", "1"]
    assert main([*common, "--json", "--report", str(page)]) == 0
    found = json.loads(capsys.readouterr().out)
    assert {row["policy"]: row["regret"] for row in found["policies"]} == dict.fromkeys(
        worlds.Bernoulli.usual, 0
    )
    assert "Regret curves" in page.read_text("utf-8")
    assert main([*common, "--label", "y"]) == 1
    assert "--label does not apply" in capsys.readouterr().err
    assert all(assemble(text) for world in BUILT_IN.values() for text in world.usual)


class Misshapen(worlds.Environment):
    actions = (0, 1)

    def stretches(self, rounds, random):
        yield worlds.Stretch(rounds, np.zeros((1, 1)))


@pytest.mark.parametrize(
    ("play", "message"),
    [
        (lambda: worlds.Bernoulli([0.5, 2]), "a chance, from 0 to 1"),
        (lambda: worlds.Bernoulli(["a"]), "a list or dict of numbers"),
        (lambda: worlds.Continuum(lambda x: None), "finite numbers"),
        (lambda: worlds.Recorded([[0, 1]], [[[0, 0]]]), "some above 0"),
        (lambda: worlds.Recorded([[1, np.nan]]), "0, 1. .counting from 0. is nan"),
        (lambda: bw.simulate(recipes.ucb1(), worlds.Gaussian()), "pays normal noise, but"),
        (lambda: bw.simulate(recipes.ucb1(), worlds.Recorded([[0, 3]])), "pays 0 to 3, but"),
        (lambda: bw.simulate(recipes.ucb1(["a"]), worlds.Bernoulli()), "the policy's are 'a'"),
        (lambda: bw.simulate(recipes.ucb1(bw.Interval(0, 2)), worlds.Continuum()), "no actions"),
        (lambda: bw.simulate(recipes.ucb1(), worlds.Recorded([[0]]), rounds=2), "only 1 are"),
        (lambda: bw.simulate(recipes.ucb1(), worlds.Bernoulli(), rounds=0), "whole number"),
        (lambda: bw.simulate(recipes.ucb1(), worlds.Bernoulli(), rounds=10**12), "fit in memory"),
        (lambda: bw.simulate(recipes.ucb1(), worlds.Bernoulli(), [1]), "labels does not apply"),
        (lambda: bw.simulate(recipes.ucb1([1]), None, [1], rounds=1), "is for an environment"),
        (lambda: bw.simulate(recipes.ucb1(), Misshapen()), "does not fit 2 actions"),
    ],
)
def test_refusals(play, message):
    with pytest.raises(bw.InputError, match=message):
        play()
