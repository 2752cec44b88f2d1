"""The service under wrk, through its Python client, and exported."""

import contextlib
import sqlite3
from functools import partial

from service_speed import load, running_peer, write_inputs
from serving import Server  # the tests' helper, which service_speed puts on the path

from cases.harness import Race, Spent, bandwright, case
from cases.rows import ACTIONS, USUAL, labelled

OFFERS = [f"a{action}" for action in range(ACTIONS)]


def thousand(url, folder):
    """The time for a thousand decisions, each with a reward, over 32 connections."""
    result = load(url, folder, 1, rewards=True)
    return Spent(1000 * result["seconds"] / result["decided"])


def under_load(recipe, what, size, folder):
    write_inputs(folder, **{what: size})
    with Server(folder / "store.db", "--policy", recipe) as server, running_peer() as peer:
        yield Race(partial(thousand, server.url, folder), partial(thousand, peer, folder))


for recipe, what, size in [
    ("linear", "features", 30),
    ("linear", "actions", 50),
    ("default", "features", 30),
]:
    name = f"1,000 decisions with rewards, `{recipe}`"
    case(name, "HTTP", size=size, of=what, peer="FastAPI and VW")(partial(under_load, recipe, what))


@case("The Python client: slates of 3", "HTTP", size=50, of="slates", baseline="health checks")
def slates(size, folder):
    rows = labelled(USUAL, size)[0].to_dicts()
    with Server(folder / "store.db", "--policy", "linear") as server, server.client() as client:
        yield Race(
            lambda: [client.reward(client.decide_slate(row, 3, OFFERS)[0], 1) for row in rows],
            lambda: [server.call("GET", "/healthz") for _ in rows * 2],
        )


@case("`export`", "command line", size=10_000, of="decisions", baseline="reading the table")
def export(size, folder):
    write_inputs(folder)
    with Server(store := folder / "store.db", "--policy", "linear") as server:
        while server.client().status()["decisions"] < size:
            load(server.url, folder, 1, rewards=True)
    with contextlib.closing(sqlite3.connect(store)) as database:
        yield Race(
            partial(bandwright, "export", "--store", store, "-o", folder / "log.parquet"),
            lambda: database.execute("select * from decisions").fetchall(),
        )
