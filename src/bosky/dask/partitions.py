"""The client's view of a table on the cluster: its partitions, their sizes, and who holds them."""

import time
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
import pandas as pd
from distributed import Client, Future
from numpy.typing import NDArray

from bosky.dask.pieces import Runs, count_rows, make_piece, survey
from bosky.data.streams.part import Part

POLL_SECONDS = 0.002
WORKER_SECONDS = 60.0  # For a first worker to arrive, or for one to come back.
GONE = (
    "Part of the table is gone from the cluster, and Dask cannot compute it again. Data that was "
    "scattered must be replicated to outlive a worker."
)


def to_partitions(data: Any) -> list[Any]:
    """Delayed runs of whole rows. What is not a Dask collection is one partition."""
    if not dask.is_dask_collection(data):
        data = data if hasattr(data, "iloc") else np.asarray(data)
        if not data.ndim:
            raise TypeError(
                f"An argument must have a value for each row, but is {data.item()!r:.60}."
            )
        return [dask.delayed(data, traverse=False)]
    if hasattr(data, "chunks"):
        return list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().ravel())
    return list(data.to_delayed())


def finish(client: Client, futures: Sequence[Any]) -> None:
    """Wait for as long as there are workers, and raise what any of the futures raised."""
    last_seen = time.monotonic()  # A worker.
    waiting = list(futures)
    while waiting := [future for future in waiting if future.status != "finished"]:
        for future in filter(Future.done, waiting):
            if future.cancelled():
                raise RuntimeError(GONE)
            if future.status == "error":
                future.result()
        if (absence := time.monotonic() - last_seen) > WORKER_SECONDS / 10:
            if client.nthreads():
                last_seen = time.monotonic()
            elif absence > WORKER_SECONDS:
                raise RuntimeError(f"The cluster has had no worker for {WORKER_SECONDS:g} s.")
        time.sleep(POLL_SECONDS)


def compute(client: Client, function: Any, arguments: Sequence[Any]) -> list[Any]:
    futures = client.map(function, arguments, pure=False)
    finish(client, futures)
    return list(client.gather(futures))


class Partitioned:
    """Rows of weight 0 are left out, and so are the partitions that have no others."""

    def __init__(self, client: Client, given: Part, subject: str) -> None:
        self._client, runs = client, line_up(client, given, subject)
        if given.sample_weight is None and given.qid is None:
            surveys: list[Any] = [(own["X"][0][2], None) for own in runs]
        else:
            # Any argument can stand in for X, which must not be drawn to another worker.
            names = [name for name in ("sample_weight", "qid") if name in runs[0]]
            light = [{"X": own[names[0]]} | {name: own[name] for name in names} for own in runs]
            surveys = compute(client, survey, light)
        kept = [(own, *found) for own, found in zip(runs, surveys, strict=True) if found[0]]
        if not kept:
            raise ValueError(f"X{subject} has no row with a weight above zero.")
        self._runs, self._sizes, self._queries = zip(*kept, strict=True)
        self._first_rows = np.cumsum([0, *self._sizes]).tolist()
        self.n_rows: int = self._first_rows[-1]

    def in_order(self) -> list[Any]:
        """The sources of all the pieces, for `join_pieces`."""
        return [list(source) for source in zip(self._runs, self._first_rows)]

    def deal(self, among: Sequence[str] | None = None) -> dict[str, list[Any]]:
        """The sources of each worker's pieces. Partitions stay put, if their worker may serve."""
        futures = [run[0] for own in self._runs for runs in own.values() for run in runs]
        while True:
            finish(self._client, futures)
            homes = [own["X"][0][0] for own in self._runs]
            holders = self._client.who_has(homes)
            if all(holders.get(future.key) for future in homes):
                break
            time.sleep(POLL_SECONDS)  # The client has yet to hear that a partition was lost.
        load: dict[str, int] = {}
        workers = []
        for future, size in zip(homes, self._sizes, strict=True):
            allowed = [one for one in holders[future.key] if among is None or one in among]
            workers.append(min(allowed or among or (), key=lambda one: (load.get(one, 0), one)))
            load[workers[-1]] = load.get(workers[-1], 0) + size

        dealt: dict[str, list[Any]] = {}
        moves = _keep_queries_whole(self._queries, workers)
        for source, home, own in zip(self.in_order(), workers, moves, strict=True):
            for worker, queries in own.items():
                arguments = [*source, queries]
                if worker != home:  # Only these rows travel.
                    near = {"workers": [home], "allow_other_workers": True, "pure": False}
                    arguments = self._client.submit(make_piece, *arguments, **near)
                dealt.setdefault(worker, []).append(arguments)
        return dealt


def line_up(client: Client, given: Part, subject: str) -> list[Runs]:
    """For each partition of X that has rows, the same rows of each argument, all computed."""
    if not (dask.is_dask_collection(given.X) and getattr(given.X, "ndim", 0) == 2):
        kind = type(given.X).__name__
        raise TypeError(f"X{subject} must be a Dask frame or 2-D array, not {kind}.")
    if given.y is None:
        raise ValueError(f"y{subject} is None, but training needs a target.")
    for name, one in zip(Part._fields[1:], given[1:]):
        has_index = isinstance(one, pd.Series | pd.DataFrame)
        if (
            has_index
            and not one.index.is_monotonic_increasing
            and getattr(given.X, "known_divisions", False)
        ):
            raise ValueError(
                f"X{subject} is sorted by its index, but {name} is not. Pass {name}.sort_index()."
            )
    delayed = {name: to_partitions(one) for name, one in given._asdict().items() if one is not None}
    futures = client.compute([one for own in delayed.values() for one in own])
    found = zip(futures, compute(client, count_rows, futures), strict=True)
    partitions = {name: [next(found) for _ in own] for name, own in delayed.items()}

    bounds = {name: np.cumsum([0, *(n for _, n in own)]) for name, own in partitions.items()}
    edges = np.unique(bounds["X"]).tolist()
    if not edges[-1]:
        raise ValueError(f"X{subject} has no rows.")
    runs: list[Runs] = [{} for _ in edges[1:]]
    for name, own in bounds.items():
        if own[-1] != edges[-1]:
            raise ValueError(f"X{subject} has {edges[-1]:,} rows, but {name} has {own[-1]:,}.")
        for run, start, stop in zip(runs, edges, edges[1:]):
            overlapping = range(own.searchsorted(start, "right") - 1, own.searchsorted(stop))
            run[name] = [
                [
                    partitions[name][i][0],
                    *(np.clip([start, stop], *own[i : i + 2]) - own[i]).tolist(),
                ]
                for i in overlapping
                if own[i] < own[i + 1]
            ]
    return runs


def _keep_queries_whole(
    queries: Sequence[NDArray[Any] | None], workers: Sequence[str]
) -> list[dict[str, NDArray[Any] | None]]:
    """For each partition, the queries that each worker gets: those that start with it, or None."""
    if queries[0] is None:
        return [{worker: None} for worker in workers]
    sizes = [len(np.asarray(own)) for own in queries]
    codes, _ = pd.factorize(np.concatenate(list(map(np.asarray, queries))), use_na_sentinel=False)
    partition = np.repeat(np.arange(len(sizes)), sizes)
    owners = partition[np.unique(codes, return_index=True)[1]][codes]
    names, worker_of = np.unique(workers, return_inverse=True)
    return [
        {str(names[worker]): np.asarray(ids)[own == worker] for worker in np.unique(own)}
        for ids, own in zip(queries, np.split(worker_of[owners], np.cumsum(sizes)[:-1]))
    ]
