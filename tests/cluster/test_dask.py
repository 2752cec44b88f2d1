"""A real `dask scheduler` and real `dask worker` processes, all on the loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client
from logs import figures, in_files
from support import state_of, teach

import bandwright as bw
from bandwright import cluster, parallel
from bandwright.cli import main
from bandwright.cluster import connection, parcels, workers
from bandwright.files.tables.cells import Cells

COLUMNS, ROWS = ["u", "v", "w", "z"], 140_000
QUIET = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """Starts processes in a folder of their own, so that relative paths mean nothing there."""
    folder, started = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "s.json", *QUIET]
        started.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    start.file = folder / "s.json"
    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def client(dask):
    dask("scheduler", "--port", "0")
    for _ in range(2):
        dask("worker", "--nthreads", "1", "--no-nanny")
    while not dask.file.exists():
        time.sleep(0.05)
    with Client(scheduler_file=dask.file, set_as_default=False, timeout=120) as client:
        client.wait_for_workers(2, 120)
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random = np.random.default_rng(0)
    x, taken = random.normal(size=(ROWS, 4)), random.integers(3, size=ROWS)
    paid = x[np.arange(ROWS), taken] + random.logistic(size=ROWS) > 1
    frame = pl.DataFrame(x, COLUMNS).with_columns(action=taken, probability=1 / 3, reward=paid)
    return in_files(tmp_path_factory.mktemp("logs") / "log", frame, 4)


@pytest.fixture(scope="module")
def log(folder):
    return bw.read_log(folder, context=COLUMNS)


def scores(policy):
    rows = np.random.default_rng(1).normal(size=(20, 4))
    found = [policy.expected_rewards(dict(zip(COLUMNS, row, strict=True))) for row in rows]
    return np.array([list(one.values()) for one in found])


def test_workers_read_train_and_evaluate_as_one_machine_does(client, folder, log, monkeypatch):
    assert log.partitions == 4
    first, second = log.split(0.5)
    policy = bw.train(first, "linucb", seed=1)
    result = bw.evaluate(second, policy, model="linear")
    details = result.details
    monkeypatch.setattr(Cells, "batches", None)  # so this process cannot read a row
    monkeypatch.chdir(folder.parent)
    remote = bw.read_log("log", context=COLUMNS, client=client)
    assert (remote.name, len(remote)) == (os.path.join("log", "00.parquet and 3 more"), ROWS)
    assert len(parcels.packed(remote)) < 20_000
    twin = bw.train(first, "linucb", seed=1, client=client)
    assert scores(twin) == pytest.approx(scores(policy), abs=1e-9)
    assert figures(twin.evaluation) == pytest.approx(figures(policy.evaluation))
    found = bw.evaluate(second, twin, model="linear", client=client.scheduler.address)
    assert figures(found) == pytest.approx(figures(result))
    assert found.verdict == "better"
    assert np.array(found.details.shifts) == pytest.approx(np.array(details.shifts))
    assert len(parcels.packed(found)) < 20_000


def test_what_cannot_be_split_runs_on_one_worker_with_the_same_result(client, log):
    here, there = (bw.train(log, "linear", seed=1, client=one) for one in (None, client))
    assert (scores(there) == scores(here)).all()
    assert "One worker learned all the rows in turn" in there.notes[-1]
    learner = bw.recipes.linear(seed=1)
    here, there = (bw.evaluate(log, learner, estimator="replay", client=c) for c in (None, client))
    assert there.to_json() == here.to_json()


def test_a_policy_travels_whole_and_goes_on_as_it_would_have():
    policy = bw.recipes.linear({"a": {"price": 3}, "b": {"price": 5}}, seed=1)
    teach(policy, {"a": 1, "b": 0}, 50, [{"city": "Oslo", "age": 31}, {"city": "Rome"}])
    twin = parcels.unpacked(parcels.packed(policy))
    for one in policy, twin:
        teach(one, {"a": 0, "b": 1}, 50, [{"city": "Bern", "age": 40}])
    assert state_of(twin) == state_of(policy)


def test_simulations_play_the_same_rounds(client):
    contexts = np.random.default_rng(0).normal(size=(600, 3))
    labels, actions = contexts.argmax(axis=1), range(3)
    policies = {"a": bw.recipes.linear(actions, seed=1), "b": bw.recipes.linear(actions, epsilon=1)}
    here, there = (
        bw.compare(policies, contexts, labels, baseline=False, client=one) for one in (None, client)
    )
    assert there.curves.equals(here.curves)
    here, there = policies["a"].copy(), policies["a"]
    assert bw.simulate(there, contexts, labels, client=client).log.equals(
        bw.simulate(here, contexts, labels).log
    )
    assert there.decide({0: 1.0}).distribution == here.decide({0: 1.0}).distribution


@pytest.mark.parametrize(
    "command",
    [
        "evaluate log --policy 1 --estimator snips",
        "train log --context u,v,w,z --policy linucb -o out.bw",
        "simulate log/00.parquet --label action --policy linear --shuffles 3",
        "simulate log/00.parquet --label action --policy linear --shuffles 3 --memory 0",
    ],
)
def test_commands_print_the_same(client, folder, command, monkeypatch, capsys):
    def printed(*more):
        assert main([*command.split(), "--json", *more]) == 0
        found = json.loads(capsys.readouterr().out)
        return [one["mistake_rate"] for one in found["policies"]] if "policies" in found else found

    monkeypatch.chdir(folder.parent)
    here = printed()
    monkeypatch.setattr(Cells, "batches", None)
    assert printed("--cluster", client.scheduler.address) == here


def test_faults_get_the_messages_that_they_get_on_one_machine(client, folder, log, tmp_path):
    with pytest.raises(bw.InputError, match=r"00\.parquet: --context 'y' names no column"):
        bw.read_log(folder, context=["y"], client=client)
    lock = threading.Lock()
    with pytest.raises(bw.ClusterError, match="cannot be sent to the workers"):
        bw.evaluate(log, lambda _: lock and 1, client=client)
    (path := tmp_path / "gone.csv").write_text("action,probability,reward\na,1,1\n")
    gone = bw.read_log(path)
    path.unlink()
    with pytest.raises(bw.ClusterError, match="a worker finds no file"):
        bw.evaluate(gone, "a", client=client)


def test_other_software_on_a_worker_is_refused(client, monkeypatch):
    monkeypatch.setattr(workers, "source_digest", lambda _: "other")
    with pytest.raises(bw.ClusterError, match="same versions"):
        cluster.run(client, int)


def test_an_interrupt_ends_the_work_on_the_cluster(client, tmp_path):
    def endless(item):
        try:
            (tmp_path / f"began {item}").touch()
            while True:
                parallel.checkpoint()
                time.sleep(0.01)
        finally:
            (tmp_path / f"ended {item}").touch()

    def interrupt():
        if len(list(tmp_path.glob("began*"))) == 2:
            raise KeyboardInterrupt

    with cluster.working_on(client), pytest.raises(KeyboardInterrupt):
        list(
            parallel.workers().map(
                workers.lead, [lambda: list(parallel.spread(endless, [0, 1]))], interrupt
            )
        )
    deadline = time.monotonic() + 60
    while len(list(tmp_path.glob("ended*"))) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_worker_changes_nothing(client, dask, log, tmp_path):
    """One is killed half way through a partition; and then the one that leads."""
    fatal = list(log.pieces())[2].contexts["u"][17_000]

    def policy(context):
        if context["u"] == fatal and os.getpid() != ours and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return int(context["v"] > context["u"])

    ours, marker = os.getpid(), tmp_path / "killed"
    expected = bw.evaluate(log, policy, estimator="ips").to_json()
    assert bw.evaluate(log, policy, estimator="ips", client=client).to_json() == expected
    assert marker.exists()
    assert len(client.nthreads()) == 1

    def lead():
        if not (again := tmp_path / "again").exists():
            again.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return sum(parallel.spread(abs, [-1, -2, -3]))

    dask("worker", "--nthreads", "1", "--no-nanny")
    assert cluster.run(client, lead) == 6


def test_a_local_cluster_listens_only_on_the_loopback_and_leaves_nothing_running():
    environment = dict(os.environ)
    with cluster.connected("local") as client:
        assert client.scheduler.address.startswith("tls://127.0.0.1:")
        started = list(map(psutil.Process, client.run(os.getpid).values()))
        sockets = [each for one in (psutil.Process(), *started) for each in one.net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    assert os.environ == environment
    deadline = time.monotonic() + 60
    while any(one.is_running() for one in started):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_cluster_that_cannot_serve_is_named(log, monkeypatch):
    monkeypatch.setattr(connection, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(bw.ClusterError, match="No Dask scheduler answers at"):
            bw.evaluate(log, 1, client=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(bw.InputError, match="A cluster is 'local'"):
        bw.evaluate(log, 1, client="lcoal")
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "bandwright.cluster.connection")
    with pytest.raises(bw.ClusterError, match=r"pip install '\.\[cluster\]'"):
        bw.evaluate(log, 1, client="local")
