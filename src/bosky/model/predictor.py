"""Spreading a table's rows over threads, for the one kernel that predicts."""

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.model.forest import Forest
from bosky.model.links import weighted_median
from bosky.model.routes import plan_routes
from bosky.model.walk import GROUP_ROWS, Batch, walk_block
from bosky.runtime.team import Team, count_threads

_WALKS_PER_THREAD = 100_000  # About half a millisecond: less does not repay starting a thread.
_MAX_MEDIAN_VALUES = 2**18  # Rows times trees that are sorted at once.


class Predictor:
    """Walks a forest that has been validated. Calls share nothing that they write.

    Each method also tells which of the columns that the trees use had a missing value.
    """

    def __init__(self, forest: Forest, schema: Schema) -> None:
        self._forest = forest
        self._routes = plan_routes(forest, schema)

    def add_trees(
        self, table: Table, margins: NDArray[np.float64], n_jobs: int | None
    ) -> NDArray[np.bool_]:
        """Add every tree, in order, to `margins`, of shape (rows, outputs)."""
        return self._walk(table, margins, np.empty((0, 0), np.int32), n_jobs)

    def add_median(
        self, table: Table, margins: NDArray[np.float64], n_jobs: int | None
    ) -> NDArray[np.bool_]:
        """Add the weighted median of the trees' values to `margins`, of shape (rows, 1)."""
        forest, has_missing = self._forest, np.zeros(table.n_columns, np.bool_)
        step = max(1, _MAX_MEDIAN_VALUES // forest.n_trees)
        for start in range(0, table.n_rows, step):
            rows = np.arange(start, min(start + step, table.n_rows))
            leaves, gaps = self.find_leaves(table.take(rows), n_jobs)
            values = forest.value[:, 0].take(leaves + forest.first_node[:-1])
            margins[rows, 0] += weighted_median(values, forest.weight)
            has_missing |= gaps
        return has_missing

    def find_leaves(
        self, table: Table, n_jobs: int | None
    ) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        leaves = np.empty((table.n_rows, self._forest.n_trees), np.int32)
        return leaves, self._walk(table, np.empty((0, 0)), leaves, n_jobs)

    def _walk(
        self,
        table: Table,
        margins: NDArray[np.float64],
        leaves: NDArray[np.int32],
        n_jobs: int | None,
    ) -> NDArray[np.bool_]:
        block_rows, n_slots = self._routes.block_rows, len(self._routes.column)
        n_threads = _choose_threads(n_jobs, table.n_rows * (self._forest.n_trees + n_slots))
        batch = Batch(
            task_rows=min(block_rows, table.n_rows // n_threads + 1),
            margins=margins,
            leaves=leaves,
            has_missing=np.zeros((n_threads, table.n_columns), np.bool_),
            numbers=np.empty((n_threads, block_rows)),
            keys=np.empty((n_threads, n_slots * block_rows), np.int64),
            nodes=np.empty((n_threads, GROUP_ROWS), np.int64),
            walking=np.empty((n_threads, GROUP_ROWS), np.int64),
        )
        with Team(n_threads) as team:
            job = team.bind(walk_block, table.cells, self._forest, self._routes, batch)
            job.run(-(-table.n_rows // batch.task_rows))
        return np.asarray(batch.has_missing.any(axis=0))


def _choose_threads(n_jobs: int | None, n_walks: int) -> int:
    useful = max(1, n_walks // _WALKS_PER_THREAD)
    if useful == 1 and n_jobs is None:
        return 1  # Counting the cores would take longer than predicting.
    return min(useful, count_threads(n_jobs))
