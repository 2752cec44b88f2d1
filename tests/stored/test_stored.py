"""What each release stored still opens, whole. `make.py` wrote the archives."""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest
from serving import Server, caught_up

import bandwright as bw
from bandwright.service import export, replay

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_some_release_is_kept():
    assert ARCHIVES


def test_saved_policies_decide_as_they_did_and_learn_on(stored, subtests):
    expected = json.loads((stored / "expected.json").read_text())
    for name, then in expected["policies"].items():
        with subtests.test(name):
            policy = bw.load(stored / f"{name}.bw")
            assert [policy.rounds, policy.updates] == then["counts"]
            chances = list(policy.distribution(expected["probe"]).values())
            assert chances == pytest.approx(then["chances"], rel=1e-3, abs=1e-9)
            policy.learn(bw.Decision.from_dict(then["pending"]), 1)
            assert policy.updates == then["counts"][1] + 1


def test_a_file_with_any_part_opens(stored):
    actions = [bw.load(path).actions for path in stored.glob("*.fresh")]
    assert actions == [["a", 2, ("c", 3)]] * max(len(actions), 1)


def test_a_store_gives_its_log_and_its_model_and_serves_on(stored):
    store = str(stored / "store.db")
    for name, rewards in (("decisions", False), ("rewards", True)):
        export(store, stored / "now.parquet", rewards=rewards)
        then = pl.read_parquet(stored / f"{name}.parquet")
        if not rewards:  # every wait has long ended, so an active decision has the default reward
            default = pl.when("active").then(0.0)
            then = then.with_columns(pl.col("reward").fill_null(default), waiting=False)
        assert pl.read_parquet(stored / "now.parquet")[then.columns].equals(then)
    served, probe = bw.load(stored / "served.model"), {"size": 3, "city": "c1"}
    assert replay(store).expected_rewards(probe) == pytest.approx(served.expected_rewards(probe))
    with Server(store, "--reward-wait", 1) as server:
        client = server.client()
        client.decide(probe, ["a", "b"])
        assert caught_up(client)["decisions"] == 67


def test_a_player_and_a_plan_open(stored):
    then, hedge = json.loads((stored / "others.json").read_text()), bw.experts.Hedge(3)
    hedge.restore(stored / "hedge.player")
    assert hedge.distribution() == pytest.approx(then["weights"])
    plan = bw.multistep.load(stored / "lake.plan")
    for step, chances in enumerate(then["acts"]):
        assert plan.distribution(0, step) == pytest.approx(chances)
