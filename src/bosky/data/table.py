"""A table that kernels can read: a schema, and cells that follow it."""

import math
import numbers
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from bosky.data.absence import mark_matrix, read_stored
from bosky.data.cells import Cells
from bosky.data.columns import convert_column, learn_column
from bosky.data.layout import PER_COLUMN, Layout
from bosky.data.matching import check_rows, find_categorical, match_columns
from bosky.data.measures import may_merge
from bosky.data.schema import Column, Kind, Schema, check_marker
from bosky.data.sharing import by_column
from bosky.data.source import Block, Source, is_sparse, read_source
from bosky.data.values import EXACT_INTEGERS, Array, Values


@dataclass(frozen=True, eq=False)
class Table:
    """Keep the Table alive for as long as a kernel uses its `cells`."""

    schema: Schema
    cells: Cells
    _memory: list[Array] = field(repr=False)
    # The CSC array that the sparse columns lie in, under their own positions.
    sparse: Any = field(default=None, repr=False)

    @property
    def n_rows(self) -> int:
        return self.cells.n_rows

    @property
    def n_columns(self) -> int:
        return len(self.schema)

    def take(self, rows: Any) -> "Table":
        """These rows (numbers in any order, or a mask), sharing this table's memory."""
        rows = check_rows(rows, self.n_rows)
        if len(self.cells.rows):
            rows = self.cells.rows[rows]
        return replace(self, cells=self.cells._replace(n_rows=len(rows), rows=rows))

    @property
    def n_stored_rows(self) -> int:
        """How many rows a column must store, for this table's rows to be among them."""
        return int(self.cells.rows.max()) + 1 if len(self.cells.rows) else self.n_rows

    def append(self, schema: Schema, matrix: Array) -> "Table":
        """With more columns, which have `n_stored_rows` rows. `schema` describes old and new."""
        layout = Layout(self.n_rows, matrix.shape[1])
        layout.place_matrix(np.arange(matrix.shape[1]), matrix, math.nan)
        old, new = self.cells._asdict(), layout.cells._asdict()
        joined: dict[str, Any] = {name: np.append(old[name], new[name]) for name in PER_COLUMN}
        return Table(
            schema, self.cells._replace(**joined), self._memory + layout.memory, self.sparse
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Table holds memory addresses, so it cannot be copied or pickled.")


def learn_table(
    X: Any,
    *,
    missing: float = math.nan,
    categorical_features: Any = "auto",
    rows: Any = None,
    n_jobs: int | None = 1,
) -> Table:
    """Learn a schema from X and read X by it. Given `rows`, the other rows play no part."""
    missing = _check_missing(missing)
    source = read_source(X, n_jobs)
    categorical = find_categorical(categorical_features, source)
    if rows is not None:
        rows = check_rows(rows, source.n_rows)

    # Most columns are plain numbers, and there is nothing to learn about those.
    columns = list(_number_columns(source.names or source.n_columns))
    unusual = categorical.union(*map(_find_large_integers, source.blocks))
    unusual.update(i for i, values in source.singles.items() if not _is_plain(values))

    def learn(position: int) -> Column:
        values = source.column(position).take(rows).hide(missing)
        return learn_column(columns[position].name, values, position in categorical)

    for position, column in by_column(learn, sorted(unusual), source.n_rows, n_jobs).items():
        columns[position] = column

    schema = Schema(tuple(columns), source.names is not None, missing)
    table = lay_out(source, schema, np.arange(source.n_columns), n_jobs)
    return table if rows is None else table.take(rows)


def read_table(X: Any, schema: Schema, n_jobs: int | None = 1) -> Table:
    """Read X as the table that `schema` was learnt from was read."""
    source = read_source(X, n_jobs)
    position_of = match_columns(source, schema)
    if not (schema.absent_is_missing and is_sparse(X)):
        return lay_out(source, schema, position_of, n_jobs)
    matrix, layout = source.blocks[0].matrix, Layout(source.n_rows, source.n_columns)
    layout.place_matrix(position_of, mark_matrix(matrix, schema), schema.sparse_marker)
    for index in schema.converted:
        values = Values(Kind.NUMBER, read_stored(matrix, index)).hide(schema.missing)
        layout.place_column(index, convert_column(values, schema.columns[index]))
    return Table(schema, layout.cells, layout.memory, layout.sparse)


def lay_out(source: Source, schema: Schema, position_of: Array, n_jobs: int | None = 1) -> Table:
    """`position_of` has each column's position in the source."""
    column_at = np.argsort(position_of, kind="stable")
    layout = Layout(source.n_rows, source.n_columns)
    one_by_one = {*schema.converted, *column_at[list(source.singles)].tolist()}
    for block in source.blocks:
        layout.place_matrix(column_at[block.positions], block.matrix, schema.missing)
    if abs(schema.missing) >= EXACT_INTEGERS:
        # Kernels compare floats, which would take the marker's neighbours for it.
        for block in source.blocks:
            one_by_one.update(column_at[_find_large_integers(block)].tolist())

    def convert(index: int) -> tuple[Array, float]:
        """The cells, and what marks a missing one among them."""
        values, column = source.column(position_of[index]), schema.columns[index]
        if column.kind is Kind.NUMBER and not column.origin and _is_plain(values):
            return values.array, schema.missing
        return convert_column(values.hide(schema.missing), column), math.nan

    for index, converted in by_column(convert, sorted(one_by_one), source.n_rows, n_jobs).items():
        layout.place_column(index, *converted)
    return Table(schema, layout.cells, layout.memory, layout.sparse)


def _check_missing(missing: Any) -> float:
    if not isinstance(missing, numbers.Real) or isinstance(missing, bool):
        raise TypeError(f"missing must be a number, not {missing!r}.")
    if isinstance(missing, numbers.Integral) and abs(int(missing)) > EXACT_INTEGERS:
        return check_marker(int(missing))
    return float(missing)


def _is_plain(values: Values) -> bool:
    return values.kind is Kind.NUMBER and values.codes is None and not may_merge(values.array)


@lru_cache(maxsize=1)  # Cross-validation and searches pass the same columns again and again.
def _number_columns(names: tuple[str, ...] | int) -> tuple[Column, ...]:
    return tuple(map(Column, [f"x{i}" for i in range(names)] if isinstance(names, int) else names))


def _find_large_integers(block: Block) -> list[int]:
    """The positions of the block's columns that hold integers which float64 may not."""
    matrix = block.matrix
    is_dense = isinstance(matrix, np.ndarray)
    stored = matrix if is_dense else matrix.data
    if not may_merge(stored):
        return []
    is_large = np.abs(stored.astype(np.float64)) >= EXACT_INTEGERS
    if is_dense:
        indices = np.flatnonzero(is_large.any(axis=0))
    else:
        indices = np.unique(np.searchsorted(matrix.indptr, np.flatnonzero(is_large), "right") - 1)
    return list(block.positions[indices].tolist())
