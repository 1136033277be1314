"""Tables that grow in files, and come back in containers that are read in place."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from bosky.data.matching import match_columns
from bosky.data.schema import Column, Kind, Schema
from bosky.data.source import Source, read_source, to_canonical
from bosky.data.streams.spools import Allowance, ArraySpool, ColumnSpool
from bosky.data.values import Values, is_large


class FrameSpool:
    def __init__(self, folder: Path, first: Source, allowance: Allowance) -> None:
        names = first.names or [f"x{i}" for i in range(first.n_columns)]
        self._schema = Schema(tuple(map(Column, names)), first.names is not None)
        self._columns = [ColumnSpool(folder, f"column {name!r}", allowance) for name in names]

    def append(self, X: Any) -> int:
        source = read_source(X)
        for spool, position in zip(self._columns, match_columns(source, self._schema).tolist()):
            spool.append(source.column(position))
        return source.n_rows

    def finish(self, _: int) -> Any:
        return pa.table([to_arrow(one.finish()) for one in self._columns], self._schema.names)


class MatrixSpool:
    def __init__(self, folder: Path) -> None:
        self._cells = ArraySpool(folder)

    def append(self, X: Any) -> int:
        source = read_source(X)
        if source.singles:
            raise TypeError("X holds objects, but the first batch held plain numbers.")
        self._cells.append(source.blocks[0].matrix.ravel())
        return source.n_rows

    def finish(self, n_columns: int) -> Any:
        return self._cells.finish().reshape(-1, n_columns)


class SparseSpool:
    def __init__(self, folder: Path) -> None:
        self._values, self._columns, self._ends = (ArraySpool(folder) for _ in range(3))
        self._ends.append(np.zeros(1, np.int64))

    def append(self, X: Any) -> int:
        matrix = to_canonical(X, by_row=True)
        self._ends.append(self._values.n_items + matrix.indptr[1:].astype(np.int64))
        self._values.append(matrix.data)
        self._columns.append(matrix.indices)
        return int(matrix.shape[0])

    def finish(self, n_columns: int) -> Any:
        arrays = self._values.finish(), self._columns.finish(), self._ends.finish()
        return csr_array(arrays, (self._ends.n_items - 1, n_columns)).tocsc()


def to_arrow(values: Values) -> Any:
    """Without nulls or bits if possible: to read those, Arrow makes copies that obey no limit."""
    kind, array, codes, declared = values
    if codes is not None and (declared or kind is Kind.CATEGORY):
        dictionary = to_arrow(Values(kind, array)) if kind is Kind.TIME else pa.array(array)
        return pa.DictionaryArray.from_arrays(codes.astype(np.int64), dictionary, safe=False)
    if array.dtype.kind in "mM":
        array = array.astype(np.result_type(array.dtype, f"{array.dtype.kind}8[s]"), copy=False)
        array = array if codes is None else np.append(array, np.array("NaT", array.dtype))[codes]
        if kind is Kind.TIME:
            array = array.astype("m8[ns]", copy=False)
        arrow_type = pa.time64("ns") if kind is Kind.TIME else pa.from_numpy_dtype(array.dtype)
        return pa.Array.from_buffers(arrow_type, len(array), [None, pa.py_buffer(array.view("i8"))])
    if codes is None:
        return pa.array(array.view(np.uint8) if array.dtype.kind == "b" else array)
    if is_large(array):
        return pa.array(array, mask=codes < 0)
    return pa.array(values.spread(array.astype(np.promote_types(array.dtype, np.float32))))
