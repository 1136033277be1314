"""Reads a sparse matrix as XGBoost does: an absent entry is missing, and a stored zero is not.

To the kernels an absent entry is 0, so 0 is made the marker, and stored zeros get a stand-in.
"""

from typing import Any

import numpy as np

from bosky.data.schema import Schema
from bosky.data.values import Array, as_held

# It is on zero's side of `x <= threshold` for any threshold between float32s.
STORED_ZERO = -1e-300


def mark_stored(values: Array, schema: Schema) -> Array:
    """The stored values, changed in a copy if need be, to be read with `schema.sparse_marker`."""
    if not schema.absent_is_missing or schema.missing == 0:
        return values
    is_missing = values == as_held(schema.missing, values.dtype)
    if values.all() and not is_missing.any():
        return values
    marked = values.astype(np.float64)
    marked[values == 0], marked[is_missing] = STORED_ZERO, np.nan
    return marked


def mark_matrix(matrix: Any, schema: Schema) -> Any:
    """The same for a whole CSR or CSC array with no duplicates."""
    values = mark_stored(matrix.data, schema)
    if values is matrix.data:
        return matrix
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)


def read_stored(matrix: Any, column: int) -> Array:
    """A column of a CSC array, with NaN where nothing is stored. Levels have no stand-in."""
    entries = slice(*matrix.indptr[column : column + 2])
    dense = np.full(matrix.shape[0], np.nan, np.result_type(matrix.dtype, np.float32))
    dense[matrix.indices[entries]] = matrix.data[entries]
    return dense
