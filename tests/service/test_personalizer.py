"""Microsoft's own client, unchanged."""

import json
import random

import pytest
from azure.ai.personalizer import PersonalizerAdministrationClient, PersonalizerClient
from azure.core.credentials import AzureKeyCredential
from azure.core.exceptions import HttpResponseError
from serving import caught_up, model_of

DISHES = [
    {"id": "salad", "features": [{"taste": "fresh", "calories": 100}, {"kind": {"cold": True}}]},
    {"id": "soup", "features": [{"taste": "salty", "calories": 250}]},
    {"id": "cake", "features": [{"taste": "sweet", "calories": 600}]},
]


@pytest.fixture
def endpoint(server, client):
    return f"{server.url}/policies/{client.policy}", AzureKeyCredential("any")


@pytest.fixture
def azure(endpoint):
    with PersonalizerClient(*endpoint) as theirs:
        yield theirs


def test_it_learns_the_best_action_for_each_context(azure, client):
    luck, best, right = random.Random(0), {"sunny": "salad", "snowy": "soup"}, []
    client.configure(floor=0.2)
    for _ in range(400):
        weather = luck.choice(list(best))
        context = [{"weather": weather}, {"user": {"age": luck.randrange(20, 60)}}]
        reply = azure.rank({"contextFeatures": context, "actions": DISHES})
        likeliest = max(reply["ranking"], key=lambda one: one["probability"])
        right.append(likeliest["id"] == best[weather])
        azure.reward(reply["eventId"], {"value": float(reply["rewardActionId"] == best[weather])})
    assert sum(right[-100:]) >= 90


def test_a_ranking_holds_every_action_and_a_retry_repeats_it(azure):
    asked = {"actions": DISHES, "excludedActions": ["salad"], "eventId": "order 7/a?b%ü"}
    reply = azure.rank(asked)
    assert [one["probability"] for one in reply["ranking"]] == [0.5, 0.5, 0]
    assert [one["id"] for one in reply["ranking"]][::2] == [reply["rewardActionId"], "salad"]
    assert (reply["eventId"], azure.rank(asked)) == (asked["eventId"], reply)
    with pytest.raises(HttpResponseError, match="Every action is excluded"):
        azure.rank({"actions": DISHES[:1], "excludedActions": ["salad"]})


def test_only_activated_events_are_learned(server, azure, client):
    for event_id in ("shown/1 ü", "hidden"):
        azure.rank({"actions": DISHES, "eventId": event_id, "deferActivation": True})
        azure.reward(event_id, {"value": 0.5})
    azure.activate("shown/1 ü")
    client.configure(reward_wait=0.01)
    assert (caught_up(client)["inactive"], model_of(client).updates) == (1, 1)
    assert server.exported(client.policy)["reward"].to_list() == [0.5, None]


def test_slots_honour_exclusions_and_get_their_own_rewards(server, azure, client):
    slots = [
        {"id": "main", "baselineAction": "soup", "features": [{"size": "large"}]},
        {"id": "side", "baselineAction": "cake", "excludedActions": ["soup", "salad"]},
    ]
    for _ in range(20):
        reply = azure.rank_multi_slot({"actions": DISHES, "slots": slots, "deferActivation": True})
        main, side = reply["slots"]
        assert (main["id"], side) == ("main", {"id": "side", "rewardActionId": "cake"})
        assert main["rewardActionId"] in ("salad", "soup")
        paid = [{"slotId": "side", "value": 0.25}, {"slotId": "main", "value": 1}]
        azure.reward_multi_slot(reply["eventId"], {"reward": paid})
        azure.activate_multi_slot(reply["eventId"])
    caught_up(client)
    log = server.exported(client.policy)
    assert (log["reward"].to_list(), model_of(client).updates) == ([1, 0.25] * 20, 40)
    assert json.loads(log["context"][0]) == {"_slot": {"size": "large"}}
    with pytest.raises(HttpResponseError, match="baselineAction 'soup' is given twice"):
        azure.rank_multi_slot({"actions": DISHES, "slots": [slots[0], slots[0] | {"id": "x"}]})


def test_the_configuration_makes_a_round_trip_and_takes_effect(server, endpoint, azure, client):
    changes = {
        "rewardWaitTime": "P1DT1M30S",
        "defaultReward": -0.5,
        "rewardAggregation": "sum",
        "explorationPercentage": 0.3,
        "logRetentionDays": 30,
        "learningMode": "Apprentice",
    }
    with PersonalizerAdministrationClient(*endpoint) as admin:
        before = admin.get_service_configuration()
        assert (before["rewardWaitTime"], before["logRetentionDays"]) == ("PT10M", -1)
        assert admin.update_service_configuration(before | changes) == before | changes
        assert client.status()["settings"]["reward_wait"] == 86490
        reply = azure.rank({"actions": DISHES, "excludedActions": ["salad"]})
        for request in ("one", "one", "two"):  # a retry has its request's id
            azure.reward(reply["eventId"], {"value": 0.25}, request_id=request)
        assert server.exported(client.policy)["action", "reward"].rows() == [("soup", 0.5)]
        with pytest.raises(HttpResponseError, match="rewardAggregation must be"):
            admin.update_service_configuration({"rewardAggregation": "median"})
        assert admin.update_service_configuration(before) == before


@pytest.mark.parametrize("root", ["", "/v1.0", "/v1.1-preview.3"])
def test_every_style_of_path_reaches_the_default_policy(server, root):
    status, reply = server.call("POST", f"/personalizer{root}/rank", {"actions": DISHES})
    path = f"/personalizer{root}/events/{reply['eventId']}/reward?api-version=2022-09-01-preview"
    assert (status, server.call("POST", path, {"value": 1})) == (201, (204, ""))
    assert server.exported().filter(event_id=reply["eventId"])["reward"].to_list() == [1]
