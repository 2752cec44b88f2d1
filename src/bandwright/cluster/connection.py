"""Reach a scheduler, or start one on this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import dask
from distributed import Client, LocalCluster

from bandwright import parallel
from bandwright.cluster import LOCAL
from bandwright.core.errors import ClusterError, InputError

LOOPBACK = "127.0.0.1"
SECONDS_TO_CONNECT = 10
_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.nanny.pre-spawn-environ.POLARS_MAX_THREADS": 1,
}


@contextmanager
def client_for(cluster: Any) -> Iterator[Client]:
    """What this starts or opens, it closes. A client that was given stays open."""
    if isinstance(cluster, Client):
        if cluster.status != "running" or cluster.asynchronous:
            raise ClusterError("client must be a Dask Client that is open, and not asynchronous.")
        yield cluster
        return
    if not (isinstance(cluster, str) and (cluster == LOCAL or ":" in cluster)):
        raise InputError(
            f"A cluster is {LOCAL!r}, a scheduler's address such as tcp://host:8786, or a Dask "
            f"Client, not {cluster!r:.80}."
        )
    with ExitStack() as stack:
        try:
            target = stack.enter_context(_local_cluster()) if cluster == LOCAL else cluster
        except (RuntimeError, OSError) as error:
            raise ClusterError(
                f"The local cluster did not start ({error!s:.200}). Without --cluster, the work "
                "runs on all cores too."
            ) from error
        try:
            client = Client(target, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError, AssertionError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {cluster!r:.200} ({error!s:.200}). Check --cluster."
            ) from error
        yield stack.enter_context(client)


@contextmanager
def _local_cluster() -> Iterator[LocalCluster]:
    """A process for each core. Whoever reaches a scheduler can run code on it, so this one listens
    only on the loopback, and only to holders of a certificate that is made for it."""
    unused = f"{LOOPBACK}:0"  # Dask opens an HTTP port even with no pages to serve
    with (
        mock.patch.dict(os.environ),  # Dask leaves its workers' settings in it
        dask.config.set(_LOCAL_SETTINGS),
        LocalCluster(
            n_workers=parallel.THREADS.threads,
            threads_per_worker=1,
            memory_limit=0,  # as without a cluster: the one that leads may need more than its share
            host=LOOPBACK,
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": unused},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster
