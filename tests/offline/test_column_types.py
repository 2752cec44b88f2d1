import polars as pl
import pytest
from support import teach

import bandwright as bw
from bandwright.offline.prediction import predictions


@pytest.fixture
def policy():
    policy = bw.recipes.linear(["a", "b"], seed=1)
    teach(policy, {"a": 1, "b": 0}, rounds=50, contexts=[{"age": 25}, {"age": 60}])
    return policy


def test_evaluate_refuses_text_where_the_policy_knows_numbers(policy):
    columns = {"age": ["25 yrs", "25 yrs"], "action": ["a", "b"], "reward": [1, 0]}
    log = bw.read_log(pl.concat([pl.DataFrame(columns)] * 50), context=["age"], probability=0.5)
    with pytest.raises(bw.InputError, match="'age' holds text, such as '25 yrs'"):
        bw.evaluate(log, policy, estimator="snips")


def test_predict_refuses_it_too(policy, tmp_path):
    (path := tmp_path / "rows.csv").write_text("id,age\n1,25\n2,unknown\n")
    with pytest.raises(bw.InputError, match="'age' holds text, such as 'unknown'"):
        list(predictions(policy, str(path), explore=False, seed=1, keep=[], notes=[]))
