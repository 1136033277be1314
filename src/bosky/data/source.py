"""Recognises the user's container and takes it apart into NumPy pieces.

A library is imported only once one of its objects has been passed in.
"""

import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from bosky.data.from_numpy import read_array
from bosky.data.measures import may_merge
from bosky.data.schema import Kind, check_distinct
from bosky.data.sharing import by_column
from bosky.data.values import Array, Values, is_large, unsupported


class Block(NamedTuple):
    """Columns of plain numbers that share a matrix, so that they can be handled all at once."""

    positions: Array
    matrix: Any  # A 2-D array, or a CSC array with sorted rows and no duplicates.

    def column(self, index: int) -> Values:
        if isinstance(self.matrix, np.ndarray):
            return read_array(self.matrix[:, index], "X")
        entries = slice(*self.matrix.indptr[index : index + 2])
        dense = np.zeros(self.matrix.shape[0], self.matrix.dtype)
        dense[self.matrix.indices[entries]] = self.matrix.data[entries]
        return Values(Kind.NUMBER, dense)


class Source(NamedTuple):
    """A table in pieces. Each column is in one of the blocks, or else in `singles`."""

    n_rows: int
    n_columns: int
    names: tuple[str, ...] | None
    blocks: list[Block]
    singles: dict[int, Values]

    def column(self, position: int) -> Values:
        for block in self.blocks:
            index = int(np.searchsorted(block.positions, position))
            if index < len(block.positions) and block.positions[index] == position:
                return block.column(index)
        return self.singles[position]


def read_source(X: Any, n_jobs: int | None = 1) -> Source:
    if _is_instance(X, "narwhals", "DataFrame"):
        X = X.to_native()
    if _is_instance(X, "polars", "LazyFrame"):
        raise TypeError("X is a LazyFrame: call its collect() method first.")
    if is_frame(X):
        return _read_frame(X, n_jobs)
    if is_sparse(X):
        return _read_sparse(X)
    return _read_matrix(to_array(X, "X"))


def is_frame(obj: Any) -> bool:
    return (
        is_pandas_frame(obj)
        or _is_instance(obj, "polars", "DataFrame")
        or _is_instance(obj, "pyarrow", "Table", "RecordBatch")
    )


def series_reader(obj: Any) -> Callable[[Any, str], Values] | None:
    """The function that reads `obj`, if it is a column of one of the frame libraries."""
    if _is_instance(obj, "pandas", "Series", "Index") or _is_instance(
        obj, "pandas.api.extensions", "ExtensionArray"
    ):
        from bosky.data import from_pandas

        return from_pandas.read_series
    if _is_instance(obj, "polars", "Series"):
        from bosky.data import from_polars

        return from_polars.read_series
    if _is_instance(obj, "pyarrow", "Array", "ChunkedArray"):
        from bosky.data import from_arrow

        return from_arrow.read_series
    return None


def to_array(obj: Any, subject: str) -> Array:
    """Like `np.asarray`, but masks survive, and so does the type of each cell of a list."""
    if isinstance(obj, np.ma.MaskedArray):
        return np.ma.MaskedArray(np.asarray(obj.data), obj.mask)
    if not isinstance(obj, list | tuple):
        array = np.asarray(obj)
        if array.ndim == 0 and array.dtype.kind in "OUS":
            raise TypeError(f"{subject} must be an array or a frame, not {type(obj).__name__}.")
        return array
    try:
        if np.ma.MaskedArray in set(map(type, obj)):
            return np.ma.MaskedArray(obj)
        array = np.asarray(obj)
    except ValueError:
        raise ValueError(f"The rows of {subject} must all have the same length.") from None
    # NumPy turns numbers among text into text, and rounds large integers among floats.
    is_rounded = array.dtype.kind == "f" and is_large(array)
    return np.array(obj, dtype=object) if array.dtype.kind in "US" or is_rounded else array


def _is_instance(obj: Any, module_name: str, *class_names: str) -> bool:
    # A library that nobody has imported cannot have made `obj`.
    module = sys.modules.get(module_name)
    return isinstance(obj, tuple(getattr(module, name, ()) for name in class_names))


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have 2 dimensions, but has shape {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    for count, what in zip(shape, ("sample(s)", "feature(s)")):
        if count == 0:
            raise ValueError(f"X has 0 {what} (shape={shape}) while a minimum of 1 is required.")


def _read_frame(frame: Any, n_jobs: int | None) -> Source:
    _check_shape(frame.shape)
    blocks = []
    labels: Iterable[object]
    if is_pandas_frame(frame):
        from bosky.data.from_pandas import split_frame

        labels = frame.columns.tolist()
        matrices, columns = split_frame(frame)
        blocks = [Block(*matrix) for matrix in matrices]
    elif _is_instance(frame, "polars", "DataFrame"):
        labels, columns = frame.columns, dict(enumerate(frame.get_columns()))
    else:
        labels, columns = frame.column_names, dict(enumerate(frame.columns))
    names = tuple(map(str, labels))
    check_distinct(names, "X")
    read: Any = series_reader(next(iter(columns.values()), None))
    singles = by_column(
        lambda i: read(columns[i], f"column {names[i]!r}"), columns, frame.shape[0], n_jobs
    )
    return Source(frame.shape[0], len(names), names, blocks, singles)


def is_pandas_frame(obj: Any) -> bool:
    return _is_instance(obj, "pandas", "DataFrame")


def is_sparse(obj: Any) -> bool:
    return _is_instance(obj, "scipy.sparse", "sparray", "spmatrix")


def to_canonical(matrix: Any, *, by_row: bool) -> Any:
    """A checked CSR or CSC array, with sorted indices and no duplicates."""
    from scipy.sparse import csc_array, csr_array

    _check_shape(matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise unsupported("X", matrix.dtype)
    if matrix.format in ("csr", "csc"):
        # SciPy checks indices only on request, and converting bad ones corrupts memory.
        try:
            type(matrix)(matrix).check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"X is not a valid sparse matrix: {error}.") from None
    # A new object over the same memory: SciPy works out afresh whether it is canonical.
    matrix = csr_array(matrix.tocsr()) if by_row else csc_array(matrix.tocsc())
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _read_sparse(matrix: Any) -> Source:
    matrix = to_canonical(matrix, by_row=False)
    n_rows, n_columns = matrix.shape
    return Source(n_rows, n_columns, None, [Block(np.arange(n_columns), matrix)], {})


def _read_matrix(matrix: Array) -> Source:
    if matrix.dtype.kind in "cV":
        raise unsupported("X", matrix.dtype)
    _check_shape(matrix.shape)
    n_rows, n_columns = matrix.shape
    if isinstance(matrix, np.ma.MaskedArray):
        if not np.ma.is_masked(matrix):
            matrix = matrix.data
        elif matrix.dtype.kind in "biuf" and not may_merge(matrix.data):
            matrix = np.where(matrix.mask, np.nan, matrix.data)
    if matrix.dtype.kind in "biuf" and not isinstance(matrix, np.ma.MaskedArray):
        return Source(n_rows, n_columns, None, [Block(np.arange(n_columns), matrix)], {})
    singles = {i: read_array(matrix[:, i], f"column 'x{i}'") for i in range(n_columns)}
    return Source(n_rows, n_columns, None, [], singles)
