import pytest
from support import state_of, teach

import bandwright as bw


@pytest.fixture
def policy():
    policy = bw.recipes.linear(["a", "b"], seed=1)
    teach(policy, {"a": 1, "b": 0}, rounds=100, contexts=[{"age": 60, "zip": "10001", "rooms": 2}])
    return policy


@pytest.mark.parametrize("call", ["decide", "distribution", "expected_rewards"])
@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"age": "60", "zip": "10001", "rooms": 2}, "'age' is the text '60', but"),
        ({"age": " -6.5"}, "knows it as a number"),
        ({"age": 60, "zip": 10001, "rooms": 2}, "'zip' is the number 10001, but"),
        ({"Age": 60, "zip": "10001"}, "'Age', which the policy knows as 'age'"),
        ({"age": 60, "ZIP ": "10001"}, "'ZIP ', which the policy knows as 'zip'"),
    ],
)
def test_a_known_field_in_another_spelling_is_refused(policy, call, context, message):
    before = state_of(policy)
    with pytest.raises(bw.InputError, match=message):
        getattr(policy, call)(context)
    assert state_of(policy) == before


@pytest.mark.parametrize("news", [{"rooms": "5+"}, {"Age": 1}, {"height": "60"}, {"zip": "2"}])
def test_real_news_is_taken(policy, news):
    assert policy.decide({"age": 60, "zip": "10001"} | news).action == "a"


def test_names_that_are_words_may_differ_in_case(policy):
    policy.decide({f"word{i}": 1 for i in range(50)})
    assert policy.decide({"Word1": 1, "word2": 1}).context == {"Word1": 1, "word2": 1}


def test_a_decision_made_elsewhere_is_always_learned(policy):
    policy.learn(bw.recipes.linear(["a", "b"]).decide({"Age": "60", "zip": 10001}), 1)
    assert policy.updates == 101
