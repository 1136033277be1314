"""Fills in a `Cells` record, and holds on to the memory that it points at."""

from typing import Any

import numpy as np

from bosky.data.cells import DENSE, STORAGE, Cells
from bosky.data.values import Array, as_held
from bosky.runtime.records import address_of

PER_COLUMN = ("address", "stride", "storage", "missing", "first_entry", "n_entries")


class Layout:
    def __init__(self, n_rows: int, n_columns: int) -> None:
        self.memory: list[Array] = []
        self.sparse: Any = None
        self.cells = Cells(
            n_rows=int(n_rows),
            rows=np.empty(0, np.int64),
            address=np.zeros(n_columns, np.int64),
            stride=np.zeros(n_columns, np.int64),
            storage=np.zeros(n_columns, np.uint8),
            missing=np.full(n_columns, np.nan),
            first_entry=np.full(n_columns, DENSE, np.int64),
            n_entries=np.zeros(n_columns, np.int64),
            entry_rows=np.empty(0, np.int64),
        )

    def place_column(self, column: int, array: Array, missing: float = np.nan) -> None:
        """Describe one dense column, replacing whatever stood there."""
        self._place(column, array, missing)
        self.cells.first_entry[column] = DENSE

    def place_matrix(self, columns: Array, matrix: Any, missing: float) -> None:
        """Describe the columns of a 2-D array, or of the table's one CSC array."""
        if isinstance(matrix, np.ndarray):
            stored = self._place(columns, matrix, missing)
            self.cells.address[columns] += np.arange(len(columns)) * stored.strides[1]
            return
        self.sparse = matrix
        stored = self._place(columns, matrix.data, missing)
        bounds = matrix.indptr.astype(np.int64)
        self.cells.address[columns] += bounds[:-1] * stored.strides[0]
        self.cells.first_entry[columns] = bounds[:-1]
        self.cells.n_entries[columns] = np.diff(bounds)
        self.cells = self.cells._replace(entry_rows=np.ascontiguousarray(matrix.indices, np.int64))

    def _place(self, columns: int | Array, array: Array, missing: float) -> Array:
        stored = as_stored(array)
        self.memory.append(stored)
        self.cells.address[columns] = address_of(stored)
        self.cells.stride[columns] = stored.strides[0]
        self.cells.storage[columns] = STORAGE[stored.dtype]
        self.cells.missing[columns] = as_held(missing, array.dtype)
        return stored


def as_stored(array: Array) -> Array:
    """The array itself if `read_column` knows its dtype, else a copy in one that it knows."""
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype in STORAGE and array.flags.aligned:
        return array
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)
