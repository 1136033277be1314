"""Clusters on this machine, and tables on them."""

import contextlib
import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster, Security

PATIENCE = 300  # Seconds. Only a hang takes so long, however busy the machine is.
SETTINGS = {
    "distributed.scheduler.work-stealing": False,
    "distributed.comm.timeouts.tcp": f"{PATIENCE}s",
}


@contextlib.contextmanager
def start_cluster(n_workers, folder):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": folder}
    options["memory_limit"] = None  # Dask would pause a worker on a small machine.
    with (
        dask.config.set(SETTINGS),
        LocalCluster(
            n_workers=n_workers, threads_per_worker=2, security=Security.temporary(), **options
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def spread(client, data, bounds, n_workers=3):
    """Cut the rows at these bounds, and have the workers compute the partitions in turn."""
    workers, rows = sorted(client.nthreads())[:n_workers], getattr(data, "iloc", data)
    edges = [0, *bounds, data.shape[0]]
    pieces = [rows[start:stop] for start, stop in itertools.pairwise(edges)]
    futures = [
        client.submit(
            lambda x: x, one, workers=[workers[i % n_workers]], allow_other_workers=True, pure=False
        )
        for i, one in enumerate(pieces)
    ]
    client.gather(futures)
    if hasattr(data, "iloc"):
        return dd.from_delayed(futures, meta=rows[:0], verify_meta=False)
    blocks = [
        da.from_delayed(dask.delayed(future), one.shape, meta=one[:0])
        for future, one in zip(futures, pieces)
    ]
    return da.concatenate(blocks)


def assert_same(found, expected):
    found, expected = found.model_, expected.model_
    assert found.schema == expected.schema
    assert found.n_trees < len(found.forest.feature)
    for part in "base_margin", "forest", "classes", "complete_columns":
        np.testing.assert_equal(getattr(found, part), getattr(expected, part))
