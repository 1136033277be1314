"""A sparse table row by row, so that reading a row costs only as much as it stores."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.absence import mark_matrix
from bosky.data.cells import STORAGE, load_stored
from bosky.data.layout import as_stored
from bosky.data.matching import check_width
from bosky.data.schema import Schema
from bosky.data.source import to_canonical
from bosky.data.values import EXACT_INTEGERS, Array, as_held
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import read_at, signed
from bosky.runtime.records import address_of


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A table that is all one checked CSR or CSC array, with nothing kept for each column."""

    matrix: Any
    missing: float

    @property
    def n_rows(self) -> int:
        return int(self.matrix.shape[0])

    def take(self, rows: Any) -> "SparseRows":
        return SparseRows(self.matrix[rows], self.missing)

    @staticmethod
    def can_follow(schema: Schema) -> bool:
        """Whether the entries, as float64, are the schema's cells and match its marker."""
        return not schema.converted and not abs(schema.missing) >= EXACT_INTEGERS


def read_sparse_rows(X: Any, schema: Schema, *, by_row: bool) -> SparseRows:
    matrix = to_canonical(X, by_row=by_row)
    check_width(matrix.shape[1], schema)
    return SparseRows(mark_matrix(matrix, schema), schema.sparse_marker)


class Entries(NamedTuple):
    """A CSR array with no duplicates. Addresses let kernels read it in place, in any dtype."""

    first_entry: NDArray[np.int64]  # Of each row, and one extra.
    columns: int
    has_wide_columns: bool  # Whether they are int64, and not int32.
    values: int
    stride: int
    storage: int
    missing: float
    memory: "_Memory"


class _Memory(NamedTuple):
    """Keeps what the addresses point at alive."""

    columns: NDArray[np.uint8]
    values: NDArray[np.uint8]


def list_entries(first_entry: Array, columns: Array, data: Array, missing: float) -> Entries:
    """From the three arrays of a CSR matrix."""
    values, is_wide = np.ascontiguousarray(as_stored(data)), columns.dtype != np.int32
    columns = np.ascontiguousarray(columns, np.int64 if is_wide else np.int32)
    return Entries(
        first_entry=np.require(first_entry, np.int64, ["C", "A"]),
        columns=address_of(columns),
        has_wide_columns=is_wide,
        values=address_of(values),
        stride=values.itemsize,
        storage=STORAGE[values.dtype],
        missing=float(as_held(missing, data.dtype)),
        memory=_Memory(columns.view(np.uint8), values.view(np.uint8)),
    )


@task
def is_canonical(n_rows: int, n_columns: int, entries: Entries) -> int:
    """Whether rows follow each other up to the last's end, and their columns rise within range."""
    first_entry = entries.first_entry
    for row in range(n_rows):
        if not 0 <= first_entry[row] <= first_entry[row + 1] <= first_entry[n_rows]:
            return 0
        last = -1
        for entry in range(first_entry[row], first_entry[row + 1]):
            if not last < column_of(entries, entry) < n_columns:
                return 0
            last = column_of(entries, entry)
    return int(first_entry[0] == 0)


@kernel
def column_of(entries: Entries, entry: int) -> int:
    if entries.has_wide_columns:
        return int(read_at(entries.columns + 8 * entry, np.int64))
    return int(signed(read_at(entries.columns + 4 * entry, np.int32)))


@kernel
def value_of(entries: Entries, entry: int) -> float:
    return load_stored(entries.values + entry * entries.stride, entries.storage)
