"""Serving a policy whose actions are an Interval."""

import pytest
from serving import Server, caught_up, model_of
from support import state_of

import bandwright as bw
from bandwright.service import ServiceError, replay

PRICES = bw.Interval(10, 30, bins=8)


def refusal(call, *arguments, **options):
    with pytest.raises(ServiceError) as caught:
        call(*arguments, **options)
    return str(caught.value)


def test_it_learns_a_price_and_its_store_is_a_log(server, client):
    client.swap("linear", PRICES)
    client.configure(floor=0.5)
    made = []
    for _ in range(400):
        made.append(client.decide(baseline=11))
        client.reward(made[-1], 20 <= made[-1].action < 25)
    status, exported = caught_up(client), server.exported(client.policy)
    assert made[0].probability == pytest.approx(1 / 20)
    assert min(one.probability for one in made) == pytest.approx(0.5 / 20)
    assert len({one.action for one in made if 10 <= one.action < 30}) == 400
    assert exported["action"].to_list() == [one.action for one in made]
    assert exported["probability"].to_list() == [one.probability for one in made]
    assert status["lift"]["low"] < status["mean_reward"] < status["lift"]["high"]
    rewards = (model := model_of(client)).expected_rewards()
    assert max(rewards, key=rewards.get) in [(20, 22.5), (22.5, 25)]
    assert state_of(replay(server.store, client.policy)) == state_of(model)
    assert "22.5 to 25" in server.call("GET", "/")[1]
    log = bw.read_log(f"{server.store}#{client.policy}", actions=PRICES)
    assert bw.evaluate(log, 21, model="means").value == pytest.approx(1, abs=0.05)
    with pytest.raises(bw.InputError, match="LOW:HIGH"):
        bw.evaluate(bw.read_log(f"{server.store}#{client.policy}"), 21, model="means")


def test_retries_modes_and_what_it_cannot_take(client):
    assert "for continuous actions" in refusal(client.decide, {}, ["a"], baseline=1)
    client.swap("linear", PRICES)
    assert client.decide({"x": 1}, event_id="e") == client.decide({"x": 1}, event_id="e")
    assert "another context" in refusal(client.decide, {"x": 1}, event_id="e", baseline=12)
    assert "from 10 to 30" in refusal(client.decide, {}, ["a"])
    assert "from 10 to 30" in refusal(client.decide, {}, values={"3": 2})
    assert "from 10 to 30" in refusal(client.decide, {}, baseline=31)
    assert "continuous" in refusal(client.decide_slate, {}, 2)
    assert "cannot be changed" in refusal(client.retire, "0")
    client.configure(mode="apprentice")
    assert "baseline" in refusal(client.decide)
    assert client.decide(baseline=30).action == 30


def test_a_swap_keeps_the_interval_and_a_list_learns_no_bins(server, client):
    client.swap("linear", PRICES)
    client.swap("linear(epsilon=1)")
    waiting = client.decide()
    assert waiting.probability == pytest.approx(1 / 20)
    client.swap("linear", ["a", "b"])
    client.reward(waiting, 1)
    assert caught_up(client)["skipped"] == 1
    assert model_of(client).actions == ["a", "b"]
    listed = client.decide().action
    assert server.exported(client.policy)["action"].to_list() == [repr(waiting.action), listed]
    client.roll_back()
    assert 10 <= client.decide().action < 30


def test_the_command_takes_an_interval_and_goes_on_after_a_crash(tmp_path):
    with Server(tmp_path / "store.db", "--policy", "linear", "--actions", "10:30:8") as server:
        with server.client() as client:
            client.reward(made := client.decide(event_id="e"), 1)
        server.kill()
        with server.start().client() as client:
            assert client.decide(event_id="e") == made
            caught_up(client)
            assert (model_of(client).actions, model_of(client).updates) == (PRICES, 1)
