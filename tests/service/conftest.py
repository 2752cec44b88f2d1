import itertools
import os

import pytest
from serving import Postgres, Server, postgres_programs

NAMES = (f"p{number}" for number in itertools.count())


def missing(what):
    """Skip a test for want of a program. `.ci/run` installs them all, and allows no such skip."""
    (pytest.fail if os.environ.get("BANDWRIGHT_NO_SKIPS") else pytest.skip)(f"{what} is missing")


@pytest.fixture(scope="session", name="missing")
def _missing():
    return missing


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One service for many tests, each of which gets a policy of its own."""
    with Server(tmp_path_factory.mktemp("service") / "store.db", "--policy", "linear") as running:
        yield running


@pytest.fixture
def client(server):
    with server.client(next(NAMES)) as own:
        own.swap("linear")
        yield own


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        missing("PostgreSQL's server (Debian's package postgresql)")
    with Postgres() as cluster:
        yield cluster
