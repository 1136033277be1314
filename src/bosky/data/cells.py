"""The cells of a table as kernels see them, and the one kernel that reads them.

Columns are described by address, stride and storage type, so that one compiled function reads
the user's memory in place, whatever its layout and dtype.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import read_at

FLOAT32, FLOAT64, INT64, INT32, INT16, INT8, UINT8 = range(7)
STORAGE: dict[np.dtype[Any], int] = {
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.int64): INT64,
    np.dtype(np.int32): INT32,
    np.dtype(np.int16): INT16,
    np.dtype(np.int8): INT8,
    np.dtype(np.uint8): UINT8,
}
DENSE = -1
_PAST_ALL_ROWS = 2**62


class Cells(NamedTuple):
    """Valid only while the Table that it came from is alive."""

    n_rows: int
    # The stored row behind each row. Empty if they are the same.
    rows: NDArray[np.int64]
    # One element a column. A sparse column's address and stride describe its entries.
    address: NDArray[np.int64]
    stride: NDArray[np.int64]
    storage: NDArray[np.uint8]
    missing: NDArray[np.float64]
    first_entry: NDArray[np.int64]  # Into `entry_rows`, or DENSE.
    n_entries: NDArray[np.int64]
    # The row of each sparse entry, increasing within a column.
    entry_rows: NDArray[np.int64]


@kernel
def read_column(cells: Cells, column: int, start: int, out: NDArray[np.float64]) -> None:
    """Fill `out` with rows `start` to `start + len(out)`: numbers, codes, and NaN if missing."""
    address, stride, storage = cells.address[column], cells.stride[column], cells.storage[column]
    count = len(out)
    if cells.first_entry[column] != DENSE:
        _read_sparse(cells, column, start, out)
    elif len(cells.rows):
        for i in range(count):
            out[i] = load_stored(address + cells.rows[start + i] * stride, storage)
    elif storage == FLOAT32 and stride == 4:
        for i in range(count):
            out[i] = _read_item(address, start + i, np.float32)
    elif storage == FLOAT64 and stride == 8:
        for i in range(count):
            out[i] = _read_item(address, start + i, np.float64)
    else:
        for i in range(count):
            out[i] = load_stored(address + (start + i) * stride, storage)

    missing = cells.missing[column]
    if missing == missing:
        for i in range(count):
            out[i] = np.nan if out[i] == missing else out[i]


@intrinsic
def _read_item(typing: Any, address: Any, index: Any, dtype: Any) -> Any:
    """Item `index` from `address`. LLVM vectorises over an index, but not over raw addresses."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(signature.return_type)
        first = builder.inttoptr(arguments[0], item.as_pointer())
        return builder.load(builder.gep(first, [arguments[1]]))

    return dtype.instance_type(types.int64, types.int64, dtype), lower


@kernel
def load_stored(address: int, storage: int) -> float:
    if storage == FLOAT32:
        return float(read_at(address, np.float32))
    if storage == FLOAT64:
        return float(read_at(address, np.float64))
    if storage == INT64:
        return float(read_at(address, np.int64))
    if storage == INT32:
        return float(read_at(address, np.int32))
    if storage == INT16:
        return float(read_at(address, np.int16))
    if storage == INT8:
        return float(read_at(address, np.int8))
    return float(read_at(address, np.uint8))


@kernel
def _read_sparse(cells: Cells, column: int, start: int, out: NDArray[np.float64]) -> None:
    address, stride, storage = cells.address[column], cells.stride[column], cells.storage[column]
    entry_rows = cells.entry_rows
    first = cells.first_entry[column]
    end = first + cells.n_entries[column]
    # `entry` is the first one at or after the row. It serves until a row passes it or turns back.
    entry, next_row = end, _PAST_ALL_ROWS
    for i in range(len(out)):
        row = cells.rows[start + i] if len(cells.rows) else start + i
        if row < next_row or (entry < end and entry_rows[entry] < row):
            entry, high = first, end
            while entry < high:
                middle = (entry + high) >> 1
                if entry_rows[middle] < row:
                    entry = middle + 1
                else:
                    high = middle
        out[i] = 0.0
        if entry < end and entry_rows[entry] == row:
            out[i] = load_stored(address + (entry - first) * stride, storage)
            entry += 1
        next_row = row + 1


@kernel
def read_entries(cells: Cells, column: int, out: NDArray[np.float64]) -> None:
    """Fill `out` with a sparse column's entries, and then the value of the rows that have none."""
    address, stride, storage = cells.address[column], cells.stride[column], cells.storage[column]
    for i in range(cells.n_entries[column] + 1):
        value = load_stored(address + i * stride, storage) if i < cells.n_entries[column] else 0.0
        out[i] = np.nan if value == cells.missing[column] else value
