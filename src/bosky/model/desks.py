"""Predicts a few rows with nothing to set up: they are copied to where a bound kernel looks."""

import math

import numpy as np
from numpy.typing import NDArray

from bosky.data.layout import Layout
from bosky.data.rows import plain_dtypes
from bosky.data.schema import Schema
from bosky.model.block import predict_block
from bosky.model.gaps import Gaps
from bosky.model.predictor import MIN_SWEPT_ROWS, NO_LEAVES, NO_MARGINS, Predictor
from bosky.runtime.team import Call

_SIZES = (8, MIN_SWEPT_ROWS - 1, 256, 2048)  # A batch takes the smallest desk that holds it.
_MAX_CELLS = 2**16  # Beyond this, copying costs more than setting up.


class Desk:
    """Room for `size` rows and their margins. One thread at a time uses it."""

    def __init__(self, desks: "Desks", size: int) -> None:
        predictor, schema, base = desks.predictor, desks.schema, desks.base_margin
        self._predictor, self._gaps, self._base = predictor, desks.gaps, base
        self.cells, self.margins = np.zeros((size, len(schema))), np.zeros((size, len(base)))
        self._layout = Layout(size, len(schema))
        self._layout.place_matrix(np.arange(len(schema)), self.cells, schema.missing)
        self._layout.cells.missing[list(schema.converted)] = math.nan
        results = self.margins, NO_LEAVES
        if desks.is_median:
            results = NO_MARGINS, np.zeros((size, predictor.n_trees), np.int32)
        method = predictor.sweeping if size >= MIN_SWEPT_ROWS else predictor.walking
        self._batch = predictor.new_batch(method, size, 1, *results)._replace(
            is_watched=desks.gaps.is_complete, base=base[:0] if desks.is_median else base
        )
        self._n_missing = self._batch.n_missing[0, : len(predictor.columns)]
        is_long = size >= MIN_SWEPT_ROWS
        self._call = Call(
            predict_block, self._layout.cells, method.plan, self._batch, is_long=is_long
        )
        self.first_cells, self._first_margins = self.cells[0], memoryview(self.margins[0])
        self._bare = self._call.bare()
        self._alarm, self._is_median = memoryview(self._batch.alarm), desks.is_median

    def predict(self, n_rows: int) -> None:
        """Fill the first `margins` from the first `cells`."""
        batch = self._batch
        batch.n_rows[0] = n_rows
        self._n_missing.fill(0)
        for block in range(-(-n_rows // batch.block_rows)):
            self._call(block)
        if self._is_median:
            self.margins[:n_rows, 0] = self._base + self._predictor.median_of(batch.leaves[:n_rows])
        self._gaps.warn(self._n_missing, n_rows)

    def predict_one(self) -> list[float]:
        """The margins of a desk of one row, in less time while there is nothing to report."""
        if self._is_median or self._bare() > 0 or self._alarm[0]:
            self._alarm[0] = 0
            self.predict(1)
        return self._first_margins.tolist()  # type: ignore[return-value]


class Desks:
    """A model's free desks. There are never more of a size than threads have needed at once."""

    def __init__(
        self,
        predictor: Predictor,
        gaps: Gaps,
        schema: Schema,
        base_margin: NDArray[np.float64],
        is_median: bool,
    ) -> None:
        """`schema` is the one that tables are read by."""
        self.predictor, self.gaps, self.schema = predictor, gaps, schema
        self.base_margin, self.is_median = base_margin, is_median
        width = max(len(schema), len(base_margin), predictor.n_trees * is_median)
        self._free: dict[int, list[Desk]] = {n: [] for n in _SIZES if n * width <= _MAX_CELLS}
        self._most_rows = min(max(self._free, default=0), 2 * predictor.rows_per_thread - 1)
        self.dtypes = plain_dtypes(schema)

    def predict(self, X: object) -> NDArray[np.float64] | None:
        """The margins; or None, unless X is a small array whose numbers are the cells."""
        if type(X) is not np.ndarray or X.ndim != 2 or X.dtype not in self.dtypes:
            return None
        n_rows, n_columns = X.shape
        if not 0 < n_rows <= self._most_rows or n_columns != len(self.schema):
            return None
        size = next(size for size in self._free if size >= n_rows)
        try:
            desk = self._free[size].pop()
        except IndexError:
            desk = Desk(self, size)
        desk.cells[:n_rows] = X
        desk.predict(n_rows)
        margins = desk.margins[:n_rows].copy()
        self._free[size].append(desk)
        return margins
