import gc
import itertools
import math
import sys
from collections import Counter

import numpy as np
import pytest
from support import state_of, teach

import bandwright as bw
from bandwright.policy.choice import draw_dense, draw_mixed


def ranked():
    """C > B > A, with ε = 0.2."""
    policy = bw.recipes.linear(["A", "B", "C"], epsilon=0.2, seed=1)
    teach(policy, {"A": 0, "B": 1, "C": 2})
    return policy


def test_probabilities_belong_to_ids_and_eligibility_precedes_the_draw():
    policy = ranked()
    for eligible in (["A", "B"], ["B", "A"], {"B", "A"}, np.array(["B", "A"]), iter("BA")):
        assert policy.decide({}, eligible).distribution == pytest.approx({"A": 0.1, "B": 0.9})
    counts = Counter(policy.decide({}, ["B", "A"]).action for _ in range(10_000))
    assert counts["A"] / 10_000 == pytest.approx(0.1, abs=0.01)
    assert policy.decide({}, ["A"]).probability == 1


def test_ids_come_back_as_they_were_given():
    ids = [2, 1, "1", 0.5, ("a", 3), "", -7]
    policy = bw.recipes.linear(ids, seed=1)
    assert {repr(policy.decide().action) for _ in range(200)} == set(map(repr, ids))


def test_a_cost_is_a_negated_reward():
    paid, charged = (bw.recipes.squarecb(["A", "B"], seed=1) for _ in range(2))
    teach(paid, {"A": 1, "B": 0}, 300)
    for _ in range(300):
        decision = charged.decide()
        charged.learn(decision, cost=-(decision.action == "A"))
    assert charged.expected_rewards() == paid.expected_rewards()
    assert charged.distribution()["A"] > 0.9


def test_an_unsigned_cost_does_not_wrap_round():
    policy = bw.recipes.linear(["A"])
    policy.learn(policy.decide(), cost=np.uint8(3))
    assert policy.expected_rewards() == {"A": -3}


@pytest.mark.parametrize("pays", [{"A": -5, "B": -1}, {"A": 20, "B": 300}])
@pytest.mark.parametrize("recipe", ["linear", "squarecb", "default"])
def test_rewards_are_not_taken_for_binary(recipe, pays):
    policy = getattr(bw.recipes, recipe)(["A", "B"], seed=1)
    teach(policy, pays)
    assert policy.distribution()["B"] > 0.9
    for action in "AB" * 500:  # left to itself, a policy hardly tries A, and estimates it roughly
        policy.learn(policy.decide({}, [action]), pays[action])
    assert policy.expected_rewards() == pytest.approx(pays, abs=0.05 * (pays["B"] - pays["A"]))


@pytest.mark.parametrize("described", [False, True])
def test_the_context_decides_by_default(described):
    actions = {"A": {"size": "small"}, "B": {"size": "large"}} if described else ["A", "B"]
    rewards = teach(
        bw.Policy(actions=actions, seed=1),
        lambda context, action: (context["device"] == "phone") == (action == "A"),
        contexts=[{"device": "phone"}, {"device": "desktop"}],
    )
    assert rewards[500:].mean() > 0.95


def test_action_features_carry_over_to_ids_never_seen():
    policy, random, right = bw.recipes.squarecb(seed=1), np.random.default_rng(0), []
    for i in range(1500):
        likes = random.choice(["news", "sport", "art"])
        offer = {(i, topic): {"topic": topic} for topic in ("news", "sport", "art")}
        decision = policy.decide({"likes": likes}, offer)
        right.append(decision.action[1] == likes)
        policy.learn(decision, right[-1])
        policy.retire(*offer)
    assert np.mean(right[500:]) > 0.95
    assert policy._player.book.slots == 3


REFUSED = {
    "is empty": lambda p: p.decide({"new": 1}, []),
    "listed twice": lambda p: p.decide({"new": 1}, ["D", "D"]),
    "list of ids": lambda p: p.decide({"new": 1}, "AB"),
    "id must be": lambda p: p.decide({"new": 1}, ["D", None]),
    "action 'E'": lambda p: p.decide({"new": 1}, {"D": {"f": 1}, "E": {"f": math.inf}}),
    "field 'x'": lambda p: p.decide({"new": 1, "x": math.inf}, {"D": {"f": 1}}),
    "it is a str": lambda p: p.decide("hello"),
    "one row": lambda p: p.decide(np.ones((2, 2))),
    "k must be": lambda p: p.decide_slate({"new": 1}, 3, ["A", "D"]),
    "actions must be": lambda p: p.decide_slate({"new": 1}, 1, 5),
    "no such action": lambda p: p.retire("A", "D"),
    "must be a number, not nan": lambda p: p.learn(p.pending, math.nan),
    "must be a number, not '1'": lambda p: p.learn(p.pending, "1"),
    "takes rewards from": lambda p: p.learn(p.pending, math.inf),
    "not both": lambda p: p.learn(p.pending, 1, cost=1),
    "The reward is missing": lambda p: p.learn(p.pending),
    "learn takes": lambda p: p.learn("A", 1),
    "The reward must": lambda p: p.learn([p.pending] * 2, [1, math.nan]),
    "as many rewards": lambda p: p.learn([p.pending] * 2, [1]),
    "need a list": lambda p: p.learn([p.pending] * 2, {0: 5, 1: 7}),
    "other actions": lambda p: p.learn([p.pending, continuous().decide()], [1, 1]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refused_call_changes_nothing(message):
    policy = ranked()
    policy.pending = policy.decide()
    before = state_of(policy)
    with pytest.raises(bw.InputError, match=message):
        REFUSED[message](policy)
    assert state_of(policy) == before


def test_reads_register_nothing():
    policy = ranked()
    before, offer = state_of(policy), {f"new {i}": {"kind": f"k{i}"} for i in range(30)}
    assert len(policy.distribution({"city": "Oslo"}, offer)) == 30
    assert len(policy.expected_rewards({"age": 3}, offer)) == 30
    assert state_of(policy) == before


def test_parts_refuse_what_they_cannot_use():
    with pytest.raises(bw.InputError, match="cannot use action features"):
        bw.recipes.offset_tree_perceptron({"A": {"price": 1}})
    policy = bw.recipes.banditron(["A"])
    with pytest.raises(bw.InputError, match="from 0 to 1"):
        policy.learn(policy.decide(), 2)
    with pytest.raises(bw.AssemblyError, match="expected rewards"):
        policy.expected_rewards()


def test_the_draw_reaches_each_of_ten_thousand_actions():
    chances, leaders = np.full(10_000, 1e-4), np.zeros(1, np.uint32)
    for position in (0, 4999, 9998, 9999):
        for luck in ((position + 1e-6) / 10_000, (position + 1 - 1e-6) / 10_000):
            assert draw_dense(chances, leaders, luck)[0] == position
            assert draw_mixed(1.0, leaders, 10_000, luck)[0] == position
    assert draw_dense(np.array([0.5, 0.5 - 1e-12, 0.0]), leaders, 1 - 2**-53)[0] == 1


def test_a_slate_of_identical_items_has_no_repeats():
    policy = bw.recipes.squarecb({i: {"same": 1} for i in range(8)}, seed=1)
    eligible = [0, 2, 3, 6, 7]
    slate = policy.decide_slate({}, 5, eligible)
    assert sorted(decision.action for decision in slate) == eligible
    assert [d.probability for d in slate] == pytest.approx([1 / 5, 1 / 4, 1 / 3, 1 / 2, 1])
    assert (slate[2].slot, slate[2].earlier) == (2, (slate[0].action, slate[1].action))
    with pytest.raises(bw.InputError, match="5 eligible"):
        policy.decide_slate({}, 6, eligible)


def test_slates_come_as_often_as_their_probabilities_say():
    policy, counts, chances = ranked(), Counter(), {}
    for _ in range(5000):
        first, second = policy.decide_slate({}, 2)
        counts[pair := (first.action, second.action)] += 1 / 5000
        chances[pair] = first.probability * second.probability
    assert set(chances) == set(itertools.permutations("ABC", 2))
    assert counts == pytest.approx(chances, abs=0.02)


def test_a_slate_learns_from_seen_slots_or_one_total():
    policy = bw.recipes.linear(range(5), epsilon=0.2, seed=1)
    for _ in range(1000):
        slate = policy.decide_slate({}, 3)
        policy.learn(slate, [slate[0].action, slate[1].action / 2, None])
    assert policy.updates == 2000
    firsts = Counter(tuple(d.action for d in policy.decide_slate({}, 2)) for _ in range(50))
    assert firsts.most_common(1)[0][0] == (4, 3)
    twin, slate = policy.copy(), policy.decide_slate({}, 2)
    policy.learn(slate, 6)
    twin.learn(twin.decide_slate({}, 2), [3, 3])
    assert state_of(policy) == state_of(twin)


def continuous():
    return bw.recipes.squarecb(bw.Interval(10, 30), seed=1)


def test_a_continuous_action_has_a_density_and_finds_the_best_price():
    policy = continuous()
    assert policy.decide().probability == pytest.approx(1 / 20)
    contexts = [{"buyer": "thrifty"}, {"buyer": "rich"}]
    best = {"thrifty": 14, "rich": 25}
    teach(policy, lambda context, price: -abs(price - best[context["buyer"]]), 4000, contexts)
    for context in contexts:
        prices = [policy.decide(context).action for _ in range(200)]
        assert len(set(prices)) == 200
        assert np.median(prices) == pytest.approx(best[context["buyer"]], abs=1.5)
    decision = policy.decide(context)
    ((low, high),) = (
        ends for ends in decision.distribution if ends[0] <= decision.action < ends[1]
    )
    assert decision.probability == pytest.approx(decision.distribution[low, high] / (high - low))


@pytest.mark.parametrize("ends", [(1, 1), (0, math.inf), (-1e308, 1e308), ("a", "b"), (0, 1, 1)])
def test_a_bad_interval_is_refused(ends):
    with pytest.raises(bw.InputError, match="An Interval needs"):
        bw.Interval(*ends)


def test_unrewarded_decisions_leave_nothing_behind():
    policy, context = ranked(), {"x": 1.5, "city": "Oslo"}
    policy.decide(context)
    gc.collect()
    before = sys.getallocatedblocks()
    for _ in range(1_000_000):
        policy.decide(context)
    assert sys.getallocatedblocks() - before < 1000
