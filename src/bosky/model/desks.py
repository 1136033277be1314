"""Predicts a few rows with nothing to set up: they are copied to where a bound kernel looks."""

import math
from collections import defaultdict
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
from bosky.model.parts import Parts
from bosky.model.predictor import MIN_SWEPT_ROWS, NO_CELLS, NO_LEAVES, NO_MARGINS, Predictor
from bosky.model.routing.block import predict_block
from bosky.model.routing.scatter import Scatter, predict_sparse_block
from bosky.runtime.team import Call

_SIZES = (16, MIN_SWEPT_ROWS - 1, 256, 2048)  # A batch takes the smallest desk that holds it.
_MAX_CELLS = 2**16  # Beyond this, copying costs more than setting up.


class _Desk:
    """Room for `size` rows and their margins. One thread at a time uses it."""

    _call: Call

    def __init__(self, desks: "Desks", size: int) -> None:
        self._predictor, self._gaps, self._base = desks.predictor, desks.gaps, desks.base_margin
        self._is_median, self._is_long = desks.is_median, size >= MIN_SWEPT_ROWS
        self._margins = np.zeros((size, len(self._base)))
        results = self._margins, NO_LEAVES
        if self._is_median:
            results = NO_MARGINS, np.zeros((size, self._predictor.n_trees), np.int32)
        self._method = self._predictor.sweeping if self._is_long else self._predictor.walking
        self._batch = self._method.new_batch(size, 1, *results)._replace(
            is_watched=self._gaps.is_complete,
            base=self._base[:0] if self._is_median else self._base,
        )
        self._n_missing = self._batch.n_missing[0, : len(self._predictor.columns)]

    def _run(self, n_rows: int) -> NDArray[np.float64]:
        batch = self._batch
        batch.n_rows[0] = n_rows
        self._n_missing.fill(0)
        for block in range(-(-n_rows // batch.block_rows)):
            self._call(block)
        if self._is_median:
            self._margins[:n_rows, 0] = self._base + self._predictor.median_of(
                batch.leaves[:n_rows]
            )
        self._gaps.warn(self._n_missing, n_rows)
        return self._margins[:n_rows].copy()


class Desk(_Desk):
    def __init__(self, desks: "Desks", size: int) -> None:
        super().__init__(desks, size)
        schema = desks.schema
        self._cells, layout = np.zeros((size, len(schema))), Layout(size, len(schema))
        layout.place_matrix(np.arange(len(schema)), self._cells, schema.missing)
        layout.cells.missing[list(schema.converted)] = math.nan
        records = layout.cells, self._method.plan, self._batch
        self._call = Call(predict_block, *records, is_long=self._is_long)
        self.first_cells, self._first_margins = self._cells[0], memoryview(self._margins[0])
        self._bare, self._alarm = self._call.bare(), self._batch.alarm.data

    def predict(self, X: NDArray[Any]) -> NDArray[np.float64]:
        self._cells[: len(X)] = X
        return self._run(len(X))

    def predict_one(self) -> list[float]:
        """The margins of `first_cells`, in a desk of one row: quick unless it must warn."""
        if self._is_median or self._bare() > 0 or self._alarm[0]:
            self._run(1)
            self._alarm[0] = 0
        return self._first_margins.tolist()  # type: ignore[return-value]


class SparseDesk(_Desk):
    def __init__(self, desks: "Desks", size: int) -> None:
        super().__init__(desks, size)
        predictor, plan = desks.predictor, self._method.plan
        self._starts, self._columns = np.zeros(size + 1, np.int64), np.zeros(_MAX_CELLS, np.int64)
        self._values, self._n_columns = np.zeros(_MAX_CELLS), len(desks.schema)
        self._schema = schema = desks.schema
        entries = list_entries(self._starts, self._columns, self._values, schema.sparse_marker)
        inputs, self._batch = self._batch.dense, self._batch._replace(dense=np.zeros(0, np.int64))
        self._inner = Call(predict_block, NO_CELLS, plan, self._batch)
        scatter = Scatter(self._inner.address, inputs, predictor.input_of, np.zeros(1, np.bool_))
        records = entries, plan, self._batch, scatter
        self._call = Call(predict_sparse_block, *records, is_long=self._is_long)
        self._is_canonical = Call(is_canonical, entries)

    def predict(self, X: Any) -> NDArray[np.float64] | None:
        """None, if the matrix has duplicates or faults: the general path deals with those."""
        n_rows, n_entries = X.shape[0], len(X.data)
        if len(X.indptr) != n_rows + 1 or not X.indptr[-1] == len(X.indices) == n_entries:
            return None
        self._starts[: n_rows + 1] = X.indptr
        self._columns[:n_entries] = X.indices
        self._values[:n_entries] = mark_stored(X.data, self._schema)
        return self._run(n_rows) if self._is_canonical(n_rows, self._n_columns) else None


class Desks:
    """A model's free desks. There are never more of a kind than threads have needed at once."""

    def __init__(self, parts: Parts, predictor: Predictor, schema: Schema) -> None:
        """`schema` is the one that tables are read by."""
        self.predictor, self.gaps, self.schema = predictor, Gaps(parts, predictor.columns), schema
        self.base_margin, self.is_median = parts.base_margin, parts.link == "median"
        self.takes_sparse_rows = not parts.derived and SparseRows.can_follow(schema)
        self._dtypes = plain_dtypes(schema)
        self._width = max(parts.n_outputs, parts.n_trees * self.is_median)
        self._most_rows = min(_SIZES[-1], 2 * predictor.rows_per_thread - 1)
        self._free: defaultdict[tuple[type, int], list[Any]] = defaultdict(list)

    def predict(self, X: Any) -> NDArray[np.float64] | None:
        """The margins; or None, unless X is small, and its numbers are the cells themselves."""
        kind: type[Desk | SparseDesk]
        if type(X) is not np.ndarray and self._is_plain_frame(X):
            X = X.to_numpy()
        if type(X) is np.ndarray:
            kind, width = Desk, max(self._width, len(self.schema))
        elif self.takes_sparse_rows and is_sparse(X) and X.format == "csr":
            kind, width = SparseDesk, self._width
        else:
            return None
        if X.shape[1:] != (len(self.schema),) or X.dtype not in self._dtypes:
            return None
        if not 0 < X.shape[0] <= self._most_rows:
            return None
        size = next(size for size in _SIZES if size >= X.shape[0])
        if size * width > _MAX_CELLS or (kind is SparseDesk and len(X.data) > _MAX_CELLS):
            return None
        free = self._free[kind, size]
        try:
            desk = free.pop()
        except IndexError:
            desk = kind(self, size)
        margins: NDArray[np.float64] | None = desk.predict(X)
        free.append(desk)
        return margins

    def _is_plain_frame(self, X: Any) -> bool:
        """Whether X is a small frame that reads as its array does, if that holds numbers."""
        schema = self.schema
        # A marker is matched in each column's own dtype, which the array would lose.
        if not (self._dtypes and math.isnan(schema.missing) and is_pandas_frame(X)):
            return False
        n_rows, n_columns = X.shape
        is_small = n_rows <= self._most_rows and n_rows * n_columns <= _MAX_CELLS
        return is_small and tuple(map(str, X.columns.tolist())) == schema.names
