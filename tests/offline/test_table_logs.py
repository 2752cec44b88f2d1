import gzip
import json

import numpy as np
import polars as pl
import pytest
from logs import CONTEXT, offers, written

import bandwright as bw
from bandwright.files.tables import cells

CLEAN = (
    "age,action,probability,reward\n31,mail,0.5,1.5\n58,app,0.25,0\n40,mail,0.5,2\n22,app,0.25,4\n"
)


def rows_of(source, **options):
    return bw.read_log(source, **options).to_frame().rows()


def test_every_table_format_and_frame_gives_the_same_log(tmp_path):
    frame = offers(50)
    frame.write_csv(tmp_path / "a.csv")
    frame.write_csv(tmp_path / "a.tsv", separator="\t")
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    frame.write_excel(tmp_path / "a.xlsx")
    written(tmp_path, gzip.compress((tmp_path / "a.csv").read_bytes()), "a.csv.gz")
    expected = [(a, pytest.approx(p), r, {"device": d, "age": y}) for d, y, a, p, r in frame.rows()]
    for source in (*tmp_path.iterdir(), frame, frame.lazy(), frame.to_pandas()):
        assert rows_of(source, context=CONTEXT) == expected, source


def test_a_pattern_a_folder_and_a_list_read_each_file_once_in_order(tmp_path):
    frame = offers(60)
    frame[:20].write_csv(tmp_path / "1.csv")
    frame[20:].write_parquet(tmp_path / "2.parquet")
    written(tmp_path, "", "_SUCCESS")
    for source in (tmp_path, f"{tmp_path}/[12].*", [tmp_path / "1.csv", tmp_path]):
        assert rows_of(source, context=CONTEXT) == rows_of(frame, context=CONTEXT)


def test_a_column_may_not_be_text_in_only_some_files(tmp_path):
    written(tmp_path, "zip,action,reward\n00123,a,1\n", "1.csv")
    written(tmp_path, "zip,action,reward\n10001,b,1\n", "2.csv")
    with pytest.raises(bw.InputError, match="'zip' is text here, but not in"):
        bw.read_log(tmp_path, context=["zip"], probability=0.5)
    rows = rows_of(tmp_path, context=["zip"], probability=0.5, text=["zip"])
    assert [row[-1]["zip"] for row in rows] == ["00123", "10001"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Offers, March\n\n" + CLEAN + ",,,\n",
        CLEAN.replace(",mail", ", mail "),
        CLEAN.replace("action", "Action ").replace("reward", "REWARD"),
    ],
)
def test_a_log_as_people_save_it_reads_like_the_clean_one(tmp_path, text):
    clean = rows_of(written(tmp_path, CLEAN, "clean.csv"), context=["age"])
    assert rows_of(written(tmp_path, text), context=["age"]) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total,,,7.5\n", "row of totals"),
        (CLEAN + ",,,7.5\n", "sum of the rows above"),
        (CLEAN + "151,Alle,1,7.5\n", "sum of the rows above"),
        (CLEAN + "1,Subtotal,1,3\n2,app,0.25,1\n", "row of totals"),
        (CLEAN + "30,Mail,0.5,1\n", "'Mail' and 'mail' look like one action"),
        (CLEAN + "30,mail\u200b,0.5,1\n", "look like one action"),
        (CLEAN + "30,,0.5,1\n", "data row 5, column 'action': the action is missing"),
        (CLEAN + "30,app,0,1\n", "data row 5, column 'probability': probability is 0"),
        (CLEAN + "30,app,25,1\n", "probability is 25, but it cannot be above 1"),
        (CLEAN + "30,app,,1\n", "the probability is missing"),
        (CLEAN + "30,app,0.25,\n", "data row 5, column 'reward': the reward is missing"),
        (CLEAN + "30,app,0.25,1e16\n", "within ±1e"),
        (CLEAN.replace("0.5", "50%").replace("0.25", "25%"), "'50%' is not a plain number"),
        ("age,action,probability,reward\n3,a,1,yes\n4,b,1,no\n", "'yes' is not a plain number"),
        (CLEAN.replace("probability", "p"), "no column is named 'probability'"),
    ],
)
def test_a_doubtful_log_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(bw.InputError, match=message):
        bw.read_log(written(tmp_path, text), context=["age"])


def test_what_was_refused_can_be_settled_by_an_option(tmp_path):
    path = written(tmp_path, CLEAN + "30,Mail,0.5,\n")
    log = bw.read_log(path, insist=["action"], missing_reward=0)
    assert (log.actions, log.notes) == (["Mail", "app", "mail"], ["Took 0 for 1 empty reward."])
    assert log.to_frame()["reward"][-1] == 0


def test_whole_numbers_are_int_ids_and_codes_stay_text(tmp_path):
    def actions(*cells):
        text = "action,reward\n" + "".join(f"{cell},1\n" for cell in cells)
        return bw.read_log(written(tmp_path, text), probability=0.5).actions

    assert actions("10", "2", "2.0", "+2") == [2, 10]
    assert actions("007", "7") == ["007", "7"]
    assert actions("None", "NA", "coupon") == ["NA", "None", "coupon"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": "reward", "cost": "age"}, "not both"),
        ({"context": ["reward"]}, "'reward' is the reward, so it cannot be the context"),
        ({"context": ["devise"]}, "Did you mean 'device'"),
        ({"probability": 1.5}, "above 0 and at most 1"),
        ({"probability": {"app": 0.5}}, "no number for"),
        ({"actions": ["app", "mail"]}, "has 'none', which actions lacks"),
        ({"estimate_probabilities": "guess"}, "cannot be 'guess'"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(bw.InputError, match=message):
        bw.read_log(offers(30), **options)


SKEWED = {"phone": [0.9, 0.05, 0.05], "desk": [0.1, 0.8, 0.1]}
GAPPED = {"phone": [0.5, 0.5, 0.0], "desk": [0.0, 0.5, 0.5]}


@pytest.mark.parametrize("chances", [None, SKEWED, GAPPED])
def test_only_the_columns_recorded_after_the_decision_are_refused(chances):
    frame = offers(6000, chances=chances).with_columns(
        opened=pl.col("reward") * (pl.col("action") == "mail"),
        channel=pl.when(pl.col("action") == "mail").then(pl.lit("post")),
    )
    with pytest.raises(bw.InputError, match="depend on the action") as refusal:
        bw.read_log(frame, context=[*CONTEXT, "opened", "channel"])
    named = [name for name in frame.columns if repr(name) in str(refusal.value)]
    assert named == ["opened", "channel"]
    log = bw.read_log(frame, context=[*CONTEXT, "opened"], insist=["opened"])
    assert log.notes == ["Kept 'opened', though the action depends on it."]


def test_an_innocent_column_is_hardly_ever_refused():
    assert all(bw.read_log(offers(300, seed, SKEWED), context=CONTEXT) for seed in range(60))


def test_action_features_come_from_a_second_table(tmp_path):
    items = written(tmp_path, ",action,price\n0,app,3\n1,mail,5\n2,none,0\n3,call,9\n", "items.csv")
    log = bw.read_log(offers(30), action_features=items)
    assert log.actions == ["app", "call", "mail", "none"]
    assert [one["price"] for one in next(log.pieces()).offers.features] == [3, 9, 5, 0]
    with pytest.raises(bw.InputError, match="'app' is listed twice"):
        bw.read_log(offers(30), action_features=pl.DataFrame({"action": ["app"] * 2, "x": [1, 2]}))


@pytest.mark.parametrize("form", ["struct", "json", "prefix"])
def test_an_exported_log_needs_no_options(tmp_path, form):
    contexts = pl.DataFrame({"action": ["x", "y", "x"], "age": [31.0, 58.0, 40.0]})
    packed = {
        "struct": {"context": contexts.to_struct()},
        "json": {"context": [json.dumps(row) for row in contexts.to_dicts()]},
        "prefix": {f"context.{column.name}": column for column in contexts},
    }[form]
    columns = {"event_id": list("pqr"), "action": list("aba"), "probability": [0.5, 0.5, 1.0]}
    columns |= {"reward": [1.0, None, 0.0], "eligible": [["a", "b"], ["a", "b"], ["a"]]}
    pl.DataFrame(columns | packed).write_parquet(tmp_path / "log.parquet")
    log = bw.read_log(tmp_path / "log.parquet")
    assert log.to_frame()["context"].to_list() == contexts[[0, 2]].to_dicts()
    assert log.notes == ["Left out 1 decision with no reward yet."]
    assert bw.evaluate(log, "b").unsupported == 1


def test_pieces_never_split_a_slate_and_lose_no_row(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    picks = np.concatenate([random.permutation(4)[:3] for _ in range(100)])
    slots = np.arange(300) % 3
    frame = pl.DataFrame({"action": picks, "place": slots + 1, "reward": random.random(300)})
    frame = frame.with_columns(probability=1 / (4 - slots))
    monkeypatch.setattr(cells, "BATCH_CELLS", 4 * 50)
    monkeypatch.setattr("bandwright.offline.log.PIECE_ROWS", 20)
    log = bw.read_log(frame, slot="place")
    assert {events.slots[0] for events in log.pieces()} == {0}
    assert log.to_frame()["action"].to_list() == picks.tolist()
    assert all(len(part) % 3 == 0 for part in log.split())
    with pytest.raises(bw.InputError, match="must stand together"):
        bw.read_log(frame.reverse(), slot="place")


def test_a_waiting_decision_is_left_out_even_if_missing_rewards_are_filled_in():
    columns = {"event_id": ["1", "2", "3"], "action": "a", "probability": 1.0, "context.x": 1}
    frame = pl.DataFrame(columns | {"reward": [1, None, 1], "waiting": [False, False, True]})
    log = bw.read_log(frame, missing_reward=0)
    assert log.to_frame()["reward"].to_list() == [1, 0]
    assert log.notes == ["Took 0 for 1 empty reward.", "Left out 1 decision with no reward yet."]


def test_a_copied_file_in_a_folder_is_named(tmp_path):
    for name, reward in (("0.csv", 1), ("1.csv", 2)):
        (tmp_path / name).write_text(f"action,probability,reward\na,0.5,{reward}\nb,0.5,0\n")
    assert bw.read_log(tmp_path).notes == []
    (tmp_path / "2.csv").write_bytes((tmp_path / "0.csv").read_bytes())
    (note,) = bw.read_log(tmp_path).notes
    assert f"2.csv looks like a copy of {tmp_path / '0.csv'}" in note
