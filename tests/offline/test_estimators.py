import dataclasses
import itertools
import json
import math

import numpy as np
import polars as pl
import pytest
from logs import BEST, CONTEXT, best, offer_log, offers, small_log, written
from scipy import stats
from sklearn.ensemble import RandomForestRegressor

import bandwright as bw
from bandwright.offline.moments import Formula, Moments

SKEWED = {"phone": [0.1, 0.8, 0.1], "desk": [0.2, 0.2, 0.6]}


def values(result):
    return {name: estimate.value for name, estimate in result.estimates.items()}


@pytest.mark.parametrize("ids", [(1, 2), (0, 1), ("b", "a")])
def test_an_action_is_its_id(ids):
    result = bw.evaluate(
        small_log((ids[0], 0.4, 1)), dict(zip(ids, (0.9, 0.1), strict=True)), estimator="ips"
    )
    assert result.value == pytest.approx(2.25)


def test_each_estimator_goes_by_its_name():
    found = values(bw.evaluate(small_log(("a", 0.25, 0)), "a", model=0.8))
    assert [found[name] for name in ("ips", "direct", "dr")] == pytest.approx([0, 0.8, -2.4])


def test_a_tiny_probability_earns_no_verdict():
    log = small_log(*[("a", 1.0, 0)] * 999, ("a", 0.0001, 1))
    for estimator in ("ips", "snips", "dr", "shrinkage"):
        result = bw.evaluate(log, "a", estimator=estimator)
        assert result.verdict == "cannot tell"
        assert (values(result)["ips"], values(result)["snips"]) == pytest.approx(
            (10, 0.9092), abs=1e-4
        )
    assert result.effective_rows == pytest.approx(1.21, abs=0.005)


@pytest.mark.parametrize("estimator", ["dr", "ips", "snips", "direct"])
def test_an_action_that_was_never_logged_cannot_be_judged(estimator):
    result = bw.evaluate(
        small_log(*[("A", 1.0, i % 2) for i in range(200)]), "B", estimator=estimator
    )
    assert (result.verdict, result.unsupported, result.more_rows) == ("cannot tell", 1, None)
    assert math.isnan(result.value)
    assert result.interval == (0, 1)
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["value"] is None


@pytest.mark.parametrize("estimator", ["dr", "ips", "snips"])
def test_contexts_in_which_an_action_was_never_logged_get_bounds(estimator):
    """App pays 0.7 on phones, which is all that the log shows of it, and 0.1 on desks."""
    log = offer_log(4000, chances={"phone": [0.5, 0.5, 0], "desk": [0, 0.5, 0.5]})
    result = bw.evaluate(log, "app", estimator=estimator)
    assert result.unsupported == pytest.approx(0.5, abs=0.04)
    assert result.interval == pytest.approx((0.35, 0.85), abs=0.05)
    assert (result.verdict, result.more_rows) == ("cannot tell", None)


def test_wrong_probabilities_earn_no_verdict():
    log = bw.read_log(offers().with_columns(probability=0.1), context=["device"])
    result = bw.evaluate(log, best, estimator="ips")
    assert result.verdict == "cannot tell"
    assert "the probabilities are wrong" in result.sentence


@pytest.mark.parametrize(
    ("given", "chances", "message"),
    [
        (0.1, None, r"chance of 0.1, but it was taken in 3\d.\d% .* suggests 1/3.$"),
        (0.5, None, r"chance of 0.5, but it was taken in 3\d.\d% .* suggests 1/3. If it was not"),
        (1 / 3, dict.fromkeys(BEST, (0.6, 0.2, 0.2)), "gives 'app' a chance of 0.333.* a=0.8"),
        ({"app": 0.2, "mail": 0.6, "none": 0.2}, None, "a chance of 0.2, but"),
    ],
)
def test_a_stated_probability_that_the_counts_rule_out_is_refused(given, chances, message):
    with pytest.raises(bw.InputError, match=message):
        offer_log(chances=chances, probability=given)


def test_a_stated_probability_may_be_rounded_or_hold_among_the_actions_of_each_context():
    assert len(offer_log(20_000, probability=0.33)) == 20_000
    two_each = {"phone": [0.5, 0.5, 0], "desk": [0, 0.5, 0.5]}
    assert len(offer_log(chances=two_each, probability=0.5)) == 2000


def test_the_estimates_equal_their_formulas():
    frame = offers(500, chances=SKEWED)
    target, guess = {"app": 0.6, "mail": 0.3, "none": 0.1}, {"app": 0.5, "mail": 0.2, "none": 0.4}
    w = (frame["action"].replace_strict(target) / frame["probability"]).to_numpy()
    r, m = frame["reward"].to_numpy(), frame["action"].replace_strict(guess).to_numpy()
    direct = sum(target[action] * guess[action] for action in target)
    result = bw.evaluate(bw.read_log(frame), target, model=guess, estimator="shrinkage")
    expected = {"ips": np.mean(w * r), "snips": w @ r / w.sum(), "direct": direct}
    expected["dr"] = direct + np.mean(w * (r - m))
    shrunk = [direct + np.mean((r - m) * w * 4**k / (w**2 + 4**k)) for k in range(12)]
    found = values(result)
    assert min(abs(np.array(shrunk) - found.pop("shrinkage"))) < 1e-12
    assert found == pytest.approx(expected)
    assert result.estimates["dr"].lift == pytest.approx(expected["dr"] - r.mean())
    assert (result.effective_rows, result.mean_weight) == pytest.approx(
        (w.sum() ** 2 / (w @ w), w.mean())
    )


def test_every_way_to_give_a_policy_agrees():
    frame, log = offers(300), offer_log(300)
    picks = list(map(best, frame.to_dicts()))
    table = pl.DataFrame(
        {name: [float(pick == name) for pick in picks] for name in ("mail", "app")}
    )
    forms = [
        lambda context, actions: {best(context): 1},
        picks,
        np.array(picks),
        pl.DataFrame({"action": picks}),
        table,
        table.to_pandas(),
        np.array([[pick == action for action in log.actions] for pick in picks]),
    ]
    expected = bw.evaluate(log, best, estimator="ips").estimates
    assert all(bw.evaluate(log, form, estimator="ips").estimates == expected for form in forms)


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ("App", {}, "Did you mean 'app'"),
        ({"app": 0.5}, {}, "must sum to 1"),
        (["app"], {}, "1 rows of actions for the log's 30"),
        (np.full((30, 3), 0.5), {}, "row 0 .* sum to 1"),
        (None, {}, "gives an action or probabilities"),
        (lambda context: context["height"], {}, "asked for 'height'"),
        ("app", {"estimator": "snip"}, "Did you mean 'snips'"),
        ("app", {"estimator": "ips", "model": "linear"}, "uses no reward model"),
        ("app", {"model": {"app": 1}}, "for every eligible action"),
        ("app", {"level": 95}, "such as 0.95"),
        ("app", {"reward_range": (0, 0.5)}, "has 1, outside"),
    ],
)
def test_a_bad_policy_or_option_is_refused(policy, options, message):
    with pytest.raises(bw.InputError, match=message):
        bw.evaluate(offer_log(30), policy, **options)


def test_costs_mirror_rewards_and_neither_scale_nor_offset_matters():
    frame = offers().with_columns(loss=-pl.col("reward"), big=pl.col("reward") * 500 + 1e9)
    plain, costs, big = (
        bw.evaluate(bw.read_log(frame, context=CONTEXT, **column), best)
        for column in ({}, {"cost": "loss"}, {"reward": "big"})
    )
    assert plain.verdict == costs.verdict == big.verdict == "better"
    assert (costs.value, costs.lift, costs.reward_range) == (-plain.value, -plain.lift, (-1, 0))
    assert costs.interval == tuple(-end for end in reversed(plain.interval))
    assert np.divide(big.lift_interval, 500) == pytest.approx(plain.lift_interval, abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "linear"}, {"learning_logger": True}, {"model": RandomForestRegressor(5)}],
)
def test_doubly_robust_estimates_find_the_truth(options):
    result = bw.evaluate(offer_log(3000, chances=SKEWED), best, baseline="none", **options)
    assert result.interval[0] < 0.65 < result.interval[1] < result.interval[0] + 0.15
    assert result.lift_interval[0] < 0.35 < result.lift_interval[1]
    assert (result.verdict, result.baseline) == ("better", "always none")


def test_the_reward_model_never_sees_the_row_that_it_predicts():
    """A forest can memorise pure noise. Then its errors and the interval would vanish."""
    frame = offers(600).with_columns(reward=np.random.default_rng(1).normal(size=600))
    result = bw.evaluate(
        bw.read_log(frame, context=["age"]), "app", model=RandomForestRegressor(5, bootstrap=False)
    )
    assert np.ptp(result.interval) == pytest.approx(3.92 / math.sqrt(200), rel=0.25)


def test_the_pieces_of_a_log_add_up_to_the_whole(monkeypatch):
    whole = bw.evaluate(offer_log(500, chances=SKEWED), best, baseline="app", model="linear")
    monkeypatch.setattr("bandwright.offline.log.PIECE_ROWS", 37)
    cut = bw.evaluate(offer_log(500, chances=SKEWED), best, baseline="app", model="linear")
    for name, estimate in whole.estimates.items():
        assert np.hstack(cut.estimates[name]) == pytest.approx(np.hstack(estimate))


@pytest.mark.parametrize("clicks", [0, 1, 5, 200])
def test_on_its_own_clicks_a_policy_gets_clopper_and_pearsons_interval(clicks):
    log = small_log(*[("a", 1.0, int(row < clicks)) for row in range(500)])
    exact = stats.binomtest(clicks, 500).proportion_ci()
    found = bw.evaluate(log, "a", estimator="snips").interval
    assert found == pytest.approx(tuple(exact), abs=0.01 * (exact.high - exact.low))


def test_moments_give_the_bayesian_bootstraps_quantiles():
    random = np.random.default_rng(0)
    weights = random.choice([0, 1, 9.0], 300, p=[0.5, 0.44, 0.06])
    rows = np.array([weights, weights * random.lognormal(size=300)])
    draws = random.exponential(size=(20_000, 300)) @ rows.T
    drawn = np.quantile(draws[:, 1] / draws[:, 0], [0.025, 0.975])
    ratio = Formula(0.0, ((np.array([0.0, 1]), np.array([1.0, 0])),))
    found = [ratio.quantile(Moments.of(rows), np.zeros(2), chance) for chance in (0.025, 0.975)]
    assert found == pytest.approx(drawn, abs=0.06 * np.ptp(drawn))


def test_intervals_hold_for_rare_clicks_under_a_skewed_logger():
    random, held = np.random.default_rng(0), []
    for _ in range(150):
        rare = random.random(500) < 0.03
        columns = {"action": rare * 1, "probability": np.where(rare, 0.03, 0.97)}
        log = bw.read_log(
            pl.DataFrame(columns | {"reward": random.random(500) < 0.01 + 0.01 * rare})
        )
        result = bw.evaluate(log, 1, estimator="snips")
        held.append(result.interval[0] <= 0.02 <= result.interval[1] and result.verdict != "worse")
    assert np.mean(held) > 0.95


def test_the_rows_that_it_asks_for_are_about_enough():
    def result(copies):
        rows = [("a", 0.5, int(i < 55)) for i in range(100)] + [
            ("b", 0.5, i % 2) for i in range(100)
        ]
        return bw.evaluate(small_log(*rows * copies), "a", baseline="b", estimator="snips")

    textbook = 2 * 2 * 0.25 * ((1.96 + 0.84) / 0.05) ** 2  # for a power of four in five
    assert result(1).more_rows + 200 == pytest.approx(textbook, rel=0.2)
    assert result(1 + result(1).more_rows // 200).verdict == "better"


def test_ranked_slates_are_exact_on_a_log_of_every_outcome():
    """What the second slot pays depends on the first."""
    rows = []
    for first, second in itertools.permutations("abc", 2):
        rows += [
            (first, 1 / 3, "abc".index(first), 0),
            (second, 1 / 2, 10 * (first + second == "ca"), 1),
        ]
    log = bw.read_log(
        pl.DataFrame(rows, ["action", "probability", "reward", "at"], orient="row"), slot="at"
    )
    result = bw.evaluate(log, lambda _, actions: "c" if "c" in actions else actions[0], model=3.0)
    assert [values(result)[name] for name in ("ips", "snips", "dr")] == pytest.approx([12] * 3)
    assert result.baseline_value == pytest.approx(1 + 10 / 6)


def test_slates_with_one_additive_cost_are_exact_on_a_log_of_every_outcome(tmp_path):
    text = ""
    for top, side in itertools.product(range(2), range(3)):
        text += f"slates shared {5 * top + side} | x\n"
        text += "slates action 0 | a\n" * 2 + "slates action 1 | b\n" * 3
        text += f"slates slot {top}:0.5 | top\nslates slot {side}:{1 / 3} | side\n\n"
    log = bw.read_log(written(tmp_path, text, "log.vw"))
    result = bw.evaluate(log, lambda _, actions: actions[-1], model=1.0)
    assert [values(result)[name] for name in ("ips", "snips", "dr")] == pytest.approx([7] * 3)


def test_scavenging_is_the_mean_reward_by_action_and_checks_the_logger():
    frame = offers(3000, chances=dict.fromkeys(SKEWED, SKEWED["phone"])).drop("probability")
    log = bw.read_log(frame, context=CONTEXT, estimate_probabilities="scavenge")
    result = bw.evaluate(log, "app", estimator="ips")
    assert result.value == pytest.approx(frame.filter(action="app")["reward"].mean())
    assert result.probabilities == "scavenged"
    assert result.sentence.startswith("With scavenged probabilities")
    with pytest.raises(bw.InputError, match=r"'device' depends .* scavenging would mislead"):
        bw.read_log(
            offers(3000, chances=SKEWED), context=CONTEXT, estimate_probabilities="scavenge"
        )


def test_estimated_probabilities_come_near_the_true_ones():
    frame = offers(3000, chances=SKEWED)
    log = bw.read_log(frame.drop("probability"), context=CONTEXT, estimate_probabilities="model")
    assert (log.to_frame()["probability"] - frame["probability"]).abs().mean() < 0.025
    result = bw.evaluate(log, best, estimator="snips")
    assert result.interval[0] < 0.65 < result.interval[1]
    assert result.probabilities == "estimated"


@pytest.mark.parametrize("largest", [None, 10])
def test_an_anytime_interval_holds_at_every_look_while_the_lift_drifts(largest):
    random, missed, last = np.random.default_rng(0), 0, None
    for _ in range(60):
        lift, total, ever = bw.AnytimeLift(level=0.9, largest_weight=largest), 0.0, False
        for look in range(1, 31):
            chance, pays = random.uniform(0.1, 0.9), 0.1 + 0.02 * look
            taken = random.random(100) < chance
            lift.add(random.random(100) < np.where(taken, pays, 0.1), taken / chance)
            total += (pays - 0.1) * (1 - chance)
            ever |= not lift.interval[0] <= total / look <= lift.interval[1]
        missed, last = missed + ever, lift
    assert missed <= 6
    assert 0 < last.interval[0] < last.estimate < last.interval[1] < last.interval[0] + 0.17
    assert bw.AnytimeLift(**json.loads(json.dumps(dataclasses.asdict(last)))) == last


def test_an_anytime_interval_refuses_what_would_break_it():
    lift = bw.AnytimeLift(largest_weight=4)
    for rewards, weights in ((2, 1), (math.nan, 1), (1, 5), (1, -1)):
        with pytest.raises(bw.InputError, match="outside the range"):
            lift.add([0, rewards], [1, weights])
    assert (lift.rounds, lift.interval) == (0, (-1, 1))
    with pytest.raises(bw.InputError, match="Give --reward-range"):
        bw.evaluate(small_log(("a", 1, 3.5), ("a", 1, 0)), "a", anytime=True)


def test_evaluate_gives_wider_intervals_for_any_time():
    once, always = (
        bw.evaluate(offer_log(), best, estimator="snips", anytime=one) for one in (False, True)
    )
    assert always.interval[0] < once.interval[0] < 0.65 < once.interval[1] < always.interval[1]
    assert (always.verdict, always.lift) == ("better", once.lift)


def test_details_show_where_the_lift_comes_from():
    details = bw.evaluate(offer_log(3000), "app", baseline="mail", estimator="ips").details
    lifts = {segment.name: segment.lift for segment in details.segments}
    assert (lifts["device=phone"], lifts["device=desk"]) == pytest.approx((0.5, -0.5), abs=0.1)
    assert {one.action: one.policy - one.baseline for one in details.shifts} == {
        "app": 1,
        "mail": -1,
        "none": 0,
    }
    assert [(one.most, one.mass) for one in details.weights] == [(0, 0), (4, 1)]
