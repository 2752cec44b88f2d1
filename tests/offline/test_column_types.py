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


@pytest.fixture
def by_place():
    """Only 01234, 10001 and Oslo want a, and every other place wants b."""
    policy = bw.recipes.linear(["a", "b"], seed=1)
    places = ["01234", "10001", "Oslo", *"pqrstu", "07", "007"]
    rows = [{"place": place} for place in places] * 200
    bw.simulate(policy, rows, (["a"] * 3 + ["b"] * 8) * 200)
    return policy


def predicted(policy, path, cells):
    path.write_text("\n".join(["place", *cells, ""]))
    notes = []
    (frame,) = predictions(policy, str(path), explore=False, seed=1, keep=[], notes=notes)
    return frame, notes


def test_predict_reads_a_resaved_category_as_the_known_one(by_place, tmp_path):
    clean, none = predicted(by_place, tmp_path / "a.csv", ["01234", "10001", "Oslo", "new"])
    resaved, notes = predicted(by_place, tmp_path / "b.csv", ["1234", "10001.0", "OSLO", "new"])
    assert clean["action"].to_list() == ["a", "a", "a", "b"]
    assert resaved.equals(clean)
    assert none == []
    assert notes == ["In column 'place', read spellings such as '10001.0' as the policy's '10001'."]


def test_a_spelling_that_fits_two_categories_is_named(by_place, tmp_path):
    frame, notes = predicted(by_place, tmp_path / "a.csv", ["7", "new", "07"])
    assert frame["expected_reward"][0] == frame["expected_reward"][1] != frame["expected_reward"][2]
    assert "'7' could be the policy's '007' or '07'" in notes[0]


def test_evaluate_reads_a_resaved_category_too(by_place):
    def evaluated(place):
        columns = {"place": [place] * 2, "action": ["a", "b"], "reward": [1, 0]}
        frame = pl.concat([pl.DataFrame(columns)] * 50)
        log = bw.read_log(frame, context=["place"], probability=0.5)
        return bw.evaluate(log, by_place, estimator="snips")

    assert evaluated("1234").value == evaluated("01234").value > 0.9
    assert "'1234' as the policy's '01234'" in " ".join(evaluated("1234").notes)
