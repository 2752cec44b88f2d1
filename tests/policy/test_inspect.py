import json
from collections import Counter

import numpy as np
import pytest

import bandwright as bw
from bandwright.policy.probes import Prober

ACTIONS = ["a", "b", "c", "d"]


def planted(rounds=6000):
    """Income, city and one word of the note each name an action; the other columns are noise."""
    random, rows, labels = np.random.default_rng(0), [], []
    for _ in range(rounds):
        words = [f"w{i}" for i in random.integers(60, size=7)] + ["refund"] * (
            random.random() < 0.3
        )
        row = {
            "income": random.normal(5e4, 1e4),
            "city": str(random.choice(["Oslo", "Rome", "Lima"])),
            "note": " ".join(words),
            "height": random.normal(170, 10) if random.random() < 0.9 else None,
            "browser": f"b{random.integers(5)}",
            "title": " ".join(f"t{i}" for i in random.integers(30, size=6)),
            "user": {"vector": random.normal(size=3).tolist()},
        }
        rows.append(row)
        labels.append(
            "a" if "refund" in words
            else "b" if row["city"] == "Oslo"
            else "c" if row["income"] > 5e4
            else "d"
        )  # fmt: skip
    return rows, labels


@pytest.mark.parametrize("recipe", [bw.recipes.squarecb, bw.recipes.banditron])
def test_planted_columns_come_first_and_noise_does_not(recipe):
    policy = recipe(actions=ACTIONS, seed=1)
    bw.simulate(policy, *planted(20_000))
    columns = bw.inspect(policy).columns
    assert {one.column for one in columns[:3]} == {"income", "city", "note"}
    assert {one.column for one in columns[3:]} == {"height", "browser", "title", "user.vector"}
    assert columns[2].influence > 2 * columns[3].influence
    assert next(one for one in columns if one.column == "note").features[0] == "note=refund"


def test_influence_is_that_of_the_true_rule():
    policy = bw.recipes.squarecb(actions=ACTIONS, seed=1)
    bw.simulate(policy, *planted(20_000))
    found = {one.column: one.influence for one in bw.inspect(policy).columns}
    truth = {
        "note": 2 * 0.3 * 0.7,
        "city": 0.7 * 2 * (1 / 3) * (2 / 3),
        "income": 0.7 * (2 / 3) / 2,
    }
    assert {name: found[name] for name in truth} == pytest.approx(truth, abs=0.08)


def test_shares_and_rewards_are_those_of_the_run_and_survive_a_file(tmp_path):
    policy = bw.recipes.squarecb(actions=ACTIONS, seed=1)
    run = bw.simulate(policy, *planted(1000))
    policy.save(tmp_path / "before")
    found, played = bw.inspect(policy), np.array(list(run.actions))
    assert (found.assembly, found.rounds, found.updates) == (repr(policy), 1000, 1000)
    assert [(one.action, one.share * 1000) for one in found.actions] == [
        (action, pytest.approx(count)) for action, count in Counter(played).most_common()
    ]
    for one in found.actions:
        assert one.mean_reward == pytest.approx(run.rewards[played == one.action].mean())
    assert bw.inspect(tmp_path / "before") == found
    policy.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    policy.retire("a")
    policy.add_actions(["heir"])
    assert (bw.inspect(policy).actions[-1].action, bw.inspect(policy).actions[-1].share) == (
        "heir",
        0,
    )


def test_an_estimate_is_over_all_contexts_not_only_where_the_action_was_chosen():
    x = np.random.default_rng(0).normal(size=(5000, 1))
    policy = bw.recipes.linear(actions=["up", "down"], epsilon=0.2, seed=1)
    bw.simulate(policy, x, rewards=np.hstack([10 + x, 10 - x]))
    for one in bw.inspect(policy).actions:
        assert one.estimate == pytest.approx(10, abs=0.15)
        assert one.mean_reward == pytest.approx(10 + 0.8 * np.sqrt(2 / np.pi), abs=0.1)


def test_made_up_rows_have_the_columns_statistics():
    policy, random = bw.recipes.squarecb(actions=ACTIONS, seed=1), np.random.default_rng(0)
    bw.simulate(policy, *planted(2048))
    prober = Prober(policy._player.engine.machine.scaler, policy._player.encoder.vocabulary)
    rows = [{prober.feature(int(s)): x for s, x in prober.draw(random).pairs} for _ in range(2000)]
    heights = [row["height"] for row in rows if "height" in row]
    assert (len(heights) / 2000, np.mean(heights), np.std(heights)) == (
        pytest.approx(0.9, abs=0.03),
        pytest.approx(170, abs=1.5),
        pytest.approx(10, abs=1),
    )
    assert {sum(name.startswith("city=") for name in row) for row in rows} == {1}


def test_policies_with_little_to_show():
    assert bw.inspect(bw.recipes.linear()).actions == []
    found = bw.inspect(bw.recipes.banditron(actions=[("x", 1)]))
    assert json.loads(json.dumps(found.to_json()))["actions"] == [
        {"action": ["x", 1], "share": 0, "mean_reward": None, "estimate": None}
    ]
    prices = bw.inspect(bw.recipes.linear(actions=bw.Interval(0, 4, bins=2)))
    assert [one.action for one in prices.actions] == [(0, 2), (2, 4)]
    with pytest.raises(bw.InputError, match="a Policy or a saved one's path"):
        bw.inspect(3)
