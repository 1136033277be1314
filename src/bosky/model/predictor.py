"""Chooses how a table's rows go down the trees, and spreads them over threads."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import DENSE
from bosky.data.entries import Entries, SparseRows, list_entries
from bosky.data.formulas import NO_FORMULAS, Formulas
from bosky.data.layout import Layout
from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.model.forest import Forest
from bosky.model.links import Floats
from bosky.model.median import weighted_median
from bosky.model.routing.batch import MAX_STRIP_BYTES, Method, Plan
from bosky.model.routing.block import predict_block
from bosky.model.routing.crowns import MAX_SPLITS, NO_CROWNS, plan_crowns
from bosky.model.routing.routes import plan_routes
from bosky.model.routing.scatter import UNUSED, new_scatter, predict_sparse_block
from bosky.model.routing.sweep import GROUP_ROWS
from bosky.runtime.team import Call, Team, count_threads
from bosky.runtime.vectors import LANES

Rows = Table | SparseRows
Counts = NDArray[np.int64]

NO_MARGINS, NO_LEAVES = np.empty((0, 0)), np.empty((0, 0), np.int32)
MIN_SWEPT_ROWS = 48  # A sweep takes as long for these as for a whole group.

_STEPS_PER_THREAD = 600_000  # About half a millisecond: less does not repay starting a thread.
_MIN_SWEPT_WALKS = 50_000  # Rows times trees that repay planning the crowns.
# Ranking a column costs about as much as a step, and a sweep spares the first steps of each tree.
_CROWN_LEVELS, _STEPS_THAT_REPAY_RANKING = 7, 100
_MAX_MEDIAN_VALUES = 2**18  # Rows times trees whose values are held at once.
NO_CELLS, _NO_BASE = Layout(0, 0).cells, np.empty(0)


class Predictor:
    """Predicts with a forest that has been validated. Calls share nothing that they write.

    `schema` has the columns that the trees count. Each method also tells how many values were
    missing in each of `columns`, which are those that the trees depend on.
    """

    def __init__(
        self,
        forest: Forest,
        schema: Schema,
        formulas: Formulas = NO_FORMULAS,
        is_median: bool = False,
    ) -> None:
        self.is_median = is_median
        self._forest, self._formulas, self._n_columns = forest, formulas, len(schema)
        self._routes = plan_routes(forest, schema, formulas.recipes)
        self.n_trees, self.columns = forest.n_trees, self._routes.column
        self._inputs = np.arange(len(self.columns))

    def add_trees(self, rows: Rows, margins: NDArray[np.float64], n_jobs: int | None) -> Counts:
        """Add every tree, in order, to `margins`, of shape (rows, outputs)."""
        return self._run(rows, margins, NO_LEAVES, n_jobs)

    def find_margins(self, rows: Rows, start: Floats, n_jobs: int | None) -> tuple[Floats, Counts]:
        """`start` plus the trees' sum or median. It has one row of outputs, or one for each row."""
        margins = np.empty((rows.n_rows, start.shape[-1]))
        if start.ndim == 1 and not self.is_median:  # Each thread then maps its own memory.
            return margins, self._run(rows, margins, NO_LEAVES, n_jobs, start)
        margins[:] = start
        add = self._add_median if self.is_median else self.add_trees
        return margins, add(rows, margins, n_jobs)

    def _add_median(self, rows: Rows, margins: Floats, n_jobs: int | None) -> Counts:
        n_missing = np.zeros(len(self.columns), np.int64)
        step = max(1, _MAX_MEDIAN_VALUES // self._forest.n_trees)
        for start in range(0, rows.n_rows, step):
            stop = min(start + step, rows.n_rows)
            part = rows.take(np.arange(start, stop)) if step < rows.n_rows else rows
            leaves, counts = self.find_leaves(part, n_jobs)
            margins[start:stop, 0] += self.median_of(leaves)
            n_missing += counts
        return n_missing

    def median_of(self, leaves: NDArray[np.int32]) -> NDArray[np.float64]:
        forest = self._forest
        return weighted_median(
            forest.value[:, 0].take(leaves + forest.first_node[:-1]), forest.weight
        )

    def find_leaves(self, rows: Rows, n_jobs: int | None) -> tuple[NDArray[np.int32], Counts]:
        leaves = np.empty((rows.n_rows, self._forest.n_trees), np.int32)
        return leaves, self._run(rows, NO_MARGINS, leaves, n_jobs)

    @cached_property
    def rows_per_thread(self) -> int:
        """The fewest rows that are worth a thread of their own."""
        sizes = np.diff(self._forest.first_node)
        n_steps = np.where(sizes <= 2 * MAX_SPLITS + 1, 1, np.log2(sizes)).sum()
        return int(_STEPS_PER_THREAD / (n_steps + 2 * len(self.columns) + 1)) + 1

    @cached_property
    def walking(self) -> Method:
        return Method(Plan(self._formulas, self._routes, NO_CROWNS))

    @cached_property
    def sweeping(self) -> Method:
        """Or walking, for a forest whose sweeps would save little or need too much scratch."""
        routes = self._routes
        n_spared_steps = np.minimum(routes.depth[:-1], _CROWN_LEVELS).sum()
        if n_spared_steps < min(len(routes.missing_key), _STEPS_THAT_REPAY_RANKING):
            return self.walking
        method = Method(Plan(self._formulas, self._routes, plan_crowns(self._routes)))
        fits = method.n_strips * GROUP_ROWS <= MAX_STRIP_BYTES
        return method if fits and method.most_rows >= MIN_SWEPT_ROWS else self.walking

    def _run(
        self,
        rows: Rows,
        margins: NDArray[np.float64],
        leaves: NDArray[np.int32],
        n_jobs: int | None,
        base: Floats = _NO_BASE,
    ) -> Counts:
        n_threads = _choose_threads(n_jobs, rows.n_rows // self.rows_per_thread)
        is_swept = rows.n_rows >= max(GROUP_ROWS, _MIN_SWEPT_WALKS // max(self._forest.n_trees, 1))
        method = self.sweeping if is_swept else self.walking
        block_rows = -(-rows.n_rows // n_threads)
        cells = rows.cells if isinstance(rows, Table) else NO_CELLS
        sparse = self._list_entries(rows)
        if sparse and not is_swept:  # Filling a block with zeros must not outweigh the rest.
            block_rows = block_rows // 16 + 1
        batch = method.new_batch(block_rows, n_threads, margins, leaves)._replace(base=base)
        if sparse:
            entries, inputs, input_of = sparse
            batch = batch._replace(dense=np.delete(self._inputs, inputs))
        call = Call(predict_block, cells, method.plan, batch)
        with Team(n_threads) as team:
            n_blocks = -(-rows.n_rows // batch.block_rows)
            if sparse and n_blocks:
                most = int(np.diff(entries.first_entry).max()) * batch.block_rows
                scatter = new_scatter(call, method, batch, inputs, input_of, most)
                team.bind(predict_sparse_block, entries, method.plan, batch, scatter).run(n_blocks)
            elif n_blocks:
                team.run(call, n_blocks)
        return np.asarray(batch.n_missing[:, :-LANES].sum(axis=0))

    def _list_entries(self, rows: Rows) -> tuple[Entries, Counts, NDArray[np.int32]] | None:
        """The sparse inputs row by row, which they are, and the input of each column there."""
        if isinstance(rows, SparseRows):
            matrix, inputs = rows.matrix, self._inputs
            if matrix.format == "csr":
                return _entries_of(matrix, rows.missing), inputs, self.input_of
            matrix = matrix[:, self.columns].tocsr()
            return _entries_of(matrix, rows.missing), inputs, inputs.astype(np.int32)
        if rows.sparse is None:
            return None
        cells, columns = rows.cells, self.columns[self.columns < rows.n_columns]
        inputs = np.flatnonzero(cells.first_entry[columns] != DENSE)
        columns = columns[inputs]
        if rows.n_rows * len(inputs) < 4 * cells.n_entries[columns].sum() + rows.sparse.shape[0]:
            return None  # Reading them by column, zeros and all, is quicker.
        matrix = rows.sparse[:, columns].tocsr()
        matrix = matrix[cells.rows] if len(cells.rows) else matrix
        return _entries_of(matrix, rows.schema.sparse_marker), inputs, inputs.astype(np.int32)

    @cached_property
    def input_of(self) -> NDArray[np.int32]:
        input_of = np.full(self._n_columns, UNUSED, np.int32)
        input_of[self.columns] = self._inputs
        return input_of


def check_threads(n_jobs: int | None) -> None:
    """Refuse a bad `n_jobs` without counting the cores, which can take longer than predicting."""
    if not (n_jobs is None or (type(n_jobs) is int and n_jobs < 0)):
        count_threads(n_jobs)


def _choose_threads(n_jobs: int | None, n_useful: int) -> int:
    check_threads(n_jobs)
    return min(n_useful, count_threads(n_jobs)) if n_useful > 1 else 1


def _entries_of(matrix: Any, missing: float) -> Entries:
    return list_entries(matrix.indptr, matrix.indices, matrix.data, missing)
