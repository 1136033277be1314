"""Predicts a few rows with nothing to set up.

A *desk* is a kernel that stays bound to memory of its own, into which each small batch is copied.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.absence import mark_stored
from bosky.data.entries import SparseRows, is_canonical, list_entries
from bosky.data.layout import Layout
from bosky.data.rows import plain_dtypes
from bosky.data.schema import Schema
from bosky.data.source import is_pandas_frame, is_sparse
from bosky.model.gaps import Gaps
from bosky.model.links import IDENTITY, Floats, Link
from bosky.model.parts import Parts
from bosky.model.predictor import MIN_SWEPT_ROWS, NO_CELLS, NO_LEAVES, NO_MARGINS, Predictor
from bosky.model.routing.block import predict_block
from bosky.model.routing.scatter import new_scatter, predict_sparse_block
from bosky.runtime.team import Call

# A batch takes the smallest desk that holds it.
_SIZES = (1, 16, MIN_SWEPT_ROWS - 1, 256, 512, 1024, 2048)
_MAX_CELLS = 2**16  # Beyond this, copying costs more than setting up.


class _Desk:
    """Room for `size` rows and their results. One thread at a time uses it."""

    _call: Call

    def __init__(self, desks: "Desks", size: int, link: Link) -> None:
        self._predictor, self._gaps, self._base = desks.predictor, desks.gaps, desks.base_margin
        self._is_median, self._is_long = self._predictor.is_median, size >= MIN_SWEPT_ROWS
        self._results = self._margins = np.zeros((size, len(self._base)))
        targets = self._margins, NO_LEAVES
        if self._is_median:
            targets = NO_MARGINS, np.zeros((size, self._predictor.n_trees), np.int32)
        self._method = self._predictor.sweeping if self._is_long else self._predictor.walking
        self._batch = self._method.new_batch(size, 1, *targets)._replace(
            is_watched=self._gaps.is_complete,
            base=self._base[:0] if self._is_median else self._base,
        )
        self._n_missing = self._batch.n_missing[0, : len(self._predictor.columns)]
        self._link: Call | None = None
        if link.work:
            self._link, self._results, self._link_rows = link.bind(
                self._margins, self._batch.n_rows
            )

    def _run(self, n_rows: int) -> Floats:
        batch = self._batch
        batch.n_rows[0] = n_rows
        self._n_missing.fill(0)
        for block in range(-(-n_rows // batch.block_rows)):
            self._call(block)
        if self._is_median:
            medians = self._predictor.median_of(batch.leaves[:n_rows])
            self._margins[:n_rows, 0] = self._base + medians
        if self._link:
            for block in range(-(-n_rows // self._link_rows)):
                self._link(block)
        self._gaps.warn(self._n_missing, n_rows)
        return self._results[:n_rows].copy()


class Desk(_Desk):
    def __init__(self, desks: "Desks", size: int, link: Link) -> None:
        super().__init__(desks, size, link)
        schema = desks.schema
        self._cells, layout = np.zeros((size, len(schema))), Layout(size, len(schema))
        layout.place_matrix(np.arange(len(schema)), self._cells, schema.missing)
        layout.cells.missing[list(schema.converted)] = math.nan
        records = layout.cells, self._method.plan, self._batch
        self._call = Call(predict_block, *records, is_long=self._is_long)

    def predict(self, X: NDArray[Any]) -> Floats:
        self._cells[: len(X)] = X
        return self._run(len(X))


class RowDesk(Desk):
    """Its `cells` are written in place, and its results are valid until the next row."""

    def __init__(self, desks: "Desks", link: Link) -> None:
        super().__init__(desks, 1, link)
        self.cells, self._own, self._alarm = (
            self._cells[0],
            self._results[0],
            self._batch.alarm.data,
        )
        self._route, self._finish = self._call.bare(), self._link and self._link.bare()

    def predict_row(self) -> Floats:
        """Quick, unless it must warn."""
        if self._is_median or self._route() > 0 or self._alarm[0]:
            self._run(1)
            self._alarm[0] = 0
        elif self._finish:
            self._finish()
        return self._own  # type: ignore[no-any-return]


class SparseDesk(_Desk):
    def __init__(self, desks: "Desks", size: int, link: Link) -> None:
        super().__init__(desks, size, link)
        self._schema, self._n_columns, method = desks.schema, len(desks.schema), self._method
        room = min(size * self._n_columns, _MAX_CELLS)
        self._starts, self._columns = np.zeros(size + 1, np.int64), np.empty(room, np.int64)
        self._values = np.empty(room)
        marker = self._schema.sparse_marker
        entries = list_entries(self._starts, self._columns, self._values, marker)
        inputs, self._batch = self._batch.dense, self._batch._replace(dense=np.zeros(0, np.int64))
        self._inner = Call(predict_block, NO_CELLS, method.plan, self._batch)
        input_of = desks.predictor.input_of
        scatter = new_scatter(self._inner, method, self._batch, inputs, input_of, room)
        records = entries, method.plan, self._batch, scatter
        self._call = Call(predict_sparse_block, *records, is_long=self._is_long)
        self._is_canonical = Call(is_canonical, entries)

    def predict(self, X: Any) -> Floats | None:
        """None, if the matrix has duplicates or faults: the general path deals with those."""
        starts, columns, values = X.indptr, X.indices, X.data
        n_rows, n_entries = X.shape[0], len(values)
        if len(starts) != n_rows + 1 or not starts[-1] == len(columns) == n_entries:
            return None
        if n_entries > len(self._values):
            return None
        self._starts[: n_rows + 1] = starts
        self._columns[:n_entries] = columns
        self._values[:n_entries] = mark_stored(values, self._schema)
        return self._run(n_rows) if self._is_canonical(n_rows, self._n_columns) else None


class Desks:
    """A model's free desks. There are never more of a kind than threads have needed at once."""

    def __init__(self, parts: Parts, predictor: Predictor, schema: Schema) -> None:
        """`schema` is the one that tables are read by."""
        self.predictor, self.gaps, self.schema = predictor, Gaps(parts, predictor.columns), schema
        self.base_margin = parts.base_margin
        self.takes_sparse_rows = not parts.derived and SparseRows.can_follow(schema)
        self._dtypes, self._n_columns = plain_dtypes(schema), len(schema)
        self._width = max(parts.n_outputs, parts.n_trees * predictor.is_median)
        self._free: defaultdict[tuple[type, int, Link], list[Any]] = defaultdict(list)

    @cached_property
    def _most_rows(self) -> int:
        return min(_SIZES[-1], 2 * self.predictor.rows_per_thread - 1)

    def predict(self, X: Any, link: Link) -> Floats | None:
        """The link's values; or None, unless X is small and its numbers are the cells."""
        if type(X) is np.ndarray:
            return self.predict_cells(X, link) if X.dtype in self._dtypes else None
        if not is_sparse(X):
            return self.predict(X.to_numpy(), link) if self._is_plain_frame(X) else None
        if self.takes_sparse_rows and X.format == "csr" and X.dtype in self._dtypes:
            return self._at_desk(SparseDesk, X, self._width, link)
        return None

    def predict_cells(self, cells: NDArray[Any], link: Link = IDENTITY) -> Floats | None:
        """The same for an array that holds the cells of `schema`, whatever its columns."""
        return self._at_desk(Desk, cells, max(self._width, self._n_columns), link)

    def _at_desk(
        self, kind: type[Desk | SparseDesk], X: Any, width: int, link: Link
    ) -> Floats | None:
        shape = X.shape
        if shape[1:] != (self._n_columns,):
            return None
        if not 0 < shape[0] <= self._most_rows:
            return None
        size = _SIZES[bisect_left(_SIZES, shape[0])]
        if size * width > _MAX_CELLS:
            return None
        free = self._free[kind, size, link]
        try:
            desk = free.pop()
        except IndexError:
            desk = kind(self, size, link)
        values: Floats | None = desk.predict(X)
        free.append(desk)
        return values

    def _is_plain_frame(self, X: Any) -> bool:
        """Whether X is a small frame that reads as its array does, if that holds numbers."""
        schema = self.schema
        # A marker is matched in each column's own dtype, which the array would lose.
        if not (self._dtypes and math.isnan(schema.missing) and is_pandas_frame(X)):
            return False
        n_rows, n_columns = X.shape
        is_small = n_rows <= self._most_rows and n_rows * n_columns <= _MAX_CELLS
        return is_small and tuple(map(str, X.columns.tolist())) == schema.names
