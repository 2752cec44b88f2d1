"""EXP4 over whole policies. Every panel here has two linear members, so one compiling serves."""

import polars as pl
import pytest
from support import state_of, teach

import bandwright as bw
from bandwright.contract.rules import ACTIONS, in_batch, play, stream

linear = bw.recipes.linear


def panel(first, second, actions=None, **settings):
    return bw.recipes.exp4(actions, experts=[first, second], seed=1, **settings)


@pytest.fixture(scope="module")
def experts():
    """Trained apart, so they number features and actions differently. Only the first is right."""
    wise, fool = linear(ACTIONS, seed=1), linear(["gone", "c", "a", "b"], seed=2)
    teach(wise, lambda row, action: action == row["hint"], 900, stream(900)[0])
    rows = [{"size": i % 5, "hint": "abc"[i % 3]} for i in range(15)][::-1]
    teach(fool, lambda row, action: action == "cab"["abc".index(row["hint"])], 900, rows)
    fool.retire("gone")
    return wise, fool


def test_the_first_distribution_is_the_mean_of_the_experts(experts):
    policy = panel(*experts, gamma=0.1)
    for hint, ids in zip("abca", [None, None, ["c", "a"], ["new", "b", "a"]], strict=True):
        row = {"hint": hint, "size": 3, "noise": -1.0}
        first, second = (one.distribution(row, ids) for one in experts)
        wanted = {a: 0.45 * (first[a] + second[a]) + 0.1 / len(first) for a in first}
        assert policy.copy().distribution(row, ids) == pytest.approx(wanted)


def test_experts_bring_their_actions_features_and_can_be_narrowed():
    def trained(prices, sign):
        policy = linear({name: {"price": price} for name, price in prices.items()}, seed=1)
        teach(policy, {name: 0.5 + sign * price / 10 for name, price in prices.items()}, 500)
        return policy

    both = trained({"x": 1, "y": 2, "z": 3}, 1), trained({"z": 3, "x": 1}, -1)
    policy, offer = panel(*both, ["y", "x"], gamma=1e-9), {"p": {"price": 9}, "q": {"price": -9}}
    assert policy.actions == ["y", "x"]
    assert policy.distribution() == pytest.approx({"x": 0.5, "y": 0.5})
    assert policy.distribution(actions=offer) == pytest.approx({"p": 0.5, "q": 0.5})


def test_it_comes_to_follow_the_best_frozen_expert_and_leaves_the_originals_alone(experts):
    before, policy = list(map(state_of, experts)), panel(*experts[::-1], frozen=True)
    assert bw.simulate(policy, *stream(2000)).rewards[1000:].mean() > 0.9
    assert list(map(state_of, experts)) == before
    member = policy._player.engine.machine.model.members.rest.first.machine
    assert member.counts.tolist() == experts[0]._player.engine.machine.counts.tolist()


def test_untrained_experts_learn_from_the_panels_rounds():
    policy = panel(linear(), linear(epsilon=1), ACTIONS)
    assert bw.simulate(policy, *stream(2000)).rewards[1000:].mean() > 0.9


def test_a_batch_a_loop_and_a_saved_file_agree(experts, tmp_path):
    (rows, labels), policy = stream(400), panel(*experts)
    policy.save(tmp_path / "untried.bw")
    made = play(policy, rows[:200], labels[:200])
    policy.save(tmp_path / "half.bw")
    made += play(bw.load(tmp_path / "half.bw"), rows[200:], labels[200:])
    assert made == in_batch(bw.load(tmp_path / "untried.bw"), rows, labels)


def test_experts_over_other_intervals_are_refused():
    with pytest.raises(bw.InputError, match="the same Interval"):
        panel(linear(bw.Interval(0, 1)), linear(bw.Interval(0, 2)))


def test_training_on_a_log_that_lacks_an_action_keeps_what_the_experts_knew(experts):
    frame = pl.DataFrame({"hint": list("aabb") * 25, "action": ["a", "b"] * 50, "reward": 1})
    frame = frame.with_columns(visit=pl.lit("v0"), noise=0.0, size=0.0)
    log = bw.read_log(frame, context=["hint", "visit", "noise", "size"], probability=0.5)
    trained = bw.train(log, panel(*experts, frozen=True), holdout=0)
    assert trained.distribution({"hint": "c"})["c"] > 0.4  # half the trust is in the wise one
