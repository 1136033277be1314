"""Forests and bagging on a cluster: each worker gets the whole table, and grows some members."""

from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, get_worker

from bosky.dask.partitions import finish, line_up
from bosky.dask.pieces import Runs, join_parts, read_runs
from bosky.data.streams.part import Part
from bosky.estimators.classical.bagged import BaggedEstimator, count_members
from bosky.estimators.classical.members import Members
from bosky.estimators.classical.tree_members import TreeMembers


def fit_bagged(client: Client, estimator: BaggedEstimator, training: Part) -> None:
    """These are ordinary tasks, which Dask runs again elsewhere if their worker is lost."""
    recipe = cloudpickle.dumps(estimator)  # Every copy draws the same seed from a generator.
    table = client.submit(_gather, line_up(client, training, ""), pure=False)
    threads = client.nthreads()
    bounds = np.cumsum([0, *threads.values()]).tolist()
    shares = [
        client.submit(
            _grow,
            recipe,
            table,
            [start, stop, bounds[-1]],
            workers=[worker],
            allow_other_workers=True,
            pure=False,
        )
        for worker, start, stop in zip(threads, bounds, bounds[1:])
    ]
    fitted = client.submit(_assemble, recipe, table, shares, pure=False)
    with count_members(len(shares), estimator._is_verbose(), " workers") as on_share:
        for share in shares:
            finish(client, [share])
            on_share()
    finish(client, [fitted])
    others = {name: value for name, value in vars(estimator).items() if not name.endswith("_")}
    estimator.__dict__ = others | fitted.result()


def _gather(runs: list[Runs]) -> Part:
    return join_parts(list(map(read_runs, runs)))


def _grow(recipe: bytes, table: Part, share: list[int]) -> Members | None:
    """The new members from `start / whole` to `stop / whole` of the way."""
    (start, stop, whole), estimator = share, cloudpickle.loads(recipe)
    kind, order, _ = estimator._order(*table[:3])
    count = len(order.numbers)
    numbers = order.numbers[count * start // whole : count * stop // whole]
    # Clones would need processes, which a worker may not start.
    n_jobs = (order.n_jobs or get_worker().state.nthreads) if kind is TreeMembers else 1
    return kind(order._replace(numbers=numbers, n_jobs=n_jobs), None) if numbers else None


def _assemble(recipe: bytes, table: Part, shares: list[Members | None]) -> dict[str, Any]:
    estimator = cloudpickle.loads(recipe)
    kind, order, earlier = estimator._order(*table[:3])
    estimator._complete(kind.join([one for one in (earlier, *shares) if one]), order)
    return {name: value for name, value in vars(estimator).items() if name.endswith("_")}
