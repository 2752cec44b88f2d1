"""The models for arms, against values worked out by hand, by brute force and by SciPy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from support import state_of, teach

import bandwright as bw
from bandwright.contract import rules
from bandwright.reductions.arms.divergence import highest_mean
from bandwright.reductions.arms.phased_hedge import phase_of

recipes = bw.recipes


def told(policy, *lessons):
    """The policy, after each (action, reward) was the only one eligible."""
    for action, reward in lessons:
        policy.learn(policy.decide(actions=[action]), reward)
    return policy


def outlook(policy):
    """Each action's score and spread."""
    count = len(policy.distribution())
    scores, spreads, *_ = policy._player.engine.machine.scratch.outlook
    return scores[:count].copy(), spreads[:count].copy()


def optimist(*arguments, actions="AB", **settings):
    model = bw.Averages(*arguments, **settings)
    return bw.Policy(model, bw.UpperConfidence(), actions=list(actions), seed=1)


def test_an_idle_arms_bound_goes_on_rising():
    policy = told(recipes.ucb1(["A", "B"]), ("A", 0), *[("B", 1)] * 99)
    assert np.add(*outlook(policy)) == pytest.approx([3.035, 1.305], abs=5e-4)
    assert policy.distribution() == {"A": 1, "B": 0}


def test_thompsons_probability_is_its_frequency():
    policy = told(recipes.beta_thompson(["A", "B"], seed=1), ("A", 1))
    made = [policy.decide() for _ in range(20_000)]
    assert made[-1].distribution["A"] == pytest.approx(2 / 3, abs=0.005)
    assert np.mean([one.action == "A" for one in made]) == pytest.approx(2 / 3, abs=0.01)


BETAS = [(1, 1), (2, 1), (1, 30), (3, 200), (40, 4000), (55, 4100), (900, 1), (5, 5), (600, 500)]


@given(st.lists(st.sampled_from(BETAS), min_size=2, max_size=5))
def test_each_beta_gets_its_chance_of_being_the_highest(pairs):
    a, b = np.array(pairs).T
    below = special.betainc(a, b, special.expit(np.linspace(-16, 20, 12_000))[:, None])
    middle = (below[1:] + below[:-1]) / 2
    exact = [np.diff(below[:, i]) @ np.delete(middle, i, 1).prod(1) for i in range(len(a))]
    explorer = bw.Thompson(belief="beta", slack=0.005)
    found = explorer.distribution(a / (a + b), spreads=stats.beta.std(a, b))
    assert found == pytest.approx(exact, abs=0.005)


def test_beta_beliefs_about_scores_that_are_no_chances_are_normal():
    found = bw.Thompson(belief="beta", slack=0.005).distribution([100, 50], spreads=[30, 40])
    assert found[0] == pytest.approx(stats.norm.cdf(1), abs=0.005)


def test_a_kept_distribution_stays_within_its_slack():
    policy, random, seen = recipes.gaussian_thompson([0, 1], noise=1, seed=1), rng(), set()
    for _ in range(3000):
        scores, spreads = outlook(policy)
        decision = policy.decide()
        exact = special.ndtr((scores[0] - scores[1]) / math.hypot(*spreads))
        assert decision.distribution[0] == pytest.approx(exact, abs=0.01)
        seen.add(decision.distribution[0])
        policy.learn(decision, random.normal(0.1 * decision.action))
    assert 100 < len(seen) < 2500


def rng():
    return np.random.default_rng(0)


def test_a_known_noise_gives_the_standard_error():
    policy = told(optimist(noise=2, actions="A"), *[("A", 1)] * 16)
    assert outlook(policy)[1] == pytest.approx([0.5])


@pytest.mark.parametrize("name", ["epsilon_greedy", "ucb1", "kl_ucb", "beta_thompson", "mortal"])
def test_ties_share_their_mass_in_any_order_of_rewards(name):
    lessons = [("A", 1), ("A", 0), ("A", 1), ("B", 0), ("B", 1), ("B", 1)] * 30
    policy = told(getattr(recipes, name)(list("ABCD")), *lessons, *[("C", 0), ("D", 0)] * 90)
    a, b, c, d = policy.distribution().values()
    assert a == b > c == d


@pytest.mark.parametrize("name", ["ucb1", "gaussian_thompson", "exp3", "zooming", "mortal"])
def test_untried_arms_tie(name):
    assert list(getattr(recipes, name)(range(4)).distribution().values()) == pytest.approx(
        [0.25] * 4
    )


def test_arms_that_have_always_paid_the_same_tie():
    policy = told(recipes.gaussian_thompson(list("AB")), *[("A", -0.1)] * 3, *[("B", -0.1)] * 7)
    assert policy.distribution() == {"A": 0.5, "B": 0.5}


@pytest.mark.parametrize("pays", [{"A": -5, "B": -1}, {"A": 20, "B": 300}])
@pytest.mark.parametrize("name", ["epsilon_greedy", "gaussian_thompson", "psim", "ucb1", "exp3"])
def test_rewards_need_not_be_binary(name, pays):
    bounds = {"low": pays["A"], "high": pays["B"]} if name in ("ucb1", "exp3") else {}
    policy = getattr(recipes, name)(["A", "B"], seed=1, **bounds)
    assert np.mean(teach(policy, pays, 2000)[1000:] == pays["B"]) > 0.9
    if name not in ("psim", "exp3"):
        assert policy.expected_rewards() == pays


@pytest.mark.parametrize("name", ["ucb1", "kl_ucb", "beta_thompson", "exp3", "exp4", "zooming"])
def test_a_reward_outside_the_range_is_refused(name):
    policy = getattr(recipes, name)(["A"])
    decision = policy.decide()
    before = state_of(policy)
    with pytest.raises(bw.InputError, match="takes rewards from 0 to 1"):
        policy.learn(decision, cost=1)
    assert state_of(policy) == before


def test_epsilon_decays_as_the_arms_over_the_round():
    policy = told(recipes.epsilon_greedy(list("AB"), plays=5), *[("A", 0), ("B", 1)] * 49, ("B", 1))
    assert policy.distribution() == pytest.approx({"A": 0.05, "B": 0.95})


@given(st.floats(0, 0.999), st.floats(1e-9, 5))
def test_the_kl_bound_solves_its_equation(mean, divergence):
    def excess(q):
        return special.rel_entr(mean, q) + special.rel_entr(1 - mean, 1 - q) - divergence

    top = 1 - 1e-15
    exact = optimize.brentq(excess, mean, top, xtol=1e-14) if excess(top) > 0 else 1
    assert highest_mean(mean, divergence) == pytest.approx(exact, abs=1e-9)


def test_kl_ucbs_index():
    policy = told(optimist("kl", low=10, high=20), *[("A", 10)] * 4, *[("B", 20)] * 96)
    assert np.add(*outlook(policy)) == pytest.approx([20 - 10 * 100**-0.25, 20], abs=0.013)


@pytest.mark.parametrize("memory", [{"half_life": 1.5}, {"half_life": 40}, {"window": 23}], ids=str)
def test_restless_tallies_equal_sums_made_afresh(memory):
    random = rng()
    arms, rewards = random.integers(2, size=700), random.random(700)
    ages = np.arange(700)[::-1]
    weights = 0.5 ** (ages / memory["half_life"]) if "half_life" in memory else ages < 23
    counts, sums = np.bincount(arms, weights), np.bincount(arms, weights * rewards)
    lessons = list(zip(arms.tolist(), rewards.tolist(), strict=True))
    scores, spreads = outlook(told(optimist("hoeffding", actions=(0, 1), **memory), *lessons))
    assert scores == pytest.approx(sums / counts)
    assert spreads == pytest.approx(np.sqrt(2 * np.log(counts.sum()) / counts))
    squares = np.bincount(arms, weights * (rewards - scores[arms]) ** 2)
    spreads = outlook(told(optimist(actions=(0, 1), **memory), *lessons))[1]
    assert spreads == pytest.approx(np.sqrt(squares + np.ptp(rewards) ** 2 / 4) / counts)


def test_a_window_drops_a_huge_reward_and_a_retired_arm_without_trace():
    policy = told(optimist(window=4), ("A", 1e15), *[("A", 0.001), ("A", 0.003)] * 4, ("B", 9))
    policy.retire("B")
    told(policy, ("heir", 1), *[("A", 0.002)] * 3)
    assert policy.expected_rewards() == pytest.approx({"A": 0.002, "heir": 1})


def test_a_mortal_policy_keeps_an_arm_only_above_the_threshold():
    policy = told(recipes.mortal(list("ABC"), threshold=0.7, level=0), ("A", 0.6))
    assert policy.distribution() == {"A": 0, "B": 0.5, "C": 0.5}
    assert told(policy, ("B", 0.8)).distribution() == {"A": 0, "B": 1, "C": 0}


def exponential_weights(totals, gamma, advice):
    trust = special.softmax(gamma / advice.shape[1] * totals)
    return (1 - gamma) * trust @ advice + gamma / advice.shape[1]


@pytest.mark.parametrize("gamma", [None, 0.3])
@pytest.mark.parametrize("name", ["exp3", "exp4"])
def test_exponential_weights_follow_their_definition(name, gamma):
    policy, random = getattr(recipes, name)(range(3), gamma=gamma, high=2, seed=1), rng()
    totals, paid = np.zeros(3 if name == "exp3" else 5), []
    for t in range(300):
        advice = np.eye(3) if name == "exp3" else random.dirichlet([1, 1, 1], 5)
        offer = {a: {f"e{e}": (e + 1) * x for e, x in enumerate(advice[:, a])} for a in range(3)}
        decision = policy.decide(actions=None if name == "exp3" else offer)
        usual = math.sqrt(3 * math.log(len(totals)) / (2 * (math.e - 1) * 64 * (t // 64 + 1)))
        wanted = exponential_weights(totals, gamma or usual, advice)
        assert list(decision.distribution.values()) == pytest.approx(wanted)
        policy.learn(decision, reward := random.random() + decision.action / 2)
        surplus = (reward - (np.mean(paid) if paid else 1)) / 2
        totals += advice[:, decision.action] * surplus / decision.probability
        paid.append(reward)


def test_exp3_weighs_any_eligible_arms_from_their_totals():
    policy, random = recipes.exp3(range(6), gamma=0.5, seed=1), rng()
    totals = policy._player.engine.machine.model.arms.totals
    for _ in range(400):
        ids = sorted(random.choice(6, random.integers(2, 4), replace=False).tolist())
        decision = policy.decide(actions=ids)
        wanted = exponential_weights(-totals[ids], 0.5, np.eye(len(ids)))
        assert list(decision.distribution.values()) == pytest.approx(wanted)
        policy.learn(decision, decision.action / 5)


def test_exp3_recovers_after_a_very_long_lead():
    pays = np.repeat([[1.0, 0.0], [0.0, 1.0]], [20_000, 60_000], axis=0)
    run = bw.simulate(
        recipes.exp3([0, 1], gamma=0.2, seed=1), np.zeros((len(pays), 0)), rewards=pays
    )
    assert run.rewards[-20_000:].mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("length", [None, 17])
def test_psim_samples_each_arm_once_a_phase_and_holds_still_between(length):
    policy, first = recipes.psim(range(4), length=length, seed=1), 0
    for _ in range(30):
        start, rounds = phase_of(first, 4, length or 0)
        made = []
        for _ in range(rounds):
            made.append(policy.decide())
            policy.learn(made[-1], made[-1].action + first % 3)
        assert start == first
        assert sorted((d.action, d.probability) for d in made if d.explored) == [
            (arm, 1) for arm in range(4)
        ]
        assert len({str(d.distribution) for d in made if not d.explored}) <= 1
        first += rounds


def test_psim_samples_at_evenly_drawn_rounds():
    policy = recipes.psim([0, 1], length=7, seed=1)
    made = [policy.decide() for _ in range(14_000)]
    places = np.reshape([d.explored and d.action == 1 for d in made], (-1, 7)).sum(axis=0)
    assert stats.chisquare(places).pvalue > 0.01


def test_zooming_tries_an_arm_only_if_no_tried_arm_covers_it():
    random = rng()
    points = random.integers(-3, 4, (60, 2)) * random.random((60, 2))
    arms = {arm: {"x": x, "y": y} for arm, (x, y) in enumerate(points.tolist())}
    distances = 0.3 * np.abs(points[:, None] - points).max(axis=2)
    policy, counts = recipes.zooming(arms, slope=0.3, level=1, seed=1), np.zeros(60)
    for t in range(600):
        radii = np.sqrt(np.log(max(t, 1)) / 2 / np.maximum(counts, 1))
        apart = np.where(counts > 0, distances, np.inf)
        bare = (counts == 0) & (apart.min(axis=1) > radii[apart.argmin(axis=1)])
        decision = (policy if t % 50 else (policy := policy.copy())).decide()
        played = np.array(list(decision.distribution.values())) > 0
        assert (played == bare).all() if bare.any() else counts[played].all()
        policy.learn(decision, max(0, 1 - distances[0, decision.action]))
        counts[decision.action] += 1
    assert 5 < np.count_nonzero(counts) < 50


def test_a_covered_arms_reward_goes_to_the_arm_that_covers_it():
    policy = recipes.zooming({"a": {"x": 1}, "near": {"x": 1.01}, "far": {"x": 9}}, level=4)
    told(policy, ("a", 0), ("a", 0), ("a", 0))
    decision = bw.Policy(explorer=bw.EpsilonGreedy(1), model=bw.Averages(None), seed=1)
    made = (decision.decide(actions=["a", "near"]) for _ in range(99))
    near = next(one for one in made if one.action == "near").to_dict()
    near["actions"] = [["a", {"x": 1}], ["near", {"x": 1.01}], ["far", {"x": 9}]]
    near["choice"]["probability"] = near["probability"] = 1 / 3
    policy.learn(bw.Decision.from_dict(near), 1)
    assert policy.expected_rewards() == {"a": 0.25, "near": 0.25, "far": 0.25}


def test_zooming_does_not_depend_on_the_intervals_units():
    def bins(low, high):
        policy, made = recipes.zooming(bw.Interval(low, high, 64), seed=1), []
        for _ in range(500):
            decision = policy.decide()
            made.append(int((decision.action - low) / (high - low) * 64))
            policy.learn(decision, 1 - abs(made[-1] - 20) / 64)
        return made

    assert bins(0, 1) == bins(-1024, 3072)


@pytest.mark.parametrize("name", ["epsilon_greedy", "ucb1", "beta_thompson", "gaussian_thompson"])
def test_the_recipes_explorers_keep_the_contract(name):
    make = getattr(recipes, name)
    assert [fault for rule in rules.RULES if (fault := rule(make().explorer, make))] == []


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bw.Averages("normal", level=2), "level must be left out with spread='normal'"),
        (lambda: bw.Averages("beta", high=5), "high must be left out"),
        (lambda: bw.Averages("kl", noise=1), "noise must be left out"),
        (lambda: bw.Averages(window=5, half_life=5), "window must be left out"),
        (lambda: bw.Averages("kl", fresh=2), "fresh must be a finite number at least 0"),
        (lambda: recipes.ucb1(low=1), "high must be a finite number above 1"),
        (lambda: bw.Zooming(bw.Regression()), "Zooming needs a mark on untried actions"),
        (lambda: bw.Zooming(bw.Averages()), "slope must be given"),
        (lambda: bw.Policy(bw.Averages(None), bw.Thompson()), "needs spreads"),
        (lambda: recipes.exp4(frozen=True), "frozen= is for"),
        (lambda: recipes.exp4(experts=["linear"]), "a list of policies"),
        (lambda: recipes.exp4(experts=[recipes.ucb1()], high=5), "cannot learn from rewards of 0"),
    ],
)
def test_a_setting_that_would_be_ignored_or_cannot_work_is_refused(make, message):
    with pytest.raises(bw.AssemblyError, match=message):
        make()


def test_a_committee_passes_on_neither_chances_nor_marks():
    assert bw.Policy(bw.Bagging(bw.WeightedHedge())).explorer == bw.EpsilonGreedy()
    with pytest.raises(bw.AssemblyError, match="needs a mark"):
        bw.Zooming(bw.Bagging(bw.Averages("kl")))


@pytest.mark.parametrize("name", ["beta_thompson", "exp3", "psim", "zooming"])
def test_a_log_trains_and_judges_them(name):
    actions = bw.Interval(0, 1, bins=4)
    blind = bw.Policy(bw.Averages(None), bw.EpsilonGreedy(1), actions=actions, seed=1)
    run = bw.simulate(blind, bw.environments.Continuum(lambda x: x), rounds=8000)
    log = bw.read_log(run.log, actions=actions)
    policy = bw.train(log, getattr(recipes, name)(actions, seed=1), holdout=0)
    fresh = bw.simulate(blind, bw.environments.Continuum(lambda x: x), rounds=8000).log
    assert bw.evaluate(bw.read_log(fresh, actions=actions), policy, model="means").value > 0.8
